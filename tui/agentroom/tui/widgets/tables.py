"""The lists of the Drops and Ledger views."""

from rich.cells import cell_len
from textual.strip import Strip

from agentroom.engine.store import listings
from agentroom.engine.store.listings import Preview
from agentroom.engine.values.figures import dollars_text, tokens_text
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import one_line
from agentroom.engine.values.times import duration_text, local_time
from agentroom.engine.values.turns import Turn
from agentroom.tui.render.rows import padded, row
from agentroom.tui.state import AppState
from agentroom.tui.widgets.paged_list import PagedList

# Below this, a turn's cause needs the room of a long name, and of the time beside a date.
_WIDE = 90
# Besides the name. In a shorter row, the duration would cut the cause.
_ROW_WITH_TIME = 70
_COST = len("about $0.0026")


def _name_width(state: AppState, most: int) -> int:
    return max(5, min(most, max(cell_len(member.name) for member in state.status.members)))


class DropList(PagedList[Preview]):
    EMPTY = "Nothing has been dropped. A message is dropped if a guard stops it or its turn fails."

    def __init__(self, state: AppState) -> None:
        super().__init__(state, listings.DROP_PREVIEWS)

    def draw_heading(self, width: int) -> list[Strip]:
        route = padded("from → to", self._route_width)
        left = f"  {'id':>4}  {'reason':17}  {route}  text"
        return [row(width, [(left, self.palette.muted)], [("thread   time", self.palette.muted)])]

    def draw_item(self, item: Preview, width: int, *, is_selected: bool) -> list[Strip]:
        palette, message = self.palette, item.message
        assert message.drop
        shape, ink = ("↻", palette.muted) if message.resent_as else ("✕", palette.bad)
        left = [
            (f"{shape} ", ink),
            (f"{message.id:>4}  ", palette.muted),
            (f"{message.drop.reason.label:17}  ", ink),
            (padded(message.route, self._route_width), palette.text),
            (f"  {one_line(message.body, width)}", palette.muted),
        ]
        when = local_time(message.dropped_at or message.at, self.state.now)
        right = f"{f'#{message.thread}':>6}  {when}"
        line = row(width, left, [(right, palette.muted)])
        return [line.apply_style(palette.selected) if is_selected else line]

    @property
    def _route_width(self) -> int:
        return 2 * _name_width(self.state, 9) + 3


class TurnList(PagedList[Turn]):
    EMPTY = "No turns yet. Every run of an agent is here, with what it cost."

    def __init__(self, state: AppState) -> None:
        super().__init__(state, listings.TURNS)

    def draw_heading(self, width: int) -> list[Strip]:
        left = f"  {'turn':>4}  {self._agent('agent', width)}  {'outcome':13} cause"
        right = "started" + self._figures("time", "tokens", "cost", width)
        return [row(width, [(left, self.palette.muted)], [(right, self.palette.muted)])]

    def draw_item(self, item: Turn, width: int, *, is_selected: bool) -> list[Strip]:
        palette, now = self.palette, self.state.now
        shape, ink = {
            Outcome.RUNNING: ("▶", palette.accent),
            Outcome.OK: ("✓", palette.good),
            Outcome.CANCELLED: ("■", palette.warning),
        }.get(item.outcome, ("✕", palette.bad))
        if item.outcome is Outcome.OK and item.warnings:
            shape, ink = "!", palette.warning
        left = [
            (f"{shape} ", ink),
            (f"{item.id:>4}  ", palette.muted),
            (self._agent(item.agent, width), palette.member(item.agent)),
            (f"  {(item.failure or item.outcome).replace('_', ' ')[:13]:13} ", ink),
            (f"{item.cause} #{item.thread}" if item.thread else item.cause, palette.text),
        ]
        is_pending = item.outcome is Outcome.RUNNING and item.cost.usd is None
        cost = "–" if is_pending else dollars_text(item.cost)
        time, tokens = duration_text(item.elapsed(now)), tokens_text(item.cost.tokens)
        figures = self._figures(time, tokens, cost, width)
        started = local_time(item.started_at, now)
        if width < _WIDE:
            started = started.rpartition(" ")[0] or started
        line = row(width, left, [(started, palette.muted), (figures, palette.text)])
        return [line.apply_style(palette.selected) if is_selected else line]

    def _figures(self, time: str, tokens: str, cost: str, width: int) -> str:
        has_room = width - cell_len(self._agent("", width)) >= _ROW_WITH_TIME
        return f" {time:>6}" * has_room + f" {tokens:>6} {cost:>{_COST}}"

    def _agent(self, name: str, width: int) -> str:
        return padded(name, _name_width(self.state, 8 if width < _WIDE else 12))
