"""How often a todo runs the check."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from agentroom.engine.values.text import counted
from bench.scratch import AGENTROOM, Figure, Project, scratch_project

METHOD = """
A scripted agent does each todo in a small project, and a second one approves it. The check counts
its own runs. The [trial](../worktrees.md#the-trial) is made first, and is counted apart.

The check runs in the agent's worktree, and again in a fresh one. If the todo touches tests, the
[proof](../proof.md) adds two runs. A flaky check fails its first run, and then passes. Each nudge
and each fix costs further runs.
"""
_CHECK = "echo >> ~/runs; if [ -e ~/flake ]; then rm ~/flake; exit 1; fi; sh tests/cart.sh"
_ADDS_CODE = "echo 'tax() { echo 1; }' >> cart.sh; echo Done."
_ADDS_TEST = f"echo 'test $(tax) = 1' >> tests/cart.sh; {_ADDS_CODE}"
_CHANGES_NOTHING = "echo It is already there.; echo NO_CHANGE_NEEDED"


class Case(NamedTuple):
    name: str
    # What the agent does, as a shell command.
    line: str
    # The most runs that it may cost. None if there is no target.
    most: int | None
    is_follower: bool = False
    is_flaky: bool = False


CASES = (
    Case("A todo that touches no test", _ADDS_CODE, 2),
    Case("A todo that adds a test", _ADDS_TEST, 4),
    Case("A follower that touches no test", _ADDS_CODE, 2, is_follower=True),
    Case("A follower that adds a test", _ADDS_TEST, 4, is_follower=True),
    Case("A todo that ends `not_needed`", _CHANGES_NOTHING, 2),
    Case("A todo that adds a test, with a flaky check", _ADDS_TEST, None, is_flaky=True),
)


def measure(project: Project) -> Iterator[Figure]:
    yield Figure("The trial, once for a night", counted(_start(project), "run"), "–", "–", True)
    for case in CASES:
        with scratch_project() as fresh:
            runs = _cost(fresh, case)
        target = f"{case.most} at most" if case.most else "–"
        yield Figure(case.name, counted(runs, "run"), "–", target, runs <= (case.most or runs))


def _start(project: Project) -> int:
    """Makes the project with its first todo, and returns the runs of the trial."""
    (project.folder / "tests").mkdir()
    (project.folder / "cart.sh").write_text("total() { echo 3; }\n")
    (project.folder / "tests/cart.sh").write_text("set -e\n. ./cart.sh\ntest $(total) = 3\n")
    project.run("git", "add", "cart.sh", "tests")
    identity = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com")
    project.run("git", *identity, "commit", "--message", "Start")
    author = ["sh", "-c", "cat > /dev/null; sh ~/line"]
    reviewer = ["sh", "-c", 'cat > /dev/null; echo "$0"', '{"findings": []}']
    project.configure(
        room={"check": _CHECK},
        agents={
            "ann": {"kind": "command", "command": author, "access": "edit"},
            "bob": {"kind": "command", "command": reviewer},
        },
        todo={"agents": ["ann"]},
    )
    project.run(AGENTROOM, "todo", "add", "Change the cart")
    return _runs(project, "", "--dry-run")


def _cost(project: Project, case: Case) -> int:
    _start(project)
    if case.is_follower:
        _runs(project, "echo 'RATE=1' >> cart.sh; echo Done.")
        project.run(AGENTROOM, "todo", "add", "Add tax", "--after", "1")
    if case.is_flaky:
        (project.folder.parent / "flake").touch()
    runs = _runs(project, case.line)
    listing = project.run(AGENTROOM, "todo", "list", "--json").splitlines()
    expected = "not_needed" if case.line == _CHANGES_NOTHING else "ready"
    assert {json.loads(line)["state"] for line in listing} == {expected}, listing
    return runs


def _runs(project: Project, line: str, *flags: str) -> int:
    home = project.folder.parent
    (home / "line").write_text(line)
    (home / "runs").write_text("")
    project.run(AGENTROOM, "todo", "run", *flags)
    return len((home / "runs").read_text())
