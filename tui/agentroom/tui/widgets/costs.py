"""The top of the Ledger: a plot of the period, where its turns went, and the agents' scores."""

from collections.abc import Callable, Sequence
from datetime import datetime
from enum import Enum
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from agentroom.engine.store import scores, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.store.usage import ExpensiveThread, RefusalCount, Share
from agentroom.engine.values.figures import dollars_text, tokens_text, usd_text
from agentroom.engine.values.scores import Score, author_table, reviewer_table
from agentroom.engine.values.times import DAY, HOUR, MINUTE, duration_text
from agentroom.engine.values.turns import Totals
from agentroom.tui.render.charts import sparkline, stacked_bars
from agentroom.tui.render.rows import Span, padded, row
from agentroom.tui.widgets.lines import Lines

PERIODS = {"24h": DAY, "7 days": 7 * DAY, "30 days": 30 * DAY, "hour": HOUR, "5 min": 5 * MINUTE}
_SLICES = {
    DAY: (24, 32, 48, 72),
    7 * DAY: (21, 28, 42, 56),
    30 * DAY: (30, 60),
    HOUR: (20, 30, 60),
    5 * MINUTE: (20, 30, 60),
}
_AXIS = 8
_MOST_ROWS = 8


class Measure(Enum):
    TURNS = "turns"
    TOKENS = "tokens"
    COST = "cost"

    def of(self, totals: Totals) -> float:
        return {"turns": totals.turns, "tokens": totals.tokens, "cost": totals.usd}[self.value] or 0

    def text(self, figure: float) -> str:
        return usd_text(figure) if self is Measure.COST else tokens_text(round(figure))


class Tab(Enum):
    AGENTS = "By agent"
    CAUSES = "By cause"
    THREADS = "Most expensive threads"
    REFUSED = "Refused"
    SCORES = "Scores"


class Spent(NamedTuple):
    since: float = 0
    until: float = 0
    total: Totals = Totals()
    agents: Sequence[Share] = ()
    causes: Sequence[Share] = ()
    threads: Sequence[ExpensiveThread] = ()
    refused: Sequence[RefusalCount] = ()
    scores: Sequence[Score] = ()


def slices_for(period: float, width: int) -> int:
    """Returns how many slices of a round length fill most of the width with their bars."""
    room = width - _AXIS
    return max(_SLICES[int(period)], key=lambda slices: (room // slices * slices, slices))


def read_spent(tx: Transaction, period: float, slices: int) -> Spent:
    since = tx.now - period
    return Spent(
        since,
        tx.now,
        usage.total(tx, since),
        usage.by_agent(tx, since, slices),
        usage.by_cause(tx, since, slices),
        usage.most_expensive_threads(tx, since, _MOST_ROWS),
        usage.refusals(tx, since),
        scores.of_agents(tx),
    )


class Spending(Lines):
    """All the tables where they fit, and else the chosen one."""

    def __init__(self) -> None:
        super().__init__(classes="pane")
        self.spent = Spent()
        self.measure = Measure.TURNS
        self.tab = Tab.AGENTS
        self._drawn: tuple[object, list[Strip]] = None, []

    @property
    def shows_all(self) -> bool:
        return self.app.size.width >= 130 and self.app.size.height >= 44

    def draw(self, width: int) -> list[Strip]:
        subject = self.spent, self.measure, self.tab, self.palette, width, self.app.size
        if subject != self._drawn[0]:
            self._drawn = subject, self._plot_and_tables(width)
        return self._drawn[1]

    def _plot_and_tables(self, width: int) -> list[Strip]:
        rows = min(_MOST_ROWS, max(4, self.app.size.height // (8 if self.shows_all else 5)))
        lines, blank = self._plot(width), Strip.blank(width)
        if self.shows_all:
            half = (width - 4) // 2
            for pair in ((Tab.AGENTS, Tab.CAUSES), (Tab.THREADS, Tab.REFUSED)):
                left, right = (self._table(tab, half, rows) for tab in pair)
                lines += [blank, *_side_by_side(left, right, half)]
            heading = self._heading(Tab.SCORES, width)
            return [*lines, blank, heading, *_side_by_side(*self._scores(half), half)]
        height = len(lines) + 1 + rows
        if self.tab is Tab.SCORES:
            # They are not of the period, and they need the room of its plot.
            authors, reviewers = self._scores(width)
            lines = [self._heading(Tab.SCORES, width), *authors, blank, *reviewers]
        else:
            lines += self._table(self.tab, width, rows)
        return lines + [blank] * (height - len(lines))

    def _scores(self, width: int) -> tuple[list[Strip], list[Strip]]:
        palette, found = self.palette, self.spent.scores

        def draw(table: list[tuple[str, str]]) -> list[Strip]:
            return [
                row(width, [(f"■ {name}", palette.member(name))], [(figures, palette.text)])
                if number
                else row(width, [(name, palette.muted)], [(figures, palette.muted)])
                for number, (name, figures) in enumerate(table)
            ]

        empty = [row(width, [("No todo has been tried to its end.", palette.muted)])]
        return draw(author_table(found)) or empty, draw(reviewer_table(found))

    def _ink(self, share: Share, tab: Tab) -> Style:
        if tab is not Tab.CAUSES:
            return self.palette.member(share.name)
        inks = self.palette.member_colours
        return inks[self.spent.causes.index(share) % len(inks)]

    def _plot(self, width: int) -> list[Strip]:
        palette, spent, measure = self.palette, self.spent, self.measure
        height = max(3, min(10, self.app.size.height // 7))
        shares = spent.causes if self.tab is Tab.CAUSES else spent.agents
        series = [([*map(measure.of, s.over_time)], self._ink(s, self.tab)) for s in shares]
        most = max(map(sum, zip(*(figures for figures, _ in series), strict=True)), default=0)
        if not most:
            lack = (
                f"No turn reported its {measure.value}." if shares else "No turns in this period."
            )
            return [row(width, [(lack, palette.muted)]), *[Strip.blank(width)] * height]
        slices = len(series[0][0])
        bar = max(1, (width - _AXIS) // slices)
        length = duration_text((spent.until - spent.since) / slices)
        labels = [measure.text(most), measure.value, f"per {length}", *[""] * (height - 3)]
        lines = [
            row(width, [(f"{label:>{_AXIS - 1}}", palette.muted), ("│", palette.faint), *cells])
            for label, cells in zip(labels, stacked_bars(series, height, bar), strict=True)
        ]
        axis = " " * _AXIS + self._times(slices * bar)
        return [*lines, row(width, [(axis, palette.muted)])]

    def _times(self, width: int) -> str:
        since, length = self.spent.since, self.spent.until - self.spent.since
        form, ticks = ("%b %d", 7 if length < 8 * DAY else 6) if length > 2 * DAY else ("%H:%M", 6)
        ticks = ticks if width >= 10 * ticks else 2
        form += ":%S" if length < HOUR / 2 else ""
        text = ""
        for tick in range(ticks):
            at = datetime.fromtimestamp(since + length * tick / ticks)
            text = text.ljust(width * tick // ticks) + at.strftime(form)
        return text.ljust(width - 3) + "now"

    def _table(self, tab: Tab, width: int, rows: int) -> list[Strip]:
        palette = self.palette
        lines, empty = self._rows(tab, width)
        if len(lines) > rows:
            more = "" if tab is Tab.THREADS else f"and {len(lines) - rows + 1} more"
            lines = (
                [*lines[: rows - 1], row(width, [(more, palette.muted)])] if more else lines[:rows]
            )
        return [self._heading(tab, width), *(lines or [row(width, [(empty, palette.muted)])])]

    def _heading(self, tab: Tab, width: int) -> Strip:
        palette = self.palette
        chosen = palette.accent + Style(bold=True, underline=True)
        titles: list[Span] = []
        for each in [tab] if self.shows_all else Tab:
            title = "Threads" if each is Tab.THREADS and not self.shows_all else each.value
            titles += [(title, chosen if each is self.tab else palette.muted), ("  ", palette.text)]
        if tab is Tab.SCORES:
            return row(width, [*titles, ("of all todos so far", palette.muted)])
        columns = "times" if tab is Tab.REFUSED else self._figures("turns", "tokens", "cost")
        return row(width, titles, [(columns, palette.muted)])

    def _rows(self, tab: Tab, width: int) -> tuple[list[Strip], str]:
        """Returns the tab's rows, and the text to show if there are none."""
        palette, spent = self.palette, self.spent

        def line(left: list[Span], totals: Totals) -> Strip:
            figures = self._figures(
                str(totals.turns), tokens_text(totals.tokens), dollars_text(totals)
            )
            return row(width, left, [(figures, palette.text)])

        if tab is Tab.REFUSED:
            return [
                row(width, [(each.label, palette.text)], [(str(each.times), palette.text)])
                for each in spent.refused
            ], "No guard or gate refused anything."
        if tab is Tab.THREADS:
            return [
                line([(f"#{each.thread} ", palette.muted), (each.title, palette.text)], each.totals)
                for each in spent.threads
            ], "No thread took a turn."
        shares = spent.causes if tab is Tab.CAUSES else spent.agents
        names = min(14, max((cell_len(share.name) for share in shares), default=0))
        course = _squeezed(
            self.measure.of, max(1, width - names - len(self._figures("", "", "")) - 5)
        )
        return [
            line(
                [
                    (f"■ {padded(share.name, names)}  ", self._ink(share, tab)),
                    (course(share), self._ink(share, tab) + Style(bold=False)),
                ],
                share.totals,
            )
            for share in shares
        ], "No turns."

    def _figures(self, turns: str, tokens: str, cost: str) -> str:
        spent = self.spent
        totals = [each.totals for each in (*spent.agents, *spent.causes)]
        totals += [each.totals for each in spent.threads]
        width = max([7, *(len(dollars_text(each)) for each in totals)])
        return f"{turns:>5} {tokens:>6}  {cost:>{width}}"


def _side_by_side(left: list[Strip], right: list[Strip], half: int) -> list[Strip]:
    pairs = zip_longest(left, right, fillvalue=Strip.blank(half))
    return [Strip.join([a, Strip.blank(4), b]) for a, b in pairs]


def _squeezed(measure: Callable[[Totals], float], most_cells: int) -> Callable[[Share], str]:
    def course(share: Share) -> str:
        figures = [*map(measure, share.over_time)]
        step = -(-len(figures) // most_cells) or 1
        sums = [sum(figures[start : start + step]) for start in range(0, len(figures), step)]
        return sparkline(sums, nothing="·")

    return course
