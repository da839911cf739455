"""The Agents pane: each agent's state, clock, tool and queue."""

from rich.cells import cell_len
from textual import events
from textual.strip import Strip

from agentroom.engine.status import AgentState, AgentStatus
from agentroom.engine.values.members import name_key
from agentroom.engine.values.times import local_time, stopwatch_text
from agentroom.engine.values.turns import Turn
from agentroom.tui.desk import Desk
from agentroom.tui.drawing import Paragraph, Span, gauge, padded, paragraph_rows, row
from agentroom.tui.keys import Place, bindings
from agentroom.tui.widgets.lines import Lines

_LONGEST_NAME = 12
_REASON_LINES = 3


class AgentList(Lines, can_focus=True):
    BINDINGS = bindings(Place.LIST)

    def __init__(self, desk: Desk) -> None:
        super().__init__(classes="pane")
        self._desk = desk
        # By name, since the config may change under it.
        self._selected_key = ""
        self._place_on_line: list[int] = []

    @property
    def _place(self) -> int:
        keys = [agent.config.key for agent in self._desk.status.agents]
        return keys.index(self._selected_key) if self._selected_key in keys else 0

    @property
    def selected(self) -> AgentStatus | None:
        agents = self._desk.status.agents
        return agents[self._place] if agents else None

    @property
    def has_clock(self) -> bool:
        return bool(self._desk.status.running)

    def draw(self, width: int) -> list[Strip]:
        agents = self._desk.status.agents
        if not agents:
            words = "No agents. Add one to agentroom.toml."
            return paragraph_rows(Paragraph(words, self.palette.muted), width)
        name_width = min(_LONGEST_NAME, max(cell_len(agent.config.name) for agent in agents))
        lines: list[tuple[int, Strip]] = []
        end_of_selected, selected = 0, self._place
        for place, agent in enumerate(agents):
            own = self._agent_lines(agent, width, name_width)
            if place == selected:
                own = [line.apply_style(self.palette.selected) for line in own]
                end_of_selected = len(lines) + len(own)
            lines += [(place, line) for line in own]
        visible = lines[max(0, end_of_selected - (self.size.height or len(lines))) :]
        self._place_on_line = [place for place, _ in visible]
        return [line for _, line in visible]

    def _agent_lines(self, agent: AgentStatus, width: int, name_width: int) -> list[Strip]:
        palette, now, turn = self.palette, self._desk.now, agent.turn
        shape, ink = {
            AgentState.RUNNING: ("▶ ", palette.accent),
            AgentState.IDLE: ("● ", palette.good),
            AgentState.PAUSED: ("‖ ", palette.warning),
        }[agent.state]
        queue = f"{agent.waiting} wait" if agent.waiting else ""
        if turn:
            state = f"{stopwatch_text(turn.elapsed(now))} / {stopwatch_text(turn.time_limit)}"
        else:
            state = ", ".join(filter(None, [agent.state, queue]))
        name = agent.config.name
        left = [(shape, ink), (padded(name, name_width), palette.member(name))]
        config = agent.config
        model = config.model or ("" if config.kind == config.key else config.kind)
        if width - name_width - len(state) - 4 >= min(cell_len(model), 8):
            left.append((f" {model}", palette.muted))
        lines = [row(width, left, [(state, palette.muted if state == AgentState.IDLE else ink)])]
        if turn:
            lines.append(row(width, self._progress(turn, width), [(queue, palette.warning)]))
        if agent.pause and agent.has_own_pause:
            until = f"until {local_time(agent.pause.until, now)}: " if agent.pause.until else ""
            reason = Paragraph(until + agent.pause.reason, palette.warning, ("  ", palette.text))
            lines += paragraph_rows(reason, width)[:_REASON_LINES]
        return lines

    def _progress(self, turn: Turn, width: int) -> list[Span]:
        palette, elapsed = self.palette, turn.elapsed(self._desk.now)
        ink = palette.warning if elapsed > 0.75 * turn.time_limit else palette.accent
        bar = gauge(elapsed, turn.time_limit, max(4, width // 4), ink, palette.faint)
        return [("  ", ink), *bar, (f" {turn.activity or f'for {turn.sender}'}", palette.text)]

    def select_named(self, name: str) -> None:
        if name_key(name) in self._desk.config.agents:
            self._selected_key = name_key(name)
            self.redraw()
            self.post_message(Lines.Moved())

    def _select(self, place: int) -> None:
        if agents := self._desk.status.agents:
            self.select_named(agents[max(0, min(place, len(agents) - 1))].config.name)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y < len(self._place_on_line):
            self._select(self._place_on_line[offset.y])

    def action_up(self) -> None:
        self._select(self._place - 1)

    def action_down(self) -> None:
        self._select(self._place + 1)

    def action_previous_page(self) -> None:
        self._select(self._place - self.size.height)

    def action_next_page(self) -> None:
        self._select(self._place + self.size.height)

    def action_first(self) -> None:
        self._select(0)

    def action_last(self) -> None:
        self._select(len(self._desk.status.agents))
