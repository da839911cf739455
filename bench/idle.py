"""An idle control room on a real terminal device, beside an empty Textual app."""

import json
import os
import pty
import sqlite3
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import psutil

from bench.scratch import AGENTROOM, Figure, Project

SETTLE_SECONDS = 5
SECONDS = 30
MESSAGES = 10_000
EMPTY_APP = (sys.executable, "-c", "from textual.app import App; App().run()")


def measure(project: Project) -> Iterator[Figure]:
    _fill(project)
    with _on_terminal(project, AGENTROOM) as ours, _on_terminal(project, *EMPTY_APP) as empty:
        yield _processor("Idle control room, CPU", ours, empty)
        project.run(AGENTROOM, "send", "ann", "hello", "--wait")
        yield _processor("The same while a window counts down", ours, empty)
        with (project.folder / "agentroom.toml").open("a") as config:
            config.write('gates.triage = { agent = "ann", prompt = "Triage.", every = "5m" }')
        project.run(AGENTROOM, "trust")
        yield _processor("The same while a gate counts down too", ours, empty)
        ours_mb, empty_mb = (process.memory_info().rss / 1e6 for process in (ours, empty))
    yield Figure(
        "Idle control room, resident memory",
        f"{ours_mb:.0f} MB",
        f"{empty_mb:.0f} MB, an empty Textual app",
        "under 70 MB",
        ours_mb < 70,
    )


def _fill(project: Project) -> None:
    db = json.loads(project.run(AGENTROOM, "status", "--json"))["db"]
    with closing(sqlite3.connect(db)) as room, room:
        room.executemany(
            "INSERT INTO inbox (from_agent, to_agent, body) VALUES ('ci', 'user', ?)",
            [["A message of some length. " * (1 + number % 20)] for number in range(MESSAGES)],
        )
    project.run(AGENTROOM, "status")


def _processor(name: str, *processes: psutil.Process) -> Figure:
    time.sleep(SETTLE_SECONDS)
    before = [sum(process.cpu_times()[:2]) for process in processes]
    time.sleep(SECONDS)
    ours, empty = (
        100 * (sum(process.cpu_times()[:2]) - used) / SECONDS
        for process, used in zip(processes, before, strict=True)
    )
    return Figure(name, f"{ours:.2f}%", f"{empty:.2f}%, an empty Textual app", "under 1%", ours < 1)


@contextmanager
def _on_terminal(project: Project, *argv: str) -> Iterator[psutil.Process]:
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (48, 160))

    def discard_output() -> None:
        with suppress(OSError):
            while os.read(screen, 65536):
                pass

    threading.Thread(target=discard_output, daemon=True).start()
    with subprocess.Popen(
        argv, cwd=project.folder, env=project.env, stdin=device, stdout=device, stderr=device
    ) as process:
        os.close(device)
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()
