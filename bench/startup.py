"""The whole run of `send`, beside a Python that only imports what any such command needs."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from bench.scratch import AGENTROOM, Figure, Project

RUNS = 60
TARGET = 1.75
BARE = (sys.executable, "-c", "import sqlite3, argparse, tomllib, json")
SEND = (AGENTROOM, "send", "ann", "hello")


def measure(project: Project) -> Iterator[Figure]:
    # Paused, so that no turn competes for the processor.
    project.run(AGENTROOM, "pause")
    yield _compare(project, "`send`, with nothing serving")
    with subprocess.Popen(
        [AGENTROOM, "serve"], cwd=project.folder, env=project.env, stderr=subprocess.DEVNULL
    ) as engine:
        try:
            yield _compare(project, "`send`, beside an engine")
        finally:
            engine.terminate()


def _compare(project: Project, name: str) -> Figure:
    times: dict[tuple[str, ...], list[float]] = {BARE: [], SEND: []}
    for _ in range(RUNS):
        for argv, taken in times.items():
            started = time.perf_counter()
            project.run(*argv)
            taken.append(1000 * (time.perf_counter() - started))
    bare, send = (statistics.median(taken) for taken in times.values())
    return Figure(
        f"{name}, median",
        f"{send:.0f} ms, {send / bare:.2f} times",
        f"{bare:.0f} ms, a bare Python",
        f"{TARGET} times",
        send / bare <= TARGET,
    )
