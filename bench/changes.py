"""What recording a change adds to a turn, and what a large diff or a large file costs."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from unittest.mock import patch

from agentroom.engine.changes import recording
from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import find_places
from agentroom.engine.engine import Engine
from agentroom.engine.store import ledger
from agentroom.engine.store.room import Room
from agentroom.engine.values.turns import Cause
from agentroom.tui.app import ControlRoom
from agentroom.tui.widgets.diff import Hunks
from bench.scratch import AGENTROOM, Figure, Project

METHOD = """
agentroom records the project's files before and after a turn, so that you can undo the turn. Here
the project has 100,000 committed files in 1,000 folders, and each turn changes one of them. The
figure is the time of both recordings, and for later turns the median of 9.
"""
RUNS = 9
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(project: Project) -> Iterator[Figure]:
    (project.folder / "agentroom.toml").write_text(
        'agents.hand = { kind = "command", command = ["sh"], raw = true }'
    )
    project.run(AGENTROOM, "trust")
    small, large = (_peak_mb(project, megabytes) for megabytes in (50, 500))
    yield Figure(
        "Peak memory with a file of 500 MB",
        f"{large:.0f} MB",
        f"{small:.0f} MB, with one of 50 MB",
        "no growth",
        large < small * 1.1,
        is_on_page=False,
    )
    with patch.dict(os.environ, project.env, clear=True):
        yield _diff_view(project)
        yield from _recording(project)


def _peak_mb(project: Project, megabytes: int) -> float:
    """Of the largest process, git included, in a turn that writes random bytes and in its undo."""
    line = f"head -c {megabytes}000000 /dev/urandom > big.bin; echo Done."
    peaks = [project.run(sys.executable, "-c", _PEAK, AGENTROOM, "send", "hand", line, "--wait")]
    turn = str(json.loads(project.run(AGENTROOM, "turns", "--limit", "1", "--json"))["id"])
    for command in ("undo", "redo", "undo"):
        peaks.append(project.run(sys.executable, "-c", _PEAK, AGENTROOM, command, turn, "--yes"))
    return max(int(output.split()[-1]) for output in peaks) / 1000


def _diff_view(project: Project) -> Figure:
    """In a headless control room, beside a timer that notes how long the screen cannot act."""
    line = "seq -f 'total = add(total, price_of(item_%g))' 50000 > long.py; echo Done."
    project.run(AGENTROOM, "send", "hand", line, "--wait")
    app = ControlRoom(Engine(load_config(find_places(str(project.folder), None))))

    async def open_it() -> tuple[float, float]:
        async with app.run_test(size=(160, 48)) as pilot:
            await pilot.pause(1)
            began = last = time.perf_counter()
            longest = 0.0
            app.call_later(app.perform, "show_diff")
            while not any(hunks.diff.files for hunks in app.screen.query(Hunks)):
                await asyncio.sleep(0.002)
                longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
            app.workers.cancel_all()
            return last - began, longest

    taken, longest = asyncio.run(open_it())
    return Figure(
        "Opening a diff of 50,000 lines: the longest pause",
        f"{longest * 1000:.0f} ms, and it is shown after {taken * 1000:.0f} ms",
        "–",
        "200 ms",
        longest < 0.2,
        is_on_page=False,
    )


def _recording(project: Project) -> Iterator[Figure]:
    for number in range(100_000):
        path = project.folder / f"part{number // 5000}/module{number // 100}/file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 20)
    project.run("git", "add", "--all")
    identity = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com", "-c", "gc.auto=0")
    project.run("git", *identity, "commit", "--quiet", "--message", "All")
    config = load_config(find_places(str(project.folder), None))
    order = ledger.Order(config.agent("hand"), Cause.MESSAGE, "user", "")

    def turn() -> None:
        with closing(Room(config.db)) as room:
            opened = room.write(ledger.open_turn, order, "")
            assert recording.begin(room, config, opened, config.project, lambda: False) is None
        path.write_text(f"value = {opened}\n")
        with closing(Room(config.db)) as room:
            assert recording.end(room, config, opened).has_changed

    def status() -> None:
        subprocess.run(["git", "status"], cwd=project.folder, capture_output=True, check=True)

    first = _seconds(turn)
    pairs = [(_seconds(turn), _seconds(status)) for _ in range(RUNS)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    yield Figure("The first turn, which copies every file", f"{first:.1f} s", "–", "–", True)
    yield Figure(
        "Each later turn",
        f"{ours * 1000:.0f} ms, {ours / theirs:.2f} times",
        f"{theirs * 1000:.0f} ms, `git status`",
        "3 times",
        ours <= 3 * theirs,
    )


def _seconds(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
