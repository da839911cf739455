"""A fusion, as it stands at one moment."""

from enum import StrEnum
from typing import NamedTuple

from agentroom.engine.values.reports import Report
from agentroom.engine.values.turns import Cause, Turn

SKIPPED = "skipped"


class Stage(StrEnum):
    WAITING = "waiting"
    PANEL = "panel"
    JUDGE = "judge"
    SYNTHESIS = "synthesis"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"

    @property
    def is_over(self) -> bool:
        return self not in (Stage.WAITING, Stage.PANEL, Stage.JUDGE, Stage.SYNTHESIS)


class Seat(NamedTuple):
    # The agent's, and from its second seat on with a number: "ann#2".
    name: str
    agent: str
    # As the judge knows it.
    label: str | None = None
    turn: Turn | None = None
    # Why it has no answer.
    problem: str | None = None
    answer: str | None = None

    @property
    def outcome(self) -> str:
        if self.turn:
            return self.turn.outcome
        return SKIPPED if self.problem else Stage.WAITING


class Headline(NamedTuple):
    """Enough of a fusion for a list."""

    id: int
    at: float
    stage: Stage
    # Only its start.
    task: str
    # How it came out, in a few words, once it is over.
    upshot: str


class Fusion(NamedTuple):
    # Also the `job` of its turns.
    id: int
    at: float
    stage: Stage
    task: str
    # What the task is about: files, stdin or a message.
    material: str
    seats: tuple[Seat, ...]
    judge: str
    synthesizer: str
    seed: int
    wants_verdict: bool = False
    # About its independence.
    warnings: tuple[str, ...] = ()
    turns: tuple[Turn, ...] = ()
    report: Report | None = None
    judge_error: str | None = None
    answer: str | None = None
    verdict: str | None = None
    error: str | None = None
    ended_at: float | None = None

    @property
    def answered(self) -> list[Seat]:
        return [seat for seat in self.seats if seat.answer]

    @property
    def is_unchecked(self) -> bool:
        return self.answer is not None and len(self.answered) == 1

    def turns_of(self, cause: Cause) -> list[Turn]:
        return [turn for turn in self.turns if turn.cause is cause]
