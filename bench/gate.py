"""The whole run of a `gate check` that skips."""

from collections.abc import Iterator

from bench.scratch import AGENTROOM, Figure, Project
from bench.startup import compare

METHOD = """
As for `startup`. Each check writes its state file and a row in the room. The first gate has an
`interval` and a `min_interval`; the second a `command`, an `exists`, quiet hours and a `timezone`.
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
    for gate, rules in (("timed", "rules of time"), ("triage", "a command, a file and a zone")):
        project.run(AGENTROOM, "gate", "run", gate, "--force", "--", "true")
        check = (AGENTROOM, "gate", "check", gate)
        yield compare(project, f"A skipping `gate check`, with {rules}", check)
