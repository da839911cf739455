"""The bytes that a reviewer is sent for a branch, the first time and after."""

import json
from collections.abc import Iterator

from bench.scratch import AGENTROOM, Figure, Project

METHOD = """
A branch adds ten Python files of 60 lines, and one scripted reviewer reads it with
`review --base main`. It is reviewed again as it is, and again after a commit that changes one line.
The figure is the size of all the prompts of that review.
"""
FILES = 10
TARGET = 0.25


def measure(project: Project) -> Iterator[Figure]:
    def commit(message: str) -> None:
        project.run("git", "add", "--", "*.py")
        identity = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com")
        project.run("git", *identity, "commit", "--allow-empty", "--message", message)

    def bytes_sent() -> int:
        prompts.write_bytes(b"")
        project.run(AGENTROOM, "review", "--base", "main")
        return prompts.stat().st_size

    prompts = project.folder.parent / "prompts"
    command = ["sh", "-c", 'cat >> "$0"; echo "$1"', str(prompts), '{"findings": []}']
    config = f'agents.ann = {{ kind = "command", command = {json.dumps(command)} }}'
    (project.folder / "agentroom.toml").write_text(config)
    project.run(AGENTROOM, "trust")
    project.run("git", "checkout", "-B", "main")
    (project.folder / "start.py").touch()
    commit("Start")
    project.run("git", "checkout", "-b", "prices")
    for number in range(FILES):
        functions = (f"def price_{n}(items):\n    return sum(items) * {n}\n\n" for n in range(20))
        (project.folder / f"shop_{number}.py").write_text("".join(functions))
    commit("Add the prices")
    first, unchanged = bytes_sent(), bytes_sent()
    file = project.folder / "shop_3.py"
    file.write_text(file.read_text().replace("* 7", "* 8"))
    commit("Raise one price")
    edited, baseline = bytes_sent(), f"{first:,} bytes, the first review"
    yield Figure("An unchanged branch", f"{unchanged:,} bytes", baseline, "None", not unchanged)
    yield Figure(
        "After a commit of one line",
        f"{edited:,} bytes, {edited / first:.0%}",
        baseline,
        f"{TARGET:.0%} at most",
        edited <= first * TARGET,
    )
