"""The lines above and below every view."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.strip import Strip
from textual.timer import Timer

from agentroom.engine.config.trust import UntrustedConfigError
from agentroom.engine.status import DROPS_COUNTED
from agentroom.engine.values.needs import NeedKind
from agentroom.engine.values.text import joined
from agentroom.engine.values.todos import TodoState
from agentroom.tui.hints import Hint, key_of, keymap
from agentroom.tui.keys import SHOW_ACTIONS, VIEW_PLACES, Place
from agentroom.tui.render.rows import Paragraph, Span, padded, paragraph_rows, row, width_of
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import Lines

_SLOW_SECONDS = 0.7
_NOTICE_SECONDS = 6
_ALWAYS_SHOWN = 2
_BADGE = Style(bold=True, reverse=True)


class Part(NamedTuple):
    spans: Sequence[Span]
    action: str = ""


def _cells(part: Part) -> int:
    return width_of(part.spans)


class Bar(Lines):
    """A line whose parts can be clicked."""

    # The columns of each action.
    _targets: Sequence[tuple[range, str]] = ()

    def _line(self, width: int, left: Sequence[Part], right: Sequence[Part] = ()) -> Strip:
        targets = []
        for parts, start in ((left, 0), (right, width - sum(_cells(part) for part in right))):
            for part in parts:
                targets.append((range(start, start := start + _cells(part)), part.action))
        self._targets = targets
        return row(
            width, *([span for part in side for span in part.spans] for side in (left, right))
        )

    def on_click(self, event: events.Click) -> None:
        for columns, action in self._targets:
            if action and event.x in columns:
                self.base_app.perform_clicked(self.screen, action)


class TopBar(Bar):
    def __init__(self, state: AppState, view: Place) -> None:
        super().__init__()
        self._state = state
        self._view = view

    def draw(self, width: int) -> list[Strip]:
        palette, tabs = self.palette, [self._tab(view) for view in VIEW_PLACES]
        spare = width - sum(map(_cells, tabs)) - 1
        states = self._states()
        right = next((each for each in states if sum(map(_cells, each)) <= spare), states[-1])
        # Where the line is short, the program's name gives way, and then the project's.
        spare -= sum(map(_cells, right))
        name = os.path.basename(self._state.config.project)
        project = padded(name, min(width // 5, spare - 2)).rstrip() if spare > 5 else ""
        brand = " agentroom " if spare >= cell_len(project) + 14 else ""
        title = [
            (brand, palette.strong),
            ((f" {project} " if project else "") + (" " if brand else ""), palette.muted),
        ]
        return [self._line(width, [Part(title), *tabs], right)]

    def _tab(self, view: Place) -> Part:
        palette, status, action = self.palette, self._state.status, SHOW_ACTIONS[view]
        more = "+" if status.drops == DROPS_COUNTED else ""
        drops = f"({status.drops}{more})" if status.drops else ""
        has_plan = any(run.awaits_approval for run in status.active_runs)
        asks = has_plan or TodoState.NEEDS_INPUT in status.todos
        mark = {
            Place.DROPS: drops,
            Place.GATES: "!" if any(gate.flags for gate in status.gates) else "",
            Place.TODOS: "?" if asks else ("▶" if status.active_runs or status.nights else ""),
        }.get(view)
        title = joined(" ", [*keymap().shown(action)[-1:], view.name.title(), mark])
        ink = palette.accent + _BADGE if view is self._view else palette.text
        return Part([(f" {title} ", ink)], action)

    def _states(self) -> list[list[Part]]:
        """Yields ways to say what needs the user and who serves, the longest first."""
        palette, status = self.palette, self._state.status
        is_serving, count = self._state.engine.is_serving, status.need_count
        service = "● serving " if is_serving else "○ standing by "
        words = f"{count} {'need' if status.needs[1:] else 'needs'} you"
        short = service[:2] if is_serving else service
        ways = [(f" ◆ {words} ", service), (f" {words} ", short)]
        ways += [(f" {words} ", "")] if is_serving else []
        ways += [(f" ◆ {count} ", short), (f" ◆ {count} ", service[:2])]
        return [
            [
                Part([(need * bool(status.needs), palette.warning + _BADGE)], "next_need"),
                Part(
                    [
                        (
                            (" " if status.needs and serves else "") + serves,
                            palette.good if is_serving else palette.muted,
                        )
                    ]
                ),
            ]
            for need, serves in ways
        ]


class Banner(Lines):
    """What holds for the whole room just now. Usually nothing, and then it takes no line."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state

    def draw(self, width: int) -> list[Strip]:
        state, palette = self._state, self.palette
        lines = []
        if state.caption is not None:
            label = (" DEMO: scripted agents, tokens and costs ", palette.warning + _BADGE)
            caption = (f" {state.caption}", palette.warning)
            skip = [(key_of("skip"), palette.accent), (" skips ", palette.muted)]
            skip = skip if state.skip else []
            if width_of([label, caption, *skip]) < width:
                lines.append(row(width, [label, caption], skip))
            else:
                lines += [row(width, [label], skip), row(width, [caption])]
        asked = [need for need in state.status.needs if need.kind is NeedKind.APPROVAL]
        if asked:
            more = f"{len(asked) - 1} more wait  " if asked[1:] else ""
            key = [
                (more, palette.muted),
                (key_of("answer"), palette.accent),
                (" answers ", palette.text),
            ]
            lines.append(row(width, [(f" ? {asked[0].text}", palette.accent + _BADGE)], key))
        resume = key_of("pause_room")
        for text, ink in (
            (self._config_notice(), palette.warning),
            (
                state.keys_problem and f"! The last good keys still apply. {state.keys_problem}",
                palette.warning,
            ),
            *((f"! {notice}", palette.warning) for notice in state.status.link_notices),
            (state.engine.trouble and f"✕ No turn can start: {state.engine.trouble}", palette.bad),
            (
                state.status.is_paused and f"‖ The room is paused. {resume} resumes it.",
                palette.warning,
            ),
            (
                (reached := state.status.daily_limit_reached) and f"✕ No turn can start: {reached}",
                palette.bad,
            ),
        ):
            if text:
                lines += paragraph_rows(Paragraph(text, ink, (" ", ink)), width)
        return lines

    def _config_notice(self) -> str | None:
        problem = self._state.engine.live_config.problem
        if isinstance(problem, UntrustedConfigError):
            return (
                "! agentroom.toml has changed. The last good config applies until you trust it: "
                f"press {key_of('trust')}."
            )
        return f"! The last good config still applies. {problem}" if problem else None


class KeyBar(Bar):
    """The keys that apply, or for a while what the last one did."""

    def __init__(self, hints: Callable[[], list[Hint]]) -> None:
        super().__init__()
        self._hints = hints
        self._timer: Timer | None = None
        self.notice: Paragraph | None = None

    def tell(
        self, text: str, *, is_error: bool = False, stays: bool = False, is_progress: bool = False
    ) -> None:
        """Shows a notice until the next key, or unless it `stays`, for a few seconds."""
        mark, ink = ("✕", self.palette.bad) if is_error else ("✓", self.palette.good)
        if is_progress:
            mark, ink = "▶", self.palette.accent
        self.clear_notice()
        self.notice = Paragraph(f"{mark} {text[:2000]}", ink, (" ", ink))
        self._timer = None if stays else self.set_timer(_NOTICE_SECONDS, self.clear_notice)
        self.redraw()

    @contextmanager
    def if_slow(self, text: str) -> Iterator[None]:
        notice = Paragraph(text, self.palette.warning)

        def show() -> None:
            if not self.notice:
                self.notice = notice
                self.redraw()

        timer = self.set_timer(_SLOW_SECONDS, show)
        try:
            yield
        finally:
            timer.stop()
            if self.notice is notice:
                self.clear_notice()

    def clear_notice(self) -> None:
        if self._timer:
            self._timer.stop()
        had_notice, self.notice, self._timer = self.notice, None, None
        if had_notice:
            self.redraw()

    def draw(self, width: int) -> list[Strip]:
        if not (clock := self.base_app.check_clock):
            return self._draw_keys_or_notice(width)
        end = row(len(clock) + 4, [(f" ▶ {clock} ", self.palette.accent)])
        space = max(1, width - end.cell_length)
        first, *others = self._draw_keys_or_notice(space)
        return [Strip.join([first.adjust_cell_length(space), end]), *others]

    def _draw_keys_or_notice(self, width: int) -> list[Strip]:
        if self.notice:
            self._targets = ()
            return paragraph_rows(self.notice, width)[:4]
        key_ink, ink = self.palette.accent + Style(bold=True), self.palette.text
        parts = [
            Part([(f" {key} ", key_ink), (f"{label} ", ink)], action)
            for key, label, action in self._hints()
            if key != f":{action}"
        ]
        fitting, last = [], parts[-_ALWAYS_SHOWN:]
        room = width + 1 - sum(map(_cells, last))
        for part in parts[:-_ALWAYS_SHOWN]:
            if _cells(part) <= room:
                fitting.append(part)
                room -= _cells(part)
        return [self._line(width + 1, [*fitting, *last]).crop(0, width)]
