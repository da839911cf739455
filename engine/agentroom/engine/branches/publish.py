"""Pushes a branch, and opens a pull request for it through `gh`."""

import re
import shutil

from agentroom.engine.branches import commits
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.land import require_fit
from agentroom.engine.branches.owner import Owner
from agentroom.engine.branches.summary import evidence
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.git import Git, output_of, run_program
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import joined, one_line


async def require_remote(job: Job, remote: str) -> None:
    """Refuses to go on without `gh`, or without that remote."""
    if not shutil.which("gh"):
        raise AgentroomError(
            "gh, GitHub's CLI, is not installed, so nothing was pushed. Install it."
        )
    if remote not in (await job.in_thread(Git(job.config.project), "remote")).split():
        raise AgentroomError(f"The repository has no remote {remote}. Add it, or give --remote.")


async def publish(branch: Branch, remote: str, parent: Work | None = None) -> str:
    """Pushes the branch, and returns its pull request, which is opened unless it has one."""
    git, work = Git(branch.job.config.project), await require_fit(branch)
    await branch.job.in_thread(git.push, remote, work.tip, work.branch)
    if work.pull_request:
        return work.pull_request
    address = await branch.job.in_thread(_open, git, remote, branch.owner, work, parent)
    await branch.change(pull_request=address)
    return address


def _open(git: Git, remote: str, owner: Owner, work: Work, parent: Work | None) -> str:
    # From a fork, gh asks the repository that it was forked from, which has none of our branches.
    account = _owner_of_fork(git, remote)
    head = f"{account}:{work.branch}" if account else work.branch
    base = parent.branch if parent and parent.pull_request and not account else owner.base_branch
    create = ["gh", "pr", "create", "--head", head, *(["--base", base] if base else [])]
    create += ["--title", commits.subject_of_work(git, work), "--body-file", "-"]
    facts = "\n".join(f"- {line}" for line in evidence(work, with_notes=False))
    report = f"## Report of {work.agent}"
    body = joined("\n\n", [owner.request, report, work.report, "## Evidence", facts])
    printed = output_of(
        f"{work.branch} is pushed, but gh pr create", run_program(create, git.folder, body)
    )
    return one_line(printed.strip().rpartition("\n")[2]) or "opened"


def _owner_of_fork(git: Git, remote: str) -> str | None:
    """Returns the remote's account, if another remote that gh prefers belongs to another."""

    def owner(name: str) -> str | None:
        found = re.search("([^:/]+)/[^/]+/?$", git.ask("config", f"remote.{name}.url") or "")
        return found[1] if found else None

    preferred = next(filter(None, map(owner, ("upstream", "github", "origin"))), None)
    own = owner(remote)
    return own if preferred not in (None, own) else None
