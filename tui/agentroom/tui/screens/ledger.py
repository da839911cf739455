"""The Ledger view: every turn, and what it cost."""

from textual import on
from textual.app import ComposeResult
from textual.containers import Container

from agentroom.engine.store import ledger, usage
from agentroom.engine.values.figures import LIST_PRICE_LEGEND, totals_text
from agentroom.engine.values.times import DAY
from agentroom.tui.desk import Desk
from agentroom.tui.details import turn_detail
from agentroom.tui.screens.dialogs import Reader
from agentroom.tui.screens.view import View
from agentroom.tui.widgets.lines import Lines, retitle
from agentroom.tui.widgets.tables import AgentTotals, TurnList
from agentroom.tui.widgets.text_pane import TextPane


class LedgerView(View):
    NAME = "ledger"

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.totals = AgentTotals()
        self.turns = TurnList(desk)
        self.detail = TextPane()

    def compose_panes(self) -> ComposeResult:
        self.turns.add_class("pane").border_title = "Turns"
        self.detail.border_title = "Turn"
        yield self.totals
        yield Container(self.turns, self.detail, id="panes", classes="list-and-detail")

    async def enter(self) -> None:
        await self.turns.action_last()

    async def show(self, has_changed: bool) -> None:
        # Its lists hold the clocks of running turns.
        await super().show(has_changed or bool(self.desk.status.running))

    async def reload(self) -> None:
        self.totals.totals = await self.desk.reader.all(usage.totals_by_agent(self.desk.now - DAY))
        day = self.desk.status.usage.day
        retitle(self.totals, f"Last 24h: {totals_text(day)}")
        self.totals.border_subtitle = LIST_PRICE_LEGEND if day.is_list_price else ""
        await self.turns.reload()
        await self._show_detail()

    @on(Lines.Moved)
    async def _show_detail(self) -> None:
        if turn := self.turns.selected:
            (detail,) = await self.desk.reader.all(ledger.detail(turn.id))
            retitle(self.detail, f"Turn {turn.id}")
            self.detail.show(turn.id, turn_detail(detail, self.desk.now, self.palette))

    def action_open(self) -> None:
        if turn := self.turns.selected:
            self.app.push_screen(Reader(f"Turn {turn.id}", self.detail.paragraphs))
