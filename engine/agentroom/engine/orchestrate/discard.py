"""Removes a run's worktrees and branches, once all that is in them is kept somewhere else."""

import filecmp
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from agentroom.engine.changes.stamps import NOT_WORK
from agentroom.engine.orchestrate import commits, worktrees
from agentroom.engine.orchestrate.actions import unused
from agentroom.engine.orchestrate.workspace import Workspace
from agentroom.engine.processes.git import Git, GitError
from agentroom.engine.store import orchestrations
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.orchestrations import Child, ChildState, RunState

DISCARDED_REFS = "refs/agentroom/discarded"
HOW_TO_RESTORE = "Get its work back with: git branch"


async def discard_run(workspace: Workspace, tell: Callable[[str], None]) -> None:
    """All is saved, and that is on record, before anything is removed. So it can be run again."""
    config, run = workspace.runner.config, await workspace.read()
    left = [child for child in run.children if child.state is not ChildState.DISCARDED]
    for child in [
        await workspace.save(c, "Keep uncommitted work") if c.branch else c for c in left
    ]:
        notes, stays = (
            await workspace.git(partial(_keep, config.project, child))
            if child.branch
            else ([], True)
        )
        await workspace.change(
            child, state=ChildState.DISCARDED, notes=notes, stays=stays, conflicts={}, order=None
        )
    for child in (await workspace.read()).children:
        for note in child.notes:
            tell(f"{child.name}: {note}")
        if not child.stays:
            await workspace.git(partial(_remove, config.project, child))
    await workspace.git(
        partial(worktrees.remove, config.project, worktrees.scratch_of(config, run.id))
    )
    await workspace.runner.write_retrying(
        lambda tx: orchestrations.change(tx, run.id, state=RunState.DISCARDED)
    )
    with suppress(OSError):
        os.rmdir(worktrees.folder_of(config, run.id))


def _keep(project: str, child: Child) -> tuple[list[str], bool]:
    """What to tell the human, and whether the worktree must stay."""
    ref = worktrees.keep(Git(project), f"{DISCARDED_REFS}/{child.branch}", child.tip)
    if apart := commits.folders_apart(Git(child.worktree)):
        return [f"No commit has what is in {apart[0]}, so {child.worktree} stays."], True
    notes = [f"{HOW_TO_RESTORE} {child.branch} {ref}"]
    if folder := _move_ignored_files(project, child):
        notes.append(f"Files that git ignores are in {folder}")
    return notes, False


def _remove(project: str, child: Child) -> None:
    git = Git(project)
    worktrees.remove(project, child.worktree)
    worktrees.require_free(git, child)
    # Only if it is still where it was when it was kept.
    git.attempt("update-ref", "-d", f"refs/heads/{child.branch}", child.tip)


def _move_ignored_files(project: str, child: Child) -> str | None:
    """All that no commit has, but for caches and copies that the child left as they were."""
    top = Git(project)("rev-parse", "--show-toplevel")
    folder, has_moved = unused(f"{child.worktree}.ignored", os.path.lexists), False
    listing = ("ls-files", "--others", "--directory", "--no-empty-directory", "-z")
    for name in (name.rstrip("/") for name in Git(child.worktree).names(*listing)):
        source, original = f"{child.worktree}/{name}", f"{top}/{name}"
        are_files = os.path.isfile(original) and os.path.isfile(source)
        is_same = are_files and filecmp.cmp(source, original, shallow=False)
        if not is_same and not NOT_WORK & set(name.split("/")):
            os.makedirs(os.path.dirname(f"{folder}/{name}"), exist_ok=True)
            shutil.move(source, f"{folder}/{name}")
            has_moved = True
    return folder if has_moved else None


def runs_with_remains(room: Room, project: str, before: float) -> set[int]:
    children = room.read(_children_with_branches, before)
    branches = _branches(project) if children else None

    def has_branch(child: Child) -> bool:
        if branches is None:
            return child.state is not ChildState.DISCARDED
        return f"refs/heads/{child.branch}" in branches

    return {run for run, child in children if os.path.lexists(child.worktree) or has_branch(child)}


def _children_with_branches(tx: Transaction, before: float) -> list[tuple[int, Child]]:
    runs = tx.all(orchestrations.ALL_IDS.before(before).oldest_first())
    return [
        (run, child)
        for run in runs
        for child in orchestrations.read(tx, run).children
        if child.branch
    ]


def _branches(project: str) -> set[str] | None:
    """None if git cannot tell."""
    with suppress(GitError):
        return set(Git(project)("for-each-ref", "--format=%(refname)", "refs/heads").split("\n"))
    return None
