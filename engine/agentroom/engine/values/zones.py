"""Wall-clock time in a named zone. The empty name is the machine's zone."""

from datetime import datetime, tzinfo

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def zone(name: str) -> tzinfo | None:
    if not name:
        return None
    # Here, so that only those who name a zone wait for it to load.
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def wall_time(at: float, zone_name: str) -> datetime:
    """With no zone attached, so that sums with it follow the clock on the wall."""
    return datetime.fromtimestamp(at, zone(zone_name)).replace(tzinfo=None)


def instant(moment: datetime, zone_name: str) -> float:
    """A moment that names a zone of its own keeps it."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone(zone_name))).timestamp()
