"""Readers of the values that name times: of day, of the week, on the calendar, by cron."""

import re
from datetime import date, datetime, time, timedelta
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError

from agentroom.engine.config.readers import BadValueError, expected, suggestion, texts, word
from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import DAY, HOUR, MINUTE
from agentroom.engine.values.zones import WEEKDAYS, zone

_CRON_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def time_of_day(value: object) -> int:
    """Returns the seconds since midnight."""
    text = value.isoformat("seconds") if isinstance(value, time) else value
    found = isinstance(text, str) and re.fullmatch(
        "([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9]))?", text.strip()
    )
    if found and (seconds := int(found[1]) * HOUR + int(found[2]) * MINUTE) <= DAY:
        return (seconds + int(found[3] or 0)) % DAY
    raise expected('a time of day on the 24-hour clock, such as "07:30"', value)


def weekdays(value: object) -> tuple[int, ...]:
    """Reads ["sat", "sun"], "sat, sun" or "mon-fri". Monday is 0."""
    if not value or not isinstance(value, str | list):
        raise expected('weekdays, such as "mon-fri" or ["sat", "sun"]', value)
    days: set[int] = set()
    for part in value.split(",") if isinstance(value, str) else texts(value):
        first, _, last = part.partition("-")
        start = _weekday(first)
        days |= {(start + step) % 7 for step in range((_weekday(last or first) - start) % 7 + 1)}
    return tuple(sorted(days))


def time_of_week(value: object) -> int:
    """Reads "thu 09:00", "thu" or "09:00" as the seconds since Monday began."""
    parts = [value] if isinstance(value, time) else word(value).split(maxsplit=1)
    return sum(
        _weekday(part) * DAY if isinstance(part, str) and part[0].isalpha() else time_of_day(part)
        for part in parts
    )


def start_moment(value: object) -> datetime:
    moment = _date_or_moment(value)
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time())


def end_moment(value: object) -> datetime:
    """Reads the end of a period. A date with no time includes that whole day."""
    is_date = not isinstance(_date_or_moment(value), datetime)
    return start_moment(value) + timedelta(days=is_date)


def zone_name(value: object) -> str:
    name = word(value)
    try:
        zone(name)
    except (KeyError, ValueError, OSError):
        from difflib import get_close_matches

        near = get_close_matches(name[:80].title(), available_timezones(), n=1)
        advice = f'Did you mean "{near[0]}"?' if near else 'Name one such as "Europe/Berlin".'
        raise BadValueError(f"{quoted(name)} is not a known time zone. {advice}") from None
    return name


def cron(value: object) -> str:
    line = " ".join(word(value).split())
    line = _CRON_NICKNAMES.get(line.lower(), line)
    try:
        if len(line.split()) != 5:
            raise CronSimError("it needs five fields")
        if not next(CronSim(line, datetime(2000, 1, 1)), None):
            raise CronSimError("no date matches it")
    except (CronSimError, ValueError, TypeError, AssertionError) as error:
        raise BadValueError(
            f"{quoted(line)} is not a cron line ({str(error).lower()[:60]}). "
            'Write minute, hour, day, month and weekday, such as "*/5 9-17 * * 1-5".'
        ) from None
    return line


def _weekday(text: str) -> int:
    name = text.strip().lower()
    for number, weekday in enumerate(WEEKDAYS):
        if len(name) >= 3 and weekday.startswith(name):
            return number
    short = [weekday[:3] for weekday in WEEKDAYS]
    raise BadValueError(f"{quoted(name)} is not a weekday. {suggestion(name, short)}")


def _date_or_moment(value: object) -> date:
    moment = value
    if isinstance(value, str):
        text = value.strip()
        try:
            moment = (datetime if len(text) > 10 else date).fromisoformat(text)
        except ValueError:
            moment = None
    if isinstance(moment, date) and 1971 <= moment.year <= 9000:
        return moment
    raise expected('a date and a time, such as "2027-01-05 22:00"', value)
