"""Tells what each line of a Markdown file is.

A CommonMark parser would not do. People type "-[ ]" and "•", and models put a code block inside
another with the same fence.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from textwrap import dedent
from typing import NamedTuple

from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import without_escapes

# The level of a line such as "**Later**" or "Later:", which ranks below every heading with a "#".
LABEL = 7
_BULLET = re.compile(r"(?:[-*+•◦–]|\d{1,3}[.)])(?:\s+|$|(?=\[.?\]))")
_BOX = re.compile(r"\[\s*+([xX✓✔√~/>!?-]?)\s*\](?![(\[:])\s*|([☐☑☒✅])\ufe0f?\s*")
_TICKS = set("xX✓✔√-☑☒✅")
_HEADING = re.compile(
    r"(#{1,6})(?![#\d])\s*+(.*[^\s#])?[\s#]*|(?:\*\*|__)(.+?):?(?:\*\*|__):?|(.{1,60}):"
)
_RULE = re.compile(r"([-=*_])(?:\s*\1){2,}")
_FENCE = re.compile(r"(`{3,}+|~{3,}+)\s*+([^`]*)")
_MARKDOWN = ("md", "markdown")
_FRONT_MATTER = re.compile(r"\A---\n\w[\w-]*:.*?\n---$", re.S | re.M)


class Heading(NamedTuple):
    level: int
    title: str


class Bullet(NamedTuple):
    """The first line of an item, without its marks."""

    text: str
    is_ticked: bool = False
    # A "✅" is no box, since lists of plain bullets use it too.
    has_box: bool = False


class Line(NamedTuple):
    number: int
    raw: str
    indent: int
    text: str
    is_code: bool = False
    is_rule: bool = False
    bullet: Bullet | None = None
    heading: Heading | None = None


def read_lines(text: str, name: str) -> list[Line]:
    """Comments and front matter become empty lines, so that the others keep their numbers."""
    text = without_escapes(re.sub("\r\n?", "\n", text))
    rows = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")
    lines = list(_lines(rows, name))
    code = [line for line in lines if line.is_code]
    is_empty = not any(line.bullet or (line.heading and line.text[0] == "#") for line in lines)
    # A list that was copied out of a chat keeps the fence around it.
    if is_empty and code and code[0].text.lstrip("`~ ").lower() in _MARKDOWN:
        rows[code[0].number - 1] = rows[code[-1].number - 1] = ""
        return list(_lines(rows, name))
    return lines


def text_of(lines: Iterable[Line]) -> str:
    return dedent("\n".join(line.raw for line in lines))


def _lines(rows: Sequence[str], name: str) -> Iterator[Line]:
    fences, is_comment, before = list[Line](), False, ""
    # A comment that never ends is only text.
    last_end = max((number for number, row in enumerate(rows, 1) if "-->" in row), default=0)
    for number, (row, below) in enumerate(zip(rows, [*rows[1:], ""], strict=True), 1):
        shown = row
        if is_comment or (not fences and number <= last_end and row.lstrip().startswith("<!--")):
            is_comment, shown = "-->" not in row, row.partition("-->")[2].lstrip()
        indent = len(shown[: len(shown) - len(shown.lstrip())].expandtabs(4))
        text = shown.replace("\xa0", " ").strip().lstrip("\u200b\ufeff")
        line = Line(number, shown.rstrip(), indent, text)
        is_fence = bool(_FENCE.fullmatch(text))
        yield line._replace(is_code=True) if fences or is_fence else _classified(line, below)
        if is_fence:
            _open_or_close(fences, line, before, below.strip())
        before = text
    if fences:
        first = fences[0]
        raise UsageError(
            f"{name}: the code block at line {first.number} never ends. "
            f"Add its {_fence_of(first)[0]}."
        )


def _open_or_close(fences: list[Line], line: Line, before: str, below: str) -> None:
    if not fences:
        fences.append(line)
        return
    (mark, language), (outer, outer_language) = _fence_of(line), _fence_of(fences[-1])
    if not mark.startswith(outer) or line.indent >= fences[-1].indent + 4:
        return
    # In an example of Markdown, a bare fence opens a block if it stands as a first line does.
    leads_on = outer_language in _MARKDOWN and below and (not before or before.endswith(":"))
    if language or (leads_on and not _FENCE.fullmatch(below)):
        fences.append(line)
    else:
        fences.pop()


def _fence_of(line: Line) -> tuple[str, str]:
    """Returns the fence's mark and its language."""
    language = line.text.lstrip(line.text[0])
    return line.text.removesuffix(language), language.strip().lower()


def _classified(line: Line, below: str) -> Line:
    if _RULE.fullmatch(line.text):
        return line._replace(is_rule=True)
    bullet = _BULLET.match(line.text)
    rest = line.text[bullet.end() :] if bullet else line.text
    if box := _BOX.match(rest):
        mark, rest = box[1] or box[2], rest[box.end() :]
        return line._replace(bullet=Bullet(rest, mark in _TICKS, bool(rest) and mark != "✅"))
    if bullet:
        return line._replace(bullet=Bullet(rest))
    if found := _HEADING.fullmatch(line.text):
        title = found[2] or found[3] or found[4] or ""
        return line._replace(heading=Heading(len(found[1] or "") or LABEL, title))
    if line.text and re.fullmatch("={3,}|-{3,}", below.strip()):
        return line._replace(heading=Heading(2, line.text))
    return line
