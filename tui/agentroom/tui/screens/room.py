"""The home view: the agents, the guards and the inbox at once."""

import re
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.events import MouseDown
from textual.widget import Widget

from agentroom.engine import controls
from agentroom.engine.attention import needs
from agentroom.engine.attention.report import latest_threads
from agentroom.engine.conversation import routes
from agentroom.engine.status import AgentState, AgentStatus
from agentroom.engine.store import messages, tasks
from agentroom.engine.store.listings import Preview
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.members import Roster, name_key
from agentroom.engine.values.messages import Message
from agentroom.engine.values.needs import Need
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.times import duration_text
from agentroom.tui.hints import Hint, hint, with_keys
from agentroom.tui.keys import Place
from agentroom.tui.render.details import message_detail, steps_detail
from agentroom.tui.screens.dialogs import TextReader
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState
from agentroom.tui.widgets.agents import AgentList
from agentroom.tui.widgets.chat import Chat
from agentroom.tui.widgets.gates import GateList
from agentroom.tui.widgets.guards import Gauges
from agentroom.tui.widgets.lines import Lines, retitle
from agentroom.tui.widgets.needs import NeedList
from agentroom.tui.widgets.panels import LatestPanel
from agentroom.tui.widgets.threads import ThreadList

if TYPE_CHECKING:
    from agentroom.engine.changes.selection import Selection
    from agentroom.tui.widgets.composer import Composer

_THREADS_LISTED = 20
# As the vendors' CLIs have them. A path has a second slash, or a dot.
_SLASH_COMMAND = re.compile(r"/[a-z][\w:-]*(?!\S)")


class RoomView(View):
    PLACE = Place.ROOM

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.agents = AgentList(state)
        self._needs = NeedList(state)
        self.threads = ThreadList(state)
        self._gauges = Gauges(state)
        self.gates = GateList(state, shares_column=True)
        self._panel = LatestPanel(state)
        self.chat = Chat(state)
        self.inbox = self.chat.inbox
        self._focus_before_writing: Widget = self.agents
        self._warned_of = ""

    def compose_panes(self) -> ComposeResult:
        self.threads.border_title = "Threads"
        side = self.agents, self._needs, self.threads, self._gauges, self.gates, self._panel
        yield Horizontal(Vertical(*side, id="side"), self.chat, id="panes")

    async def reload(self) -> None:
        config, status = self.state.config, self.state.status
        retitle(self._gauges, f"Guards, last {duration_text(config.limits.window)}")
        guests = status.guests and f"guests {len(status.guests)}"
        nudging_on = status.is_nudging and ("nudging" if guests else "nudging on")
        retitle(self.agents, joined(", ", [f"Agents {len(config.agents)}", guests, nudging_on]))
        retitle(self._needs, joined(" ", ["Needs you", status.needs and status.need_count]))
        latest = status.latest_fusion
        retitle(self._panel, "Latest review" if latest and latest.is_review else "Latest fusion")
        self._needs.set_class(not status.needs, "-empty")
        self._panel.set_class(not latest, "-empty")
        self.gates.set_class(not config.gates, "-empty")
        self.threads.threads = await self.state.room.read(latest_threads, _THREADS_LISTED)
        self.threads.can_focus = bool(self.threads.threads)
        self.gates.can_focus = len(config.gates) > 1
        await self.inbox.reload()
        self.chat.show_state()

    def hints(self) -> list[Hint]:
        if self.chat.is_typing_a_search:
            return [hint("submit", "keep"), hint("previous_match", "older"), hint("leave", "end")]
        if (composer := self.chat.composer) and self.focused is composer:
            to = set(map(name_key, composer.addressed()[0]))
            is_busy = any(each.task and each.config.key in to for each in self.state.status.agents)
            first, *rest = _writing_hints(composer.thread, continues=composer.continues)
            return [first, *([hint("send_now")] if is_busy else []), *rest]
        status, agent, preview = self.state.status, self.agents.selected, self.inbox.selected
        if self.threads.has_focus:
            return [hint("open", "show it alone"), hint("go_back", "show all"), hint("next_pane")]
        own = agent if isinstance(agent, AgentStatus) else None
        about_agents = [
            *([hint("stop")] if own and own.state is AgentState.RUNNING else []),
            *([hint("pause", "resume" if own.has_own_pause else None)] if own else []),
            hint("settings"),
            *([hint("force")] if self.gates.selected else []),
        ]
        unfold = hint("unfold", "fold" if self.inbox.is_unfolded else "")
        about_messages = (
            [hint("open"), hint("only_thread"), hint("copy"), unfold] if preview else []
        )
        is_reading = self.inbox.has_focus
        return [
            *([hint("go_back", "show all")] if self.inbox.matches else []),
            hint("write"),
            *self._forward_hints(preview),
            *([hint("answer", "allow")] if preview and preview.has_denied_call else []),
            *_change_hints(preview),
            *(
                [hint("reply", "resend" if preview.message.can_be_resent else "")]
                if preview
                else []
            ),
            *(about_messages if is_reading else about_agents),
            hint("search"),
            hint("review"),
            hint("add_todo"),
            hint("ask_panel"),
            hint("show_drops"),
            hint("next_pane", "threads" if is_reading else "inbox"),
            hint("orchestrate"),
            hint("switch_nudging", f"nudge {'off' if status.is_nudging else 'on'}"),
            *(about_agents if is_reading else about_messages),
            hint("pause_room", "resume room" if status.is_paused else None),
        ]

    def action_next_pane(self, step: int = 1) -> None:
        """Moves the focus. The inbox comes before the threads, which are used less."""
        panes = [
            each for each in (self.agents, self.gates, self.inbox, self.threads) if each.can_focus
        ]
        place = next((place for place, pane in enumerate(panes) if pane.has_focus), -1)
        self.set_focus(panes[(place + step) % len(panes)])

    def action_previous_pane(self) -> None:
        self.action_next_pane(-1)

    async def on_thread_list_chosen(self) -> None:
        if thread := self.threads.selected:
            await self._show_only(f"#{thread.id}")

    @on(Lines.Moved)
    def _show_keys(self) -> None:
        self.key_bar.redraw()

    def on_mouse_down(self, event: MouseDown) -> None:
        pane, envelope = self.chat.region, self.chat.envelope
        if event.screen_x >= pane.x and envelope.region.y <= event.screen_y < pane.bottom:
            self.base_app.perform_clicked(self, "search" if envelope.shows_search else "write")
        if pane.contains_point(event.screen_offset):
            self.note_presence()

    def note_presence(self) -> None:
        state, shown = self.state, self.inbox.keys_shown_whole
        if seen := [need for need in state.status.needs if need.message in shown]:
            self.app.run_worker(state.try_to_write(needs.see, state.config, seen))

    async def point_to(self, need: Need) -> None:
        if need.message:
            await self.chat.search_for("")
            await self.inbox.select(need.message)
        elif need.name:
            self.agents.select_named(need.name)
        self.set_focus(self.inbox if need.message else self.agents)

    # Reading

    async def selected_message(self) -> tuple[Message | None, bool]:
        preview = self.inbox.selected
        found = await self.state.reader.all(messages.by_id(preview.id)) if preview else []
        return next(iter(found), None), self.inbox.has_focus

    async def selected_changes(self) -> list["Selection"]:
        from agentroom.engine.changes.selection import Selection

        if (preview := self.inbox.selected) is None:
            return []
        turns = tuple(turn for turn, _ in preview.changes)
        return [*([Selection(turns)] if turns else []), Selection(thread=preview.message.thread)]

    async def _message_to(self, verb: str) -> Message:
        message, _ = await self.selected_message()
        if message is None:
            raise AgentroomError(f"There is no message to {verb}.")
        return message

    async def action_open(self) -> None:
        if self.focused is self.gates:
            await self.base_app.perform("show_gates")
            return
        if self.focused is self.threads:
            await self.on_thread_list_chosen()
            return
        message, reader = await self._message_to("open"), self.state.reader
        steps = await reader.all(tasks.steps_behind(message))
        steps = steps or await reader.all(tasks.steps_for(message.id))
        detail = message_detail(message, self.state.now, self.palette)
        detail += steps_detail(steps, self.palette)
        self.app.push_screen(TextReader(f"Message {message.id}", detail, message.body))

    async def action_unfold(self) -> None:
        await self._message_to("unfold")
        self.inbox.is_unfolded = not self.inbox.is_unfolded
        self.inbox.redraw()
        self.key_bar.redraw()

    async def action_only_thread(self) -> None:
        await self._show_only(f"#{(await self._message_to('take a thread from')).thread}")

    async def action_only_member(self) -> None:
        member = self.agents.selected
        if member and not self.inbox.has_focus:
            await self._show_only(f"with:{member.name}")
        else:
            message = await self._message_to("take a member from")
            other = message.sender if message.sender.is_bot else message.recipient
            await self._show_only(f"with:{other.name}")

    async def _show_only(self, query: str) -> None:
        await self.chat.search_for(query)
        self.set_focus(self.inbox)

    async def action_go_back(self) -> None:
        if self.inbox.matches:
            await self.chat.search_for("")
        else:
            self.state.read_up_to = self.state.status.newest_message
            await self.inbox.action_last()

    async def action_previous_match(self) -> None:
        await self.inbox.action_up()

    async def action_next_match(self) -> None:
        await self.inbox.action_down()

    # Writing

    async def write(self) -> None:
        if self.focused and self.focused is self.chat.composer:
            return
        agent, preview = self.agents.selected, self.inbox.selected
        if not (composer := await self._begin_writing()).text:
            thread = preview.message.thread if preview else None
            composer.address(agent.name if agent else None, thread, continues=False)

    async def action_reply(self) -> None:
        message = await self._message_to("reply to")
        if message.drop:
            self.resend(message)
            return
        other = message.sender if message.sender.is_bot else message.recipient
        (await self._begin_writing()).address(other.name, message.thread, continues=True)

    async def action_forward(self) -> None:
        from agentroom.engine.bridge.resend import forward_message

        message, state = await self._message_to("forward"), self.state

        async def forward() -> None:
            forwarding = state.room.write(forward_message, state.config, message.id, ())
            await self.tell_of_sending("Forwarded", forwarding)

        question = f"Forward this to those that it mentions?\n\n{one_line(message.body)}"
        self.confirm(question, "forward", forward)

    def _forward_hints(self, preview: Preview | None) -> list[Hint]:
        """Returns the hint for forwarding. That spends turns, so it names who gets them."""
        if not preview or not preview.warnings:
            return []
        said, roster = preview.message, Roster(self.state.config.members)
        members = routes.unreached(said.body, said.sender, said.recipient, roster).members
        names = one_line(", ".join(member.name for member in members), 24)
        return [hint("forward", f"forward to {names}")] if members else []

    async def _begin_writing(self) -> "Composer":
        self._focus_before_writing = (
            self.focused if isinstance(self.focused, Lines) else self.agents
        )
        return await self.chat.begin_writing()

    async def action_leave(self) -> None:
        if self.chat.is_typing_a_search:
            self.set_focus(self.inbox)
            await self.chat.search_for("")
        elif self.focused is self.chat.composer:
            self.set_focus(self._focus_before_writing)

    async def action_send_now(self) -> None:
        await self.action_submit(is_now=True)

    async def action_submit(self, *, is_now: bool = False) -> None:
        """Sends the draft, or keeps it on any failure."""
        from agentroom.engine.bridge import send

        state, composer = self.state, self.chat.composer
        if self.chat.is_typing_a_search or composer is None:
            self.set_focus(self.inbox)
            await self.chat.apply_search()
            return
        names, body = composer.addressed()
        if not names:
            raise AgentroomError("Begin the message with @name.")
        if (command := _SLASH_COMMAND.match(body)) and body != self._warned_of:
            self._warned_of = body
            raise AgentroomError(
                f"{command[0]} is not a command here: it would be sent as a paid message. "
                + with_keys("{submit} sends it anyway. For settings: {leave}, then {settings}")
            )
        thread = (composer.continues and composer.thread) or send.Placement.USUAL
        post = send.send_now if is_now else send.send_message
        sending = state.room.write(post, state.config, names, body, thread=thread)
        if sent := await self.attempt(sending):
            state.read_up_to = sent[-1].id
            composer.clear()
            await self.action_leave()
            self.agents.select_named(names[0])
            if thread is send.Placement.USUAL:
                await self.chat.search_for("")
            await self.inbox.action_last()

    # Steering

    def _agent_to(self, verb: str) -> AgentStatus:
        member = self.agents.selected
        if isinstance(member, AgentStatus):
            return member
        why = member and f"{member.name} is a guest, whose session the room cannot {verb}."
        raise AgentroomError(why or f"There is no agent to {verb}.")

    async def action_pause(self) -> None:
        agent = self._agent_to("pause")
        await self.toggle_pause(agent.name, is_paused=agent.has_own_pause)

    def action_stop(self) -> None:
        agent = self._agent_to("stop")
        if agent.state is not AgentState.RUNNING:
            raise AgentroomError(f"The selected agent, {agent.name}, is not running.")
        name, turn, task = agent.config.name, agent.turn, agent.task
        what = f"turn {turn.id} of {name}" if turn else f"the check of {name}"

        async def stop() -> None:
            stopping = self.state.room.write(controls.stop, self.state.config, name, agent)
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
        self.confirm(f"Stop {name}? {loss}", "stop", stop)


def _writing_hints(thread: int | None, *, continues: bool) -> list[Hint]:
    return [
        hint("submit"),
        hint("new_line"),
        *([hint("switch", "new thread" if continues else f"continue #{thread}")] if thread else []),
        hint("edit_draft"),
        hint("complete", "@name, path"),
        hint("leave"),
    ]


def _change_hints(preview: Preview | None) -> list[Hint]:
    own = [change for _, change in preview.changes if change.has_files] if preview else []
    if own:
        return [hint("show_diff"), hint("undo", "redo" if all(c.is_undone for c in own) else "")]
    return [hint("show_diff")] if preview and preview.result.stat else []
