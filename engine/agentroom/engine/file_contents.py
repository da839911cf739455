"""One digest for many files, which a rewrite with the same content does not change."""

import os
import stat
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path

from agentroom.engine.values.text import MIB

# Of more than this, the sizes and times of the files stand in for their content.
_MOST_READ, _MOST_FILES_READ = 32 * MIB, 5000


def digest_of(files: Mapping[str, os.stat_result], go_on: Callable[[], None]) -> str:
    """`go_on` is called for each file, and raises to end the work."""
    size = sum(status.st_size for status in files.values())
    is_small = len(files) <= _MOST_FILES_READ and size <= _MOST_READ
    contents = []
    for path, status in sorted(files.items()):
        go_on()
        own = _content(path) if is_small and stat.S_ISREG(status.st_mode) else None
        contents.append((path, own or f"{status.st_size} {status.st_mtime_ns}"))
    return sha256(ascii(contents).encode()).hexdigest()[:32]


def _content(path: str) -> str | None:
    try:
        return sha256(Path(path).read_bytes()).hexdigest()
    except OSError:
        return None
