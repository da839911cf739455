"""The Guards pane: how full the windows and the day are."""

import math

from textual.strip import Strip

from agentroom.engine import guards
from agentroom.engine.values.figures import cost_text, dollars_text, tokens_text, usd_text
from agentroom.engine.values.text import counted, joined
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

    def draw(self, width: int) -> list[Strip]:
        """Draws the gauges, each with the name of its key in [limits]."""
        status, limits, palette = self._state.status, self._state.config.limits, self.palette
        usage, hours = status.usage, status.turns_by_hour
        turns = self._countdown(usage.dispatches, limits.dispatches, width)
        hops = self._countdown(usage.hops, limits.hops, width)
        if self.app.size.height < 32:
            # One countdown stands for both.
            turns, hops = ([], hops) if usage.hops.used >= limits.hops > 0 else (turns, [])
        lines = [
            self._gauge("dispatches", usage.dispatches.used, limits.dispatches, width),
            *turns,
            self._gauge("hops", usage.hops.used, limits.hops, width),
            *hops,
            self._gauge("daily_turns", usage.day.turns, limits.daily_turns, width),
        ]
        default = guards.default_caps(usage, limits) if usage.billed.turns else []
        for cap in guards.daily_caps(usage, limits) + default:
            lines += self._cap(cap, width) if cap.key != "limits.daily_turns" else []
        if usage.day.turns:
            day = usage.day
            cost = cost_text(day) if day.usd is None else dollars_text(day)
            both = joined(", ", [day.tokens is not None and f"{tokens_text(day.tokens)} tok", cost])
            spent = both if len(both) + 4 <= width else cost
            history = sparkline([sum(hours[hour : hour + 2]) for hour in range(0, 24, 2)])
            label = f"24h {history}" if len(spent) + len(history) + 5 <= width else "24h"
            lines.append(row(width, [(label, palette.muted)], [(spent, palette.text)]))
        if jobs := status.waiting_jobs:
            waiting = f"{counted(len(jobs), 'job')} waiting: {jobs[0].kind} {jobs[0].agent}"
            lines.append(row(width, [(waiting, palette.warning)]))
        return lines

    def _cap(self, cap: Cap, width: int) -> list[Strip]:
        palette, key = self.palette, cap.key.removeprefix("limits.")
        key += " (keys)" if cap.is_default else ""
        figures = {
            "usd": f"{usd_text(cap.used)}/{usd_text(cap.limit).removesuffix('.00')}",
            "tokens": f"{tokens_text(int(cap.used))}/{tokens_text(int(cap.limit))}",
            "turns": f"{cap.used:.0f}/{cap.limit:.0f}",
        }[cap.unit]
        ink = palette.warning if guards.is_nearly_reached(cap) else palette.text
        note = " + unknown" if cap.unknown else ""
        label = [(key, palette.text)]
        spans = [(figures, ink if cap.left else palette.bad), (note, palette.warning)]
        if len(key + figures + note) < width:
            return [row(width, label, spans)]
        return [row(width, label), row(width, [], spans)]

    def _countdown(self, window: Window, limit: int, width: int) -> list[Strip]:
        if not window.frees_at:
            return []
        frees = f"  next frees in {stopwatch_text(math.ceil(window.frees_at - self._state.now))}"
        ink = self.palette.bad if window.used >= limit else self.palette.muted
        return [row(width, [(frees, ink)])]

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
        bar = gauge(used, limit, max(1, width - 13 - max(6, len(count))), ink, palette.faint)
        return row(width, [(f"{label:12}", palette.text), *bar], [(count, palette.text)])
