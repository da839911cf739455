"""Removes a run's worktrees and branches, once all that is in them is kept somewhere else."""

import filecmp
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from agentroom.engine.config.schema import Config
from agentroom.engine.orchestrate import worktrees
from agentroom.engine.orchestrate.actions import unused
from agentroom.engine.orchestrate.git import Git
from agentroom.engine.orchestrate.workshop import Workshop
from agentroom.engine.store import orchestrations
from agentroom.engine.tasks.working_tree import NOT_WORK
from agentroom.engine.values.orchestrations import Child, ChildState, RunState

DISCARDED_REFS = "refs/agentroom/discarded"


async def discard(shop: Workshop, tell: Callable[[str], None]) -> None:
    """Every child's work is saved before anything is removed."""
    config, run = shop.runner.config, await shop.read()
    left = [child for child in run.children if child.state is not ChildState.DISCARDED]
    saved = [await shop.save(c, "Keep uncommitted work") if c.branch else c for c in left]
    for child in saved:
        notes = await shop.git(partial(_remove, config, child)) if child.branch else []
        await shop.change(child, state=ChildState.DISCARDED, notes=notes, conflicts={}, order=None)
        for note in notes:
            tell(f"{child.name}: {note}")
    await shop.runner.record(lambda tx: orchestrations.change(tx, run.id, state=RunState.DISCARDED))
    with suppress(OSError):
        os.rmdir(worktrees.folder_of(config, run.id))


def _remove(config: Config, child: Child) -> list[str]:
    git, own = Git(config.project), Git(child.worktree)
    ref = worktrees.keep(git, f"{DISCARDED_REFS}/{child.branch}", child.tip)
    notes = [f"Get its work back with: git branch {child.branch} {ref}"]
    if _holds_more_than_its_commits(own):
        return [
            *notes,
            f"It holds a repository, or files that git refused, so {child.worktree} stays.",
        ]
    if folder := _move_ignored_files(config, child):
        notes.append(f"Files that git ignores are in {folder}")
    git("worktree", "remove", "--force", child.worktree)
    git("update-ref", "-d", f"refs/heads/{child.branch}", child.tip)
    return notes


def _holds_more_than_its_commits(own: Git) -> bool:
    links = (
        entry.partition("\t")[2]
        for entry in own.names("ls-files", "--stage", "-z")
        if entry.startswith("160000")
    )
    others = own.names("ls-files", "--others", "--exclude-standard", "-z")
    return (
        any(os.path.lexists(f"{own.folder}/{link}/.git") for link in links)
        or any(name.endswith("/") for name in others)
        or bool(own.names("ls-files", "--modified", "-z"))
    )


def _move_ignored_files(config: Config, child: Child) -> str | None:
    """All that no commit has, but for caches and copies that the child left as they were."""
    top = Git(config.project)("rev-parse", "--show-toplevel")
    folder, has_moved = unused(f"{child.worktree}.ignored", os.path.lexists), False
    for name in Git(child.worktree).names(
        "ls-files", "--others", "--directory", "--no-empty-directory", "-z"
    ):
        source, original = f"{child.worktree}/{name.rstrip('/')}", f"{top}/{name}"
        is_same = (
            os.path.isfile(original)
            and os.path.isfile(source)
            and filecmp.cmp(source, original, shallow=False)
        )
        if not is_same and not NOT_WORK & set(name.split("/")):
            target = f"{folder}/{name.rstrip('/')}"
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.move(source, target)
            has_moved = True
    return folder if has_moved else None
