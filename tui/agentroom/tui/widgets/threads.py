"""The Threads pane: each thread's title, state, change and cost."""

from collections.abc import Sequence

from rich.style import Style
from textual import events, on
from textual.message import Message
from textual.strip import Strip

from agentroom.engine.attention.report import ReportRow
from agentroom.engine.values.figures import cost_text, dollars_text
from agentroom.engine.values.tasks import Verdict
from agentroom.tui.render.rows import Span, row, width_of
from agentroom.tui.state import AppState
from agentroom.tui.widgets.picker import Picker

_WELL = ("answered", "no reply", "done", Verdict.VERIFIED.label, Verdict.CONFIRMED.label)


class ThreadList(Picker[ReportRow]):
    NOUN = "thread"
    EMPTY = "None yet."

    class Chosen(Message):
        pass

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.threads: Sequence[ReportRow] = ()

    @property
    def items(self) -> Sequence[ReportRow]:
        return self.threads

    def name_of(self, item: ReportRow) -> str:
        return f"#{item.id}"

    @property
    def shows_selection(self) -> bool:
        return self.has_focus

    def draw_item(self, item: ReportRow, width: int) -> list[Strip]:
        palette, stat = self.palette, item.changes
        shape, ink = self._mark(item.outcome)
        title = [(f"{shape} ", ink), (f"#{item.id} ", palette.muted), (item.title, palette.text)]
        figures: list[Span] = []
        if stat and stat.files:
            figures += [(f"+{stat.added}", palette.good), (f" −{stat.removed}", palette.bad)]
        state = (f"  {item.outcome}", palette.muted if shape == "✓" else ink)
        if item.totals.usd is not None:
            figures.append((f" {dollars_text(item.totals)}", palette.muted))
        elif item.totals.unpriced:
            unknown = (f" {cost_text(item.totals)}", palette.muted)
            figures += [unknown] if width_of([state, *figures, unknown]) < width else []
        # Its shape says as much as "answ…" would.
        is_shown = width_of([state, *figures]) < width or shape not in "✓▶‖"
        return [row(width, title), row(width, [state] if is_shown else [], figures)]

    def _mark(self, outcome: str) -> tuple[str, Style]:
        palette = self.palette
        marks = {
            "running": ("▶", palette.accent),
            "waiting": ("‖", palette.warning),
            Verdict.NEEDS_INPUT.label: ("?", palette.accent),
            Verdict.UNVERIFIED.label: ("○", palette.warning),
            **dict.fromkeys(_WELL, ("✓", palette.good)),
        }
        return marks.get(outcome, ("✕", palette.bad))

    @on(events.Click)
    def _choose(self) -> None:
        self.post_message(self.Chosen())

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.redraw()
