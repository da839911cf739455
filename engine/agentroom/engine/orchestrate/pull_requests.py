"""Pushes children's branches, and opens a pull request for each through `gh`."""

import re
import shutil
from collections.abc import Callable
from functools import partial

from agentroom.engine.orchestrate import commits
from agentroom.engine.orchestrate.merge import ready_children
from agentroom.engine.orchestrate.summary import findings
from agentroom.engine.orchestrate.workspace import Workspace
from agentroom.engine.processes.git import Git, output_of, run_program
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.orchestrations import Child, Run
from agentroom.engine.values.text import joined, one_line


async def publish(
    workspace: Workspace, name: str | None, remote: str, tell: Callable[[str], None]
) -> None:
    """A child that has a pull request is only pushed again."""
    project = workspace.runner.config.project
    if not shutil.which("gh"):
        raise AgentroomError(
            "gh, GitHub's CLI, is not installed, so nothing was pushed. Install it."
        )
    if remote not in (await workspace.git(lambda: Git(project)("remote"))).split():
        raise AgentroomError(f"The repository has no remote {remote}. Add it, or give --remote.")
    children, left_out = await ready_children(workspace, name)
    for child in children:
        address = await workspace.git(
            partial(_open, project, remote, await workspace.read(), child)
        )
        await workspace.change(child, pull_request=address)
        tell(f"{child.name}: {address}")
    for line in left_out:
        tell(line)


def _open(project: str, remote: str, run: Run, child: Child) -> str:
    Git(project).push(remote, child.tip, child.branch)
    if child.pull_request:
        return child.pull_request
    parent = run.find(child.parent) if child.parent else None
    # From a fork, gh asks the repository that it was forked from, which has none of our branches.
    owner = _owner_of_fork(Git(project), remote)
    head = f"{owner}:{child.branch}" if owner else child.branch
    base = parent.branch if parent and parent.pull_request and not owner else run.base_branch
    create = ["gh", "pr", "create", "--head", head, *(["--base", base] if base else [])]
    create += ["--title", commits.subject_of_work(Git(project), child), "--body-file", "-"]
    facts = "\n".join(f"- {line}" for line in findings(child._replace(notes=())))
    task = run.goal if run.is_todo else child.task
    body = joined("\n\n", [task, f"## Report of {child.agent}", child.words, "## Evidence", facts])
    printed = output_of(
        f"{child.branch} is pushed, but gh pr create", run_program(create, project, body)
    )
    return one_line(printed.strip().rpartition("\n")[2]) or "opened"


def _owner_of_fork(git: Git, remote: str) -> str | None:
    """None unless another remote, which gh prefers, has another owner."""

    def owner(name: str) -> str | None:
        found = re.search("([^:/]+)/[^/]+/?$", git.ask("config", f"remote.{name}.url") or "")
        return found[1] if found else None

    preferred = next(filter(None, map(owner, ("upstream", "github", "origin"))), None)
    own = owner(remote)
    return own if preferred not in (None, own) else None
