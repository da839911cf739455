"""The Fusion view: where a panel agreed, and where not to trust its answer."""

from contextlib import suppress

from rich.cells import cell_len
from textual import on
from textual.app import ComposeResult

from agentroom.engine.fusion import agreement
from agentroom.engine.store import fusions, jobs
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.fusions import Fusion
from agentroom.engine.values.turns import Cause
from agentroom.tui.hints import Hint, hint
from agentroom.tui.keys import Place
from agentroom.tui.render.fusion import agreement_detail, fusion_detail, seat_detail
from agentroom.tui.screens.dialogs import Confirm, TextReader
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState
from agentroom.tui.widgets.fusions import FusionList, Seats
from agentroom.tui.widgets.lines import Lines, retitle
from agentroom.tui.widgets.text_pane import TextPane


class FusionView(View):
    PLACE = Place.FUSION
    detail: TextPane

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.fusions = FusionList(state)
        self.seats = Seats(state)
        self.detail = TextPane()
        self._fusion: Fusion | None = None
        # 0 is the report, and the seats' own answers follow it.
        self._page = 0

    def compose_panes(self) -> ComposeResult:
        self.fusions.add_class("pane").border_title = "Fusions"
        self.seats.border_title = "Panel"
        self.seats.display = False
        yield self.fusions
        yield self.seats
        yield self.detail

    def hints(self) -> list[Hint]:
        is_running = self._fusion and not self._fusion.stage.is_over
        return [
            hint("ask_panel"),
            hint("stop") if is_running else hint("next_tab"),
            hint("agreement"),
            *super().hints(),
        ]

    async def enter(self) -> None:
        self._page = 0
        self.set_focus(self.detail)
        await self.fusions.action_last()

    async def reload(self) -> None:
        await self.fusions.reload()
        await self._show_selected()

    @on(Lines.Moved)
    async def _show_selected(self) -> None:
        selected, before = self.fusions.selected, self._fusion
        if selected and not (before and before.id == selected.id and before.stage.is_over):
            # It may have been pruned just now.
            with suppress(UsageError):
                self._fusion = await self.state.room.read(fusions.read, selected.id)
            self._page = self._page if before and before.id == selected.id else 0
        self._show_page()

    def on_resize(self) -> None:
        self._show_page()

    def _show_page(self) -> None:
        fusion, now = self._fusion, self.state.now
        rows = min(max(1, self.fusions.loaded), max(2, self.size.height // 8))
        self.fusions.styles.height = rows + 2
        if fusion is None:
            return
        is_live = not (self._page or fusion.stage.is_over or fusion.report or fusion.judge_error)
        if self.seats.display != is_live:
            self.seats.display, self.detail.display = is_live, not is_live
            self.set_focus(self.fusions if is_live else self.detail)
        self.seats.fusion = fusion
        self.seats.redraw()
        pages = ["Report", *(seat.name for seat in fusion.seats)]
        # Where they do not all fit, the title begins at the page that is shown.
        first = 0 if cell_len("  ".join(pages)) < self.size.width - 10 else self._page
        retitle(
            self.detail,
            "  ".join(
                f"[reverse] {p} [/]" if n == self._page else p
                for n, p in list(enumerate(pages))[first:]
            ),
        )
        if self._page:
            paragraphs = seat_detail(fusion.seats[self._page - 1], now, self.palette)
        else:
            writing = [turn.id for turn in fusion.turns_of(Cause.SYNTHESIS)]
            so_far = "".join(
                each.output for each in self.state.status.running if each.turn.id in writing
            )
            paragraphs = fusion_detail(fusion, so_far, now, self.size.width - 4, self.palette)
        self.detail.show((fusion.id, self._page), paragraphs)
        self.key_bar.redraw()

    def action_next_tab(self) -> None:
        self._turn_page(1)

    def action_previous_tab(self) -> None:
        self._turn_page(-1)

    def _turn_page(self, step: int) -> None:
        if self._fusion is None:
            raise AgentroomError("There is no fusion yet.")
        self._page = (self._page + step) % (1 + len(self._fusion.seats))
        self._show_page()

    async def selected_text(self) -> str:
        fusion = self._fusion
        own = fusion and (fusion.seats[self._page - 1] if self._page else fusion).answer
        return own or await super().selected_text()

    def action_open(self) -> None:
        self.open_detail(self._fusion and f"Fusion {self._fusion.id}")

    async def action_agreement(self) -> None:
        pairs = await self.state.room.aside(
            lambda room: room.read(lambda tx: agreement.pairs(fusions.judged(tx)))
        )
        self.app.push_screen(
            TextReader("Who agrees with whom", agreement_detail(pairs, self.palette))
        )

    def action_stop(self) -> None:
        fusion = self._fusion
        if fusion is None or fusion.stage.is_over:
            raise AgentroomError("The selected fusion is not running.")

        async def stop_if(confirmed: bool | None) -> None:
            if confirmed:
                await self.attempt(self.state.room.write(jobs.request_stop, fusion.id))

        question = f"Stop fusion {fusion.id}? The answers that have come back are kept."
        self.app.push_screen(Confirm(question, yes="stop"), stop_if)
