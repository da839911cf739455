"""The todos, and then the runs as a tree: each child's agent, state, clock, check and diffstat."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from agentroom.engine.branches.summary import SHAPES
from agentroom.engine.store import orchestrations, todo_list, todos
from agentroom.engine.store.listings import END
from agentroom.engine.store.todo_list import ListedTodos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import summary
from agentroom.engine.values.branches import Work
from agentroom.engine.values.orchestrations import Run
from agentroom.engine.values.text import one_line
from agentroom.engine.values.times import DAY, local_time, stopwatch_text
from agentroom.engine.values.todos import TodoState, TodoStatus
from agentroom.tui.render.rows import Span, padded, row
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import retitle
from agentroom.tui.widgets.picker import Picker

_RUNS_SHOWN = 20
_Statuses = Mapping[int, TodoStatus]


class Node(NamedTuple):
    run: Run
    child: Work | None = None


class TodoList(Picker[Node | int]):
    """Lists a todo by its id, and reads its status only while it can be in sight."""

    NOUN = "run"
    EMPTY = "No todos or runs yet. {add_todo} adds a todo; {orchestrate} gives a team a goal."

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._todos: Sequence[int] = ()
        self._items: Sequence[Node | int] = ()
        self._statuses: _Statuses = {}
        self._digits = self._selected_place = self.ready_count = 0
        # A key and a reload both read, and neither may work from a place that the other has left.
        self._reading = asyncio.Lock()

    @property
    def items(self) -> Sequence[Node | int]:
        return self._items

    @property
    def node(self) -> Node | TodoStatus | None:
        """The selected run or child, or the status of the selected todo."""
        return self._statuses[item] if isinstance(item := self.selected, int) else item

    @property
    def todos_from_here(self) -> list[int]:
        """The selected todo, those below it, and then those above it."""
        return [*self._todos[self._place :], *self._todos[: self._place]]

    @property
    def in_sight(self) -> list[TodoStatus]:
        reach = _in_reach(self._todos, self._place, self.most_lines)
        return [self._statuses[todo] for todo in reach if todo in self._statuses]

    @property
    def is_wide(self) -> bool:
        return self.screen.has_class("-wide")

    @property
    def selected_name(self) -> str:
        return "" if self.selected is None else self.name_of(self.selected)

    @property
    def _place(self) -> int:
        return self._selected_place

    def name_of(self, item: Node | int) -> str:
        if isinstance(item, int):
            return f"{item}/"
        return f"{item.run.id}/{item.child.name if item.child else ''}"

    async def reload(self) -> None:
        """Reads the list again. Rows change places with their states, so it selects by name."""

        def read(tx: Transaction) -> tuple[ListedTodos, list[Node | int], int, _Statuses]:
            listed = todo_list.read(tx, state.now - DAY)
            items: list[Node | int] = [*listed.ids, *_recent_nodes(tx)]
            place = next((at for at, item in enumerate(items) if self.name_of(item) == name), 0)
            return listed, items, place, _read_statuses(tx, _in_reach(listed.ids, place, height))

        state, height = self.state, self.most_lines
        async with self._reading:
            name = state.selected.get(self.NOUN)
            listed, self._items, self._selected_place, self._statuses = await state.room.read(read)
            self._todos, self._digits = listed.ids, len(str(max(listed.ids, default=0)))
            self.ready_count = listed.counts[TodoState.READY] - sum(state.status.not_for_merging)
            # A form may have asked for another row meanwhile, which the next reload selects.
            if self._items and state.selected.get(self.NOUN) == name:
                state.selected[self.NOUN] = self.selected_name
        headline = summary.headline(listed.counts, listed.spent, state.status.not_for_merging)
        counts, _, spent = headline.partition("; ")
        retitle(self, f"Todos: {counts}" if counts else "Todos and runs")
        if self.border_subtitle != spent:
            self.border_subtitle = spent
        self.redraw()

    async def _select(self, place: int) -> None:
        async with self._reading:
            place = max(0, min(place, len(self._items) - 1))
            await self._read_around(place)
            self._selected_place = place
            self.state.selected[self.NOUN] = self.selected_name
        self.redraw()
        self.post_message(self.Moved())

    async def fill(self) -> None:
        """Reads the rows for which a larger window has room."""
        async with self._reading:
            await self._read_around(self._place)
        self.redraw()

    async def _read_around(self, place: int) -> None:
        reach = _in_reach(self._todos, place, self.most_lines)
        if unread := [todo for todo in reach if todo not in self._statuses]:
            self._statuses = {
                **self._statuses,
                **await self.state.room.read(_read_statuses, unread),
            }

    @property
    def most_lines(self) -> int:
        height = self.app.size.height
        return max(3, height // 2 - 2 if self.is_wide else height // 3 - 1)

    @property
    def has_clock(self) -> bool:
        return self.state.status.is_busy

    def draw_item(self, item: Node | int, width: int) -> list[Strip]:
        if isinstance(item, int):
            # A window that has just grown is drawn before its new rows are read.
            status = self._statuses.get(item)
            return self._todo_rows(status, width) if status else [Strip.blank(width)]
        if item.child:
            return [self._child_row(item.run, item.child, width)]
        return [self._run_row(item.run, width)]

    def _todo_rows(self, status: TodoStatus, width: int) -> list[Strip]:
        palette, todo, shape = self.palette, status.todo, summary.SHAPES[status.todo.state]
        ink, is_closed = self._ink_of(shape), todo.state.is_closed
        digits = self._digits
        left = [
            (f"{shape} ", ink),
            (f"{todo.id:>{digits}} ", palette.muted),
            (todo.title, palette.muted if is_closed else palette.strong),
        ]
        state = todo.state.label
        if todo.state is TodoState.RUNNING:
            step, _, since = summary.activity(status)
            state = f"{step} {stopwatch_text(self.state.now - since)}"
        flag = "" if is_closed else summary.flag(status)
        right = [(flag and f"! {flag}  ", palette.warning), (state, ink)]
        facts = summary.facts(status, self.state.now) if self.is_wide and not is_closed else []
        # A figure that is cut would be another figure.
        if cell_len(" · ".join(facts)) > width - digits - 3:
            facts = facts[1:]
        below = [(" " * (digits + 3) + " · ".join(facts), palette.muted)]
        return [row(width, left, right), *([row(width, below)] if facts else [])]

    def _run_row(self, run: Run, width: int) -> Strip:
        palette, ink = self.palette, self._ink(run.state)
        left = [
            (f"{SHAPES[run.state]} ", ink),
            (f"{run.id} ", palette.muted),
            (one_line(run.goal, width), palette.strong),
        ]
        state = ("approve the plan?", palette.warning) if run.awaits_approval else (run.state, ink)
        return row(width, left, [state, (f"  {local_time(run.at, self.state.now)}", palette.muted)])

    def _child_row(self, run: Run, child: Work, width: int) -> Strip:
        palette, ink, stat = self.palette, self._ink(child.state), child.diffstat
        names, agents = (
            min(most, max(cell_len(getattr(each, field)) for each in run.children))
            for field, most in (("name", 16), ("agent", 10))
        )
        clock = f" {stopwatch_text(self.state.now - child.since)}" if child.state.is_busy else ""
        left: list[Span] = [
            ("  └ " if child == run.children[-1] else "  ├ ", palette.faint),
            (f"{SHAPES[child.state]} ", ink),
            (padded(child.name, names + 2), palette.text),
            (padded(child.agent, agents + 2), palette.member(child.agent)),
            (child.state + clock, ink),
        ]
        right: list[Span] = [("conflicts  " if child.conflicts else "", palette.warning)]
        if child.check:
            mark = {True: "✓", False: "✕", None: "?"}[child.check.shown_as_passed]
            right.append((f"{mark} check  ", self._ink_of(mark)))
        if child.tip:
            right += [
                (f"{f'+{stat.added}':>5}", palette.good),
                (f"{f'−{stat.removed}':>5}", palette.bad),
            ]
        return row(width, left, right)

    def _ink(self, state: str) -> Style:
        return self._ink_of(SHAPES[state])

    def _ink_of(self, shape: str) -> Style:
        palette = self.palette
        by_shape = {
            "▶": palette.accent,
            "✓": palette.good,
            "◆": palette.good,
            "✕": palette.bad,
            "–": palette.muted,
        }
        return by_shape.get(shape, palette.warning)


def _recent_nodes(tx: Transaction) -> Iterator[Node]:
    for each in tx.all(orchestrations.IDS.newest_first(END, _RUNS_SHOWN)):
        run = orchestrations.read(tx, each)
        yield from (Node(run, child) for child in (None, *run.children))


def _in_reach(ids: Sequence[int], place: int, height: int) -> Sequence[int]:
    """Returns the todos that can be in sight with that place selected, at one line each."""
    start = max(0, place + 1 - height)
    return ids[start : start + height]


def _read_statuses(tx: Transaction, ids: Sequence[int]) -> _Statuses:
    return {todo: todos.status(tx, todo) for todo in ids}
