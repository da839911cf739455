"""Takes a change out of files that may have been edited since, and keeps those later edits."""

import re
import stat
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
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


def reverted(
    copies: Copies, change: FileChange, present: Version | None, *, is_lenient: bool = False
) -> Version | None:
    """Returns `present` without the change. With `is_lenient`, lines that overlap go with it."""
    old, new = change.old, change.new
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
    back, later = (list(_edits(copies, new.blob, each.blob)) for each in (old, present))
    if is_lenient:
        back = list(_parted(back, [edit.start for edit in later if edit.start == edit.end]))
        later = list(_clear_of(back, later))
    return Version(mode, copies.add(edited(lines, [*back, *later])))


def net_change(copies: Copies, changes: Sequence[Sequence[FileChange]]) -> list[FileChange]:
    """Joins changes in a row, without what others did between them, unless that overlaps.

    The result can stand for all of them in a later call, so a further change costs the same
    however many came before it.
    """
    net: dict[str, FileChange] = {}
    for each in (each for files in changes for each in files):
        first = each.old
        if so_far := net.pop(each.path, None):
            try:
                first = reverted(copies, so_far, each.old, is_lenient=True)
            except OverlapError:
                first = so_far.old
        if first != each.new:
            is_private = each.is_private or bool(so_far and so_far.is_private)
            net[each.path] = each._replace(old=first, is_private=is_private)
    return list(net.values())


def _parted(edits: Iterable[LineEdit], places: Sequence[int]) -> Iterator[LineEdit]:
    """Cuts each edit at those places. One hunk may hold the neighbouring lines of many turns."""
    for start, end, lines in edits:
        for place in places[bisect_right(places, start) : bisect_left(places, end)]:
            yield LineEdit(start, place, lines[: place - start])
            start, lines = place, lines[place - start :]
        yield LineEdit(start, end, lines)


def _clear_of(taken: Sequence[LineEdit], edits: Iterable[LineEdit]) -> Iterator[LineEdit]:
    """Yields the edits that overlap none of `taken`."""
    lines = {line for each in taken for line in range(each.start, each.end)}
    gaps = {each.start for each in taken if each.start == each.end}
    for edit in edits:
        inner = range(edit.start + 1, edit.end) if edit.start < edit.end else [edit.start]
        if lines.isdisjoint(range(edit.start, edit.end)) and gaps.isdisjoint(inner):
            yield edit


def edited(lines: Sequence[bytes], edits: Iterable[LineEdit]) -> bytes:
    """Applies the edits. Unlike in git's merge, edits of neighbouring lines do not overlap."""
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
