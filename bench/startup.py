"""The whole run of a quick command, beside a Python that only imports what any such needs."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from bench.scratch import AGENTROOM, Figure, Project

METHOD = """
`agentroom send` runs 60 times in a git project with a trusted config. Each run is paired with a run
of a Python that only imports `sqlite3`, `argparse`, `tomllib` and `json`. The times are medians,
and the ratio is the median of the pairs' ratios.
"""
RUNS = 60
TARGET = 2.5
BARE = (sys.executable, "-c", "import sqlite3, argparse, tomllib, json")
SEND = (AGENTROOM, "send", "ann", "hello")


def measure(project: Project) -> Iterator[Figure]:
    # Paused, so that no turn competes for the processor.
    project.run(AGENTROOM, "pause")
    yield compare(project, "`send`, while no process serves the room", SEND)
    with subprocess.Popen(
        [AGENTROOM, "serve"], cwd=project.folder, env=project.env, stderr=subprocess.DEVNULL
    ) as engine:
        try:
            yield compare(project, "`send`, while `serve` runs", SEND)
        finally:
            engine.terminate()


def compare(project: Project, name: str, command: tuple[str, ...]) -> Figure:
    times: dict[tuple[str, ...], list[float]] = {BARE: [], command: []}
    for _ in range(RUNS):
        for argv, taken in times.items():
            started = time.perf_counter()
            project.run(*argv)
            taken.append(1000 * (time.perf_counter() - started))
    bare, ours = (statistics.median(taken) for taken in times.values())
    ratio = statistics.median(b / a for a, b in zip(*times.values(), strict=True))
    return Figure(
        name,
        f"{ours:.0f} ms, {ratio:.2f} times",
        f"{bare:.0f} ms, a bare Python",
        f"{TARGET} times",
        ratio <= TARGET,
    )
