"""The whole run of `fuse` with scripted agents, beside the time that they take themselves."""

import json
import statistics
import time
from collections.abc import Iterator

from bench.scratch import AGENTROOM, Figure, Project

METHOD = """
`agentroom fuse` runs 7 times, from start to exit, with `command` agents that each sleep for 2 s.
The panel answers in parallel, and then come the judge and the synthesizer. So the agents alone need
6 s. A `command` agent can change files, so the time includes recording each turn's change.
"""
RUNS = 7
TURN_SECONDS = 2
TARGET = 0.10
REPORT = json.dumps({"agreements": [{"claim": "Yes", "by": ["A", "B", "C"]}], "contradictions": []})


def measure(project: Project) -> Iterator[Figure]:
    def agent(name: str, reply: str) -> str:
        command = ["sh", "-c", f'sleep {TURN_SECONDS}; echo "$0"', reply]
        return f'agents.{name} = {{ kind = "command", command = {json.dumps(command)} }}'

    lines = [
        "limits.dispatches = 9999",
        'fusion = { panel = ["ann", "bob", "cy"], judge = "judy", synthesizer = "ann" }',
        *(agent(name, "Yes.") for name in ("ann", "bob", "cy")),
        agent("judy", REPORT),
    ]
    (project.folder / "agentroom.toml").write_text("\n".join(lines))
    project.run(AGENTROOM, "trust")
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        fusion = json.loads(project.run(AGENTROOM, "fuse", "Is it?", "--json"))
        times.append(time.perf_counter() - started)
        assert fusion["report"]
    taken, least = statistics.median(times), 3 * TURN_SECONDS
    yield Figure(
        "`fuse` with a panel of three, median",
        f"{taken:.2f} s, {taken / least - 1:.1%} more",
        f"{least} s, the agents alone",
        f"{TARGET:.0%} more",
        taken <= least * (1 + TARGET),
    )
