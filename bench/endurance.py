"""The control room's memory over a long load."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from bench.scratch import AGENTROOM, Figure, Project, scratch_project
from bench.screen import SIZES, load, set_up
from bench.terminal import on_terminal

METHOD = """
The control room and the load of `screen`, for ten minutes. Flat is under 2 MB more in the second
half.
"""
MINUTES = 10


def measure(_: Project) -> Iterator[Figure]:
    for size in SIZES:
        with scratch_project() as project, ExitStack() as stack:
            db = set_up(project, size)
            ours = stack.enter_context(on_terminal(project, AGENTROOM))
            ours.shows("quit")
            stack.enter_context(load(project, db))
            sizes = []
            for _minute in range(MINUTES):
                time.sleep(60)
                sizes.append(ours.megabytes)
        yield Figure(
            f"{size:,} messages: memory under load, after 1, 5 and {MINUTES} minutes",
            f"{sizes[0]:.0f}, {sizes[4]:.0f} and {sizes[-1]:.0f} MB",
            "–",
            "80 MB, and flat",
            max(sizes) <= 80 and sizes[-1] - sizes[4] < 2,
        )
