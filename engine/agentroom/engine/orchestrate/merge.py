"""Lands children's branches: first in a scratch worktree, and only then on the user's branch."""

import shlex
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from agentroom.engine.orchestrate import commits
from agentroom.engine.orchestrate.workspace import Workspace
from agentroom.engine.processes.diffs import read_diff
from agentroom.engine.processes.git import Git, GitError, output_of
from agentroom.engine.store import orchestrations
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.orchestrations import Child, ChildState, Run, RunState
from agentroom.engine.values.text import joined, listed, one_line, quoted

_UNCHANGED = "Nothing was changed."


class Landing(NamedTuple):
    # As one commit of the child's own change, and without its history.
    is_squashed: bool = False
    # Files to leave as they are, from the repository's top. That takes a squash.
    without: Sequence[str] = ()


class MisfitError(AgentroomError):
    """The work does not fit the user's branch, and its agent could mend that."""

    def __init__(self, why: str, advice: str, output: str = "") -> None:
        super().__init__(joined("\n", [output, f"{why} {_UNCHANGED} {advice}"]))
        self.why = why


async def ready_children(workspace: Workspace, name: str | None) -> tuple[list[Child], list[str]]:
    """Those with work to land, with all of it committed, and why each of the others is left out."""
    run, git = await workspace.read(), Git(workspace.runner.config.project)
    ready, left_out = [], []
    for child in [run.child(name)] if name else run.children:
        if not name and child.state not in (ChildState.DONE, ChildState.MERGED):
            left_out.append(f"{child.name} is {child.state}, so it is left out unless you name it.")
            continue
        child = await workspace.save(child, "Keep changes made by hand") if child.branch else child
        if not child.diffstat.files:
            left_out.append(f"{child.name} has no changes.")
            continue
        await workspace.git(partial(_require_fit, git, run, child))
        ready.append(child)
    if not ready:
        raise AgentroomError(
            joined(" ", [f"{run.title.capitalize()} has nothing to land.", *left_out])
        )
    return ready, left_out


async def merge_children(workspace: Workspace, name: str | None, landing: Landing) -> str:
    run, git = await workspace.read(), Git(workspace.runner.config.project)
    branch, head = await workspace.git(lambda: _clean_checkout(git))
    children, left_out = await ready_children(workspace, name)
    async with workspace.scratch(head) as scratch:
        merged = await workspace.git(lambda: _combine(Git(scratch), run, children, branch, landing))
        checked = await _check(workspace, scratch, children) if merged != head else None
    await workspace.git(lambda: _land(git, branch, head, merged))

    def record(tx: Transaction) -> None:
        for child in children:
            orchestrations.change_child(tx, run.id, child.name, state=ChildState.MERGED)
        if not orchestrations.read(tx, run.id).has_work_to_land:
            orchestrations.change(tx, run.id, state=RunState.MERGED, error=None)

    await workspace.runner.write_retrying(record)
    names = listed([_label(run, child) for child in children])
    said = f"Merged {names} into {branch}." if merged != head else f"{branch} already has {names}."
    tidy = f"The worktrees stay until: agentroom orchestrate discard {run.id}"
    return joined(" ", [said, checked, *left_out, not run.is_todo and tidy])


def _require_fit(git: Git, run: Run, child: Child) -> None:
    copied = [f":(literal,top){path}" for path in child.copied]
    if copied and git(
        "rev-list", "-1", "--full-history", f"{run.base}..{child.tip}", "--", *copied
    ):
        raise AgentroomError(
            f"{child.name} itself committed a file from orchestrate.copy, which may hold secrets. "
            f"{_UNCHANGED} Take it out of the history of {child.branch}, in {child.worktree}"
        )
    if links := commits.stray_links(git, run.base, child.tip):
        raise AgentroomError(
            f"{child.name} made {links[0]} a repository of its own, which would land as an empty "
            f"folder. {_UNCHANGED} In {child.worktree}, remove its .git and git rm --cached it."
        )
    if marked := commits.files_with_markers(git, run.base, child.tip):
        advice = _hand_back(run, child, "Resolve the conflict markers")
        raise MisfitError(f"{child.name} has conflict markers in {', '.join(marked)}.", advice)


def _clean_checkout(git: Git) -> tuple[str, str]:
    """Its branch and its commit. Untracked files are safe: git refuses to write over one."""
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
    scratch: Git, run: Run, children: Sequence[Child], branch: str, landing: Landing
) -> str:
    for place, child in enumerate(children):
        subject = commits.subject_of_work(scratch, child)
        if landing.is_squashed or landing.without:
            whole = _as_one_commit(scratch, child, landing.without)
            done = scratch.attempt("cherry-pick", "--no-commit", whole)
            if not done.code and scratch.ask("diff", "--cached", "--quiet") is None:
                body = run.goal.replace("\0", "")
                scratch("commit", "--quiet", "--file=-", stdin=f"{subject}\n\n{body}")
        else:
            message = f"Merge {_label(run, child)}: {subject}"
            done = scratch.attempt("merge", "--no-ff", "--quiet", "-m", message, child.tip)
        if done.code and (files := commits.unmerged(scratch)):
            rival = next((c.name for c in children[:place] if c.name in child.conflicts), branch)
            who = f"Todo {run.id}" if run.is_todo else child.name
            raise MisfitError(
                f"{who} conflicts with {rival}, in {', '.join(files)}.",
                _hand_back(run, child, "Resolve the conflicts", merge=rival),
            )
        output_of("git merge", done)
    return scratch("rev-parse", "HEAD")


def _as_one_commit(scratch: Git, child: Child, without: Sequence[str]) -> str:
    """On top of its start. A file that is left out is in no commit that lands."""
    diffs = read_diff(scratch, child.start, child.tip)
    if unknown := set(without) - {each.path for each in diffs}:
        raise UsageError(
            f"It does not change {quoted(min(unknown))}. Name one of these to leave out: "
            + one_line(", ".join(each.path for each in diffs), 1000)
        )
    if len(set(without)) == len(diffs):
        raise UsageError(f"That leaves out every file. {_UNCHANGED}")
    paths = [f":(literal){p}" for d in diffs if d.path in without for p in (d.path, d.old_path)]
    scratch("read-tree", child.tip)
    if paths:
        scratch("reset", "--quiet", child.start, "--", *paths)
    tree = scratch("write-tree")
    scratch("reset", "--quiet")
    return scratch("commit-tree", "-p", child.start, "-m", child.name, tree)


async def _check(workspace: Workspace, scratch: str, children: Sequence[Child]) -> str:
    if not await workspace.check_command():
        return "No check ran: room.check is not set."
    noun, result = await workspace.check_scratch(scratch)
    if not result.passed:
        child = next((c for c in children if c.check and not c.check.passed), children[-1])
        other = next((c.name for c in children if c != child), "")
        advice = _hand_back(await workspace.read(), child, "Make the check pass", merge=other)
        raise MisfitError(f"On the merged work, the {noun} {result.text}.", advice, result.output)
    return "The check passed."


def _land(git: Git, branch: str, head: str, merged: str) -> None:
    if _clean_checkout(git) != (branch, head):
        raise AgentroomError(f"Your checkout moved on meanwhile. {_UNCHANGED} Try again.")
    try:
        git("merge", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--quiet", merged)
    except GitError as error:
        raise AgentroomError(f"{error} {_UNCHANGED}") from None


def _label(run: Run, child: Child) -> str:
    return run.title if run.is_todo else child.name


def _hand_back(run: Run, child: Child, text: str, merge: str = "") -> str:
    words = ["orchestrate", "steer", str(run.id), child.name, text]
    words += ["--merge", merge] if merge else []
    command = f"todo mend {run.id}" if run.is_todo else shlex.join(words)
    return f"Hand it back with: agentroom {command}"
