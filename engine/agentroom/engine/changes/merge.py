"""Takes a change out of files that may have been edited since, and keeps those later edits."""

import re
import stat
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agentroom.engine.changes.copies import Copies
from agentroom.engine.processes.diffs import PLAIN_DIFF
from agentroom.engine.values.changes import FileChange, Version

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.M)


class OverlapError(Exception):
    """Both sides have changed the same thing."""


class LineEdit(NamedTuple):
    """The lines from `start` up to `end` give way to others."""

    start: int
    end: int
    lines: tuple[bytes, ...]


def reverted(copies: Copies, change: FileChange, present: Version | None) -> Version | None:
    _, old, new = change
    if present in (old, new):
        return old
    if not (present and old and new):
        # Other permissions alone are no reason to keep a file, nor to refuse.
        if present and present.blob == (old or new or present).blob:
            return present if old else None
        raise OverlapError
    if len({stat.S_IFMT(each.mode) for each in (present, old, new)}) > 1:
        raise OverlapError
    mode = old.mode if present.mode == new.mode else present.mode
    if present.blob in (old.blob, new.blob):
        return Version(mode, old.blob)
    if old.blob == new.blob:
        return Version(mode, present.blob)
    if stat.S_ISLNK(mode):
        raise OverlapError
    lines = _lines(copies, new.blob)
    edits = [*_edits(copies, new.blob, old.blob), *_edits(copies, new.blob, present.blob)]
    return Version(mode, copies.add(edited(lines, edits)))


def net_change(copies: Copies, changes: Sequence[Sequence[FileChange]]) -> list[FileChange]:
    """Of several in a row, without what others did between them, unless that overlaps."""
    last = {each.path: each.new for files in changes for each in files}
    first = dict(last)
    for each in (each for files in reversed(changes) for each in files):
        try:
            first[each.path] = reverted(copies, each, first[each.path])
        except OverlapError:
            first[each.path] = each.old
    return [FileChange(path, first[path], new) for path, new in last.items() if first[path] != new]


def edited(lines: Sequence[bytes], edits: Iterable[LineEdit]) -> bytes:
    """Unlike in git's own merge, edits of lines that are next to each other do not overlap."""
    result: list[bytes] = []
    before = LineEdit(-1, 0, ())
    for edit in sorted(set(edits)):
        if edit.start < before.end or edit.end == before.start:
            raise OverlapError
        result += [*lines[before.end : edit.start], *edit.lines]
        before = edit
    result += lines[before.end :]
    ended = (line if line.endswith(b"\n") else line + b"\n" for line in result[:-1])
    return b"".join([*ended, *result[-1:]])


def _edits(copies: Copies, old: str, new: str) -> Iterable[LineEdit]:
    lines = _lines(copies, new)
    patch = copies.git(*PLAIN_DIFF, "--text", "--unified=0", old, new)
    for hunk in _HUNK.finditer(patch):
        (start, end), (first, last) = _span(hunk[1], hunk[2]), _span(hunk[3], hunk[4])
        yield LineEdit(start, end, tuple(lines[first:last]))


def _span(line: str, count: str | None) -> tuple[int, int]:
    length = int(count or 1)
    start = int(line) - bool(length)
    return start, start + length


def _lines(copies: Copies, blob: str) -> list[bytes]:
    if (data := copies.read(blob)) is None:
        raise OverlapError
    return re.findall(rb"[^\n]*\n|[^\n]+", data)
