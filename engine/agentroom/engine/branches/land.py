"""Lands branches: first in a scratch worktree, and only then on the user's branch."""

import os
import threading
from collections.abc import Collection, Sequence
from typing import NamedTuple

from agentroom.engine.branches import commits, leaks, setup
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.owner import Owner
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.diffs import read_diff
from agentroom.engine.processes.git import Git, GitError, output_of
from agentroom.engine.store import bookmarks, reviews
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.branches import Work, WorkState
from agentroom.engine.values.errors import Advice, AgentroomError, UsageError
from agentroom.engine.values.reviews import finding_of
from agentroom.engine.values.secret_files import Leak
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import joined, listed, one_line, quoted

_UNCHANGED = "Nothing was changed."
# Two merges must not move the user's checkout at once.
_CHECKOUT = threading.Lock()
_LANDINGS_KEPT = 200


class Landing(NamedTuple):
    # As one commit of each branch's own change, and without its history.
    is_squashed: bool = False
    # Files to leave as they are, from the repository's top. That takes a squash.
    without: Sequence[str] = ()


class Landed(NamedTuple):
    labels: Sequence[str]
    # The user's branch, and whether it has moved.
    onto: str
    is_new: bool
    # The check of the merged work, if one ran.
    check: CheckResult | None

    @property
    def text(self) -> str:
        if not self.is_new:
            return f"{self.onto} already has {listed(self.labels)}."
        check = "No check ran: room.check is not set."
        if self.check:
            check = f"The check {self.check.text}." if self.check.is_blind else "The check passed."
        return f"Merged {listed(self.labels)} into {self.onto}. {check}"


class MisfitError(AgentroomError):
    """The work does not fit the user's branch, and its agent could mend that."""

    def __init__(self, why: str, advice: Advice, output: str = "") -> None:
        advice = advice._replace(text=f"{_UNCHANGED} {advice.text}")
        super().__init__(joined("\n", [output, why]), advice)
        self.why = why
        self.output = output


class _Candidate(NamedTuple):
    owner: Owner
    work: Work
    # Whether its history holds what must not land: a secret, or commits that are not its own.
    is_apart: bool


async def land(branches: Sequence[Branch], how: Landing) -> Landed:
    """Merges the branches' commits, of any owners, and moves the user's branch once if they fit."""
    job = branches[0].job
    git = Git(job.config.project)
    onto, head = await job.in_thread(_clean_checkout, git)
    candidates = [await _candidate(each, head, how) for each in branches]
    async with setup.scratch(job, head) as scratch:
        merged = await job.in_thread(
            _combine, Git(scratch), candidates, onto, how, secrets_in(os.environ, job.config)
        )
        check = await _check(job, scratch, candidates) if merged != head else None
    if merged != head:
        await job.runner.write_retrying(_note_landing, head, merged)
    await job.in_thread(_move_checkout, git, onto, head, merged)
    for branch in branches:
        await branch.change(state=WorkState.MERGED)
    return Landed([each.owner.label for each in branches], onto, merged != head, check)


async def _candidate(branch: Branch, head: str, how: Landing) -> _Candidate:
    job, owner, work = branch.job, branch.owner, await require_fit(branch)
    git = Git(job.config.project)
    found = await undeclined_leaks(branch, head, owner.base)
    refuse_leaks(owner, [k for k in found if not k.is_in_history and k.path not in how.without])
    fork = await job.in_thread(_fork, git, owner, work)
    is_apart = bool(found) or not await job.in_thread(git.contains, head, fork)
    return _Candidate(owner, work, is_apart)


async def undeclined_leaks(branch: Branch, *outside: str) -> list[Leak]:
    """Returns the secrets in the commits that would leave the branch, for where `outside` is."""
    job, work = branch.job, await branch.read()
    git = Git(job.config.project)
    found = await job.in_thread(leaks.in_commits, git, job.config, work.tip, *outside)
    declined = {each.code for each in await job.runner.read_retrying(reviews.declined)}
    return [leak for leak in found if finding_of(leak).quoted_code not in declined]


def refuse_leaks(owner: Owner, found: Sequence[Leak]) -> None:
    if found:
        advice = (
            f"{_UNCHANGED} Have it taken out. If it is no secret, decline that finding of: "
            f"agentroom review --child {owner.job}/{owner.name}"
        )
        lines = (f"{leak.text}." for leak in found[:10])
        raise AgentroomError(
            "\n".join([f"The commits of {owner.title} hold a secret.", *lines, advice])
        )


def _fork(git: Git, owner: Owner, work: Work, *others: str) -> str:
    """Returns the newest commit below the work that is of its base's branch, or of the others."""
    line = git.commit_of(f"refs/heads/{owner.base_branch}")
    lines = [line] if line and not git.contains(line, work.tip) else []
    fork = git("merge-base", work.tip, owner.base, *lines, *others)
    return fork if git.contains(fork, owner.base) else owner.base


async def require_fit(branch: Branch) -> Work:
    """Returns the work, unless it holds something that must never leave its branch."""
    work = await branch.read()
    await branch.job.in_thread(_require_fit, Git(branch.job.config.project), branch.owner, work)
    return work


def _require_fit(git: Git, owner: Owner, work: Work) -> None:
    copied = [f":(literal,top){path}" for path in work.copied]
    history = ("rev-list", "-1", "--full-history", f"{owner.base}..{work.tip}")
    if copied and git(*history, "--", *copied):
        raise AgentroomError(
            f"{work.name} itself committed a file from orchestrate.copy, which may hold secrets. "
            f"{_UNCHANGED} Take it out of the history of {work.branch}, in {work.worktree}"
        )
    if links := commits.stray_links(git, owner.base, work.tip):
        raise AgentroomError(
            f"{work.name} made {links[0]} a repository of its own, which would land as an empty "
            f"folder. {_UNCHANGED} In {work.worktree}, remove its .git and git rm --cached it."
        )
    if marked := commits.files_with_markers(git, owner.base, work.tip):
        advice = owner.hand_back("Resolve the conflict markers", "")
        raise MisfitError(f"{work.name} has conflict markers in {', '.join(marked)}.", advice)


def _clean_checkout(git: Git) -> tuple[str, str]:
    """Returns the checkout's branch and commit. Git itself protects its untracked files."""
    changed = git.names("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
    if changed or git.commit_of("MERGE_HEAD"):
        what = f"uncommitted changes, such as {changed[0][3:]}" if changed else "a merge under way"
        raise AgentroomError(
            f"Your checkout has {what}. {_UNCHANGED} Commit or stash, and try again."
        )
    if not git.branch:
        raise AgentroomError(f"Your checkout is on no branch. {_UNCHANGED} Switch to one.")
    return git.branch, git("rev-parse", "HEAD")


def _combine(
    scratch: Git,
    candidates: Sequence[_Candidate],
    onto: str,
    how: Landing,
    secrets: Collection[str],
) -> str:
    is_apart = any(each.is_apart for each in candidates)
    for place, (owner, work, _) in enumerate(candidates):
        subject = commits.subject_of_work(scratch, work)
        if how.is_squashed or how.without or is_apart:
            earlier = (each.work.tip for each in candidates[:place])
            start = _fork(scratch, owner, work, *owner.landed, *earlier)
            whole = _as_one_commit(scratch, work._replace(start=start), how.without)
            done = scratch.attempt("cherry-pick", "--no-commit", whole)
            if not done.code and scratch.ask("diff", "--cached", "--quiet") is None:
                body = without(secrets, owner.task).replace("\0", "")
                scratch("commit", "--quiet", "--file=-", stdin=f"{subject}\n\n{body}")
        else:
            message = f"Merge {owner.label}: {subject}"
            done = scratch.attempt("merge", "--no-ff", "--quiet", "-m", message, work.tip)
        if done.code and (files := commits.unmerged(scratch)):
            earlier = (each.work.name for each in candidates[:place])
            rival = next((name for name in earlier if name in work.conflicts), onto)
            who = owner.label if owner.has_siblings else owner.label.capitalize()
            raise MisfitError(
                f"{who} conflicts with {rival}, in {', '.join(files)}.",
                owner.hand_back("Resolve the conflicts", rival),
            )
        output_of("git merge", done)
    return scratch("rev-parse", "HEAD")


def _as_one_commit(scratch: Git, work: Work, left_out: Sequence[str]) -> str:
    """Makes one commit of the work on top of its start, without the files that are left out."""
    diffs = read_diff(scratch, work.start, work.tip)
    if unknown := set(left_out) - {each.path for each in diffs}:
        raise UsageError(
            f"It does not change {quoted(min(unknown))}. Name one of these to leave out: "
            + one_line(", ".join(each.path for each in diffs), 1000)
        )
    if left_out and len(set(left_out)) == len(diffs):
        raise UsageError(f"That leaves out every file. {_UNCHANGED}")
    paths = [f":(literal){p}" for d in diffs if d.path in left_out for p in (d.path, d.old_path)]
    scratch("read-tree", work.tip)
    if paths:
        scratch("reset", "--quiet", work.start, "--", *paths)
    tree = scratch("write-tree")
    scratch("reset", "--quiet")
    return scratch("commit-tree", "-p", work.start, "-m", work.name, tree)


async def _check(job: Job, scratch: str, candidates: Sequence[_Candidate]) -> CheckResult | None:
    """Runs each owner's check on the merged work. Returns a blind result, or else any."""
    results = []
    for check in dict.fromkeys(owner.check for owner, *_ in candidates if owner.check):
        if not (result := await setup.check_scratch(job, scratch, check)).passed:
            red = (each for each in candidates if each.work.check and not each.work.check.passed)
            blamed = next(red, candidates[-1])
            other = next((each.work.name for each in candidates if each is not blamed), "")
            advice = blamed.owner.hand_back("Make the check pass", other)
            why = f"On the merged work, the check {result.text}."
            raise MisfitError(why, advice, result.output)
        results.append(result)
    return max(results, key=lambda each: each.is_blind, default=None)


def _note_landing(tx: Transaction, head: str, merged: str) -> None:
    """Stores our own merge, so that it is not taken for damage by an agent that runs meanwhile."""
    known = list((bookmarks.read(tx, bookmarks.LANDINGS) or {}).items())
    bookmarks.put(tx, bookmarks.LANDINGS, {**dict(known[-_LANDINGS_KEPT:]), head: merged})


def _move_checkout(git: Git, onto: str, head: str, merged: str) -> None:
    with _CHECKOUT:
        if _clean_checkout(git) != (onto, head):
            raise AgentroomError(f"Your checkout moved on meanwhile. {_UNCHANGED} Try again.")
        try:
            # The user's own options, such as --squash, would keep the branch from moving.
            git = git.with_settings(f"branch.{onto}.mergeOptions=")
            git("merge", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--quiet", merged)
        except GitError as error:
            raise AgentroomError(f"{error} {_UNCHANGED}") from None
