"""What trying a check in a fresh worktree has shown, before anything is spent."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from agentroom.engine.values.tasks import CheckResult


class TrialOutcome(StrEnum):
    GREEN = "green"
    # It fails in the user's checkout too.
    RED = "red"
    # It passes in the user's checkout and not in a worktree, or the setup fails.
    UNFIT = "unfit"
    # It passes on broken code.
    BLIND = "blind"

    @property
    def refuses(self) -> bool:
        return self in (TrialOutcome.UNFIT, TrialOutcome.BLIND)


class Trial(NamedTuple):
    # A digest of the commit and the set-up for which it holds.
    key: str
    outcome: TrialOutcome
    # The check's result in the worktree, which is the baseline of work on that commit.
    result: CheckResult
    # What a human should know of it, and for one that refuses, how to mend that.
    text: str
    # Small ignored files without which the check fails. Every worktree gets a copy.
    generated: Sequence[str] = ()
    # Whether a human has said to use this check whatever its trial shows.
    is_accepted: bool = False

    @property
    def refuses(self) -> bool:
        return self.outcome.refuses and not self.is_accepted
