"""What every view has: the bars, and the keys that work anywhere.

Each action imports its own dialog and its part of the engine, so the first screen comes sooner.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from textual.app import ComposeResult

from agentroom.engine import controls
from agentroom.engine.config.schema import FusionConfig, GateConfig
from agentroom.engine.config.trust import UntrustedConfigError, grant_trust
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.spending import bound_text
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.messages import DropReason, Message
from agentroom.engine.values.needs import Need
from agentroom.engine.values.text import joined, one_line
from agentroom.tui.base_app import BaseApp
from agentroom.tui.hints import Hint, error_text, hint, key_of, keymap, with_keys
from agentroom.tui.keys import IN_EVERY_VIEW, SHOW_ACTIONS, VIEW_PLACES, WHILE_WRITING, Place
from agentroom.tui.render.details import key_help, trust_question
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import plain_text
from agentroom.tui.screens.dialogs import Confirm, ReadAndConfirm, TextReader
from agentroom.tui.screens.text_actions import TextActions
from agentroom.tui.state import AppState
from agentroom.tui.textual_patches import PatchedScreen
from agentroom.tui.widgets.bars import Banner, KeyBar, TopBar
from agentroom.tui.widgets.lines import WIDE, Lines, TakesText, app_of
from agentroom.tui.widgets.paged_list import PagedList
from agentroom.tui.widgets.text_pane import TextPane

if TYPE_CHECKING:
    from agentroom.engine.bridge.resend import Resent
    from agentroom.engine.changes.selection import Selection
    from agentroom.engine.review.subject import Target
    from agentroom.tui.screens.settings import Settings

T = TypeVar("T")


class View(PatchedScreen[None], TextActions, inherit_bindings=False):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]  # noqa: RUF012 - Textual's own type
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]  # noqa: RUF012
    PLACE: ClassVar[Place]
    # Beside its list, where it has one.
    detail: TextPane | None = None

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.state = state
        self.key_bar = KeyBar(self._all_hints)
        self._panes: list[Lines] = []

    @property
    def base_app(self) -> BaseApp[Any]:
        return app_of(self)

    @property
    def palette(self) -> Palette:
        return self.base_app.palette

    @property
    def places(self) -> tuple[Place, ...]:
        return (
            WHILE_WRITING if isinstance(self.focused, TakesText) else (self.PLACE, *IN_EVERY_VIEW)
        )

    def compose(self) -> ComposeResult:
        yield TopBar(self.state, self.PLACE)
        yield Banner(self.state)
        yield from self.compose_panes()
        yield self.key_bar

    def compose_panes(self) -> ComposeResult:
        raise NotImplementedError

    async def enter(self) -> None:
        """Prepares the view, each time that the user comes to it."""

    async def reload(self) -> None:
        """Reads from the store what this view shows beyond the status."""
        raise NotImplementedError

    async def point_to(self, need: Need) -> None:
        """Selects what the need is about."""

    def note_presence(self) -> None:
        """Notes that the user has pressed a key or clicked, and so has seen the screen."""

    def hints(self) -> list[Hint]:
        """Returns the keys to show, the most useful first: a narrow bar leaves out the last."""
        return [hint("open"), hint("go_back"), hint("next_pane"), hint("copy")]

    def _all_hints(self) -> list[Hint]:
        if self.places == WHILE_WRITING:
            return self.hints()
        need = [hint("next_need")] if self.state.status.needs else []
        return [*need, *self.hints(), hint("commands"), hint("help"), hint("quit")]

    async def show(self, has_changed: bool) -> None:
        if has_changed:
            await self.reload()
        for pane in self._panes:
            if has_changed or pane.has_clock:
                pane.redraw()

    def on_mount(self) -> None:
        # A list is drawn as it reloads.
        self._panes = [pane for pane in self.query(Lines) if not isinstance(pane, PagedList)]

    def explain_key(self, name: str) -> None:
        """Says why a key has done nothing."""
        if key := keymap().bound(name, VIEW_PLACES):
            show = key_of(SHOW_ACTIONS[key.place])
            why = f"{key.place.value} ({show}), {name} would {key.help}."
        elif keymap().bound(name, self.places):
            why = f"This pane has nothing to scroll. {key_of('next_pane')} goes to another pane."
        else:
            why = f"{name} does nothing here. " + with_keys(
                "{write} writes a message; {help} shows the keys."
            )
        self.key_bar.tell(why, is_error=True)

    async def selected_text(self) -> str:
        message, _ = await self.selected_message()
        return (
            message.body if message else plain_text(self.detail.paragraphs if self.detail else [])
        )

    def open_detail(self, title: str | None) -> None:
        """Opens the detail pane on a screen of its own. No title means no selection."""
        if not title or not self.detail:
            raise AgentroomError("There is nothing here to open.")
        self.app.push_screen(TextReader(title, self.detail.paragraphs))

    async def attempt(self, action: Awaitable[T]) -> T | None:
        """Shows the room as it leaves it, or its error in the key bar."""
        try:
            with self.key_bar.if_slow("Waiting for the room…"):
                result = await action
            await self.state.read_status()
            await self.show(has_changed=True)
        except AgentroomError as error:
            self.key_bar.tell(error_text(error), is_error=True)
            return None
        return result

    async def toggle_pause(self, agent: str | None, *, is_paused: bool) -> None:
        control = controls.resume if is_paused else controls.pause
        if said := await self.attempt(self.state.room.write(control, self.state.config, agent)):
            self.key_bar.tell(said)

    def confirm(self, question: str, yes: str, action: Callable[[], Awaitable[object]]) -> None:
        """Asks before an action, so that no single key spends money or loses anything."""

        async def act_if(confirmed: bool | None) -> None:
            if confirmed:
                await action()

        self.app.push_screen(Confirm(question, yes=yes), act_if)

    def resend(self, message: Message) -> None:
        from agentroom.engine.bridge.resend import resend_message

        async def resend() -> None:
            resending = self.state.room.write(resend_message, self.state.config, message.id)
            await self.tell_of_sending("Resent", resending)

        was_stopped = message.drop and message.drop.reason is DropReason.CANCELLED
        question = joined(
            " ",
            [
                was_stopped and "Its turn was stopped.",
                f"Send this to {message.recipient.name} again?\n\n{one_line(message.body)}",
            ],
        )
        self.confirm(question, "resend", resend)

    async def tell_of_sending(self, verb: str, sending: Awaitable["Resent"]) -> None:
        if resent := await self.attempt(sending):
            sent, warning = resent
            said = (f"{verb} {m.route} in thread #{m.thread}, as id {m.id}." for m in sent)
            self.key_bar.tell(joined(" ", [*said, warning]), is_error=bool(warning))

    def on_descendant_focus(self) -> None:
        self.key_bar.redraw()

    def on_descendant_blur(self) -> None:
        self.key_bar.redraw()

    def action_next_pane(self) -> None:
        self.focus_next()

    def action_previous_pane(self) -> None:
        self.focus_previous()

    async def action_pause_room(self) -> None:
        await self.toggle_pause(None, is_paused=self.state.status.is_paused)

    async def action_switch_nudging(self) -> None:
        state = self.state
        switching = state.room.write(
            controls.switch_nudging, state.config, not state.status.is_nudging
        )
        if said := await self.attempt(switching):
            self.key_bar.tell(said)

    def selected_gate(self) -> GateConfig:
        gates = self.state.config.gates
        gate = gates.get(self.state.selected.get("gate", "")) or next(iter(gates.values()), None)
        if gate is None:
            raise AgentroomError("There is no gate. Add [gates.NAME] to the config.")
        return gate

    def action_force(self) -> None:
        async def force(name: str) -> None:
            if started := await self.attempt(self.state.engine.gates.run(name, force=True)):
                checked, _ = started
                problem = checked.refusal or checked.check.error
                self.key_bar.tell(problem or f"Forced a session of {name}.", is_error=bool(problem))

        async def begin() -> None:
            # In a worker, since a trigger may be slow.
            self.key_bar.tell(f"Forcing {gate.name}.")
            self.app.run_worker(force(gate.name))

        gate = self.selected_gate()
        self.confirm(f"Run a session of {gate.name} now, whatever its rules say?", "run it", begin)

    async def selected_message(self) -> tuple[Message | None, bool]:
        """Returns the selected message, and whether the user has gone to it."""
        return None, False

    async def selected_changes(self) -> list["Selection"]:
        """Returns the changes that the selection stands for, the narrowest first."""
        return []

    async def _changes_to(self, verb: str) -> list["Selection"]:
        if found := await self.selected_changes():
            return found
        raise AgentroomError(f"There is no change to {verb}. Select a reply or a turn.")

    async def action_show_diff(self) -> None:
        from agentroom.engine.changes.selection import select
        from agentroom.tui.screens.diff import DiffScreen, page_of

        selections = await self._changes_to("show")
        await self.state.room.read(select, selections[0])
        await self.app.push_screen(DiffScreen(self.state, list(map(page_of, selections))))

    async def action_undo(self) -> None:
        from agentroom.tui.screens.diff import ask_to_undo

        await ask_to_undo(self.base_app, self.state, (await self._changes_to("undo"))[0])

    async def changes_in_view(self) -> list["Selection"]:
        """Returns those of `selected_changes` in which a file has changed."""

        from agentroom.engine.changes.selection import select

        def changed(tx: Transaction, selection: "Selection") -> bool:
            with suppress(AgentroomError):
                return bool(select(tx, selection).changes)
            return False

        selections = await self.selected_changes()
        return await self.state.room.read(lambda tx: [s for s in selections if changed(tx, s)])

    async def action_ask_panel(self) -> None:
        from agentroom.engine.fusion.plan import current_cast
        from agentroom.engine.panels import most_turns
        from agentroom.tui.screens.ask_panel import AskPanel

        state = self.state
        if cast := await self.attempt(state.room.read(current_cast, state.config, FusionConfig())):
            message, is_chosen = await self.selected_message()
            change = next(iter(await self.changes_in_view()), None) if is_chosen else None
            most = most_turns(len(cast.panel))
            bound = await state.room.read(bound_text, state.config, cast.names, most)
            form = AskPanel(state, cast, bound, message, change, is_about_it=is_chosen)
            await self.app.push_screen(form, self._show_panel_if)

    async def review_targets(self) -> list["Target"]:
        from agentroom.engine.review.subject import Target

        return [Target(selection=selection) for selection in await self.changes_in_view()]

    async def action_review(self) -> None:
        from agentroom.tui.screens.ask_review import AskReview

        form = AskReview(self.state, await self.review_targets())
        with self.key_bar.if_slow("Reading the diff…"):
            await form.look()
        await self.app.push_screen(form, self._show_panel_if)

    async def _show_panel_if(self, is_asked: bool | None) -> None:
        if is_asked:
            await self.base_app.perform("show_fusion")
            if isinstance(self.app.screen, View):
                await self.app.screen.enter()

    async def action_orchestrate(self) -> None:
        from agentroom.engine.orchestrate.controls import RunRequest, child_limits
        from agentroom.engine.panels import coordinator_of
        from agentroom.tui.screens.form import TextForm

        state = self.state

        async def start(goal: str) -> None:
            run, _ = await state.engine.runs.start(RunRequest(goal), tell=form.show_progress)
            state.selected["run"] = f"{run.id}/"

        coordinator, allowed = coordinator_of(state.config), child_limits(state.config)
        most, agents = state.config.orchestrate.max_turns, [coordinator, *allowed.agents]
        bound = await state.room.read(bound_text, state.config, agents, most)
        words = (
            f"Write a goal. {coordinator} splits it among up to {allowed.most_children} children, "
            f"which run on {', '.join(allowed.agents)}. It takes at most {most} turns. "
            f"{joined(' ', [bound, 'You approve the plan first.'])}"
        )
        form = TextForm(state, "Orchestrate", words, "plan", start, is_slow=True)
        await self.app.push_screen(form, self._show_branches_if)

    async def action_add_todo(self) -> None:
        from agentroom.tui.screens.todo_dialogs import add_form

        await self.app.push_screen(add_form(self.state), self._show_branches_if)

    async def _show_branches_if(self, is_done: bool | None) -> None:
        if is_done:
            await self.base_app.perform("show_branches")
            # It selects the new row as it reloads, and the room may not change again.
            self.state.room.wake_listeners()

    def action_trust(self) -> None:
        live = self.state.engine.live_config
        untrusted, places = live.problem, live.places
        if not isinstance(untrusted, UntrustedConfigError) or places is None:
            raise AgentroomError("No config is waiting to be trusted.")

        async def trust() -> None:
            grant_trust(places, untrusted.file)
            self.state.engine.refresh_config()

        async def trust_if(confirmed: bool | None) -> None:
            if confirmed:
                await self.attempt(trust())

        self.app.push_screen(
            ReadAndConfirm(trust_question(untrusted, self.palette), "trust it"), trust_if
        )

    @property
    def _settings(self) -> "Settings":
        from agentroom.tui.screens.settings import Settings

        return Settings(self.base_app, self.state)

    async def action_settings(self) -> None:
        await self._settings.offer_all()

    async def action_set_model(self) -> None:
        await self._settings.ask_for_model()

    async def action_set_access(self) -> None:
        await self._settings.offer_access()

    async def action_set_limit(self) -> None:
        await self._settings.offer_limits()

    async def action_add_agent(self) -> None:
        await self._settings.offer_agents()

    async def action_edit_config(self) -> None:
        await self._settings.open_file()

    def action_help(self) -> None:
        self.app.push_screen(TextReader("Keys", key_help(self.PLACE, self.palette)))
