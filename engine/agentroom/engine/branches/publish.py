"""Pushes a branch, and opens a pull request for it through `gh`."""

import os
import re
import shutil
from collections.abc import Sequence

from agentroom.engine.branches import commits
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.land import refuse_leaks, require_fit, undeclined_leaks
from agentroom.engine.branches.owner import Owner
from agentroom.engine.branches.summary import evidence
from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.git import Git, output_of, run_program
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import counted, inert, joined, one_line

_COMMITS_NAMED = 20
_PREFERRED_BY_GH = ("upstream", "github", "origin")


async def require_remote(job: Job, remote: str) -> None:
    """Refuses to go on without `gh`, or without that remote."""
    if not shutil.which("gh"):
        raise AgentroomError(
            "gh, GitHub's CLI, is not installed, so nothing was pushed. Install it."
        )
    if remote not in (await job.in_thread(Git(job.config.project), "remote")).split():
        raise AgentroomError(f"The repository has no remote {remote}. Add it, or give --remote.")


async def require_fit_to_push(branch: Branch, remote: str) -> Work:
    """Returns the work, unless a push would carry a secret or the user's own commits."""
    job, work = branch.job, await require_fit(branch)
    git = Git(job.config.project)
    is_fork = await job.in_thread(_owner_of_fork, git, remote)
    pushed = [f"--remotes={name}" for name in (remote, *(_PREFERRED_BY_GH if is_fork else ()))]
    if await job.in_thread(_commits_of_user, git, branch.owner, work, pushed):
        # They may have been pushed from another clone.
        listing = await job.in_thread(git, "ls-remote", "--heads", remote)
        pushed += ["--ignore-missing", *listing.split()[::2]]
        if commits := await job.in_thread(_commits_of_user, git, branch.owner, work, pushed):
            heading = f"It would also push {counted(len(commits), 'commit')} of yours:"
            advice = "Nothing was pushed. Push your branch first, and try again."
            raise AgentroomError("\n".join([heading, *commits[:_COMMITS_NAMED], advice]))
    refuse_leaks(branch.owner, await undeclined_leaks(branch, *pushed))
    return work


def _commits_of_user(git: Git, owner: Owner, work: Work, pushed: Sequence[str]) -> list[str]:
    """Returns the user's commits below the work that the remote lacks."""

    def log(*words: str) -> list[str]:
        return git("log", "--no-show-signature", "--format=%h %s", *words, "--").splitlines()

    tips = [owner.users_commit, *map(git.commit_of, ("HEAD", owner.base_branch))]
    theirs = [tip for tip in tips if tip]
    ours = set(log(work.tip, "--not", *theirs))
    # Work that is merged is on the user's branch too, but off its main line.
    own_line = set(log("--first-parent", work.tip, f"^{work.start}"))
    ours |= own_line - set(log("--first-parent", *theirs, f"^{work.start}"))
    unpushed = log(work.tip, "--not", *pushed)
    return [f"  {one_line(line, 100)}" for line in unpushed if line not in ours]


async def publish(branch: Branch, remote: str, parent: Work | None = None) -> str:
    """Pushes the branch, and returns its pull request, which is opened unless it has one."""
    git, work = Git(branch.job.config.project), await require_fit_to_push(branch, remote)
    await branch.job.in_thread(git.push, remote, work.tip, work.branch)
    if work.pull_request:
        return work.pull_request
    address = await branch.job.in_thread(
        _open, branch.job.config, remote, branch.owner, work, parent
    )
    await branch.change(pull_request=address)
    return address


def _open(config: Config, remote: str, owner: Owner, work: Work, parent: Work | None) -> str:
    git = Git(config.project)
    # From a fork, gh asks the repository that it was forked from, which has none of our branches.
    account = _owner_of_fork(git, remote)
    head = f"{account}:{work.branch}" if account else work.branch
    base = parent.branch if parent and parent.pull_request and not account else owner.base_branch
    create = ["gh", "pr", "create", "--head", head, *(["--base", base] if base else [])]
    create += ["--title", commits.subject_of_work(git, work), "--body-file", "-"]
    facts = "\n".join(f"- {line}" for line in evidence(work, with_notes=False))
    # The report is last, so that no fence that it leaves open takes in the evidence.
    parts = [owner.request, "## Evidence", facts, f"## Report of {work.agent}", work.report]
    # What a human has written may close an issue.
    body = inert(joined("\n\n", parts)).replace(inert(owner.task), owner.task, 1)
    body = without(secrets_in(os.environ, config), body)
    printed = output_of(
        f"{work.branch} is pushed, but gh pr create", run_program(create, git.folder, body)
    )
    return one_line(printed.strip().rpartition("\n")[2]) or "opened"


def _owner_of_fork(git: Git, remote: str) -> str | None:
    """Returns the remote's account, if another remote that gh prefers belongs to another."""

    def owner(name: str) -> str | None:
        found = re.search("([^:/]+)/[^/]+/?$", git.ask("config", f"remote.{name}.url") or "")
        return found[1] if found else None

    preferred = next(filter(None, map(owner, _PREFERRED_BY_GH)), None)
    own = owner(remote)
    return own if preferred not in (None, own) else None
