"""The Gates view: why each gate ran when it did, and why it did not."""

from collections.abc import Callable

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal

from agentroom.engine.gate import blocking
from agentroom.engine.store import gate_history
from agentroom.engine.store.room import Room
from agentroom.engine.values.needs import Need
from agentroom.engine.values.times import DAY, HOUR
from agentroom.tui.desk import Desk
from agentroom.tui.gate_details import check_detail
from agentroom.tui.hints import Hint, hint
from agentroom.tui.keys import Place
from agentroom.tui.screens.dialogs import Choice
from agentroom.tui.screens.view import View
from agentroom.tui.widgets.gates import CheckList, GateDay, GateList
from agentroom.tui.widgets.lines import Lines, retitle
from agentroom.tui.widgets.text_pane import TextPane

_BLOCKS = {"an hour": HOUR, "four hours": 4 * HOUR, "a day": DAY, "a week": 7 * DAY}


class GatesView(View):
    PLACE = Place.GATES
    detail: TextPane

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.gates = GateList(desk)
        self.day = GateDay()
        self.checks = CheckList(desk)
        self.detail = TextPane()
        self._only_runs = False
        # The gate and the newest check that the day's figures were read for, and the strip's width.
        self._day_read_for: object = None

    def compose_panes(self) -> ComposeResult:
        self.checks.add_class("pane")
        self.detail.border_title = "Why"
        yield self.gates
        yield self.day
        yield Horizontal(self.checks, self.detail, id="panes", classes="side-by-side")

    def hints(self) -> list[Hint]:
        gate = self.gates.selected
        return [
            hint("force"),
            hint("unblock") if gate and gate.blocked_until else hint("block"),
            hint("only_runs", "show skips" if self._only_runs else None),
            *super().hints(),
        ]

    async def enter(self) -> None:
        # With one gate there is nothing to choose.
        self.set_focus(self.gates if len(self.gates.items) > 1 else self.checks)
        await self.checks.action_last()

    async def point_to(self, need: Need) -> None:
        self.gates.select_named(need.name or "")

    async def on_resize(self) -> None:
        await self.reload()

    @on(Lines.Moved)
    async def reload(self) -> None:
        gate = self.gates.selected
        name = gate.config.name if gate else ""
        retitle(self.gates, f"Gates {len(self.gates.items)}")
        retitle(self.day, f"{name}, last 24h" if gate else "Last 24h")
        retitle(self.checks, "Runs" if self._only_runs else "Checks")
        await self.checks.show_listing(gate_history.listing(name, only_runs=self._only_runs))
        await self._read_day(name)
        check = self.checks.selected
        self.detail.show(
            check and check.id, check_detail(check, self.desk.now, self.palette) if check else []
        )
        self.key_bar.redraw()

    async def _read_day(self, name: str) -> None:
        day, reader, since = self.day, self.desk.reader, self.desk.now - DAY
        day.gate, cells = self.gates.selected, self.size.width - day.BESIDE_THE_STRIP
        subject = day.gate and (name, day.gate.last, day.gate.in_session, cells, since // HOUR)
        if subject != self._day_read_for:
            self._day_read_for = subject
            day.strip = await reader.all(gate_history.strip(name, since, cells))
            day.tallies = await reader.all(gate_history.tallies(name, since))
        day.redraw()

    def action_open(self) -> None:
        self.open_detail(self.checks.selected and f"A check of {self.checks.selected.gate}")

    async def action_only_runs(self) -> None:
        self._only_runs = not self._only_runs
        await self.reload()

    def action_block(self) -> None:
        gate = self.selected_gate()

        async def block_for(choice: int | None) -> None:
            if choice is not None:
                seconds = list(_BLOCKS.values())[choice]
                await self._tell(lambda room: blocking.block(room, gate, seconds))

        self.app.push_screen(Choice(f"Block {gate.name} for how long?", list(_BLOCKS)), block_for)

    async def action_unblock(self) -> None:
        gate = self.selected_gate()
        await self._tell(lambda room: blocking.unblock(room, gate))

    async def _tell(self, change: Callable[[Room], str]) -> None:
        if said := await self.attempt(self.desk.room.aside(change)):
            self.key_bar.tell(said)
