"""The control room's app: it opens the desk, switches views, and closes the engine."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from dataclasses import replace

from textual import events
from textual.worker import WorkerFailed

from agentroom.engine.engine import Engine
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import counted
from agentroom.tui.desk import Desk
from agentroom.tui.pasting import keep_pastes_whole
from agentroom.tui.screens.branches import BranchesView
from agentroom.tui.screens.dialogs import Confirm
from agentroom.tui.screens.drops import DropsView
from agentroom.tui.screens.fusion import FusionView
from agentroom.tui.screens.gates import GatesView
from agentroom.tui.screens.ledger import LedgerView
from agentroom.tui.screens.room import RoomView
from agentroom.tui.screens.view import View
from agentroom.tui.theme import ThemedApp
from agentroom.tui.widgets.editor import Editor

Director = Callable[[Desk], Awaitable[None]]


class ControlRoom(ThemedApp[None]):
    TITLE = "agentroom"

    def __init__(self, engine: Engine, director: Director | None = None) -> None:
        """A director runs beside the engine, as the demo's does."""
        super().__init__([member.key for member in engine.config.members])
        self.desk = Desk(engine)
        # What ended the app, to be shown once the terminal is restored.
        self.failure: AgentroomError | None = None
        self._director = director
        self._has_had_keys = False

    @property
    def view(self) -> View | None:
        """The view that is on screen, or under a dialog."""
        return next((screen for screen in self.screen_stack if isinstance(screen, View)), None)

    async def on_mount(self) -> None:
        desk = self.desk
        try:
            await desk.open()
        except AgentroomError as error:
            self._handle_exception(error)
            return
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, desk.engine.shut_down)
        self._room_view = RoomView(desk)
        self.add_mode(RoomView.NAME, lambda: self._room_view)
        self.add_mode(DropsView.NAME, lambda: DropsView(desk))
        self.add_mode(GatesView.NAME, lambda: GatesView(desk))
        self.add_mode(FusionView.NAME, lambda: FusionView(desk))
        self.add_mode(BranchesView.NAME, lambda: BranchesView(desk))
        self.add_mode(LedgerView.NAME, lambda: LedgerView(desk))
        if self._director:
            desk.show_view = self._lead_to
            self.run_worker(self._director(desk))
        await self._switch_to(RoomView.NAME)
        self.run_worker(self._serve())
        self.run_worker(desk.follow(self._show))

    async def on_unmount(self) -> None:
        try:
            await self.desk.close()
        except AgentroomError as error:
            self.failure = self.failure or error

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self._has_had_keys = True
            if self.view and self.view.key_bar.notice:
                self.view.key_bar.clear_notice()
            if isinstance(event, events.Paste) and self.screen is self.view:
                await self.action_write()
            # Not through the composer's queue, where a quick enter would overtake the text.
            if isinstance(self.focused, Editor) and (text := _text_of(event)):
                self.focused.take(text)
                return
        await super().on_event(event)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action == "quit" or not isinstance(self.focused, Editor)

    def _handle_exception(self, error: Exception) -> None:
        """A room that turns out damaged, in any handler or worker, gets no traceback."""
        cause = error.error if isinstance(error, WorkerFailed) else error
        if isinstance(cause, AgentroomError):
            self.failure = self.failure or cause
            self.exit()
        else:
            super()._handle_exception(error)

    async def _serve(self) -> None:
        await self.desk.engine.serve()
        self.exit()

    async def _show(self, has_changed: bool) -> None:
        if has_changed:
            members = [member.key for member in self.desk.config.members]
            self.palette = replace(self.palette, members=members)
        if self.view and self.view.is_mounted:
            await self.view.show(has_changed)

    def _lead_to(self, name: str) -> None:
        if not self._has_had_keys:
            self.call_later(self._switch_to, name)

    async def _switch_to(self, name: str) -> None:
        if name != self.current_mode:
            await self.switch_mode(name)
            if self.view:
                await self.view.enter()
                await self.view.show(has_changed=True)

    async def action_show_room(self) -> None:
        await self._switch_to(RoomView.NAME)

    async def action_show_drops(self) -> None:
        await self._switch_to(DropsView.NAME)

    async def action_show_gates(self) -> None:
        await self._switch_to(GatesView.NAME)

    async def action_show_fusion(self) -> None:
        await self._switch_to(FusionView.NAME)

    async def action_show_branches(self) -> None:
        await self._switch_to(BranchesView.NAME)

    async def action_show_ledger(self) -> None:
        await self._switch_to(LedgerView.NAME)

    async def action_write(self) -> None:
        await self._switch_to(RoomView.NAME)
        self._room_view.write()

    async def action_quit(self) -> None:
        engine = self.desk.engine

        def quit_if(confirmed: bool | None) -> None:
            if confirmed:
                engine.shut_down()

        if engine.turn_count:
            question = (
                f"Quit, and cancel {counted(engine.turn_count, 'running turn')}? "
                "A message that one is answering is dropped, and can be resent."
            )
        elif self.desk.engine.has_jobs:
            question = "Quit, and cancel the work that is under way?"
        elif self._room_view.composer.text.strip():
            question = "Quit, and lose the message that you were writing?"
        else:
            engine.shut_down()
            return
        if not isinstance(self.screen, Confirm):
            self.push_screen(Confirm(question, yes="quit"), quit_if)


def _text_of(event: events.Key | events.Paste) -> str | None:
    if isinstance(event, events.Paste):
        # Terminals paste a line's end as a carriage return.
        return event.text.replace("\r\n", "\n").replace("\r", "\n")
    return event.character if event.is_printable else None


def run_control_room(engine: Engine, director: Director | None = None) -> int:
    keep_pastes_whole()
    app = ControlRoom(engine, director)
    app.run()
    if app.failure:
        raise app.failure
    return app.return_code or 0
