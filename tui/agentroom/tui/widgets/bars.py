"""The lines above and below every view."""

import os
from collections.abc import Callable

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.timer import Timer

from agentroom.engine.config.trust import UntrustedConfigError
from agentroom.engine.status import DROPS_COUNTED
from agentroom.tui.desk import Desk
from agentroom.tui.drawing import Paragraph, Span, padded, paragraph_rows, row
from agentroom.tui.keys import Hint, hint
from agentroom.tui.widgets.lines import Lines

VIEWS = {
    "room": "1 Room",
    "drops": "2 Drops",
    "gates": "3 Gates",
    "fusion": "4 Fusion",
    "branches": "5 Branches",
    "ledger": "6 Ledger",
}
_NOTICE_SECONDS = 6


class TopBar(Lines):
    class Chosen(Message):
        def __init__(self, view: str) -> None:
            super().__init__()
            self.view = view

    def __init__(self, desk: Desk, view: str) -> None:
        super().__init__()
        self._desk = desk
        self._view = view
        self._tabs: dict[str, range] = {}

    def draw(self, width: int) -> list[Strip]:
        palette, status = self.palette, self._desk.status
        titles = dict(VIEWS)
        if status.drops:
            titles["drops"] += f" ({status.drops}{'+' if status.drops == DROPS_COUNTED else ''})"
        if any(gate.failing for gate in status.gates):
            titles["gates"] += " !"
        if any(run.awaits_approval for run in status.active_runs):
            titles["branches"] += " ?"
        elif status.active_runs:
            titles["branches"] += " ▶"
        is_serving = self._desk.engine.is_serving
        service = ("● serving ", palette.good) if is_serving else ("○ standing by ", palette.muted)
        # Where the line is short, the program's name gives way, and then the project's.
        spare = width - sum(len(title) + 2 for title in titles.values()) - len(service[0]) - 1
        project = padded(
            os.path.basename(self._desk.config.project), max(0, min(width // 5, spare - 2))
        ).rstrip()
        brand = " agentroom " * (spare >= cell_len(project) + 14)
        spans: list[Span] = [
            (brand, palette.strong),
            (f" {project} " + " " * bool(brand), palette.muted),
        ]
        for view, title in titles.items():
            start = sum(cell_len(text) for text, _ in spans)
            self._tabs[view] = range(start, start + len(title) + 2)
            chosen = palette.accent + Style(bold=True, reverse=True)
            spans.append((f" {title} ", chosen if view == self._view else palette.text))
        return [row(width, spans, [service])]

    def on_click(self, event: events.Click) -> None:
        for view, columns in self._tabs.items():
            if event.x in columns:
                self.post_message(self.Chosen(view))


class Banner(Lines):
    """What holds for the whole room just now. Usually nothing, and then it takes no line."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk

    def draw(self, width: int) -> list[Strip]:
        desk, palette = self._desk, self.palette
        lines = []
        if desk.caption is not None:
            label = (" DEMO: scripted agents ", palette.warning + Style(bold=True, reverse=True))
            lines.append(row(width, [label, (f" {desk.caption}", palette.warning)]))
        resume = hint("pause_room")[0]
        for text, ink in (
            (self._config_notice(), palette.warning),
            *((f"! {notice}", palette.warning) for notice in desk.status.link_notices),
            (desk.engine.trouble and f"✕ No turn can start: {desk.engine.trouble}", palette.bad),
            (
                desk.status.is_paused and f"‖ The room is paused. {resume} resumes it.",
                palette.warning,
            ),
            (
                (reached := desk.status.daily_limit_reached) and f"✕ No turn can start: {reached}",
                palette.bad,
            ),
        ):
            if text:
                lines += paragraph_rows(Paragraph(text, ink, (" ", ink)), width)
        return lines

    def _config_notice(self) -> str | None:
        problem = self._desk.engine.live_config.problem
        if isinstance(problem, UntrustedConfigError):
            return (
                "! agentroom.toml has changed. The last good config applies until you trust it: "
                f"press {hint('trust')[0]}."
            )
        return f"! The last good config still applies. {problem}" if problem else None


class KeyBar(Lines):
    """The keys that apply, or for a while what the last one did."""

    def __init__(self, hints: Callable[[], list[Hint]], keep_last: int = 2) -> None:
        super().__init__()
        self._hints = hints
        self._keep_last = keep_last
        self._timer: Timer | None = None
        self.notice: Paragraph | None = None

    def tell(self, text: str, *, is_error: bool = False) -> None:
        ink = self.palette.bad if is_error else self.palette.good
        self.clear_notice()
        self.notice = Paragraph(f"{'✕' if is_error else '✓'} {text}", ink, (" ", ink))
        self._timer = self.set_timer(_NOTICE_SECONDS, self.clear_notice)
        self.redraw()

    def clear_notice(self) -> None:
        if self._timer:
            self._timer.stop()
        self.notice = self._timer = None
        self.redraw()

    def draw(self, width: int) -> list[Strip]:
        if self.notice:
            return paragraph_rows(self.notice, width)[:4]
        hints = self._hints()
        while (
            len(hints) > self._keep_last and sum(len(k) + len(w) + 3 for k, w in hints) > width + 1
        ):
            del hints[-self._keep_last - 1]
        key_ink = self.palette.accent + Style(bold=True)
        spans = [
            span for k, w in hints for span in ((f" {k} ", key_ink), (f"{w} ", self.palette.text))
        ]
        return [row(width + 1, spans).crop(0, width)]
