"""The whole run of a `gate check` that skips."""

from collections.abc import Iterator

from bench.scratch import AGENTROOM, Figure, Project
from bench.startup import compare

METHOD = """
In a simulated week with a check every five minutes and five pieces of work a day, a gate runs 37
sessions where a timer alone would run 2,016: `make test ARGS="-k a_week_of_ticks"`.

What a gate costs is the time of its checks, which are timed in the same way as `send` above. Each
decides to skip, and records that. The first gate has an `interval` trigger and a `min_interval`.
The second has a `command` trigger, an `exists` trigger, quiet hours and a `timezone`.
"""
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
    (project.folder / "agentroom.toml").write_text(GATES)
    project.run(AGENTROOM, "trust")
    for gate, rules in (
        ("timed", "only rules of time"),
        ("triage", "a command, a file and a time zone"),
    ):
        project.run(AGENTROOM, "gate", "run", gate, "--force", "--", "true")
        check = (AGENTROOM, "gate", "check", gate)
        yield compare(project, f"`gate check`, with {rules}", check)
