"""Reads the items of a Markdown list, as people write one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import joined, without_escapes

MOST_ITEMS = 500
_BULLET = re.compile(r"(?:[-*+•◦–]|\d{1,3}[.)])(?:\s+|$|(?=\[.?\]))")
_BOX = re.compile(r"\[\s*+([xX✓✔√~/>-]?)\s*\](?![(\[:])\s*|([☐☑☒✅])\ufe0f?\s*")
_TICKS = set("xX✓✔√~-☑☒✅")
_STRUCK = re.compile(r"~~(?>.+~~)\W*|~~.+~~\s*[(–—-].*")
_HEADING = re.compile(
    r"(#{1,6})(?![#\d])\s*+(.*[^\s#])?[\s#]*|(?:\*\*|__)(.+?):?(?:\*\*|__):?|(.{1,60}):"
)
_RULE = re.compile(r"([-=*_])(?:\s*\1){2,}")
_FENCE = re.compile(r"(`{3,}+|~{3,}+)\s*+([^`]*)")
_DONE = re.compile(
    r"(?i)\W*(done|completed?|finished|shipped|archived?)(\s+(tasks|items|todos|work))?\W*"
)
_FRONT_MATTER = re.compile(r"\A---\n\w[\w-]*:.*?\n---$", re.S | re.M)
# A code block is kept, with any comment inside it. So is a comment that never ends.
_COMMENT = re.compile(
    r"^ *<!--.*?--> *|(?P<kept>^ *<!--.*|^ +(`{3,}+|~{3,}+).*?^ *\2)", re.S | re.M
)


class ListItem(NamedTuple):
    # Its first line, and then its detail.
    text: str
    section: str
    is_done: bool


class TodoList(NamedTuple):
    items: Sequence[ListItem]
    # The lines that are no item, detail or heading, by their number.
    ignored: Mapping[int, str]


class _Line(NamedTuple):
    number: int
    indent: int
    text: str
    is_code: bool = False


class _Start(NamedTuple):
    """The first line of an item."""

    text: str
    # None if it has no box.
    is_ticked: bool | None


def read_list(text: str, name: str) -> TodoList:
    ignored: dict[int, str] = {}
    items = list(dict.fromkeys(_items(list(_lines(text, name)), "", ignored, is_done=False)))
    if not items:
        raise UsageError(f'{name} has no list. Start each todo\'s line with "- ".')
    if (count := sum(not item.is_done for item in items)) > MOST_ITEMS:
        raise UsageError(f"{name} has {count} open items, and {MOST_ITEMS} is the most. Split it.")
    return TodoList(items, ignored)


def _lines(text: str, name: str) -> Iterator[_Line]:
    text = without_escapes(re.sub("\r\n?", "\n", text)).replace("\xa0", " ")
    for hidden in (_FRONT_MATTER, _COMMENT):
        text = hidden.sub(lambda m: m.groupdict().get("kept") or "\n" * m[0].count("\n"), text)
    fence, opened_at, is_wrapped = "", 0, False
    for number, raw in enumerate(text.split("\n"), 1):
        words = raw.lstrip().lstrip("\u200b\ufeff")
        indent = len(raw[: len(raw) - len(raw.lstrip())].expandtabs(4))
        line, mark = _Line(number, indent, words.rstrip()), _FENCE.fullmatch(words.rstrip())
        if fence:
            fence = "" if mark and mark[1].startswith(fence) and not mark[2] else fence
            yield line._replace(is_code=True)
        elif mark and not indent and mark[2] in (("",) if is_wrapped else ("md", "markdown")):
            # A list that was copied out of a chat keeps the fence around it.
            is_wrapped = not is_wrapped
        elif mark:
            fence, opened_at = mark[1], number
            yield line._replace(is_code=True)
        else:
            yield line
    if fence:
        raise UsageError(f"{name}: the code block at line {opened_at} never ends. Add its {fence}.")


def _items(
    lines: Sequence[_Line], parent: str, ignored: dict[int, str], *, is_done: bool
) -> Iterator[ListItem]:
    place, headings = 0, dict[int, str]()
    while place < len(lines):
        line, place = lines[place], place + 1
        if start := _start(line):
            detail = list(_detail(line, lines, place))
            place += len(detail)
            section = joined(": ", [parent, *headings.values()])
            is_under_done = any(map(_DONE.fullmatch, headings.values()))
            is_ticked = (is_done or is_under_done) if start.is_ticked is None else start.is_ticked
            if is_ticked:
                ignored |= {d.number: d.text for d in detail if d.text and d.indent <= line.indent}
            yield from _item(start, detail, section, ignored, is_done=is_ticked)
        elif heading := _heading(line, lines[place : place + 1]):
            level, title = heading
            headings = {above: text for above, text in headings.items() if above < level}
            headings[level] = title
        elif line.text and not _RULE.fullmatch(line.text):
            ignored[line.number] = line.text


def _item(
    start: _Start, detail: Sequence[_Line], section: str, ignored: dict[int, str], *, is_done: bool
) -> Iterator[ListItem]:
    is_done = is_done or bool(_STRUCK.fullmatch(start.text))
    written = [line for line in detail if line.text]
    starts = list(map(_start, written))
    has_boxes = any(each and each.is_ticked is not None for each in starts)
    # Such an item is only a heading for the boxes under it.
    if has_boxes and (is_done or (start.is_ticked is None and starts[0])):
        title = joined(": ", [section, start.text.removesuffix(":")])
        yield from _items(detail, title, {} if is_done else ignored, is_done=is_done)
        return
    margin = min((line.indent for line in written), default=0)
    more = (" " * (line.indent - margin) + line.text if line.text else "" for line in detail)
    if text := "\n".join([start.text, *more]).strip():
        yield ListItem(text, section, is_done)


def _start(line: _Line) -> _Start | None:
    if line.is_code or _RULE.fullmatch(line.text):
        return None
    bullet = _BULLET.match(line.text)
    rest = line.text[bullet.end() :] if bullet else line.text
    if box := _BOX.match(rest):
        return _Start(rest[box.end() :], (box[1] or box[2]) in _TICKS)
    return _Start(rest, None) if bullet else None


def _detail(item: _Line, lines: Sequence[_Line], start: int) -> Iterator[_Line]:
    """Yields what is indented under the item, and what runs on from it with no empty line."""
    before = item
    for place in range(start, len(lines)):
        line, below = lines[place], lines[place + 1 : place + 2]
        # "For example:" leads on to more detail, and "Later:" to more items.
        is_label = line.text.endswith(":") and below and below[0].text and not _start(below[0])
        is_heading = _heading(line, below) and (line.text.startswith("#") or not is_label)
        is_new = _start(line) or _RULE.fullmatch(line.text) or is_heading
        is_indented = line.indent >= item.indent + 2
        is_in_code = line.is_code and before.is_code
        if line.text and not is_indented and not is_in_code and (is_new or not before.text):
            return
        yield (before := line)


def _heading(line: _Line, following: Sequence[_Line]) -> tuple[int, str] | None:
    """Returns a heading's level and title. One that has no "#" ranks below all that have."""
    if line.is_code or not line.text:
        return None
    if found := _HEADING.fullmatch(line.text):
        return len(found[1] or "#######"), found[2] or found[3] or found[4] or ""
    is_underlined = following and re.fullmatch("={3,}|-{3,}", following[0].text)
    return (2, line.text) if is_underlined and not _start(line) else None
