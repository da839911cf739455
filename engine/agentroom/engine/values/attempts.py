"""The record of an attempt at a todo. It holds no text, so it can outlive a prune."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

# The result of an attempt that the next agent took over from. The others are a todo's states.
GAVE_WAY = "gave_way"
# Why it gave way, if the work was not at fault: its agent was paused, out of quota or down.
UNAVAILABLE = "unavailable"


class EntryKind(StrEnum):
    TURN = "turn"
    CHECK = "check"
    # A review is entered again after each fix or decline. Its last entry counts.
    REVIEW = "review"
    RESULT = "result"


class AttemptEntry(NamedTuple):
    at: float
    kind: EntryKind
    outcome: str
    # Of a turn: its id, its agent, and its reason or else its cause. A result may have a why.
    turn: int | None = None
    agent: str | None = None
    why: str | None = None
    cost_usd: float | None = None
    seconds: float | None = None
    # The commit that a check or a review speaks for.
    commit: str | None = None
    review: int | None = None
    # For each reviewer, the state of each of its findings, by the finding's origin. An older
    # entry has how many are in each state.
    findings: Mapping[str, Mapping[str, str | int]] | None = None


class AttemptRecord(NamedTuple):
    todo: int
    name: str
    agent: str
    at: float
    entries: Sequence[AttemptEntry]
