"""Lands children's branches: first in a scratch worktree, and only then on the user's branch."""

import shlex
from collections.abc import Sequence
from functools import partial

from agentroom.engine.orchestrate import commits, worktrees
from agentroom.engine.orchestrate.workspace import Workspace
from agentroom.engine.processes.git import Git, GitError, output_of
from agentroom.engine.store import orchestrations
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.orchestrations import Child, ChildState, Run, RunState
from agentroom.engine.values.text import joined, listed, one_line

_UNCHANGED = "Nothing was changed."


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
        raise AgentroomError(joined(" ", [f"Run {run.id} has nothing to land.", *left_out]))
    return ready, left_out


async def merge_children(workspace: Workspace, name: str | None) -> str:
    config, run = workspace.runner.config, await workspace.read()
    git = Git(config.project)
    branch, head = await workspace.git(lambda: _clean_checkout(git))
    children, left_out = await ready_children(workspace, name)
    scratch = worktrees.scratch_of(config, run.id)
    try:
        # A merge that was killed may have left it.
        await workspace.git(lambda: worktrees.remove(config.project, scratch))
        await workspace.git(
            lambda: git("worktree", "add", "--detach", "--force", "--quiet", scratch, head)
        )
        merged = await workspace.git(lambda: _combine(Git(scratch), run, children, branch))
        checked = await _check(workspace, scratch, children) if merged != head else None
    finally:
        await workspace.git(lambda: worktrees.remove(config.project, scratch))
    await workspace.git(lambda: _land(git, branch, head, merged))

    def record(tx: Transaction) -> None:
        for child in children:
            orchestrations.change_child(tx, run.id, child.name, state=ChildState.MERGED)
        if not orchestrations.read(tx, run.id).has_work_to_land:
            orchestrations.change(tx, run.id, state=RunState.MERGED, error=None)

    await workspace.runner.record(record)
    names = listed([child.name for child in children])
    said = f"Merged {names} into {branch}." if merged != head else f"{branch} already has {names}."
    tidy = f"The worktrees stay until: agentroom orchestrate discard {run.id}"
    return joined(" ", [said, checked, *left_out, tidy])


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
        raise AgentroomError(f"{child.name} has conflict markers in {', '.join(marked)}. {advice}")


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


def _combine(scratch: Git, run: Run, children: Sequence[Child], branch: str) -> str:
    for place, child in enumerate(children):
        subject = f"Merge {child.name}: {one_line(child.task, 60)}".replace("\0", "")
        done = scratch.attempt("merge", "--no-ff", "--quiet", "-m", subject, child.tip)
        if done.code and (files := commits.unmerged(scratch)):
            rival = next((c.name for c in children[:place] if c.name in child.conflicts), branch)
            advice = _hand_back(run, child, "Resolve the conflicts", merge=rival)
            raise AgentroomError(
                f"{child.name} conflicts with {rival}, in {', '.join(files)}. {advice}"
            )
        output_of("git merge", done)
    return scratch("rev-parse", "HEAD")


async def _check(workspace: Workspace, scratch: str, children: Sequence[Child]) -> str:
    config, run = workspace.runner.config, await workspace.read()
    if not config.orchestrate.check:
        return "No check ran: room.check is not set."
    await workspace.git(
        lambda: worktrees.bring_copies(config.project, worktrees.copies(config), scratch)
    )
    for noun, command in (("setup", config.orchestrate.setup), ("check", config.orchestrate.check)):
        if not command:
            continue
        result = await workspace.command(command, scratch, lambda _: False)
        if result is None:
            raise AgentroomError(f"It was stopped. {_UNCHANGED}")
        if not result.passed:
            child = next((c for c in children if c.check and not c.check.passed), children[-1])
            other = next((c.name for c in children if c != child), "")
            advice = _hand_back(run, child, "Make the check pass", merge=other)
            raise AgentroomError(
                joined(
                    "\n",
                    [
                        result.output,
                        f"On the merged work, the {noun} {result.text}. {advice}",
                    ],
                )
            )
    return "The check passed."


def _land(git: Git, branch: str, head: str, merged: str) -> None:
    if _clean_checkout(git) != (branch, head):
        raise AgentroomError(f"Your checkout moved on meanwhile. {_UNCHANGED} Try again.")
    try:
        git("merge", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--quiet", merged)
    except GitError as error:
        raise AgentroomError(f"{error} {_UNCHANGED}") from None


def _hand_back(run: Run, child: Child, text: str, merge: str = "") -> str:
    words = ["agentroom", "orchestrate", "steer", str(run.id), child.name, text]
    words += ["--merge", merge] if merge else []
    return f"{_UNCHANGED} Hand it back with: {shlex.join(words)}"
