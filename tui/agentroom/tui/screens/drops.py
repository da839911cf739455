"""The Drops view: each dropped message, and why."""

from textual import on
from textual.app import ComposeResult
from textual.containers import Container

from agentroom.engine.store import listings, messages
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.messages import Message
from agentroom.tui.hints import Hint, hint
from agentroom.tui.keys import Place
from agentroom.tui.render.details import message_detail, thread_outline
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import Lines
from agentroom.tui.widgets.tables import DropList
from agentroom.tui.widgets.text_pane import TextPane

_THREAD_LINES = 20


class DropsView(View):
    PLACE = Place.DROPS
    detail: TextPane

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.drops = DropList(state)
        self.detail = TextPane()

    def compose_panes(self) -> ComposeResult:
        self.drops.add_class("pane").border_title = "Drops"
        self.detail.border_title = "Why"
        yield Container(self.drops, self.detail, id="panes", classes="list-and-detail")

    def hints(self) -> list[Hint]:
        return [hint("resend"), *super().hints()] if self.drops.selected else [hint("go_back")]

    async def enter(self) -> None:
        await self.drops.action_last()

    async def reload(self) -> None:
        await self.drops.reload()
        await self._show_detail()

    async def selected_message(self) -> tuple[Message | None, bool]:
        drop = self.drops.selected
        found = await self.state.reader.all(messages.by_id(drop.id)) if drop else []
        return next(iter(found), None), False

    @on(Lines.Moved)
    async def _show_detail(self) -> None:
        (message, _), reader = await self.selected_message(), self.state.reader
        if message is None:
            return
        in_thread = listings.PREVIEWS.in_thread(message.thread)
        thread = await reader.all(in_thread.newest_first(message.id + 1, _THREAD_LINES))
        self.detail.show(
            message.id,
            message_detail(message, self.state.now, self.palette)
            + thread_outline([each.message for each in reversed(thread)], message, self.palette),
        )

    def action_open(self) -> None:
        self.open_detail(self.drops.selected and f"Message {self.drops.selected.id}")

    def action_resend(self) -> None:
        if (selected := self.drops.selected) is None:
            raise AgentroomError("There is no drop to resend.")
        self.resend(selected.message)
