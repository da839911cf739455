"""Which runs still have a worktree or a branch, which only their record lets a human land."""

import os
from contextlib import suppress

from agentroom.engine.orchestrate.git import Git, GitError
from agentroom.engine.store import orchestrations
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.orchestrations import Child, ChildState


def runs_with_remains(room: Room, project: str, before: float) -> set[int]:
    children = room.read(_children_with_branches, before)
    branches = _branches(project) if children else None

    def has_branch(child: Child) -> bool:
        if branches is None:
            return child.state is not ChildState.DISCARDED
        return f"refs/heads/{child.branch}" in branches

    return {run for run, child in children if os.path.lexists(child.worktree) or has_branch(child)}


def _children_with_branches(tx: Transaction, before: float) -> list[tuple[int, Child]]:
    runs = tx.all(orchestrations.IDS.where("at < ?", before).oldest_first())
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
