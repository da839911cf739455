"""Wall-clock time in a named zone. The empty name is the machine's zone."""

from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def zone(name: str) -> tzinfo | None:
    return ZoneInfo(name) if name else None


def wall_time(at: float, zone_name: str) -> datetime:
    """Returns the time with no zone attached, so that sums with it follow the clock on the wall."""
    return datetime.fromtimestamp(at, zone(zone_name)).replace(tzinfo=None)


def instant(moment: datetime, zone_name: str) -> float:
    """Returns the timestamp of a moment in that zone, unless it names a zone of its own."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone(zone_name))).timestamp()
