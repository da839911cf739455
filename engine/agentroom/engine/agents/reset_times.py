"""When a vendor's notice says that a quota resets."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from agentroom.engine.values.times import parse_duration

_WAIT = re.compile(r"(?:again in|resets? (?:after|in)) ((?:[0-9.]++ ?[a-z]++ ?)++)")
_CLOCK = re.compile(
    r"(?:again at|resets(?: at)?) "
    r"(?:(?P<month>[A-Z][a-z]{2}) (?P<day>[0-9]{1,2})\w*,? (?:at |[0-9]{4} )?)?"
    r"(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{2}))? ?(?P<half>[AaPp])[Mm]"
    r"(?: \((?P<zone>[\w/+-]+)\))?"
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def reset_time(notice: str, now: float) -> float | None:
    if epoch := re.search(r"reached\|([0-9]{10})\b", notice):
        return float(epoch[1])
    if (wait := _WAIT.search(notice)) and (seconds := parse_duration(wait[1])):
        return now + seconds
    if clock := _CLOCK.search(notice):
        with suppress(ValueError, KeyError, OSError):
            return _next_occurrence(clock, now)
    return None


def _next_occurrence(clock: re.Match[str], now: float) -> float:
    """In the machine's zone, unless the notice names one."""
    today = datetime.fromtimestamp(now, ZoneInfo(clock["zone"]) if clock["zone"] else None)
    hour = int(clock["hour"]) % 12 + (12 if clock["half"] in "Pp" else 0)
    at = today.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
    if clock["month"]:
        month = _MONTHS.index(clock["month"]) + 1
        at = at.replace(year=at.year + (month < at.month), month=month, day=int(clock["day"]))
    elif at <= today:
        at += timedelta(days=1)
    return at.timestamp()
