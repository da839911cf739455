"""How a turn or a gate's session ends, and what holds an agent back."""

from enum import StrEnum
from typing import NamedTuple

_BY_A_HUMAN = "paused by "


class Outcome(StrEnum):
    RUNNING = "running"
    OK = "ok"
    FAILED = "failed"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"


class Pause(NamedTuple):
    reason: str
    until: float | None = None

    @classmethod
    def by(cls, human: str) -> "Pause":
        return cls(f"{_BY_A_HUMAN}{human}")

    @property
    def is_by_a_human(self) -> bool:
        return self.reason.startswith(_BY_A_HUMAN)
