"""The home view: the agents, the guards and the inbox at once."""

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.events import DescendantBlur, DescendantFocus, MouseDown
from textual.widget import Widget
from textual.widgets import Static

from agentroom.engine import controls
from agentroom.engine.bridge import posting
from agentroom.engine.bridge.posting import Placement
from agentroom.engine.status import AgentState, AgentStatus
from agentroom.engine.store import messages, nudging
from agentroom.engine.values.messages import Message
from agentroom.engine.values.text import joined
from agentroom.engine.values.times import duration_text
from agentroom.tui.desk import Desk
from agentroom.tui.details import message_detail, steps_detail
from agentroom.tui.keys import Hint, Place, bindings, hint
from agentroom.tui.screens.dialogs import Confirm, Reader
from agentroom.tui.screens.view import View
from agentroom.tui.widgets.agents import AgentList
from agentroom.tui.widgets.composer import Composer, Envelope
from agentroom.tui.widgets.fusions import LatestFusion
from agentroom.tui.widgets.gates import GateList
from agentroom.tui.widgets.guards import Gauges
from agentroom.tui.widgets.inbox import Inbox, Streams
from agentroom.tui.widgets.lines import Lines, retitle


class RoomView(View):
    NAME = "room"
    BINDINGS = bindings(Place.ROOM)

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.agents = AgentList(desk)
        self._gauges = Gauges(desk)
        self.gates = GateList(desk, shares_column=True)
        self._fusion = LatestFusion(desk)
        self.inbox = Inbox(desk)
        self.composer = Composer(desk)
        self._envelope = Envelope(desk, self.composer)
        self._inbox_pane = Vertical(
            self.inbox,
            Streams(desk),
            self._envelope,
            Horizontal(Static(">"), self.composer, id="draft"),
            id="inbox",
            classes="pane",
        )
        self._focus_before_writing: Widget = self.agents

    def compose_panes(self) -> ComposeResult:
        self._inbox_pane.border_title = "Inbox"
        self._fusion.border_title = "Fusion"
        yield Horizontal(
            Vertical(self.agents, self._gauges, self.gates, self._fusion, id="side"),
            self._inbox_pane,
            id="panes",
        )

    async def reload(self) -> None:
        config = self.desk.config
        retitle(self._gauges, f"Guards, last {duration_text(config.limits.window)}")
        status = self.desk.status
        guests = status.guests and f"guests {len(status.guests)}"
        nudging_on = status.is_nudging and ("nudging" if guests else "nudging on")
        retitle(self.agents, joined(", ", [f"Agents {len(config.agents)}", guests, nudging_on]))
        retitle(self.gates, f"Gates {len(config.gates)}")
        self.gates.can_focus = len(config.gates) > 1
        await self.inbox.reload()
        self._show_selection()

    def hints(self) -> list[Hint]:
        if self.composer.has_focus:
            thread = self.composer.thread
            switch = "new thread" if self.composer.continues else f"continue #{thread}"
            return [
                hint("send"),
                hint("new_line"),
                *([hint("switch_thread", switch)] if thread else []),
                hint("complete", "@name"),
                hint("put_down"),
            ]
        agent, preview = self.agents.selected, self.inbox.selected
        is_paused = isinstance(agent, AgentStatus) and agent.has_own_pause
        return [
            hint("write"),
            hint("reply", "resend" if preview and preview.message.can_be_resent else None),
            hint("pause", "resume" if is_paused else None),
            *([hint("force")] if self.gates.selected else []),
            hint("ask_panel"),
            hint("show_drops"),
            hint("stop"),
            hint("switch_nudging", f"nudge {'off' if self.desk.status.is_nudging else 'on'}"),
            hint("orchestrate"),
            hint("next_pane"),
            hint("open"),
            hint("pause_room", "resume room" if self.desk.status.is_paused else None),
            hint("help"),
            hint("quit"),
        ]

    @on(Lines.Moved)
    def _show_selection(self) -> None:
        subtitle = "" if self.inbox.is_at_newest else f"newer below: {hint('last')[0]}"
        if subtitle != (self._inbox_pane.border_subtitle or ""):
            self._inbox_pane.border_subtitle = subtitle
        self.key_bar.redraw()

    @on(Composer.Changed)
    @on(Composer.SelectionChanged)
    @on(Composer.Retargeted)
    @on(DescendantFocus)
    @on(DescendantBlur)
    def _show_draft(self) -> None:
        self.composer.can_focus = self.focused is self.composer
        self._envelope.redraw()
        self.key_bar.redraw()

    def on_mouse_down(self, event: MouseDown) -> None:
        pane = self._inbox_pane.region
        if event.screen_x >= pane.x and self._envelope.region.y <= event.screen_y < pane.bottom:
            self.write()

    def write(self) -> None:
        if self.focused is self.composer:
            return
        self._focus_before_writing = self.focused or self.agents
        agent, preview = self.agents.selected, self.inbox.selected
        if self.composer.text:
            self.composer.resume()
        else:
            thread = preview.message.thread if preview else None
            self.composer.begin(agent.name if agent else None, thread, continues=False)

    async def action_reply(self) -> None:
        if self.inbox.selected is None:
            self.key_bar.tell("There is no message to reply to.", is_error=True)
            return
        message = self.inbox.selected.message
        if message.drop:
            await self.resend(message)
            return
        self._focus_before_writing = self.focused or self.agents
        other = message.sender if message.sender.is_bot else message.recipient
        self.composer.begin(other.name, message.thread, continues=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (self.focused is self.composer) == (action in ("send", "put_down"))

    def action_put_down(self) -> None:
        self.set_focus(self._focus_before_writing)

    async def action_send(self) -> None:
        """On any failure the draft stays."""
        names, body = self.composer.addressed()
        if not names:
            self.key_bar.tell("Begin the message with @name.", is_error=True)
            return
        thread = (self.composer.continues and self.composer.thread) or Placement.USUAL
        sending = self.desk.room.write(posting.send, self.desk.config, names, body, thread=thread)
        if await self.attempt(sending):
            self.composer.clear()
            self.action_put_down()
            self.agents.select_named(names[0])
            await self.inbox.action_last()

    async def selected_message(self) -> tuple[Message | None, bool]:
        if self.inbox.selected is None:
            return None, False
        (message,) = await self.desk.reader.all(messages.by_id(self.inbox.selected.id))
        return message, self.inbox.has_focus

    async def action_open(self) -> None:
        if self.focused is self.gates:
            await self.run_action("app.show_gates")
        elif preview := self.inbox.selected:
            (message,) = await self.desk.reader.all(messages.by_id(preview.id))
            reader = self.desk.reader
            steps = await reader.all(nudging.steps_behind(message)) or await reader.all(
                nudging.steps_for(message.id)
            )
            detail = message_detail(message, self.desk.now, self.palette) + steps_detail(
                steps, self.palette
            )
            self.app.push_screen(Reader(f"Message {message.id}", detail))

    def _selected_agent(self, verb: str) -> AgentStatus | None:
        """If there is none, the user is told so."""
        member = self.agents.selected
        if isinstance(member, AgentStatus):
            return member
        why = member and f"{member.name} is a guest, whose session is not the room's to {verb}."
        self.key_bar.tell(why or f"There is no agent to {verb}.", is_error=True)
        return None

    async def action_pause(self) -> None:
        if agent := self._selected_agent("pause"):
            await self.toggle_pause(agent.name, is_paused=agent.has_own_pause)

    def action_stop(self) -> None:
        if not (agent := self._selected_agent("stop")):
            return
        if agent.state is not AgentState.RUNNING:
            self.key_bar.tell(f"The selected agent, {agent.name}, is not running.", is_error=True)
            return
        name, turn, task = agent.config.name, agent.turn, agent.task
        what = f"turn {turn.id} of {name}" if turn else f"the check of {name}"

        async def stop_if(confirmed: bool | None) -> None:
            if confirmed:
                stopping = self.desk.room.write(controls.stop, self.desk.config, name, agent)
                if asked := await self.attempt(stopping):
                    said = (
                        f"Stopping {what}."
                        if any(asked)
                        else f"{what[0].upper()}{what[1:]} has already ended."
                    )
                    self.key_bar.tell(said)

        if task and (task.nudge or task.checking_since):
            step = "nudge" if task.nudge else "check"
            loss = f"Its {step} is cancelled, and any reply so far is delivered."
        elif task and turn:
            loss = f"Its turn for {turn.sender} is cancelled, and the message is dropped."
        else:
            loss = "Its turn is cancelled."
        self.app.push_screen(Confirm(f"Stop {name}? {loss}", yes="stop"), stop_if)
