"""Finds the files in a worktree that no commit has, and that the agent or a human made.

A mark's time tells them from those of our own commands: the copies, the setup and the check.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agentroom.engine.branches import worktrees
from agentroom.engine.changes.stamps import NOT_WORK
from agentroom.engine.processes.git import Git

# A folder with more new files than this is named in place of them.
_MOST_NAMED = 20
_CACHES = {*NOT_WORK, ".tox", ".nox", ".hypothesis", ".coverage", ".DS_Store", ".eslintcache"}


def mark(worktree: str) -> None:
    """Notes that all the files which have changed so far are known."""
    with suppress(FileNotFoundError):
        Path(worktrees.support_of(worktree)).mkdir(exist_ok=True)
        Path(worktrees.support_of(worktree), "mark").touch()


def made(worktree: str, known: Sequence[str]) -> list[str]:
    """Returns those of `known` that are still in no commit, and all that is new since the mark."""
    mark_file = Path(worktrees.support_of(worktree), "mark")
    since = mark_file.stat().st_ctime_ns if mark_file.exists() else 0
    entries = worktrees.untracked_entries(Git(worktree))
    found = [
        path
        for path in known
        if os.path.lexists(f"{worktree}/{path}")
        and (path in entries or path.startswith(tuple(e for e in entries if e.endswith("/"))))
    ]
    for entry in entries:
        new = [
            p for p in files_in(worktree, entry) if os.lstat(f"{worktree}/{p}").st_ctime_ns > since
        ]
        found += [entry] if new[_MOST_NAMED:] else new
    return sorted(set(found))


def is_cache(top: str, path: str) -> bool:
    """Says whether a tool can make the file or the folder again, as it can packages and caches."""
    signs = (os.path.exists(f"{top}/{path}/{name}") for name in ("CACHEDIR.TAG", "pyvenv.cfg"))
    return bool(_CACHES & set(path.split("/"))) or path.endswith(".pyc") or any(signs)


def files_in(worktree: str, path: str) -> Iterator[str]:
    """Yields the files at or below a path, without caches and other repositories."""
    whole = f"{worktree}/{path.rstrip('/')}"
    if is_cache(worktree, path) or os.path.lexists(f"{whole}/.git"):
        return
    if not os.path.isdir(whole) or os.path.islink(whole):
        yield path
        return
    with suppress(PermissionError):
        for name in os.listdir(whole):
            yield from files_in(worktree, f"{path.rstrip('/')}/{name}")
