"""What every view has: the bars, and the keys that work anywhere."""

from collections.abc import Awaitable
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.screen import Screen

from agentroom.engine import controls
from agentroom.engine.bridge import posting
from agentroom.engine.config.gate_schema import GateConfig
from agentroom.engine.config.schema import FusionConfig
from agentroom.engine.config.trust import UntrustedConfigError, grant_trust
from agentroom.engine.fusion.admission import current_cast
from agentroom.engine.orchestrate import steering
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.messages import Message
from agentroom.tui.desk import Desk
from agentroom.tui.details import key_help, trust_question
from agentroom.tui.keys import Hint, Place, bindings, hint
from agentroom.tui.screens.ask_panel import AskPanel
from agentroom.tui.screens.dialogs import Approval, Reader
from agentroom.tui.screens.form import TextForm
from agentroom.tui.theme import Palette
from agentroom.tui.widgets.bars import Banner, KeyBar, TopBar
from agentroom.tui.widgets.lines import Lines, palette_of
from agentroom.tui.widgets.paged_list import PagedList

T = TypeVar("T")


class View(Screen[None]):
    BINDINGS = bindings(Place.ANYWHERE)
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (130, "-wide")]  # noqa: RUF012 - Textual's own type
    NAME: ClassVar[str]

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.key_bar = KeyBar(self.hints)
        self._panes: list[Lines] = []

    @property
    def palette(self) -> Palette:
        return palette_of(self)

    def compose(self) -> ComposeResult:
        yield TopBar(self.desk, self.NAME)
        yield Banner(self.desk)
        yield from self.compose_panes()
        yield self.key_bar

    def compose_panes(self) -> ComposeResult:
        raise NotImplementedError

    async def enter(self) -> None:
        """Called each time the user comes to this view."""

    async def reload(self) -> None:
        """Reads from the store what this view shows beyond the status."""
        raise NotImplementedError

    def hints(self) -> list[Hint]:
        return [hint("open"), hint("next_pane"), hint("show_room"), hint("help"), hint("quit")]

    async def show(self, has_changed: bool) -> None:
        if has_changed:
            await self.reload()
        for pane in self._panes:
            if has_changed or pane.has_clock:
                pane.redraw()

    def on_mount(self) -> None:
        # A list is drawn as it reloads.
        self._panes = [pane for pane in self.query(Lines) if not isinstance(pane, PagedList)]

    async def attempt(self, action: Awaitable[T]) -> T | None:
        """What a command would print as an error, a key shows in the key bar."""
        try:
            result = await action
            await self.desk.read_status()
            await self.show(has_changed=True)
        except AgentroomError as error:
            self.key_bar.tell(str(error), is_error=True)
            return None
        return result

    async def toggle_pause(self, agent: str | None, *, is_paused: bool) -> None:
        control = controls.resume if is_paused else controls.pause
        if said := await self.attempt(self.desk.room.write(control, self.desk.config, agent)):
            self.key_bar.tell(said)

    async def resend(self, message: Message) -> None:
        resending = self.desk.room.write(posting.resend, self.desk.config, message.id)
        if resent := await self.attempt(resending):
            sent, warning = resent
            said = f"Resent {sent.route} in thread #{sent.thread}, as id {sent.id}."
            self.key_bar.tell(f"{said} {warning or ''}", is_error=bool(warning))

    def on_descendant_focus(self) -> None:
        self.key_bar.redraw()

    async def on_top_bar_chosen(self, event: TopBar.Chosen) -> None:
        await self.run_action("put_down")
        await self.run_action(f"app.show_{event.view}")

    def action_next_pane(self) -> None:
        self.focus_next()

    async def action_pause_room(self) -> None:
        await self.toggle_pause(None, is_paused=self.desk.status.is_paused)

    async def action_switch_nudging(self) -> None:
        desk = self.desk
        switching = desk.room.write(
            controls.switch_nudging, desk.config, not desk.status.is_nudging
        )
        if said := await self.attempt(switching):
            self.key_bar.tell(said)

    def selected_gate(self) -> GateConfig | None:
        """If there is none, the user is told so."""
        gates = self.desk.config.gates
        gate = gates.get(self.desk.selected.get("gate", "")) or next(iter(gates.values()), None)
        if gate is None:
            self.key_bar.tell("There is no gate. Add [gates.NAME] to the config.", is_error=True)
        return gate

    def action_force(self) -> None:
        async def force(name: str) -> None:
            if started := await self.attempt(self.desk.engine.gates.run(name, force=True)):
                checked, _ = started
                problem = checked.refusal or checked.check.error
                self.key_bar.tell(problem or f"Forced a session of {name}.", is_error=bool(problem))

        if gate := self.selected_gate():
            # In a worker, since a trigger may be slow.
            self.key_bar.tell(f"Forcing {gate.name}.")
            self.app.run_worker(force(gate.name))

    async def selected_message(self) -> tuple[Message | None, bool]:
        """With whether the user has gone to it."""
        return None, False

    async def action_ask_panel(self) -> None:
        async def show_if(is_asked: bool | None) -> None:
            if is_asked:
                await self.run_action("app.show_fusion")
                if isinstance(self.app.screen, View):
                    await self.app.screen.enter()

        desk = self.desk
        if cast := await self.attempt(desk.room.read(current_cast, desk.config, FusionConfig())):
            message, is_chosen = await self.selected_message()
            await self.app.push_screen(
                AskPanel(desk, cast, message, is_about_it=is_chosen), show_if
            )

    async def action_orchestrate(self) -> None:
        desk = self.desk

        async def start(goal: str) -> None:
            run, _ = await desk.engine.runs.start(steering.Request(goal))
            desk.selected["run"] = f"{run.id}/"

        async def show_if(is_started: bool | None) -> None:
            if is_started:
                await self.run_action("app.show_branches")

        try:
            coordinator, allowed = (
                steering.coordinator_of(desk.config),
                steering.allowance(desk.config),
            )
        except AgentroomError as error:
            self.key_bar.tell(str(error), is_error=True)
            return
        words = (
            f"{coordinator} splits the goal among up to {allowed.most_children} children, on "
            f"{', '.join(allowed.agents)}, in at most {desk.config.orchestrate.max_turns} turns. "
            "You approve the plan first."
        )
        await self.app.push_screen(TextForm(desk, "Orchestrate", words, "plan", start), show_if)

    def action_trust(self) -> None:
        live = self.desk.engine.live_config
        untrusted, places = live.problem, live.places
        if not isinstance(untrusted, UntrustedConfigError) or places is None:
            self.key_bar.tell("No config is waiting to be trusted.", is_error=True)
            return

        async def trust() -> None:
            grant_trust(places, untrusted.file)
            self.desk.engine.refresh_config()

        async def trust_if(confirmed: bool | None) -> None:
            if confirmed:
                await self.attempt(trust())

        try:
            self.app.push_screen(
                Approval(trust_question(untrusted, self.palette), "trust it"), trust_if
            )
        except AgentroomError as unreadable:
            self.key_bar.tell(str(unreadable), is_error=True)

    def action_help(self) -> None:
        self.app.push_screen(Reader("Keys", key_help(self.palette)))
