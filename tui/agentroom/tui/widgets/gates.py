"""The gates: each one's last decision and next check, its last day, and its checks."""

import math
from collections.abc import Sequence
from datetime import datetime

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from agentroom.engine.gate.status import GateStatus, tally_lines
from agentroom.engine.store import gates
from agentroom.engine.store.gates import Cell, GateTally
from agentroom.engine.values.gates import TONE_SHAPES, Decision, GateCheck, Tone
from agentroom.engine.values.text import joined
from agentroom.engine.values.times import MINUTE, duration_text, local_time, stopwatch_text
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph, Span, gauge, padded, paragraph_rows, row, width_of
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import Lines, retitle
from agentroom.tui.widgets.paged_list import PagedList
from agentroom.tui.widgets.picker import Picker

# Below this, the reason gets a line of its own.
_ROOM_FOR_A_REASON = 20
_LINES_OF_OTHER_PANES = 16


def tone_ink(tone: Tone, palette: Palette) -> Style:
    return {
        Tone.QUIET: palette.muted,
        Tone.HELD: palette.accent,
        Tone.TROUBLE: palette.warning,
        Tone.RUN: palette.good,
        Tone.FAILED_SESSION: palette.bad,
    }[tone]


def _decision(check: GateCheck | None, palette: Palette) -> Span:
    if check is None:
        return "–    ", palette.muted
    if check.decision is Decision.ERROR:
        return "ERROR ", palette.bad
    return f"{check.decision.upper():5}", tone_ink(check.tone, palette)


class GateList(Picker[GateStatus]):
    NOUN = "gate"
    EMPTY = "No gates yet. To start an agent by rules, add [gates.NAME] to the config."

    def __init__(self, state: AppState, *, shares_column: bool = False) -> None:
        super().__init__(state)
        self._shares_column = shares_column

    @property
    def items(self) -> Sequence[GateStatus]:
        return self.state.status.gates

    def name_of(self, item: GateStatus) -> str:
        return item.config.name

    @property
    def most_lines(self) -> int:
        height = self.app.size.height
        left_by_others = height - _LINES_OF_OTHER_PANES - len(self.state.status.agents)
        most = max(4, (height - 12) // 3)
        return max(2, min(most, left_by_others // 2 * 2)) if self._shares_column else most

    @property
    def has_clock(self) -> bool:
        return any(gate.due_at for gate in self.items)

    def draw_item(self, item: GateStatus, width: int) -> list[Strip]:
        palette, last = self.palette, item.in_session or item.last
        name_width = min(
            max(12, width // 3), max(cell_len(gate.config.name) for gate in self.items)
        )
        left = [
            (padded(item.config.name, name_width) + " ", palette.strong),
            _decision(last, palette),
        ]
        reason, clock = (self._reason(item), palette.text), self._clock(item)
        if failing := [f"! {key} failed {times}×" for key, times in item.failing.items()]:
            reason = "  ".join(failing), palette.warning + Style(bold=True)
        elif item.flags:
            reason = f"! {item.flags[0]}", palette.warning + Style(bold=True)
        if width - name_width - len(clock[0]) - 7 >= _ROOM_FOR_A_REASON:
            lines = [row(width, [*left, reason], [clock])]
        else:
            lines = [row(width, left, [clock]), row(width, [("  ", palette.text), reason])]
        return lines

    def redraw(self) -> None:
        super().redraw()
        hidden = self.out_of_sight
        failing = sum(bool(gate.flags) for gate in hidden)
        note = joined(", ", [hidden and f"{len(hidden)} more", failing and f"{failing} failing"])
        retitle(self, joined(", ", [f"Gates {len(self.items)}", note]))

    def _reason(self, gate: GateStatus) -> str:
        if gate.in_session:
            return gate.in_session.summary
        if gate.last and gate.last.tone is Tone.FAILED_SESSION:
            return f"session {gate.last.session}"
        # A block and its end show at once, not at the next check.
        if (
            not gate.block_text
            and gate.last
            and "blocked_until" in [r.key for r in gate.last.causes]
        ):
            return "no longer blocked"
        return gate.block_text or (gate.last.summary if gate.last else "never checked")

    def _clock(self, gate: GateStatus) -> Span:
        if session := gate.in_session:
            is_waiting = not session.thread and any(
                job.agent == gate.config.agent for job in self.state.status.waiting_jobs
            )
            return (
                ("waiting", self.palette.warning)
                if is_waiting
                else ("running", self.palette.accent)
            )
        if gate.due_at is None:
            return "on demand", self.palette.muted
        left = math.ceil(gate.due_at - self.state.now)
        in_minutes = f"in {duration_text(math.ceil(left / MINUTE) * MINUTE)}"
        return (stopwatch_text(left) if left <= MINUTE else in_minutes), self.palette.muted


class GateDay(Lines):
    """The selected gate's last 24 hours, and how near its floor is."""

    # The frame, and a time at each end.
    BESIDE_THE_STRIP = 16

    def __init__(self) -> None:
        super().__init__(classes="pane")
        self.gate: GateStatus | None = None
        self.strip: list[Cell] = []
        self.tallies: list[GateTally] = []

    def draw(self, width: int) -> list[Strip]:
        palette, gate = self.palette, self.gate
        if gate is None:
            words = (
                "A gate decides, with no model call, whether a scheduled session is worth "
                "running. Add a [gates.NAME] table to agentroom.toml; docs/gates.md has examples."
            )
            return paragraph_rows(Paragraph(words, palette.muted), width)
        lines = [row(width, self._strip_between_its_times())] if self.strip else []
        for tone, text in tally_lines(self.tallies):
            shape = f"{TONE_SHAPES[tone]} ", tone_ink(tone, palette)
            lines.append(row(width, [shape, (text, palette.text)]))
        near = gate.nearness_to_floor
        bar = gauge(near, 1, 12, palette.warning if near >= 0.75 else palette.good, palette.faint)
        config = gate.config
        plan = joined(
            ", ", [config.schedule, f"for {config.agent}" if config.agent else "no agent"]
        )
        floor = [("floor ", palette.muted), *bar, (f" {gate.floor_text}", palette.text)]
        fits = width_of(floor) + cell_len(plan) < width
        return [*lines, row(width, floor, [(plan, palette.muted)] if fits else [])]

    def _strip_between_its_times(self) -> list[Span]:
        palette, first, last = self.palette, self.strip[0].first_at, self.strip[-1].last_at
        return [
            (f"{datetime.fromtimestamp(first):%H:%M} ", palette.muted),
            *((TONE_SHAPES[cell.tone], tone_ink(cell.tone, palette)) for cell in self.strip),
            (f" {datetime.fromtimestamp(last):%H:%M}", palette.muted),
        ]


class CheckList(PagedList[GateCheck]):
    EMPTY = "No checks to show."
    FOLLOWS = True

    def __init__(self, state: AppState) -> None:
        super().__init__(state, gates.history(""))

    def draw_item(self, item: GateCheck, width: int, *, is_selected: bool) -> list[Strip]:
        palette = self.palette
        is_quiet = item.tone is Tone.QUIET
        is_wide = width > 50
        when = local_time(item.at, self.state.now, seconds=is_wide)
        is_failed = item.tone is Tone.FAILED_SESSION
        words = f"session {item.session}" if is_failed else item.summary
        left = [
            (f"{TONE_SHAPES[item.tone]} ", tone_ink(item.tone, palette)),
            (f"{when:>{15 if is_wide else 5}} ", palette.muted),
            _decision(item, palette),
            (
                words,
                palette.muted if is_quiet else palette.text,
            ),
        ]
        line = row(width, left)
        return [line.apply_style(palette.selected) if is_selected else line]
