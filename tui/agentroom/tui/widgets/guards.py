"""The Guards pane: how full the windows and the day are."""

import math

from textual.strip import Strip

from agentroom.engine import guards
from agentroom.engine.values.figures import tokens_text, total_dollars_text
from agentroom.engine.values.text import counted
from agentroom.engine.values.times import stopwatch_text
from agentroom.engine.values.turns import Cap, Window
from agentroom.tui.render.charts import sparkline
from agentroom.tui.render.rows import gauge, row
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import Lines


class Gauges(Lines):
    def __init__(self, state: AppState) -> None:
        super().__init__(classes="pane")
        self._state = state

    @property
    def has_clock(self) -> bool:
        usage = self._state.status.usage
        return bool(usage.dispatches.frees_at or usage.hops.frees_at)

    @property
    def _is_compact(self) -> bool:
        return self.app.size.height < 32

    def draw(self, width: int) -> list[Strip]:
        status, limits, palette = self._state.status, self._state.config.limits, self.palette
        day, hours = status.usage.day, status.turns_by_hour
        spent = [f"{tokens_text(day.tokens)} tok"] if day.tokens is not None else []
        spent += [total_dollars_text(day)] if day.usd is not None else []
        step = 2 if width >= 38 else 4
        history = sparkline([sum(hours[hour : hour + step]) for hour in range(0, 24, step)])
        indent = " " * max(0, min(6, width - len(history) - len(" ".join(spent)) - 1))
        lines = [
            *self._window("turn", status.usage.dispatches, limits.dispatches, width),
            *self._window("hop", status.usage.hops, limits.hops, width),
            self._gauge("24h", day.turns, limits.daily_turns, width),
            row(width, [(indent + history, palette.muted)], [(" ".join(spent), palette.text)]),
        ]
        if self._is_compact:
            # What was spent moves to the border, and one countdown stands for both.
            del lines[-1]
            del lines[1 if status.usage.hops.used >= limits.hops > 0 else 3]
        if (subtitle := " ".join(spent) * self._is_compact) != (self.border_subtitle or ""):
            self.border_subtitle = subtitle
        for cap in guards.daily_caps(status.usage, limits):
            lines += [self._cap(cap, width)] if cap.key != "limits.daily_turns" else []
        if jobs := status.waiting_jobs:
            waiting = f"{counted(len(jobs), 'job')} waiting: {jobs[0].kind} {jobs[0].agent}"
            lines.append(row(width, [(waiting, palette.warning)]))
        return lines

    def _cap(self, cap: Cap, width: int) -> Strip:
        palette = self.palette
        label = "all" if cap.key.startswith("all_rooms") else ""
        figures = {
            "usd": f"${cap.used:.2f}/${cap.limit:g}",
            "tokens": f"{tokens_text(int(cap.used))}/{tokens_text(int(cap.limit))}",
            "turns": f"{cap.used:.0f}/{cap.limit:.0f} turns",
        }[cap.unit]
        ink = palette.warning if guards.is_nearly_reached(cap) else palette.text
        note = f" +{cap.unknown} unknown" if cap.unknown else ""
        spans = [(f"{label:6}", palette.text), (figures, ink if cap.left else palette.bad)]
        return row(width, [*spans, (note, palette.warning)])

    def _window(self, noun: str, window: Window, limit: int, width: int) -> list[Strip]:
        frees = "all free"
        if window.frees_at:
            frees = f"next frees in {stopwatch_text(math.ceil(window.frees_at - self._state.now))}"
        elif limit == 0:
            frees = "none allowed"
        ink = self.palette.bad if window.used >= limit else self.palette.muted
        return [
            self._gauge(f"{noun}s", window.used, limit, width),
            row(width, [(f"      {frees}", ink)]),
        ]

    def _gauge(self, label: str, used: int, limit: int, width: int) -> Strip:
        palette = self.palette
        ink = (
            palette.bad
            if used >= limit
            else palette.warning
            if used >= 0.75 * limit
            else palette.good
        )
        count = f"{used}/{limit}"
        bar = gauge(used, limit, max(1, width - 7 - max(7, len(count))), ink, palette.faint)
        return row(width, [(f"{label:6}", palette.text), *bar], [(count, palette.text)])
