"""Merges a changelog to which two sides have added lines at one place, and keeps them all.

Git runs this file as a merge driver, so it imports nothing of agentroom.
"""

import re
import sys
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

_ITEM = re.compile(r"\s*([-*+•]\s|\d+[.)]\s|\|)")
_HEADING = re.compile(r"(#{1,6}|={1,6})\s+\S")
_UNDERLINE = re.compile(r"""([-=~^"+*#])\1{2,}\s*$""")
_FENCE = re.compile(r"\s*(```|~~~)")
_UNRELEASED = re.compile(r"(?i)unreleased|upcoming|\bnext\b")
# The level of a plain line above a list, such as "Fixed:".
_LABEL = 7


class _Block(NamedTuple):
    """A heading, or an entry with the lines that continue it."""

    blanks_before: str
    text: str
    # 0 for an entry.
    level: int

    @property
    def key(self) -> tuple[int, str]:
        if not self.level:
            return 0, self.text.strip()
        return self.level, re.sub(r"[\s\[\]:#=]", "", self.text.partition("\n")[0]).casefold()


class _Aligned(NamedTuple):
    """A version of the file, laid against the lines of the base that are not blank."""

    # Whether it still has each of them, and what it has before each and after the last.
    kept: list[bool]
    gaps: list[list[str]]

    def around(self, line: int) -> object:
        return self.kept[line], self.gaps[line : line + 2]


def merged(base: str, first: str, second: str) -> str | None:
    """Returns the text with the changes of both. None if they do more than add at one place."""
    anchors = [line for line in _lines(base) if line.strip()]
    old, one, two = (_laid_against(anchors, _lines(text)) for text in (base, first, second))
    result = []
    for at, (was, ours, theirs) in enumerate(zip(old.gaps, one.gaps, two.gaps, strict=True)):
        if was in (ours, theirs) or ours == theirs:
            result += theirs if ours == was else ours
        elif both := _joined(ours, theirs, anchors[at : at + 2]):
            result.append(both)
        else:
            return None
        if at == len(anchors):
            break
        if one.kept[at] and two.kept[at]:
            result.append(anchors[at])
        elif one.around(at) != two.around(at) and old.around(at) not in (
            one.around(at),
            two.around(at),
        ):
            return None
    return "".join(result)


def _lines(text: str) -> list[str]:
    if text and not text.endswith("\n"):
        text += "\r\n" if "\r\n" in text else "\n"
    return re.findall(r"[^\n]*\n", text)


def _laid_against(anchors: Sequence[str], lines: Sequence[str]) -> _Aligned:
    places = _matches(anchors, [line for line in lines if line.strip()])
    side = _Aligned([False] * len(anchors), [[] for _ in range(len(anchors) + 1)])
    gap = seen = 0
    for line in lines:
        if line.strip() and seen in places:
            side.kept[places[seen]], gap = True, places[seen] + 1
        else:
            side.gaps[gap].append(line)
        seen += bool(line.strip())
    return side


def _matches(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Returns the place in `old` of each line that `new` has kept, by its place in `new`."""
    # A changelog grows at its top. Without its long end, the comparison is quick.
    end = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(old[::-1], new[::-1]))))  # noqa: B905
    matcher = SequenceMatcher(None, old[: len(old) - end], new[: len(new) - end], autojunk=False)
    runs = [*matcher.get_matching_blocks(), (len(old) - end, len(new) - end, end)]
    return {there + n: here + n for here, there, size in runs for n in range(size)}


def _joined(first: Sequence[str], second: Sequence[str], below: Sequence[str]) -> str | None:
    """Joins what two sides have at one place. None if the lines below would change heading."""
    (one, one_end), (two, two_end) = _blocks(first), _blocks(second)
    if not (one and two):
        return "".join(second if two else first)
    start, end = one[0].blanks_before, max(one_end, two_end, key=len)
    for side in (one, two):
        side[0] = side[0]._replace(blanks_before=side[0].blanks_before or end)
    blocks = _union(one, two)
    if below and not _blocks(below)[0][0].level:
        headings = ([each.key for each in side if each.level] for side in (blocks, one, two))
        if len({keys[-1] for keys in headings if keys}) > 1:
            return None
    rest = (each.blanks_before + each.text for each in blocks[1:])
    return "".join([start, blocks[0].text, *rest, end])


def _union(first: Sequence[_Block], second: Sequence[_Block]) -> list[_Block]:
    """Returns the first's blocks, with each new one of the second under its own heading."""
    (entries, sections), (more, more_sections) = _outline(first), _outline(second)
    known = {each.key for each in entries}
    new = [each for each in more if each.key not in known]
    if entries and new and _ITEM.match(entries[-1].text) and _ITEM.match(new[0].text):
        new[0] = new[0]._replace(blanks_before="")
    # What is indented further continues the line above this place.
    entries = sorted([*entries, *new], key=lambda each: -_indent(each.text))
    for heading, *body in more_sections:
        if same := next((each for each in sections if each[0].key == heading.key), None):
            same[1:] = _union(same[1:], body)
        else:
            sections.insert(
                0 if _UNRELEASED.search(heading.text) else len(sections), [heading, *body]
            )
    # A lower heading belongs to the one above this place, and not to a new one.
    sections.sort(key=lambda section: -section[0].level)
    return [*entries, *(block for section in sections for block in section)]


def _outline(blocks: Sequence[_Block]) -> tuple[list[_Block], list[list[_Block]]]:
    """Returns the entries before any heading, and each top heading with all that is under it."""
    entries, sections = list[_Block](), list[list[_Block]]()
    for block in blocks:
        if block.level and (not sections or block.level <= sections[-1][0].level):
            sections.append([block])
        else:
            (sections[-1] if sections else entries).append(block)
    return entries, sections


def _blocks(lines: Sequence[str]) -> tuple[list[_Block], str]:
    """Returns the blocks, and the blank lines after the last."""
    blocks, blanks, is_fenced, is_underline = list[_Block](), "", False, False
    for at, line in enumerate(lines):
        if not line.strip() and not is_fenced:
            blanks += line
            continue
        last = blocks[-1] if blocks else None
        level = _level(line, lines[at + 1 : at + 3], is_apart=bool(blanks or not last))
        is_fence = bool(_FENCE.match(line)) and not is_underline
        if last and (
            is_fenced
            or is_underline
            or (not level and not last.level and _continues(last, line, blanks))
        ):
            blocks[-1] = last._replace(text=last.text + blanks + line)
            is_underline = False
        else:
            blocks.append(_Block(blanks, line, level))
            is_underline = 0 < level < _LABEL and not _HEADING.match(line)
        blanks, is_fenced = "", is_fenced != is_fence
    return blocks, blanks


def _continues(entry: _Block, line: str, blanks: str) -> bool:
    if _indent(line) > _indent(entry.text) or _FENCE.match(line):
        return True
    return not blanks and not _ITEM.match(line)


def _level(line: str, after: Sequence[str], *, is_apart: bool) -> int:
    """Returns the level of a heading, and 0 for any other line."""
    if marks := _HEADING.match(line):
        return len(marks[1])
    if _ITEM.match(line) or _FENCE.match(line) or _indent(line) or not after:
        return 0
    if underline := _UNDERLINE.match(after[0]):
        return {"=": 1, "-": 2}.get(underline[1], 3)
    is_above_a_list = _ITEM.match(next(filter(str.strip, after), ""))
    return _LABEL if is_apart and is_above_a_list else 0


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _main(result: str, *versions: str) -> int:
    base, first, second = (Path(v).read_bytes().decode(errors="surrogateescape") for v in versions)
    if "\0" in base + first + second or (text := merged(base, first, second)) is None:
        return 1
    Path(result).write_bytes(text.encode(errors="surrogateescape"))
    return 0


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
