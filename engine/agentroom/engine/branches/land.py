"""Lands branches: first in a scratch worktree, and only then on the user's branch."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from agentroom.engine.branches import commits, merging, setup
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.fitness import (
    MisfitError,
    refuse_leaks,
    require_fit,
    undeclined_leaks,
)
from agentroom.engine.branches.owner import Owner
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.diffs import read_diff
from agentroom.engine.processes.git import Git, GitError, output_of
from agentroom.engine.store import bookmarks
from agentroom.engine.store import branches as stored_branches
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.branches import Work, WorkState
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import UNCHANGED, AgentroomError, StoppedError, UsageError
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import joined, listed, one_line, quoted, some_of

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


class _Candidate(NamedTuple):
    branch: Branch
    work: Work
    # The newest commit below it that is not its own.
    fork: str
    # Whether its history holds what must not land: a secret, or commits that are not its own.
    is_apart: bool
    # Whether the user's branch has it from a merge that was cut short, or made before.
    has_landed: bool

    @property
    def owner(self) -> Owner:
        return self.branch.owner

    def may_mend(self, check: Command, failure: CheckResult) -> bool:
        """Says whether its work has made that check pass, from such a failure."""
        before = self.owner.red_baseline if self.owner.check == check else None
        return bool(before and set(failure.failing) <= set(before.failing))


class _Prospect(NamedTuple):
    """A commit that may become the user's."""

    commit: str
    taken: Sequence[_Candidate] = ()
    check: CheckResult | None = None
    # The command of `check`, if that failed.
    failed: Command = ()


async def land(branches: Sequence[Branch], how: Landing) -> Landed:
    """Merges the branches' commits, of any owners, and moves the user's branch once if all fit."""
    job = branches[0].job
    merge = _Merge(job, how, *await job.in_thread(_clean_checkout, Git(job.config.project)))
    candidates = [await _candidate(each, merge.head, how) for each in branches]
    # They may share commits, so one's history could bring back what another's squash leaves out.
    if any(each.is_apart for each in candidates):
        candidates = [each._replace(is_apart=True) for each in candidates]
    merged = await merge.add(_Prospect(merge.head), candidates, all_or_none=True)
    if merged.failed:
        red = (each for each in candidates if each.work.check and not each.work.check.passed)
        blamed = next(red, candidates[-1])
        other = next((each.work.name for each in candidates if each is not blamed), "")
        raise _failure(merged, blamed, other)
    return await merge.finish(merged)


async def land_those_that_fit(
    branches: Sequence[Branch],
    how: Landing,
    parents: Mapping[str, str],
    usual_check: Command,
    tell: Callable[[str], None],
) -> tuple[Landed | None, dict[str, AgentroomError]]:
    """Lands the branches in order, and returns why each other one is left, by its label.

    `parents` has the label of the earlier branch without which one must not land.
    """
    job = branches[0].job
    onto, head = await job.in_thread(_clean_checkout, Git(job.config.project))
    merge, candidates = _Merge(job, how, onto, head, parents), []
    for branch in branches:
        try:
            candidates.append(await _candidate(branch, head, how))
        except StoppedError:
            raise
        except AgentroomError as error:
            merge.left[branch.owner.label] = error
    merged = await merge.add(_Prospect(head), candidates)
    if merged.failed and not candidates[1:]:
        merge.left[candidates[0].owner.label] = _failure(merged, candidates[0])
        return None, merge.left
    if merged.failed:
        tell("The check fails on all of them together. They are now checked one at a time.")
        is_used = any(each.owner.check == usual_check for each in candidates)
        merged = await merge.one_at_a_time(candidates, usual_check if is_used else ())
    return await merge.finish(merged) if merged.taken else None, merge.left


class _Merge:
    """Builds and checks commits on top of the user's branch, which only `finish` moves."""

    def __init__(
        self, job: Job, how: Landing, onto: str, head: str, parents: Mapping[str, str] = {}
    ) -> None:
        self._job = job
        self._how = how
        self._onto = onto
        self._parents = parents
        self.head = head
        self.left: dict[str, AgentroomError] = {}

    async def add(
        self,
        start: _Prospect,
        candidates: Sequence[_Candidate],
        usual_check: Command = (),
        *,
        all_or_none: bool = False,
    ) -> _Prospect:
        """Merges those that do not conflict, and runs the check of each that the result holds."""
        job, taken = self._job, list(start.taken)
        async with setup.scratch(job, start.commit) as folder:
            for each in candidates:
                self.left.pop(each.owner.label, None)
                try:
                    self._require_parent(each, taken)
                    await job.in_thread(self._combine, Git(folder), each, taken)
                    taken.append(each)
                except AgentroomError as error:
                    if all_or_none or isinstance(error, StoppedError):
                        raise
                    self.left[each.owner.label] = error
                    await job.in_thread(Git(folder), "reset", "--hard", "--quiet")
            commit = await job.in_thread(Git(folder), "rev-parse", "HEAD")
            if commit == self.head:
                return start._replace(taken=taken)
            results = []
            checks = [usual_check, *(each.owner.check for each in taken)]
            for check in dict.fromkeys(filter(None, checks)):
                results.append(await setup.check_scratch(job, folder, check))
                if not results[-1].passed:
                    return _Prospect(commit, taken, results[-1], check)
        return _Prospect(commit, taken, max(results, key=lambda r: r.is_blind, default=None))

    async def one_at_a_time(self, candidates: Sequence[_Candidate], usual: Command) -> _Prospect:
        """Checks each on top of those that have passed, and leaves it if that fails."""
        merged, waiting = _Prospect(self.head), list(candidates)
        # The checks that have run on the user's branch alone.
        alone: dict[Command, CheckResult] = {}

        def hopeless(each: _Candidate) -> CheckResult | None:
            """Returns the failure of the user's branch, if the candidate would only repeat it."""
            known = (c for c in (usual, each.owner.check) if c in alone and not alone[c].passed)
            red = (alone[c] for c in known if not each.may_mend(c, alone[c]))
            return next(red, None) if merged.commit == self.head and not each.has_landed else None

        def is_due(each: _Candidate) -> bool:
            parent = self._parents.get(each.owner.label)
            return not hopeless(each) and all(other.owner.label != parent for other in waiting)

        while due := next(filter(is_due, waiting), None):
            tried = await self.add(merged, [due], usual)
            if tried.failed and merged.commit == self.head:
                if tried.failed not in alone:
                    alone[tried.failed] = await setup.check_commit(
                        self._job, self.head, tried.failed
                    )
                if hopeless(due):
                    continue
            waiting.remove(due)
            if tried.failed:
                self.left[due.owner.label] = _failure(tried, due)
            else:
                merged = tried
        for each in waiting:
            if red := hopeless(each):
                why = f"On {self._onto} by itself, the check {red.text}. Fix that first."
                self.left[each.owner.label] = AgentroomError(joined("\n", [red.output, why]))
            else:
                self.left[each.owner.label] = left_with(self._parents[each.owner.label])
        return merged

    async def finish(self, merged: _Prospect) -> Landed:
        job, is_new = self._job, merged.commit != self.head
        if is_new:
            await job.runner.write_retrying(_note_landing, self.head, merged)
        git = Git(job.config.project)
        await job.in_thread(_move_checkout, git, self._onto, self.head, merged.commit)
        for each in merged.taken:
            await each.branch.change(state=WorkState.MERGED)
        return Landed([each.owner.label for each in merged.taken], self._onto, is_new, merged.check)

    def _require_parent(self, candidate: _Candidate, taken: Sequence[_Candidate]) -> None:
        parent = self._parents.get(candidate.owner.label)
        if parent and all(each.owner.label != parent for each in taken):
            raise left_with(parent)

    def _combine(self, scratch: Git, candidate: _Candidate, earlier: Sequence[_Candidate]) -> None:
        if candidate.has_landed:
            return
        owner, work, how = candidate.owner, candidate.work, self._how
        subject = commits.subject_of_work(scratch, work)
        is_apart = candidate.is_apart or not scratch.contains("HEAD", candidate.fork)
        with merging.keeping_changelogs(scratch) as merger:
            if how.is_squashed or how.without or is_apart:
                start = _fork(scratch, owner, work, *owner.landed, *(e.work.tip for e in earlier))
                whole = _as_one_commit(scratch, work._replace(start=start), how.without)
                done = merger.attempt("cherry-pick", "--no-commit", whole)
                if not done.code and scratch.ask("diff", "--cached", "--quiet") is None:
                    body = without(secrets_in(os.environ, self._job.config), owner.task)
                    message = f"{subject}\n\n{body}".replace("\0", "")
                    scratch("commit", "--quiet", "--file=-", stdin=message)
            else:
                message = f"Merge {owner.label}: {subject}"
                done = merger.attempt("merge", "--no-ff", "--quiet", "-m", message, work.tip)
        if done.code and (files := commits.unmerged(scratch)):
            rivals = merging.conflicts(scratch, work, {e.owner.label: e.work for e in earlier})
            rival = next(iter(rivals), self._onto)
            who = owner.label if owner.has_siblings else owner.label.capitalize()
            raise MisfitError(
                f"{who} conflicts with {rival}, in {', '.join(files)}.",
                owner.hand_back("Resolve the conflicts", rival),
            )
        output_of("git merge", done)


def left_with(parent: str) -> AgentroomError:
    return AgentroomError(f"It builds on {parent}, which is not merged.")


def _failure(merged: _Prospect, blamed: _Candidate, to_merge: str = "") -> MisfitError:
    assert merged.check is not None
    advice = blamed.owner.hand_back("Make the check pass", to_merge)
    why = f"On the merged work, the check {merged.check.text}."
    return MisfitError(why, advice, merged.check.output)


async def _candidate(branch: Branch, head: str, how: Landing) -> _Candidate:
    job, owner, work = branch.job, branch.owner, await require_fit(branch)
    git = Git(job.config.project)
    has_landed = bool(work.landed_in) and await job.in_thread(git.contains, head, work.landed_in)
    if has_landed:
        return _Candidate(branch, work, owner.base, is_apart=False, has_landed=True)
    found = await undeclined_leaks(branch, head, owner.base)
    refuse_leaks(owner, [k for k in found if not k.is_in_history and k.path not in how.without])
    fork = await job.in_thread(_fork, git, owner, work)
    return _Candidate(branch, work, fork, bool(found) or owner.is_apart, has_landed=False)


def _fork(git: Git, owner: Owner, work: Work, *others: str) -> str:
    """Returns the newest commit below the work that is of its base's branch, or of the others."""
    line = git.commit_of(f"refs/heads/{owner.base_branch}")
    lines = [line] if line and not git.contains(line, work.tip) else []
    fork = git("merge-base", work.tip, owner.base, *lines, *others)
    return fork if git.contains(fork, owner.base) else owner.base


def _clean_checkout(git: Git) -> tuple[str, str]:
    """Returns the checkout's branch and commit. Git itself protects its untracked files."""
    changed = git.names("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
    if changed or git.commit_of("MERGE_HEAD"):
        what = f"uncommitted changes, such as {changed[0][3:]}" if changed else "a merge under way"
        raise AgentroomError(
            f"Your checkout has {what}. {UNCHANGED} Commit or stash, and try again."
        )
    if not git.branch:
        raise AgentroomError(f"Your checkout is on no branch. {UNCHANGED} Switch to one.")
    return git.branch, git("rev-parse", "HEAD")


def _as_one_commit(scratch: Git, work: Work, left_out: Sequence[str]) -> str:
    """Makes one commit of the work on top of its start, without the files that are left out."""
    diffs = read_diff(scratch, work.start, work.tip)
    if unknown := set(left_out) - {each.path for each in diffs}:
        raise UsageError(
            f"It does not change {quoted(min(unknown))}. Name one of these to leave out: "
            + one_line(", ".join(each.path for each in diffs), 1000)
        )
    if left_out and len(set(left_out)) == len(diffs):
        raise UsageError(f"That leaves out every file. {UNCHANGED}")
    paths = [f":(literal){p}" for d in diffs if d.path in left_out for p in (d.path, d.old_path)]
    scratch("read-tree", work.tip)
    if paths:
        scratch("reset", "--quiet", work.start, "--", *paths)
    tree = scratch("write-tree")
    scratch("reset", "--quiet")
    return scratch("commit-tree", "-p", work.start, "-m", work.name, tree)


def _note_landing(tx: Transaction, head: str, merged: _Prospect) -> None:
    """Stores our own merge before it is made.

    It is then not taken for damage by an agent that runs meanwhile, nor made again after a kill.
    """
    known = list((bookmarks.read(tx, bookmarks.LANDINGS) or {}).items())
    bookmarks.put(tx, bookmarks.LANDINGS, {**dict(known[-_LANDINGS_KEPT:]), head: merged.commit})
    for each in (each for each in merged.taken if not each.has_landed):
        stored_branches.change(tx, each.owner.job, each.owner.name, landed_in=merged.commit)


def _move_checkout(git: Git, onto: str, head: str, merged: str) -> None:
    with _CHECKOUT:
        if _clean_checkout(git) != (onto, head):
            raise AgentroomError(f"Your checkout moved on meanwhile. {UNCHANGED} Try again.")
        try:
            # The user's own options, such as --squash, would keep the branch from moving.
            git = git.with_settings(f"branch.{onto}.mergeOptions=")
            git("merge", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--quiet", merged)
        except GitError as error:
            if paths := _in_the_way(git, head, merged):
                raise AgentroomError(
                    f"The merge would replace {some_of(paths)}, which git does not track. "
                    f"{UNCHANGED} Move that away, and try again."
                ) from None
            raise AgentroomError(f"{error} {UNCHANGED}") from None


def _in_the_way(git: Git, head: str, merged: str) -> list[str]:
    """Returns the files that the merge adds, and that lie untracked in the checkout."""
    listing = ("diff-tree", "-r", "--name-only", "-z", "--diff-filter=A", head, merged)
    top = Git(git.top)
    there = [path for path in top.names(*listing) if os.path.lexists(f"{top.folder}/{path}")]
    # Where a file replaces a folder, that may be tracked.
    return [path for path in there if not top.names("ls-files", "-z", "--", f":(literal){path}")]
