"""One check of a gate: what each of its rules said, and what followed."""

from enum import IntEnum, StrEnum
from typing import NamedTuple

from agentroom.engine.values.outcomes import Outcome

# A trigger that has failed so often in a row is flagged. A suppressor is flagged at once.
FAILURES_TO_FLAG = 3
# The most sessions in a row that a trigger starts for what changed during the session before.
MOST_FOLLOW_UPS = 2
# The key of what makes a check skip without looking.
SESSION_RUNNING = "session_running"


class Decision(StrEnum):
    RUN = "run"
    SKIP = "skip"
    ERROR = "error"


class Result(StrEnum):
    QUIET = "quiet"
    # Of a trigger.
    FIRED = "fired"
    HELD = "held"
    # Of a suppressor.
    ACTIVE = "active"
    # It raised or timed out. Such a trigger does not fire, and such a suppressor holds.
    FAILED = "failed"


class Tone(IntEnum):
    """What a check amounts to. Where one cell stands for several, the highest shows."""

    QUIET = 0
    HELD = 1
    TROUBLE = 2
    RUN = 3
    FAILED_SESSION = 4


TONE_SHAPES = dict(zip(Tone, "·□!■✕", strict=True))


class Reading(NamedTuple):
    key: str
    result: Result
    reason: str
    is_trigger: bool = True
    # For the session to read.
    output: str = ""
    failures_in_a_row: int = 0

    @property
    def holds(self) -> bool:
        return self.result is Result.ACTIVE or (
            self.result is Result.FAILED and not self.is_trigger
        )

    @property
    def text(self) -> str:
        return f"{self.key} failed" if self.result is Result.FAILED else self.reason


def reading_of(key: str, is_on: bool, reason: str, *, is_trigger: bool) -> Reading:
    on = Result.FIRED if is_trigger else Result.ACTIVE
    return Reading(key, on if is_on else Result.QUIET, reason, is_trigger)


class GateCheck(NamedTuple):
    gate: str
    at: float
    decision: Decision
    readings: tuple[Reading, ...] = ()
    # In a row, this one included.
    skips: int = 0
    # Why there is no decision, or why the session did not end well.
    error: str | None = None
    # Once it is recorded.
    id: int = 0
    # None unless agentroom itself runs the session.
    session: Outcome | None = None
    thread: int | None = None
    ended_at: float | None = None
    # What changed while the session ran, and was taken for its own work.
    absorbed: str | None = None

    def with_result(self, result: Result) -> list[Reading]:
        return [reading for reading in self.readings if reading.result is result]

    @property
    def suppressed_by(self) -> list[Reading]:
        has_held = self.decision is Decision.SKIP or self.with_result(Result.HELD)
        return [reading for reading in self.readings if reading.holds] if has_held else []

    @property
    def tone(self) -> Tone:
        if self.decision is Decision.RUN:
            is_well = self.session in (None, Outcome.RUNNING, Outcome.OK)
            return Tone.RUN if is_well else Tone.FAILED_SESSION
        if self.error or self.with_result(Result.FAILED):
            return Tone.TROUBLE
        return Tone.HELD if self.with_result(Result.HELD) else Tone.QUIET

    @property
    def causes(self) -> list[Reading]:
        """Returns the rules that explain the decision."""
        if self.decision is Decision.RUN:
            return self.with_result(Result.FIRED)
        return self.with_result(Result.FAILED) or self.suppressed_by

    @property
    def summary(self) -> str:
        if self.decision is Decision.ERROR:
            return self.error or ""
        failed = self.with_result(Result.FAILED)
        is_run = self.decision is Decision.RUN
        told = [*self.causes, *failed] if is_run else [*failed, *self.with_result(Result.ACTIVE)]
        return "; ".join(each.text for each in told) or "nothing new"
