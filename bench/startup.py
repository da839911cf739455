"""The whole run of a quick command, beside a Python that only imports what any such needs."""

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
GATES = """
[gates.timed]
min_interval = "30m"
triggers = [{ type = "interval", every = "6h" }]

[gates.triage]
timezone = "Europe/Berlin"
min_interval = "30m"
triggers = [
  { type = "command", command = "test -s todo.txt" },
  { type = "exists", paths = ["EMERGENCY"], suppressible = false },
]
suppressors = [{ type = "blocked_window", from = "03:00", to = "03:01" }]
"""


def measure(project: Project) -> Iterator[Figure]:
    # Paused, so that no turn competes for the processor.
    project.run(AGENTROOM, "pause")
    yield _compare(project, "`send`, with nothing serving", SEND)
    with subprocess.Popen(
        [AGENTROOM, "serve"], cwd=project.folder, env=project.env, stderr=subprocess.DEVNULL
    ) as engine:
        try:
            yield _compare(project, "`send`, beside an engine", SEND)
        finally:
            engine.terminate()


def measure_gate(project: Project) -> Iterator[Figure]:
    (project.folder / "agentroom.toml").write_text(GATES)
    project.run(AGENTROOM, "trust")
    for gate, rules in (("timed", "rules of time"), ("triage", "a command, a file and a zone")):
        project.run(AGENTROOM, "gate", "run", gate, "--force", "--", "true")
        check = (AGENTROOM, "gate", "check", gate)
        yield _compare(project, f"A skipping `gate check`, with {rules}", check)


def _compare(project: Project, name: str, command: tuple[str, ...]) -> Figure:
    times: dict[tuple[str, ...], list[float]] = {BARE: [], command: []}
    for _ in range(RUNS):
        for argv, taken in times.items():
            started = time.perf_counter()
            project.run(*argv)
            taken.append(1000 * (time.perf_counter() - started))
    bare, ours = (statistics.median(taken) for taken in times.values())
    return Figure(
        f"{name}, median",
        f"{ours:.0f} ms, {ours / bare:.2f} times",
        f"{bare:.0f} ms, a bare Python",
        f"{TARGET} times",
        ours / bare <= TARGET,
    )
