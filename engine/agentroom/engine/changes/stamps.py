"""Tells whether a folder has changed, where no turn's change is recorded to tell it."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from agentroom.engine.changes import snapshots
from agentroom.engine.changes.copies import open_copies
from agentroom.engine.config.schema import Config
from agentroom.engine.file_contents import digest_of
from agentroom.engine.processes import capture
from agentroom.engine.processes.git import GitError

_SECONDS = 10
# Outside a repository, these stand in for what git would ignore.
NOT_WORK = {".git", "__pycache__", "node_modules", ".venv", ".pytest_cache", ".mypy_cache"}


def stamp(folder: str, config: Config) -> str | None:
    """Returns a digest of the folder's files, or None if that takes too long."""
    go_on = capture.time_limit(_SECONDS, TimeoutError())
    try:
        if top := snapshots.top_of(folder):
            with open_copies(config.db, go_on) as copies, copies.checkout(top) as base:
                return snapshots.take(copies, base, top, config).tree
        files = {}
        for path in _walk(os.path.realpath(folder), config, go_on):
            with suppress(OSError):
                files[path] = os.lstat(path)
        return digest_of(files, go_on)
    except (OSError, GitError):
        return None


def _walk(top: str, config: Config, go_on: Callable[[], None]) -> Iterator[str]:
    for folder, below, names in os.walk(top):
        go_on()
        below[:] = [
            n for n in below if n not in NOT_WORK and not config.is_own_file(f"{folder}/{n}")
        ]
        paths = (f"{folder}/{name}" for name in names)
        yield from (path for path in paths if not config.is_own_file(path))
