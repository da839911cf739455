"""The Ledger view: where the money went, and every turn."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.containers import Container

from agentroom.engine.changes.selection import Selection
from agentroom.engine.store import ledger
from agentroom.engine.values.errors import RoomUnavailableError
from agentroom.engine.values.figures import totals_text
from agentroom.engine.values.needs import Need
from agentroom.engine.values.turns import Totals
from agentroom.tui.hints import Hint, hint
from agentroom.tui.keys import Place
from agentroom.tui.render.details import turn_detail
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState
from agentroom.tui.widgets.costs import PERIODS, Measure, Spending, Tab, read_spent, slices_for
from agentroom.tui.widgets.lines import Lines, retitle
from agentroom.tui.widgets.tables import TurnList
from agentroom.tui.widgets.text_pane import TextPane

T = TypeVar("T")

# The sums of a long period are slow, so they may take only this share of the time.
_SUMMING_SHARE = 0.1
_LEAST_REST = 1


class LedgerView(View):
    PLACE = Place.LEDGER
    detail: TextPane

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.spending = Spending()
        self.turns = TurnList(state)
        self.detail = TextPane()
        self._period = next(iter(PERIODS))
        self._is_stale = asyncio.Event()

    def compose_panes(self) -> ComposeResult:
        self.turns.add_class("pane").border_title = "Turns"
        self.detail.border_title = "Turn"
        yield self.spending
        yield Container(self.turns, self.detail, id="panes", classes="list-and-detail")

    def hints(self) -> list[Hint]:
        turn = self.turns.selected
        return [
            *([hint("show_diff")] if turn and turn.change.has_files else []),
            hint("next_tab", _after(Tab, self.spending.tab).value.lower()),
            hint("measure", _after(Measure, self.spending.measure).value),
            hint("period", _after(PERIODS, self._period)),
            *super().hints(),
        ]

    async def enter(self) -> None:
        await self.turns.action_last()

    async def point_to(self, need: Need) -> None:
        await self.turns.select(need.turn or 0)

    def on_resize(self) -> None:
        self._sum_anew()

    async def show(self, has_changed: bool) -> None:
        # Its lists hold the clocks of running turns.
        await super().show(has_changed or bool(self.state.status.running))

    async def reload(self) -> None:
        self._is_stale.set()
        await self.turns.reload()
        await self._show_detail()

    def _sum_anew(self) -> None:
        self._is_stale.set()
        work: Callable[[], Any] = self._keep_sums
        self.run_worker(work, exclusive=True)

    async def _keep_sums(self) -> None:
        pane, period = self.spending, PERIODS[self._period]
        slices = slices_for(period, self.size.width - 4)
        while await self._is_stale.wait():
            self._is_stale.clear()
            began = time.monotonic()
            with suppress(RoomUnavailableError):
                pane.spent = await self.state.room.in_thread_with_room(
                    lambda r: r.read(read_spent, period, slices)
                )
            retitle(pane, _title(self._period, pane.spent.total, self.size.width - 6))
            pane.redraw()
            await asyncio.sleep(max(_LEAST_REST, (time.monotonic() - began) / _SUMMING_SHARE))

    @on(Lines.Moved)
    async def _show_detail(self) -> None:
        turn = self.turns.selected
        self.key_bar.redraw()
        for detail in await self.state.reader.all(ledger.detail(turn.id)) if turn else ():
            retitle(self.detail, f"Turn {detail.turn.id}")
            self.detail.show(detail.turn.id, turn_detail(detail, self.state.now, self.palette))

    async def selected_changes(self) -> list[Selection]:
        if (turn := self.turns.selected) is None:
            return []
        return [Selection((turn.id,)), *([Selection(thread=turn.thread)] if turn.thread else [])]

    async def action_open(self) -> None:
        await self._show_detail()
        self.open_detail(self.turns.selected and f"Turn {self.turns.selected.id}")

    def action_next_tab(self) -> None:
        self._plot(_after(Tab, self.spending.tab), self.spending.measure)

    def action_previous_tab(self) -> None:
        self._plot(_after(reversed(Tab), self.spending.tab), self.spending.measure)

    def action_measure(self) -> None:
        self._plot(self.spending.tab, _after(Measure, self.spending.measure))

    def action_period(self) -> None:
        self._period = _after(PERIODS, self._period)
        self._sum_anew()
        self.key_bar.redraw()

    def _plot(self, tab: Tab, measure: Measure) -> None:
        self.spending.tab, self.spending.measure = tab, measure
        self.spending.redraw()
        self.key_bar.redraw()


def _title(period: str, total: Totals, width: int) -> str:
    """Leaves the tokens to the table if the whole cost would not fit beside them."""
    whole = f"Last {period}: {totals_text(total)}"
    short = f"Last {period}: {totals_text(total._replace(tokens=None, unmeasured=0))}"
    return whole if len(whole) <= width or total.usd is None else short


def _after(choices: Iterable[T], chosen: T) -> T:
    ring = list(choices)
    return ring[(ring.index(chosen) + 1) % len(ring)]
