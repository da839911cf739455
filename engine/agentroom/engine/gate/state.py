"""A gate's state, as its rules see it."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import MINUTE, iso_time

# Two machines that share a state file never agree on the time exactly.
_SKEW = MINUTE
_YEAR_9999 = 253_370_764_800
_MOST_COUNTED = 10**15


class GateState(Mapping[str, Any]):
    """The state file's keys, read-only, plus `now`. Whatever the file holds, ours make sense."""

    def __init__(self, stored: Mapping[str, Any], now: float) -> None:
        self.now = now
        self._stored = stored
        # What was wrong with the file, and is disregarded.
        self.problems: list[str] = []
        # gptme's gate has its own name for it.
        is_ours = stored.get("last_session_ts") is not None
        self.last_session = self._past("last_session_ts" if is_ours else "last_allowed_at")
        if self.problems and not is_ours:
            # Left in the file, it would have a copy kept at every check.
            self._stored = {**stored, "last_allowed_at": None}
        self.first_check = self._past("first_check_ts")
        self.blocked_until = self._time("blocked_until")
        self.skips = _count(stored.get("skips_in_a_row"))
        self.marks = _table(stored.get("trigger_marks"))
        self.pending = {k: str(v) for k, v in _table(stored.get("pending_changes")).items()}
        self.failures = {k: _count(v) for k, v in _table(stored.get("rule_failures")).items()}
        self.busy_sessions = {k: _count(v) for k, v in _table(stored.get("busy_sessions")).items()}
        self.session_files = {k: _table(v) for k, v in _table(stored.get("session_files")).items()}

    def to_store(self, changes: Mapping[str, object] = {}) -> dict[str, Any]:
        """Returns what the file is to hold, with every key that is not ours as it was."""
        return {
            **self._stored,
            "last_session_ts": _time_text(self.last_session),
            "blocked_until": _time_text(self.blocked_until),
            "last_reasons": _reasons(self._stored.get("last_reasons")),
            "first_check_ts": _time_text(self.first_check),
            "skips_in_a_row": self.skips,
            "trigger_marks": self.marks,
            "pending_changes": self.pending,
            "rule_failures": self.failures,
            **changes,
        }

    def __getitem__(self, key: str) -> Any:
        return self._shown[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._shown)

    def __len__(self) -> int:
        return len(self._shown)

    @cached_property
    def _shown(self) -> dict[str, Any]:
        return self.to_store({"now": iso_time(self.now)})

    def _time(self, key: str) -> float | None:
        value = self._stored.get(key)
        at = _parse_time(value)
        if at is None and value not in (None, ""):
            self.problems.append(f"{key} is not a time: {quoted(str(value))}")
        return at

    def _past(self, key: str) -> float | None:
        at = self._time(key)
        if at is not None and at > self.now + _SKEW:
            self.problems.append(f"{key} is in the future: {iso_time(at)}")
            return None
        return at and min(at, self.now)


# Whether it fired, and why. A suppressor has the same shape: whether it is active, and why.
Trigger = Callable[[GateState], tuple[bool, str]]


def _parse_time(value: object) -> float | None:
    try:
        if isinstance(value, str) and not value.strip().replace(".", "", 1).isdigit():
            moment = datetime.fromisoformat(value.strip().upper())
            at = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            # So large a number counts milliseconds.
            at = float(value) / (1000 if float(value) > _YEAR_9999 else 1)
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return None if at != at else max(0, min(at, _YEAR_9999))


def _time_text(at: float | None) -> str | None:
    return None if at is None else iso_time(at)


def _count(value: object) -> int:
    return max(0, min(value, _MOST_COUNTED)) if type(value) is int else 0


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _reasons(value: object) -> list[object]:
    listed = value if isinstance(value, list) else [value] if value else []
    return [
        {"key": each.partition(":")[0], "reason": each} if isinstance(each, str) else each
        for each in listed
    ]
