"""The control room's app: it opens the room, switches views, and closes the engine."""

import asyncio
import gc
import signal
import time
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, cast

from textual import events
from textual.screen import Screen
from textual.timer import Timer

from agentroom.engine.attention import needs
from agentroom.engine.engine import Engine
from agentroom.engine.store import approvals
from agentroom.engine.values.errors import AgentroomError, ConfigError, RoomRefusedError
from agentroom.engine.values.text import counted
from agentroom.tui.base_app import TYPING_SECONDS, BaseApp, key_name
from agentroom.tui.first_view import FirstView, first_view
from agentroom.tui.hints import error_text
from agentroom.tui.keys import VIEW_PLACES, Key, Keymap, Place
from agentroom.tui.needs import Alerts, NeedGuide
from agentroom.tui.screens.dialogs import Confirm, QuitQuestion
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState
from agentroom.tui.stray_typing import StrayTyping
from agentroom.tui.widgets.lines import TakesText

if TYPE_CHECKING:
    from agentroom.tui.menus import Menus
    from agentroom.tui.screens.room import RoomView
    from agentroom.tui.widgets.needs import NeedList

Director = Callable[[AppState], Awaitable[None]]

# These ask no question, so their letter waits a moment: it may be the first of a word.
_HELD = ("pause", "pause_room", "switch_nudging", "unblock", "approve", "quit")
_VIEW_CLASSES = {
    Place.ROOM: "room.RoomView",
    Place.DROPS: "drops.DropsView",
    Place.GATES: "gates.GatesView",
    Place.REVIEWS: "reviews.ReviewsView",
    Place.TODOS: "todos.TodosView",
    Place.LEDGER: "ledger.LedgerView",
}


class ControlRoom(BaseApp[None]):
    DEFAULT_MODE = "FIRST"

    def __init__(
        self, engine: Engine, director: Director | None = None, *, can_leave: bool = False
    ) -> None:
        """Makes the app. A director runs beside the engine, as the demo's does."""
        self.state = AppState(engine)
        super().__init__(engine.live_config.places, self.state.member_keys)
        self.keys = Keymap(engine.config.keys)
        # What ended the app, to be shown once the terminal is restored.
        self.failure: AgentroomError | None = None
        # Whether the engine is to go on once the screen has closed.
        self.is_left_running = False
        self.serving: asyncio.Task[None] | None = None
        self._can_leave = can_leave
        self._director = director
        self._is_in_use = False
        self._first = FirstView()
        # Those that have been shown.
        self.views: dict[Place, View] = {}
        self._opened_at = 0.0
        self._typing = StrayTyping()
        self._held: tuple[str, Timer] | None = None
        self._quit_question: Confirm | None = None
        self._config = engine.config
        self._guide = NeedGuide(self.state, self.show_view, self._ask_about)

    @property
    def view(self) -> View | None:
        """The view that is on screen, or under a dialog."""
        return next((screen for screen in self.screen_stack if isinstance(screen, View)), None)

    @property
    def room_view(self) -> "RoomView":
        return cast("RoomView", self.views[Place.ROOM])

    async def on_load(self) -> None:
        try:
            await self.state.open()
            if not self._director:
                self._first = await self.state.room.read(first_view, self.state.status)
        except AgentroomError as error:
            self.add_mode(self.DEFAULT_MODE, Screen)
            self.end_quietly(error)
            return
        for place in VIEW_PLACES:
            self.add_mode(self._mode_of(place), partial(self._load_view, place))

    def _load_view(self, place: Place) -> View:
        """Loads a view when it is first shown, so that the first screen comes sooner."""
        module, name = _VIEW_CLASSES[place].split(".")
        kind = getattr(import_module(f"agentroom.tui.screens.{module}"), name)
        self.views[place] = kind(self.state)
        return self.views[place]

    def _mode_of(self, place: Place) -> str:
        """Names a view's mode.

        Textual starts in its default mode, so the first view has that name.
        """
        return self.DEFAULT_MODE if place is self._first.place else place.name

    async def on_mount(self) -> None:
        if self.failure:
            return
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, self._on_signal, number)
        self._alerts = Alerts(self, self.state)
        assert self.view
        await self.view.enter()
        await self.view.show(has_changed=True)
        if self._first.need:
            await self._guide.point_to(self._first.need, self.view)
        self._opened_at = time.monotonic()
        self.call_after_refresh(self._go_to_work)

    def _go_to_work(self) -> None:
        """Starts what can wait until the first screen is up."""
        state = self.state
        state.highlights_code = True
        gc.enable()
        if self.themes.problems:
            self.tell(" ".join(self.themes.problems), is_error=True, stays=True)
        if self._director:
            state.perform = self._lead
            self.run_worker(self._director(state))
        # No worker, since those are cancelled with the screen.
        self.serving = asyncio.create_task(state.engine.serve())
        self.run_worker(self._exit_after(self.serving))
        self.run_worker(state.follow(self._show))

    async def on_unmount(self) -> None:
        await self.state.close_screen()
        if not self.is_left_running:
            await self.close_engine()

    async def close_engine(self) -> None:
        self.state.engine.shut_down()
        if self.serving:
            await asyncio.wait([self.serving])
        try:
            await self.state.close_engine()
        except AgentroomError as error:
            self.failure = self.failure or error

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not self._is_in_use and event.time < self._opened_at:
            # Who types before there is a screen cannot know which view opens.
            await self.show_view(Place.ROOM)
        if isinstance(event, events.Key | events.Paste | events.MouseDown):
            self._is_in_use |= not self._is_skip(event)
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            for key_bar in self._key_bars:
                key_bar.clear_notice()
            if isinstance(event, events.Paste) and self.screen is self.view:
                await self._paste_somewhere()
            # Not through the editor's queue, where a quick enter would overtake the text.
            if isinstance(self.focused, TakesText) and (text := _text_of(event)):
                self.note_time_of(event)
                self._typing.note("", self.seconds_between_keys)
                if self._typing.is_word and hasattr(self.screen, "opened_by"):
                    self.screen.opened_by = self._typing.text
                self._typing.end()
                self.focused.take(text)
                return
        await super().on_event(event)

    def _is_skip(self, event: events.Event) -> bool:
        return isinstance(event, events.Key) and key_name(event) in self.keys.shown("skip")

    async def take_key(self, event: events.Key) -> bool:
        view, typing = self.view, self._typing
        typing.note(_text_of(event), self.seconds_between_keys)
        if self._held and typing.continues_a_word:
            self._let_go()
            typing.note_miss()
        await self.act_on_held_key()
        is_asking = Place.QUESTION in self.live_places
        # The demo opens dialogs too, where the views' keys are not live.
        if self.state.skip and self._is_skip(event) and not isinstance(self.focused, TakesText):
            self.state.skip()
            return True
        if (
            not view
            or isinstance(self.focused, TakesText)
            or not (is_asking or view is self.screen)
        ):
            return await super().take_key(event)
        if typing.is_sentence:
            return await self._write_what_was_typed()
        key = self.keys.bound(key_name(event), view.places)
        if key and key.action in _HELD and event.is_printable and not is_asking:
            self._held = key.action, self.set_timer(TYPING_SECONDS, self.act_on_held_key)
            return True
        if key and "need" not in key.action and not is_asking:
            view.note_presence()
        if await super().take_key(event):
            return True
        typing.note_miss()
        if typing.is_sentence:
            return await self._write_what_was_typed()
        if not is_asking:
            view.explain_key(key_name(event))
        return not is_asking

    async def act_on_held_key(self) -> None:
        if (action := self._let_go()) and self.view:
            self.view.note_presence()
            await self.perform(action)

    def _let_go(self) -> str | None:
        if self._held is None:
            return None
        (action, timer), self._held = self._held, None
        timer.stop()
        return action

    async def _write_what_was_typed(self) -> bool:
        text = self._typing.end()
        if self.screen is not self.view:
            await self.perform("no")
        await self.action_write()
        if isinstance(self.focused, TakesText):
            self.focused.take(text)
        return True

    async def perform(self, action: str) -> bool:
        """Runs a key's action. What a command would print as an error shows in the key bar."""
        try:
            return await super().perform(action)
        except RoomRefusedError:
            raise
        except AgentroomError as error:
            self.tell(error_text(error), is_error=True)
            self._typing.note_miss()
            return True

    async def _paste_somewhere(self) -> None:
        if not isinstance(self.focused, TakesText):
            await self.action_write()

    def _on_signal(self, number: int) -> None:
        # Ctrl-C in a pager reaches us too.
        if number != signal.SIGINT or not self.is_away:
            self.state.engine.shut_down()

    def end_quietly(self, error: BaseException) -> bool:
        """Exits with the error's message and no traceback, as for a damaged room."""
        if isinstance(error, AgentroomError):
            self.failure = self.failure or error
            self.exit()
        return isinstance(error, AgentroomError)

    async def _exit_after(self, serving: "asyncio.Task[None]") -> None:
        await asyncio.shield(serving)
        self.exit()

    async def _show(self, has_changed: bool) -> None:
        if self.state.config is not self._config:
            self._follow_config()
        if has_changed or self._alerts.is_holding:
            self._alerts.sound()
        self.show_checks(checks := self.state.engine.checks, self.state.now)
        self.state.has_timer = self._alerts.is_holding or bool(checks)
        if self.view and self.view.is_mounted:
            await self.view.show(has_changed)

    def _follow_config(self) -> None:
        self._config = self.state.config
        self.wear(self.worn, self.state.member_keys)
        try:
            self.keys, self.state.keys_problem = Keymap(self._config.keys), None
        except ConfigError as problem:
            self.state.keys_problem = str(problem)

    def _lead(self, action: str) -> None:
        if not self._is_in_use:
            self.call_later(self.perform, action)

    async def show_view(self, place: Place) -> View:
        if self._mode_of(place) != self.current_mode:
            if isinstance(self.focused, TakesText):
                await self.perform("leave")
            await self.switch_mode(self._mode_of(place))
            assert self.view
            await self.view.enter()
            await self.view.show(has_changed=True)
        assert self.view
        return self.view

    async def action_show_room(self) -> None:
        await self.show_view(Place.ROOM)

    action_go_back = action_show_room

    async def action_show_drops(self) -> None:
        await self.show_view(Place.DROPS)

    async def action_show_gates(self) -> None:
        await self.show_view(Place.GATES)

    async def action_show_fusion(self) -> None:
        await self.show_view(Place.REVIEWS)

    async def action_show_branches(self) -> None:
        await self.show_view(Place.TODOS)

    async def action_show_ledger(self) -> None:
        await self.show_view(Place.LEDGER)

    async def action_write(self) -> None:
        await self.show_view(Place.ROOM)
        await self.room_view.write()

    async def action_write_to(self) -> None:
        """Opens the composer on "@", so that the letters of a message do not act as keys."""
        await self.action_write()
        if isinstance(self.focused, TakesText):
            self.focused.take("@")

    async def action_search(self) -> None:
        await self.show_view(Place.ROOM)
        await self.room_view.chat.begin_search()

    async def action_next_need(self) -> None:
        if self._has_needs():
            await self._guide.go_to_next()

    async def action_answer(self) -> None:
        """Opens an approval: a waiting one before a denied call, the selected thread's first."""
        assert self.view
        message, _ = await self.view.selected_message()
        asked = await self.state.room.read(approvals.open_ones)
        if not asked:
            raise AgentroomError("No tool call waits for an answer.")
        chosen = min(
            asked, key=lambda a: (not a.is_live, not (message and a.thread == message.thread))
        )
        await self._ask_about(chosen.id)

    async def _ask_about(self, number: int) -> None:
        from agentroom.tui.screens.approval import ApprovalScreen

        approval = await self.state.room.read(approvals.read, number)
        await self.push_screen(ApprovalScreen(self.state, approval))

    async def action_list_needs(self) -> None:
        if self._has_needs():
            await self._menus.offer_needs(self.state.status.needs, self._guide.go_to)

    def _has_needs(self) -> bool:
        if not self.state.status.needs:
            self.tell("Nothing needs you.")
        return bool(self.state.status.needs)

    def action_clear_needs(self) -> None:
        async def clear() -> None:
            await self.state.room.write(needs.see_all, self.state.config)
            self.tell("They are marked as seen.")

        count = sum(need.kind.ends_when_seen for need in self.state.status.needs)
        if not count or not self.view:
            raise AgentroomError("There is nothing to mark as seen.")
        self.view.confirm(f"Mark {counted(count, 'thing')} as seen?", "mark as seen", clear)

    def action_skip(self) -> None:
        if self.state.skip is None:
            raise AgentroomError("Only the demo has scenes to skip.")
        self.state.skip()

    async def on_need_list_chosen(self, event: "NeedList.Chosen") -> None:
        await self._guide.go_to(event.need)

    async def action_commands(self) -> None:
        async def run(key: Key) -> None:
            if key.place in VIEW_PLACES:
                await self.show_view(key.place)
            await self.perform(key.action)

        assert self.view
        await self._menus.offer_commands(self.view.PLACE, run)

    async def action_choose_theme(self) -> None:
        await self._menus.offer_themes(self.state.room.wake_listeners)

    @property
    def _menus(self) -> "Menus":
        from agentroom.tui.menus import Menus

        return Menus(self)

    @property
    def _editors(self) -> list[TakesText]:
        found: list[object] = [screen.focused for screen in self.screen_stack]
        found += [self.room_view.chat.composer] if Place.ROOM in self.views else []
        return [each for each in found if isinstance(each, TakesText)]

    async def action_quit(self) -> None:
        engine = self.state.engine

        def quit_if(confirmed: bool | None) -> None:
            if confirmed:
                engine.shut_down()

        def leave_running() -> None:
            self.is_left_running = True
            self.exit()

        can_leave = self._can_leave and bool(engine.turn_count or engine.has_jobs)
        has_draft = any(editor.holds_a_draft for editor in self._editors)
        draft = " The message that you were writing is lost." if has_draft else ""
        if engine.turn_count:
            question = (
                f"Quit, and cancel {counted(engine.turn_count, 'running turn')}? "
                f"A message that one is answering is dropped, and can be resent.{draft}"
            )
        elif self.state.engine.has_jobs:
            question = f"Quit, and cancel the work that is under way?{draft}"
        elif has_draft:
            question = "Quit, and lose the message that you were writing?"
        else:
            engine.shut_down()
            return
        if self.screen is not self._quit_question:
            self._quit_question = QuitQuestion(question, leave_running if can_leave else None)
            self.push_screen(self._quit_question, quit_if)


def _text_of(event: events.Key | events.Paste) -> str | None:
    if isinstance(event, events.Paste):
        # Terminals paste a line's end as a carriage return.
        return event.text.replace("\r\n", "\n").replace("\r", "\n")
    return event.character if event.is_printable else None


def run_control_room(
    engine: Engine,
    director: Director | None = None,
    go_on: Callable[[Engine], Awaitable[None]] | None = None,
) -> int:
    """Runs the app. If the user leaves the work running, `go_on` gets the engine."""
    # Until the first screen is up, nearly all that is made will stay.
    gc.disable()
    app = ControlRoom(engine, director, can_leave=go_on is not None)

    async def run() -> None:
        await app.run_async()
        if go_on and app.is_left_running:
            try:
                await go_on(engine)
            finally:
                await app.close_engine()

    asyncio.run(run())
    if app.failure:
        raise app.failure
    return app.return_code or 0
