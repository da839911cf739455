"""The Gates view: why each gate ran when it did, and why it did not."""

from collections.abc import Callable

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal

from agentroom.engine.gate import block
from agentroom.engine.gate.status import session_text
from agentroom.engine.store import gates
from agentroom.engine.store.room import Room
from agentroom.engine.values.gates import GateCheck, Result, Tone
from agentroom.engine.values.needs import Need
from agentroom.engine.values.times import DAY, HOUR, local_time
from agentroom.tui.hints import Hint, hint
from agentroom.tui.keys import Place
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph
from agentroom.tui.screens.dialogs import Choice
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState
from agentroom.tui.widgets.gates import CheckList, GateDay, GateList
from agentroom.tui.widgets.lines import Lines, retitle
from agentroom.tui.widgets.text_pane import TextPane

_BLOCKS = {"an hour": HOUR, "four hours": 4 * HOUR, "a day": DAY, "a week": 7 * DAY}

_SHAPES = dict(zip(Result, "·■□‖!", strict=True))


class GatesView(View):
    PLACE = Place.GATES
    detail: TextPane

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.gates = GateList(state)
        self.day = GateDay()
        self.checks = CheckList(state)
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
        if (gate := self.gates.selected) is None:
            return [hint("settings"), hint("go_back")]
        return [
            hint("force"),
            hint("unblock") if gate.blocked_until else hint("block"),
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
        await self.checks.show_listing(gates.history(name, only_runs=self._only_runs))
        await self._read_day(name)
        check = self.checks.selected
        self.detail.show(
            check and check.id, check_detail(check, self.state.now, self.palette) if check else []
        )
        self.key_bar.redraw()

    async def _read_day(self, name: str) -> None:
        day, reader, since = self.day, self.state.reader, self.state.now - DAY
        day.gate, cells = self.gates.selected, self.size.width - day.BESIDE_THE_STRIP
        subject = day.gate and (name, day.gate.last, day.gate.in_session, cells, since // HOUR)
        if subject != self._day_read_for:
            self._day_read_for = subject
            day.strip = await reader.all(gates.strip(name, since, cells))
            day.tallies = await reader.all(gates.tallies(name, since))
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
                await self._tell(lambda room: block.block_gate(room, gate, seconds))

        self.app.push_screen(Choice(f"Block {gate.name} for how long?", list(_BLOCKS)), block_for)

    async def action_unblock(self) -> None:
        gate = self.selected_gate()
        await self._tell(lambda room: block.unblock_gate(room, gate))

    async def _tell(self, change: Callable[[Room], str]) -> None:
        if said := await self.attempt(self.state.room.in_thread_with_room(change)):
            self.key_bar.tell(said)


def check_detail(check: GateCheck, now: float, palette: Palette) -> list[Paragraph]:
    inks = {
        Result.QUIET: palette.muted,
        Result.FIRED: palette.good,
        Result.HELD: palette.accent,
        Result.ACTIVE: palette.accent,
        Result.FAILED: palette.warning,
    }
    when = local_time(check.at, now, seconds=True)
    paragraphs = [Paragraph(f"{check.decision.upper()} at {when}", palette.strong)]
    if outcome := session_text(check) or check.error:
        paragraphs.append(
            Paragraph(outcome, palette.text if check.tone is Tone.RUN else palette.bad)
        )
    for title, is_trigger in (("Triggers", True), ("Suppressors", False)):
        readings = [each for each in check.readings if each.is_trigger == is_trigger]
        paragraphs += [Paragraph(title, palette.strong)] if readings else []
        for reading in readings:
            ink = inks[reading.result]
            often = f" ({n} times in a row)" if (n := reading.failures_in_a_row) > 1 else ""
            paragraphs.append(
                Paragraph(
                    f"{reading.key}: {reading.reason}{often}",
                    palette.muted if reading.result is Result.QUIET else palette.text,
                    (f"{_SHAPES[reading.result]} {reading.result:7}", ink),
                    is_hanging=True,
                )
            )
    for reading in check.readings:
        if reading.output:
            paragraphs.append(Paragraph(f"Output of {reading.key}", palette.strong))
            paragraphs.append(Paragraph(reading.output, palette.text, ("┃ ", palette.faint)))
    return paragraphs
