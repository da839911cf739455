"""Tells whether an agent's turn changed its working tree."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from agentroom.engine.config.schema import Config
from agentroom.engine.file_contents import digest_of
from agentroom.engine.processes import capture
from agentroom.engine.processes.git import Git, GitError

_SECONDS = 10
# Outside a repository, these stand in for what git would ignore.
NOT_WORK = {".git", "__pycache__", "node_modules", ".venv", ".pytest_cache", ".mypy_cache"}


def fingerprint(folder: str, config: Config) -> str | None:
    """None if it cannot be taken in time. Ignored files and the room's own do not count."""
    go_on = capture.time_limit(_SECONDS, TimeoutError())
    git = Git(folder, go_on).ask
    try:
        if (root := git("rev-parse", "--show-toplevel")) and not git("check-ignore", folder):
            head = git("rev-parse", "--verify", "--quiet", "HEAD")
            status = git("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
            paths = [f"{root}/{entry[3:]}" for entry in (status or "").split("\0") if entry]
        else:
            head, paths = None, list(_walk(os.path.realpath(folder), config, go_on))
        files, gone = {}, set(paths := [path for path in paths if not config.is_own_file(path)])
        for path in paths:
            with suppress(OSError):
                files[path] = os.lstat(path)
        return f"{head} {digest_of(files, go_on)} {sorted(gone - files.keys())}"
    except (OSError, GitError):
        return None


def _walk(top: str, config: Config, go_on: Callable[[], None]) -> Iterator[str]:
    for folder, below, names in os.walk(top):
        go_on()
        below[:] = [
            n for n in below if n not in NOT_WORK and not config.is_own_file(f"{folder}/{n}")
        ]
        yield from (f"{folder}/{name}" for name in names)
