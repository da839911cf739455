"""Durations and times. Inside, both are seconds; a time counts from the Unix epoch."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], float]

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LONGEST_DURATION = 3650 * DAY

_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], MINUTE),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], HOUR),
    **dict.fromkeys(["d", "day", "days"], DAY),
    **dict.fromkeys(["w", "week", "weeks"], 7 * DAY),
    "ms": 0.001,
}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
_PART = rf"({_NUMBER})\s*+([a-z]++)\s*+"


def parse_duration(text: str) -> float | None:
    """Reads text such as "90", "90s", "5 min" or "1h30m" as seconds. None if it is no duration."""
    text = text.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not text or re.sub(_PART, "", text):
        return None
    parts = re.findall(_PART, text)
    if any(unit not in _UNITS for _, unit in parts):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in parts)


def parse_deadline(text: str, now: float) -> float | None:
    """Reads the next "07:00" or "7am", a duration from now, or an ISO time. Else returns None.

    A bare "7" is refused, since it could be an hour or seconds.
    """
    text = text.strip()
    if found := re.fullmatch(r"(?i)(\d\d?)(?::([0-5]\d)|(?= ?[ap])) ?(?:([ap])\.?m\.?)?", text):
        hour, half = int(found[1]), (found[3] or "").lower()
        if hour > (12 if half else 24):
            return None
        hour = hour % 12 + (12 if half == "p" else 0) if half else hour % 24
        today = datetime.fromtimestamp(now).replace(
            hour=hour, minute=int(found[2] or 0), second=0, microsecond=0
        )
        return (today if today.timestamp() > now else today + timedelta(days=1)).timestamp()
    if re.fullmatch(_NUMBER, text):
        return None
    if (seconds := parse_duration(text)) is not None:
        return now + seconds if seconds <= LONGEST_DURATION else None
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        return None


def duration_text(seconds: float) -> str:
    """Writes a duration such as "0.4s", "42s", "5m", "1h30m" or "3d4h"."""
    if 0 < seconds < 0.095:
        return f"{math.ceil(seconds * 1000)}ms"
    if seconds < 9.95:
        return f"{round(max(seconds, 0), 1):g}s"
    minutes, rest = divmod(round(seconds), MINUTE)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "m"), (0 if hours else rest, "s")]
    if hours >= 48:
        parts = [(hours // 24, "d"), (hours % 24, "h")]
    return "".join(f"{count}{unit}" for count, unit in parts if count)


def age_text(seconds: float) -> str:
    """Writes an age such as "just now", "5m ago" or "3d ago"."""
    for length, unit in ((DAY, "d"), (HOUR, "h"), (MINUTE, "m")):
        if seconds >= length:
            return f"{seconds // length:.0f}{unit} ago"
    return "just now"


def stopwatch_text(seconds: float) -> str:
    """Writes a time such as "0:41" or "1:02:03"."""
    minutes, rest = divmod(math.floor(max(seconds, 0)), MINUTE)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def iso_time(at: float) -> str:
    moment = datetime.fromtimestamp(at, UTC)
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def local_time(at: float, now: float, *, seconds: bool = False) -> str:
    """Writes the time of day, with the date unless that is today."""
    moment = datetime.fromtimestamp(at)
    date = "" if moment.date() == datetime.fromtimestamp(now).date() else "%b %d "
    return moment.strftime(date + ("%H:%M:%S" if seconds else "%H:%M"))
