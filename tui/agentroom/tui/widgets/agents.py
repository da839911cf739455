"""The Agents pane: each agent's state, clock, tool and queue, and then the guests."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual.strip import Strip

from agentroom.engine.config.schema import Access
from agentroom.engine.status import AgentState, AgentStatus, GuestStatus
from agentroom.engine.values.figures import window_name
from agentroom.engine.values.members import MEMBERS_LISTED
from agentroom.engine.values.needs import NeedKind
from agentroom.engine.values.times import age_text, local_time, stopwatch_text
from agentroom.engine.values.turns import Allowance, Turn
from agentroom.tui.render.rows import Paragraph, Span, gauge, padded, paragraph_rows, row, width_of
from agentroom.tui.widgets.picker import Picker

_LONGEST_NAME = 12
_REASON_LINES = 3


class AgentList(Picker[AgentStatus | GuestStatus]):
    NOUN = "agent"
    EMPTY = "No agents. Press {settings} to add one."

    @property
    def items(self) -> Sequence[AgentStatus | GuestStatus]:
        return [*self.state.status.agents, *self.state.status.guests[-MEMBERS_LISTED:]]

    def name_of(self, item: AgentStatus | GuestStatus) -> str:
        return item.name

    @property
    def most_lines(self) -> int:
        status, height = self.state.status, self.app.size.height
        others = 7 + (3 if status.gates else 0) + (3 if status.latest_fusion else 0)
        return max(3, min(height // 2, height - 4 - others))

    @property
    def has_clock(self) -> bool:
        status = self.state.status
        return status.is_busy or any(agent.allowances for agent in status.agents)

    def draw_item(self, item: AgentStatus | GuestStatus, width: int) -> list[Strip]:
        if isinstance(item, GuestStatus):
            return [self._guest_line(item, width)]
        return self._agent_lines(item, width)

    def _guest_line(self, guest: GuestStatus, width: int) -> Strip:
        palette, seen_at = self.palette, guest.seen_at
        age = "unseen" if seen_at is None else age_text(self.state.now - seen_at)
        unread = f"{guest.unread} unread " if guest.unread else ""
        if cell_len(f"◇ {guest.name} {unread}{age}") > width:
            unread, age = unread.replace("unread", "new"), age.removesuffix(" ago").split()[-1]
        left = [("◇ ", palette.muted), (guest.name, palette.member(guest.name))]
        return row(width, left, [(unread, palette.warning), (age, palette.muted)])

    def _agent_lines(self, agent: AgentStatus, width: int) -> list[Strip]:
        agents = self.state.status.agents
        name_width = min(_LONGEST_NAME, max(cell_len(each.name) for each in agents))
        palette, now, turn = self.palette, self.state.now, agent.turn
        shape, ink = {
            AgentState.RUNNING: ("▶ ", palette.accent),
            AgentState.IDLE: ("● ", palette.good),
            AgentState.PAUSED: ("‖ ", palette.warning),
        }[agent.state]
        nudge = agent.task and agent.task.nudge
        queue = f"{agent.waiting} wait" if agent.waiting else ""
        needs = self.state.status.needs
        if turn and any(n.kind is NeedKind.APPROVAL and n.turn == turn.id for n in needs):
            state = "asks you"
        elif turn:
            state = f"{stopwatch_text(turn.elapsed(now))} / {stopwatch_text(turn.time_limit)}"
        elif agent.task and agent.task.checking_since:
            state = f"check {stopwatch_text(now - agent.task.checking_since)}"
        else:
            state = ", ".join(filter(None, [agent.state, queue]))
        name = agent.config.name
        left = [(shape, ink), (padded(name, name_width), palette.member(name))]
        lines = [row(width, left, self._facts(agent, (state, ink), width - name_width - 3))]
        if turn:
            lines.append(row(width, self._progress(turn, nudge, width), [(queue, palette.warning)]))
        lines += [self._allowance(each, agent.config.reserve, width) for each in agent.allowances]
        if agent.pause and agent.has_own_pause:
            until = f"until {local_time(agent.pause.until, now)}: " if agent.pause.until else ""
            reason = Paragraph(until + agent.pause.reason, palette.warning, ("  ", palette.text))
            lines += paragraph_rows(reason, width)[:_REASON_LINES]
        return lines

    def _facts(self, agent: AgentStatus, state: Span, room: int) -> list[Span]:
        """Returns its model, access and state. Where space is short, only its shape says "idle"."""
        config, muted = agent.config, self.palette.muted
        model = agent.model.removeprefix(f"{config.key}-")
        model = model or ("" if config.kind == config.key else config.kind)
        is_idle = state[0] == AgentState.IDLE
        last = [] if is_idle and room < 24 else [(f"  {state[0]}", muted if is_idle else state[1])]
        access = (f" {config.access}", muted if config.access is Access.READ else self.palette.text)
        if (room := room - width_of([access, *last])) < 0:
            return [state]
        shown = padded(model, min(room, cell_len(model))) if room >= min(4, cell_len(model)) else ""
        return [(shown, muted), access, *last]

    def _allowance(self, allowance: Allowance, reserve: float, width: int) -> Strip:
        palette, now = self.palette, self.state.now
        is_low = 1 - allowance.used < max(reserve, 0.2)
        used = f"  {window_name(allowance)} {allowance.used:.0%}"
        age = age_text(now - allowance.told_at)
        resets = local_time(allowance.resets_at or now, now)
        facts = f"{age}, resets {resets}"
        if cell_len(f"{used} {facts}") > width:
            day_or_time = " ".join(resets.split()[:2])
            facts = f"{age.removesuffix(' ago').split()[-1]} ↻ {day_or_time}"
        return row(
            width, [(used, palette.warning if is_low else palette.text)], [(facts, palette.muted)]
        )

    def _progress(self, turn: Turn, nudge: str | None, width: int) -> list[Span]:
        palette, elapsed = self.palette, turn.elapsed(self.state.now)
        ink = palette.warning if elapsed > 0.75 * turn.time_limit else palette.accent
        purpose = turn.cause if turn.cause.has_own_view else f"for {turn.sender}"
        bar = gauge(elapsed, turn.time_limit, max(4, width // 4), ink, palette.faint)
        count = (f" nudge {nudge}" if nudge else "", palette.warning)
        return [
            ("  ", ink),
            *bar,
            count,
            (f" {turn.activity or purpose * (not nudge)}", palette.text),
        ]
