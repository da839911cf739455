"""Writes a diff out for reviewers, in parts that each fit one turn."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from agentroom.engine.values.changes import DiffLine, FileDiff, diff_lines
from agentroom.engine.values.text import counted, defused, one_line

MOST_BYTES = 80_000
MOST_PARTS = 8
# The lines shown around each change. A diff that does not fit gets the next fewer.
_CONTEXTS = (10, 3, 0)
_SHORT_FILE = 30
_DEFINITION = re.compile(
    r"((export|pub|public|async) +)*(def|class|fn|func|function|type|struct)\b"
)


class DiffPart(NamedTuple):
    """As much of a diff as one turn reads."""

    text: str
    paths: Sequence[str]


def divided(diffs: Sequence[FileDiff], size: int, most: int = MOST_PARTS) -> list[DiffPart] | None:
    """Returns parts of at most `size` bytes, or None if it takes more than `most` of them."""
    if any(diff.patch is None for diff in diffs):
        return None
    tries = (list(islice(_parts(diffs, size, context), most + 1)) for context in _CONTEXTS)
    return next((parts for parts in tries if len(parts) <= most), None)


def first_part(diffs: Sequence[FileDiff], size: int) -> str:
    return next((part.text for part in _parts(diffs, size, _CONTEXTS[1])), "")


def _parts(diffs: Sequence[FileDiff], size: int, context: int) -> Iterator[DiffPart]:
    """Yields the parts. A file is divided only if it fits in none."""
    part = None
    for diff in diffs:
        for text in _pieces(diff, size, context):
            if part and len(f"{part.text}\n\n{text}".encode()) <= size:
                part = DiffPart(f"{part.text}\n\n{text}", [*part.paths, diff.path])
            else:
                yield from filter(None, [part])
                part = DiffPart(text, [diff.path])
    yield from filter(None, [part])


def _pieces(diff: FileDiff, size: int, context: int) -> Iterator[str]:
    heading = text = f"FILE {one_line(diff.path, 400)}"
    again = f"{heading} (continued)"
    longest = max(1, (size - len(again.encode())) // 4 - 1)
    used = len(text.encode())
    for line in _lines(diff.patch or "", context):
        number = line.new or line.old
        whole = f"{number:>5} {line.sign}{line.text}" if number else line.text
        whole = defused(whole.removesuffix("\r"))
        for row in (whole[start : start + longest] for start in range(0, len(whole), longest)):
            if (used := used + len(row.encode()) + 1) > size:
                yield text
                text, used = again, len(f"{again}\n{row}".encode())
            text += f"\n{row}"
    yield text


def _lines(patch: str, context: int) -> Iterator[DiffLine]:
    """Yields the lines with that much context. Of a deleted file, it gives only an outline."""
    lines = list(diff_lines(patch))
    heading = patch.partition("\n@@")[0]
    is_deleted = "\ndeleted file mode " in heading and "\nnew file mode " not in patch
    is_short = len(lines) <= _SHORT_FILE and len(patch) <= 100 * _SHORT_FILE
    if is_deleted and not (is_short and context == _CONTEXTS[0]):
        body = [line for line in lines if line.sign == "-"]
        yield DiffLine("", f"It is deleted, with its {counted(len(body), 'line')}.")
        outline = (n._replace(text=n.text[:100]) for n in body if _DEFINITION.match(n.text))
        yield from islice(outline, 2 * context)
        return
    changed = [place for place, line in enumerate(lines) if line.sign in ("+", "-")]
    near = {each for place in changed for each in range(place - context, place + context + 1)}
    yield from (line for place, line in enumerate(lines) if line.sign != " " or place in near)
