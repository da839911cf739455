"""Chooses the ignored files that are worth a copy, such as `.env`: git has no other."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import PurePath

from agentroom.engine.values.secret_files import has_secret_name
from agentroom.engine.values.text import MIB

_LARGEST = MIB
_MOST_FILES = 1000
_MOST_BYTES = 32 * MIB
# Tools write these anew all the time.
_DISPOSABLE = re.compile(
    r"(\.(py[co]|[od]|obj|class|sw[a-p]|pid|lock|tsbuildinfo)|/\.\w*cache|/\.coverage(\.[^/]*)?"
    r"|/\.DS_Store|/Thumbs\.db|-(wal|shm|journal))$"
)


def candidates(entries: Sequence[str]) -> Iterator[str]:
    """Takes git's list of what it ignores, in which a wholly ignored folder ends in "/"."""
    folders = {entry for entry in entries if entry.endswith("/")}
    for path in entries:
        if path in folders or _DISPOSABLE.search(f"/{path}"):
            continue
        if has_secret_name(path) or folders.isdisjoint(f"{up}/" for up in PurePath(path).parents):
            yield path


def worth_a_copy(top: str, found: Mapping[str, os.stat_result]) -> dict[str, os.stat_result]:
    """Returns the small files. Of too many, it prefers secrets, and then those nearest the top."""
    small = sorted(
        (not has_secret_name(path), path.count("/"), status.st_size, path)
        for path, status in found.items()
        if status.st_size <= _LARGEST and not is_open(top, path)
    )[:_MOST_FILES]
    totals = accumulate(size for _, _, size, _ in small)
    pairs = zip(small, totals, strict=True)
    return {path: found[path] for (*_, path), total in pairs if total <= _MOST_BYTES}


def is_open(top: str, path: str) -> bool:
    """Says whether it is a database in use, which is whole only together with its journal."""
    return any(os.path.exists(f"{top}/{path}-{ending}") for ending in ("wal", "journal"))
