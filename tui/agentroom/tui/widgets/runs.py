"""The runs as a tree: each child's agent, state, clock, check and diffstat."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from agentroom.engine.orchestrate.summary import SHAPES
from agentroom.engine.values.orchestrations import Child, Run
from agentroom.engine.values.text import one_line
from agentroom.engine.values.times import local_time, stopwatch_text
from agentroom.tui.render.rows import Span, padded, row
from agentroom.tui.state import AppState
from agentroom.tui.widgets.picker import Picker


class Node(NamedTuple):
    run: Run
    child: Child | None = None


class RunTree(Picker[Node]):
    NOUN = "run"
    EMPTY = "No runs yet. Press {orchestrate} to give a coordinator a goal."

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        # Newest first.
        self.runs: Sequence[Run] = ()

    @property
    def items(self) -> Sequence[Node]:
        return [Node(run, child) for run in self.runs for child in (None, *run.children)]

    def name_of(self, item: Node) -> str:
        return f"{item.run.id}/{item.child.name if item.child else ''}"

    @property
    def most_lines(self) -> int:
        height = self.app.size.height
        return height - 5 if self.screen.has_class("-wide") else max(3, height // 3)

    @property
    def has_clock(self) -> bool:
        return self.state.status.is_busy

    def draw_item(self, item: Node, width: int) -> list[Strip]:
        return [
            self._child_row(item.run, item.child, width)
            if item.child
            else self._run_row(item.run, width)
        ]

    def _run_row(self, run: Run, width: int) -> Strip:
        palette, ink = self.palette, self._ink(run.state)
        left = [
            (f"{SHAPES[run.state]} ", ink),
            (f"{run.id} ", palette.muted),
            (one_line(run.goal, width), palette.strong),
        ]
        state = ("approve the plan?", palette.warning) if run.awaits_approval else (run.state, ink)
        return row(width, left, [state, (f"  {local_time(run.at, self.state.now)}", palette.muted)])

    def _child_row(self, run: Run, child: Child, width: int) -> Strip:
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
            right.append(
                ("✓ check  ", palette.good) if child.check.passed else ("✕ check  ", palette.bad)
            )
        if child.tip:
            right += [
                (f"{f'+{stat.added}':>5}", palette.good),
                (f"{f'−{stat.removed}':>5}", palette.bad),
            ]
        return row(width, left, right)

    def _ink(self, state: str) -> Style:
        palette = self.palette
        by_shape = {
            "▶": palette.accent,
            "✓": palette.good,
            "◆": palette.good,
            "✕": palette.bad,
            "–": palette.muted,
        }
        return by_shape.get(SHAPES[state], palette.warning)
