"""What recording a turn's change costs late in a thread, when the user edits the same file."""

import os
import statistics
from collections.abc import Iterator
from contextlib import closing
from unittest.mock import patch

from agentroom.engine.changes import recording
from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import find_places
from agentroom.engine.processes.git import Git
from agentroom.engine.store import ledger, threads
from agentroom.engine.store.room import Room
from agentroom.engine.values.turns import Cause
from bench.scratch import Figure, Project

METHOD = """
Each turn of one thread adds a line to the same file, and the user edits other lines of that file
between turns. The figures are for recording a turn's change, which also updates the size of the
thread's change. They are medians of ten turns, and the CPU time includes git's.
"""
SHORT, LONG, RUNS = 20, 200, 10


def measure(project: Project) -> Iterator[Figure]:
    cases = {"after one edit by the user": [SHORT // 2], "with an edit before each": range(LONG)}
    for name, edits in cases.items():
        with patch.dict(os.environ, project.env, clear=True):
            costs = list(_costs(project, set(edits)))
        (few, short), (many, long) = (
            map(statistics.median, zip(*costs[end - RUNS : end], strict=True))
            for end in (SHORT, LONG)
        )
        yield Figure(
            f"Turn {LONG}, {name}",
            f"{many:.0f} git calls, {long:.0f} ms of CPU",
            f"{few:.0f} calls and {short:.0f} ms, in turn {SHORT}",
            "no more calls",
            many <= few,
        )


def _costs(project: Project, edits: set[int]) -> Iterator[tuple[int, float]]:
    """Yields each turn's git calls and milliseconds."""
    config = load_config(find_places(str(project.folder), None))
    path, lines = project.folder / "cart.py", [f"line {number}\n" for number in range(LONG)]
    with closing(Room(config.db)) as room:
        thread = room.write(lambda tx: tx.insert("threads", deliveries=0))
        order = ledger.Order(config.agent("ann"), Cause.MESSAGE, "user", "", thread)
        for number in range(LONG):
            if number in edits:
                lines[number] = f"mine {number}\n"
            path.write_text("".join(lines))
            lines.append(f"added {number}\n")
            turn, began = room.write(ledger.open_turn, order, ""), sum(os.times()[:4])
            with patch.object(Git, "attempt", autospec=True, side_effect=Git.attempt) as git:
                recording.begin(room, config, turn, config.project, lambda: False)
                path.write_text("".join(lines))
                recording.end(room, config, turn)
            yield git.call_count, 1000 * (sum(os.times()[:4]) - began)
        assert room.read(threads.result, thread).text == f"1 file +{LONG} −0"
