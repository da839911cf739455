"""The todos, and then the runs as a tree: each child's agent, state, clock, check and diffstat."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from agentroom.engine.branches.summary import SHAPES
from agentroom.engine.todos import summary
from agentroom.engine.values.branches import Work
from agentroom.engine.values.orchestrations import Run
from agentroom.engine.values.text import one_line
from agentroom.engine.values.times import local_time, stopwatch_text
from agentroom.engine.values.todos import TodoState, TodoStatus
from agentroom.tui.render.rows import Span, padded, row
from agentroom.tui.state import AppState
from agentroom.tui.widgets.picker import Picker


class Node(NamedTuple):
    run: Run
    child: Work | None = None


class RunTree(Picker[Node | TodoStatus]):
    NOUN = "run"
    EMPTY = (
        "No branches yet. Press {add_todo} to add a todo, or {orchestrate} to give a team a goal."
    )

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.todos: Sequence[TodoStatus] = ()
        # Newest first.
        self.runs: Sequence[Run] = ()

    @property
    def items(self) -> Sequence[Node | TodoStatus]:
        nodes = (Node(run, child) for run in self.runs for child in (None, *run.children))
        return [*self.todos, *nodes]

    def name_of(self, item: Node | TodoStatus) -> str:
        if isinstance(item, TodoStatus):
            return f"{item.todo.id}/"
        return f"{item.run.id}/{item.child.name if item.child else ''}"

    @property
    def most_lines(self) -> int:
        height = self.app.size.height
        if self.screen.has_class("-wide"):
            return height - 5
        return max(3, height // (2 if self.todos else 3))

    @property
    def has_clock(self) -> bool:
        return self.state.status.is_busy

    def draw_item(self, item: Node | TodoStatus, width: int) -> list[Strip]:
        if isinstance(item, TodoStatus):
            return self._todo_rows(item, width)
        if item.child:
            return [self._child_row(item.run, item.child, width)]
        return [self._run_row(item.run, width)]

    def _todo_rows(self, status: TodoStatus, width: int) -> list[Strip]:
        palette, todo, shape = self.palette, status.todo, summary.SHAPES[status.todo.state]
        ink, is_closed = self._ink_of(shape), todo.state.is_closed
        digits = max(len(str(each.todo.id)) for each in self.todos)
        left = [
            (f"{shape} ", ink),
            (f"{todo.id:>{digits}} ", palette.muted),
            (todo.title, palette.muted if is_closed else palette.strong),
        ]
        is_running = todo.state is TodoState.RUNNING
        clock = f" {stopwatch_text(self.state.now - todo.since)}" if is_running else ""
        flag = "" if is_closed else summary.flag(status)
        right = [(flag and f"! {flag}  ", palette.warning), (todo.state.label + clock, ink)]
        facts = [] if is_closed else summary.facts(status, self.state.now)
        below = [(" " * (digits + 3) + " · ".join(facts), palette.text)]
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
