"""The control room's memory over a long load."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from bench.scratch import AGENTROOM, Figure, Project, scratch_project
from bench.screen import SIZES, load, set_up
from bench.terminal import on_terminal

METHOD = """
The control room runs for ten minutes under the load of the `screen` benchmark, beside two smaller
rooms. The turns of the 8 agents last the whole time, and each keeps its output in memory. "Flat"
means that memory grows by less than 2 MB in the last five minutes.
"""
MINUTES = 10


def measure(_: Project) -> Iterator[Figure]:
    with ExitStack() as stack:
        projects = [stack.enter_context(scratch_project()) for _size in SIZES]
        rooms = list(map(set_up, projects, SIZES))
        terminals = [stack.enter_context(on_terminal(project, AGENTROOM)) for project in projects]
        for project, db, terminal in zip(projects, rooms, terminals, strict=True):
            terminal.shows("quit")
            stack.enter_context(load(project, db))
        minutes = []
        for _minute in range(MINUTES):
            time.sleep(60)
            minutes.append([terminal.megabytes for terminal in terminals])
    for size, megabytes in zip(SIZES, zip(*minutes, strict=True), strict=True):
        yield Figure(
            f"{size:,} messages: memory under load, after 1, 5 and {MINUTES} minutes",
            f"{megabytes[0]:.1f}, {megabytes[4]:.1f} and {megabytes[-1]:.1f} MB",
            "–",
            "80 MB, and flat",
            max(megabytes) <= 80 and megabytes[-1] - megabytes[4] < 2,
            is_on_page=size == SIZES[-1],
        )
