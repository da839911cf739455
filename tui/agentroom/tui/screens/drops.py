"""The Drops view: each dropped message, and why."""

from textual import on
from textual.app import ComposeResult
from textual.containers import Container

from agentroom.engine.store import listings, messages
from agentroom.tui.desk import Desk
from agentroom.tui.details import message_detail, thread_outline
from agentroom.tui.keys import Hint, Place, bindings, hint
from agentroom.tui.screens.dialogs import Reader
from agentroom.tui.screens.view import View
from agentroom.tui.widgets.lines import Lines
from agentroom.tui.widgets.tables import DropList
from agentroom.tui.widgets.text_pane import TextPane

_THREAD_LINES = 20


class DropsView(View):
    NAME = "drops"
    BINDINGS = bindings(Place.DROPS)

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.drops = DropList(desk)
        self.detail = TextPane()

    def compose_panes(self) -> ComposeResult:
        self.drops.add_class("pane").border_title = "Drops"
        self.detail.border_title = "Why"
        yield Container(self.drops, self.detail, id="panes", classes="list-and-detail")

    def hints(self) -> list[Hint]:
        return [hint("resend"), *super().hints()]

    async def enter(self) -> None:
        await self.drops.action_last()

    async def reload(self) -> None:
        await self.drops.reload()
        await self._show_detail()

    @on(Lines.Moved)
    async def _show_detail(self) -> None:
        if self.drops.selected is None:
            return
        reader = self.desk.reader
        (message,) = await reader.all(messages.by_id(self.drops.selected.id))
        in_thread = listings.PREVIEWS.in_thread(message.thread)
        thread = await reader.all(in_thread.newest_first(message.id + 1, _THREAD_LINES))
        self.detail.show(
            message.id,
            message_detail(message, self.desk.now, self.palette)
            + thread_outline([each.message for each in reversed(thread)], message, self.palette),
        )

    def action_open(self) -> None:
        if selected := self.drops.selected:
            self.app.push_screen(Reader(f"Message {selected.id}", self.detail.paragraphs))

    async def action_resend(self) -> None:
        if selected := self.drops.selected:
            await self.resend(selected.message)
        else:
            self.key_bar.tell("There is no drop to resend.", is_error=True)
