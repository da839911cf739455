"""Text into lines of cells. All outside text reaches the screen through `row`."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from agentroom.engine.values.text import defused, printable

Span = tuple[str, Style]


class Paragraph(NamedTuple):
    text: str
    style: Style
    # Drawn before each of its lines.
    margin: Span = ("", Style())
    # Cut at the pane's edge, not wrapped.
    is_one_line: bool = False
    # The margin is drawn before its first line, and the others are only indented.
    is_hanging: bool = False
    # Drawn before its first line, in place of the margin.
    lead: tuple[Span, ...] = ()
    # Its text in pieces of their own styles. It is then one printable line.
    runs: tuple[Span, ...] = ()
    # Behind each of its lines, from the margin to the pane's edge.
    fill: Style | None = None


def row(width: int, left: Iterable[Span], right: Iterable[Span] = ()) -> Strip:
    """Draws one line, exactly this wide. If both sides do not fit, the left one is cut."""
    start, end = _strip(left), _strip(right)
    room = max(0, width - end.cell_length - bool(end.cell_length))
    if start.cell_length > room:
        kept = start.crop(0, max(0, room - 1))
        styles = [segment.style for segment in kept]
        start = Strip([*kept, Segment("…", styles[-1])]) if styles else kept
    gap = Segment(" " * max(0, width - start.cell_length - end.cell_length), Style())
    return Strip([*start, gap, *end]).adjust_cell_length(width, Style())


def width_of(spans: Iterable[Span]) -> int:
    return sum(cell_len(text) for text, _ in spans)


def _strip(spans: Iterable[Span]) -> Strip:
    return Strip(
        Segment(defused(text).replace("\n", " ").replace("\t", " "), style)
        for text, style in spans
        if text
    )


def padded(text: str, width: int) -> str:
    """Pads or cuts the text to exactly this width."""
    text = defused(text)
    if cell_len(text) > width > 0:
        return set_cell_size(text, width - 1) + "…"
    return set_cell_size(text, width)


def wrapped(text: str, width: int) -> Iterator[str]:
    """Yields printable lines of at most this width, in linear time."""
    width = max(width, 2)
    for line in printable(text).split("\n"):
        start = 0
        while True:
            piece = line[start : start + width]
            while not piece.isascii() and (excess := cell_len(piece) - width) > 0:
                piece = piece[: -max(1, excess // 2)]
            end = start + len(piece)
            if end >= len(line):
                yield piece
                break
            space = line.rfind(" ", start + len(piece) // 2, end + 1)
            yield line[start:space] if space > start else piece
            start = space + 1 if space > start else end
            if start >= len(line):
                break


def paragraph_lines(paragraph: Paragraph, width: int) -> Iterator[Sequence[Span]]:
    if paragraph.is_one_line:
        return iter([[(paragraph.text[: 2 * width], paragraph.style)]])
    lines = wrapped(paragraph.text, width - cell_len(paragraph.margin[0]))
    if paragraph.runs:
        return _in_runs(lines, paragraph)
    return (((line, paragraph.style),) for line in lines)


def _in_runs(lines: Iterable[str], paragraph: Paragraph) -> Iterator[list[Span]]:
    runs, start = paragraph.runs, 0
    ends = list(accumulate(len(text) for text, _ in runs))
    for line in lines:
        # Wrapping takes out at most a space.
        start += not paragraph.text.startswith(line, start)
        spans, end = [], start + len(line)
        while start < end:
            run = bisect_right(ends, start)
            spans.append((paragraph.text[start : min(end, ends[run])], runs[run][1]))
            start = min(end, ends[run])
        yield spans


def paragraph_row(paragraph: Paragraph, line: Sequence[Span], width: int, number: int = 0) -> Strip:
    margin, ink = paragraph.margin
    if fill := paragraph.fill:
        rest = width - cell_len(margin) - width_of(line)
        line = [*((text, style + fill) for text, style in line), (" " * rest, fill)]
    if paragraph.lead and not number:
        return row(width, [*paragraph.lead, *line])
    if paragraph.is_hanging and number:
        margin = " " * cell_len(margin)
    return row(width, [(margin, ink), *line])


def plain_text(paragraphs: Iterable[Paragraph]) -> str:
    def start(paragraph: Paragraph) -> str:
        words = "".join(text for text, _ in paragraph.lead or [paragraph.margin])
        return words.replace("┃ ", "").lstrip(" " if not paragraph.runs else "")

    return "\n".join(start(each) + each.text for each in paragraphs).strip("\n")


def paragraph_rows(paragraph: Paragraph, width: int) -> list[Strip]:
    lines = enumerate(paragraph_lines(paragraph, width))
    return [paragraph_row(paragraph, line, width, number) for number, line in lines]


def gauge(used: float, limit: float, width: int, full: Style, empty: Style) -> list[Span]:
    """Draws a bar that is empty only when nothing is used, and full only when all is."""
    cells = width
    if used < limit:
        cells = min(width - 1, max(used > 0, round(width * used / limit)))
    return [("█" * cells, full), ("░" * (width - cells), empty)]
