"""How a turn or a gate's session ends, and what holds an agent back."""

from enum import StrEnum
from typing import NamedTuple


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
    is_by_a_human: bool = False
