"""An idle control room on a real terminal device, beside an empty Textual app."""

import time
from collections.abc import Iterator

from bench.history import fill
from bench.scratch import AGENTROOM, Figure, Project
from bench.terminal import EMPTY_APP, Terminal, on_terminal

METHOD = """
A serving control room with 10,000 messages on a 160x48 pseudo-terminal, for 30 s. For five minutes
after a turn, a window counts down on screen; a scheduled gate always does.
"""
SETTLE_SECONDS = 5
SECONDS = 30
MESSAGES = 10_000


def measure(project: Project) -> Iterator[Figure]:
    fill(project, MESSAGES)
    with on_terminal(project, AGENTROOM) as ours, on_terminal(project, *EMPTY_APP) as empty:
        yield processor("Idle control room, CPU", ours, empty)
        project.run(AGENTROOM, "send", "ann", "hello", "--wait")
        yield processor("The same while a window counts down", ours, empty)
        with (project.folder / "agentroom.toml").open("a") as config:
            config.write('gates.triage = { agent = "ann", prompt = "Triage.", every = "5m" }')
        project.run(AGENTROOM, "trust")
        yield processor("The same while a gate counts down too", ours, empty)
        ours_mb, empty_mb = ours.megabytes, empty.megabytes
    yield Figure(
        "Idle control room, resident memory",
        f"{ours_mb:.0f} MB",
        f"{empty_mb:.0f} MB, an empty Textual app",
        "under 70 MB",
        ours_mb < 70,
    )


def processor(name: str, *terminals: Terminal) -> Figure:
    time.sleep(SETTLE_SECONDS)
    before = [each.cpu_seconds for each in terminals]
    time.sleep(SECONDS)
    ours, empty = (
        100 * (each.cpu_seconds - used) / SECONDS
        for each, used in zip(terminals, before, strict=True)
    )
    return Figure(name, f"{ours:.2f}%", f"{empty:.2f}%, an empty Textual app", "under 1%", ours < 1)
