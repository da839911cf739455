"""A fusion as it stands at one moment, and its judge's report."""

from enum import StrEnum
from typing import Any, NamedTuple

from agentroom.engine.values.turns import Cause, Turn

SKIPPED = "skipped"


class Claim(NamedTuple):
    claim: str
    by: tuple[str, ...]


class Side(NamedTuple):
    by: tuple[str, ...]
    claim: str
    quote: str
    # Whether the quote is in an answer that it is credited to.
    quote_found: bool


class Contradiction(NamedTuple):
    topic: str
    sides: tuple[Side, ...]
    likely_right: str | None
    why: str


class JudgeReport(NamedTuple):
    agreements: tuple[Claim, ...] = ()
    contradictions: tuple[Contradiction, ...] = ()
    unique: tuple[Claim, ...] = ()
    missed: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {
            **self._asdict(),
            "agreements": [claim._asdict() for claim in self.agreements],
            "contradictions": [
                {**each._asdict(), "sides": [side._asdict() for side in each.sides]}
                for each in self.contradictions
            ],
            "unique": [claim._asdict() for claim in self.unique],
        }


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
    # A review is listed among the fusions. It objects unless it is approved or empty.
    is_review: bool = False
    objects: bool = False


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
    report: JudgeReport | None = None
    judge_error: str | None = None
    answer: str | None = None
    verdict: str | None = None
    error: str | None = None
    ended_at: float | None = None
    # It asks two seats first, and the others only if those differ.
    escalates: bool = False

    @property
    def two_agreed(self) -> bool:
        """Its answer is then the first seat's own."""
        is_early = self.escalates and not self.turns_of(Cause.SYNTHESIS)
        return is_early and self.answer is not None and len(self.answered) == 2

    @property
    def answered(self) -> list[Seat]:
        return [seat for seat in self.seats if seat.answer]

    @property
    def is_unchecked(self) -> bool:
        return self.answer is not None and len(self.answered) == 1

    def turns_of(self, cause: Cause) -> list[Turn]:
        return [turn for turn in self.turns if turn.cause is cause]
