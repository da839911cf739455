"""Figures over time, in block characters."""

from collections.abc import Sequence
from itertools import accumulate

from rich.style import Style

from agentroom.tui.render.rows import Span

_EIGHTHS = " ▁▂▃▄▅▆▇█"


def sparkline(figures: Sequence[float], nothing: str = "▁") -> str:
    """Draws a line of bars.

    None is a whole cell high, so that lines above each other stay apart.
    """
    most = max(figures, default=0) or 1
    return "".join(_EIGHTHS[max(2, round(6 * f / most))] if f else nothing for f in figures)


def stacked_bars(
    series: Sequence[tuple[Sequence[float], Style]], height: int, bar_width: int
) -> list[list[Span]]:
    """Draws bars, the top line first. A cell has the colour of the series that fills its middle."""
    columns = [list(accumulate(slices)) for slices in zip(*(s for s, _ in series), strict=True)]
    most = max((tops[-1] for tops in columns), default=0) or 1
    gap = " " if bar_width > 2 else ""

    def cell(tops: list[float], line: int) -> Span:
        eighths = max(tops[-1] > 0, round(8 * height * tops[-1] / most))
        filled = max(0, min(8, eighths - 8 * line))
        middle = tops[-1] * (8 * line + filled / 2) / max(eighths, 1)
        ink = next(
            (ink for top, (_, ink) in zip(tops, series, strict=True) if top > middle), Style()
        )
        return _EIGHTHS[filled] * (bar_width - len(gap)) + gap, ink

    return [[cell(tops, line) for tops in columns] for line in reversed(range(height))]
