"""Usage: python -m bench.replay REPOSITORY CHECK [COUNT]

Replays a project's newest commits that change both code and tests, each as a todo, and counts how
they end. COUNT is 30 by default. The repository is only read. What the check needs must be on PATH.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.scratch import AGENTROOM, scratch_project

# Not the proof's own rules, since a commit that those misread must not be left out.
_TEST = re.compile(r"(?i)(^|[/_.-])(tests?|specs?)[/_.-]")
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|cs|c|cpp)$")
_APPLIES = 'cat > /dev/null; git read-tree --reset -u "$0" && echo "It is done."'


def main(repository: Path, check: str, count: int) -> None:
    counts = Counter[str]()
    for commit, subject in _commits(repository):
        todo = _replay(repository, commit, subject, check)
        if todo is None:
            print(f"{commit} left out, since the check fails on it: {subject}", flush=True)
            counts["left out"] += 1
            continue
        print(f"{commit} {todo['state']}: {subject}")
        proofs = [each for each in todo["remarks"] if each.startswith("Proof")]
        print("   ", proofs[0] if proofs else todo["reason"], flush=True)
        counts.update(["replayed", todo["state"]])
        counts["new tests fail without it"] += bool(todo["proof"]["new_tests_fail_before"])
        if counts["replayed"] == count:
            break
    print(", ".join(f"{name}: {number}" for name, number in counts.items()))


def _commits(repository: Path) -> Iterator[tuple[str, str]]:
    log = ["git", "log", "--first-parent", "--min-parents=1", "--name-only", "--format=%x00%h %s"]
    for entry in subprocess.check_output(log, cwd=repository, text=True).split("\0")[1:]:
        heading, *paths = entry.splitlines()
        if {bool(_TEST.search(path)) for path in paths if _CODE.search(path)} == {True, False}:
            commit, _, subject = heading.partition(" ")
            yield commit, subject


def _replay(repository: Path, commit: str, subject: str, check: str) -> Any:
    """Returns the todo as JSON, or None if the check fails on the commit without agentroom too."""
    with scratch_project() as scratch:
        project = scratch._replace(folder=scratch.folder.with_name("replay"))
        scratch.run("git", "clone", "--shared", str(repository), str(project.folder))
        project.run("git", "checkout", "-B", "replay", f"{commit}^")
        agent = {"kind": "command", "command": ["sh", "-c", _APPLIES, commit], "access": "edit"}
        project.configure(agents={"ann": agent}, todo={"check": check, "review": False})
        project.run(AGENTROOM, "todo", "add", "--", subject)
        project.run(AGENTROOM, "todo", "run", check=False)
        todo = json.loads(project.run(AGENTROOM, "todo", "list", "--json"))
        if todo["state"] not in ("ready", "needs_look"):
            project.run("git", "checkout", "--detach", commit)
            try:
                project.run("sh", "-c", check)
            except subprocess.CalledProcessError:
                return None
        return todo


if __name__ == "__main__":
    match sys.argv[1:]:
        case [folder, command]:
            main(Path(folder).resolve(), command, 30)
        case [folder, command, number] if number.isdecimal():
            main(Path(folder).resolve(), command, int(number))
        case _:
            sys.exit(__doc__)
