"""What happened between a task's first turn and its reply."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from agentroom.engine.values.text import one_line
from agentroom.engine.values.times import duration_text


class Verdict(StrEnum):
    VERIFIED = "verified"
    FAILED = "failed"
    CONFIRMED = "confirmed"
    NEEDS_INPUT = "needs_input"
    UNVERIFIED = "unverified"

    @property
    def label(self) -> str:
        return "check failed" if self is Verdict.FAILED else self.replace("_", " ")


class RunningCheck(NamedTuple):
    command: str
    since: float
    is_setup: bool = False

    @property
    def kind(self) -> str:
        return "setup" if self.is_setup else "check"

    def is_long(self, now: float) -> bool:
        """Says whether a human who waits for it should be shown that it runs."""
        return now - self.since >= 2

    def text(self, now: float) -> str:
        took = duration_text(int(now - self.since))
        return f"The {self.kind} has run for {took}: {one_line(self.command, 100)}"


class CheckResult(NamedTuple):
    command: str
    # None if it passed.
    failure: str | None
    seconds: float
    # Only its end.
    output: str
    has_started: bool = True
    # The check also exits 0 on broken code, so its success says nothing.
    is_blind: bool = False
    # The tests that its output names as failed, and how many it counts as passed.
    failing: Sequence[str] = ()
    passed_count: int | None = None
    # It did not run, since the setup before it failed.
    is_of_setup: bool = False
    # It failed, and then passed on the same code.
    is_flaky: bool = False

    @property
    def passed(self) -> bool:
        return self.failure is None

    @property
    def shown_as_passed(self) -> bool | None:
        """The result that a user is told. None if the check is blind and has not failed."""
        return None if self.passed and self.is_blind else self.passed

    @property
    def label(self) -> str:
        return {True: "check passes", False: "check fails", None: "check is blind"}[
            self.shown_as_passed
        ]

    @property
    def text(self) -> str:
        if self.shown_as_passed is None:
            return f"is blind, so its success says nothing: `{self.command}`"
        return f"{self.failure or 'passed'} after {duration_text(self.seconds)}: `{self.command}`"


class StepKind(StrEnum):
    CHECK_PASSED = "check_passed"
    CHECK_FAILED = "check_failed"
    NUDGE = "nudge"
    # A nudge's turn did not end well.
    ERROR = "error"
    END = "end"
    # An end by a human's stop, a shutdown or a crash.
    STOPPED = "stopped"

    @property
    def is_check(self) -> bool:
        return self in (StepKind.CHECK_PASSED, StepKind.CHECK_FAILED)


class TaskStep(NamedTuple):
    at: float
    kind: StepKind
    text: str
    # Of a nudge.
    turn: int | None = None
    # A check's output, or the reply that a nudge's turn replaced.
    output: str = ""

    @property
    def details(self) -> str:
        if self.output and self.kind is StepKind.NUDGE:
            return f"Its reply before this nudge:\n{self.output}"
        return self.output

    @property
    def line(self) -> str:
        return f"{dict(zip(StepKind, '✓✕↻✕■■', strict=True))[self.kind]} {self.text}"
