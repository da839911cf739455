"""The rules that need only the time: intervals, the floor, blocks, quiet hours and maintenance."""

import math
from datetime import datetime, time, timedelta

from agentroom.engine.config.schema import GateConfig, Rule
from agentroom.engine.gate.state import GateState
from agentroom.engine.values.text import counted
from agentroom.engine.values.times import DAY, duration_text
from agentroom.engine.values.zones import instant, wall_time, zone

# A timer's ticks are never exactly even, and a tick that is a moment early must not cost a whole
# period more.
_LEEWAY_SHARE, _MOST_LEEWAY = 0.01, 2


def interval(gate: GateConfig, rule: Rule, state: GateState) -> tuple[bool, str]:
    if state.last_session is None:
        return True, "no session yet"
    ago = state.now - state.last_session
    if _has_passed(ago, rule.every):
        return True, f"{duration_text(ago)} since the last session"
    return False, f"due in {duration_text(rule.every - ago)}"


def first_run(gate: GateConfig, rule: Rule, state: GateState) -> tuple[bool, str]:
    return state.last_session is None, "the first session"


def max_skip(gate: GateConfig, rule: Rule, state: GateState) -> tuple[bool, str]:
    if state.skips >= gate.max_skip:
        return True, f"the floor: {counted(state.skips, 'skip')} in a row"
    return False, f"{counted(state.skips, 'skip')} before this check, of {gate.max_skip}"


def max_idle(gate: GateConfig, rule: Rule, state: GateState) -> tuple[bool, str]:
    idle = idle_seconds(state)
    if _has_passed(idle, rule.every):
        return True, f"the floor: {duration_text(idle)} with no session"
    return False, f"{duration_text(idle)} of {duration_text(rule.every)} with no session"


def idle_seconds(state: GateState) -> float:
    since = state.first_check if state.last_session is None else state.last_session
    return 0 if since is None else state.now - since


def seconds_to_floor(gate: GateConfig, state: GateState) -> float:
    """Returns the time until max_skip or max_idle forces a run. Infinite if it is unknown."""
    by_skips = (gate.max_skip - state.skips + 1) * gate.every if gate.every else math.inf
    by_clock = gate.max_idle - idle_seconds(state) if gate.max_idle else math.inf
    return max(0, min(by_skips, by_clock))


def blocked_until(gate: GateConfig, rule: Rule, state: GateState) -> tuple[bool, str]:
    if state.blocked_until and state.blocked_until > state.now:
        return True, f"blocked until {when(gate, state.blocked_until, state.now)}"
    return False, "not blocked"


def min_interval(gate: GateConfig, rule: Rule, state: GateState) -> tuple[bool, str]:
    if state.last_session is None:
        return False, "no session yet"
    ago = state.now - state.last_session
    since = f"{duration_text(ago)} since the last session"
    if _has_passed(ago, rule.every):
        return False, since
    return True, f"too soon: {since}, of {duration_text(rule.every)}"


def blocked_window(gate: GateConfig, rule: Rule, state: GateState) -> tuple[bool, str]:
    """Says whether now is in the window. One that crosses midnight belongs to its first day."""
    wall = wall_time(state.now, gate.timezone)
    length = timedelta(seconds=(rule.end - rule.start) % DAY or DAY)
    today = datetime.combine(wall, time()) + timedelta(seconds=rule.start)
    for start in (today, today - timedelta(days=1)):
        if start.weekday() in rule.days and start <= wall < start + length:
            whole_days = rule.start == rule.end == 0
            return (
                True,
                f"quiet on {wall:%A}s"
                if whole_days
                else f"quiet hours, to {when(gate, instant(start + length, gate.timezone))}",
            )
    return False, "outside the quiet hours"


def maintenance(gate: GateConfig, rule: Rule, state: GateState) -> tuple[bool, str]:
    if state.now < rule.start:
        return False, f"begins {when(gate, rule.start, state.now)}"
    if state.now < rule.end:
        return True, f"maintenance until {when(gate, rule.end, state.now)}"
    return False, f"ended {when(gate, rule.end, state.now)}"


def when(gate: GateConfig, at: float, now: float | None = None) -> str:
    """Formats a time in the gate's zone. With `now`, it adds the date unless that is today."""
    moment = datetime.fromtimestamp(at, zone(gate.timezone))
    is_today = now is None or moment.date() == wall_time(now, gate.timezone).date()
    return moment.strftime("%H:%M %Z" if is_today else "%Y-%m-%d %H:%M %Z").strip()


def _has_passed(elapsed: float, length: float) -> bool:
    return elapsed >= length - min(_LEEWAY_SHARE * length, _MOST_LEEWAY)


BY_TYPE = {
    rule.__name__: rule
    for rule in (
        interval,
        first_run,
        max_skip,
        max_idle,
        blocked_until,
        min_interval,
        blocked_window,
        maintenance,
    )
}
