"""What a forge says of issues and pull requests, and how far a todo has followed its own."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from agentroom.engine.values.errors import AgentroomError

# How often a todo goes back to work for its pull request before it needs a human.
MOST_ROUNDS = 2


class ForgeError(AgentroomError):
    """The forge cannot be asked now, whatever the question."""


class Issue(NamedTuple):
    address: str
    # Its title, its text, and the comments that count.
    text: str


class FoundIssues(NamedTuple):
    named: list[Issue]
    labelled: list[Issue]
    # A line for each issue or comment that does not count.
    left_out: list[str]


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class PullRequest(NamedTuple):
    address: str
    state: PullState
    # The account that opened it, which is the user's.
    author: str
    body: str
    # The commit that it proposes, and the branch that it is to be merged into.
    head: str
    base: str
    # The commit that its merge made.
    merged_as: str = ""


class FeedbackKind(StrEnum):
    CI = "ci"
    CHANGES_REQUESTED = "changes_requested"
    LINE_COMMENT = "line_comment"
    # Someone has pushed commits that conflict with work which is not pushed yet.
    CONFLICT = "conflict"


class Feedback(NamedTuple):
    """Something on a pull request that sends its todo back to work."""

    # The same each time that it is read, so that it is acted on once.
    key: str
    kind: FeedbackKind
    author: str
    # In our words, such as "carol requests changes".
    title: str
    text: str = ""
    address: str = ""
    # For a conflict: the commit to merge before the turn.
    commit: str = ""


class CiResult(NamedTuple):
    """The names of the CI jobs on one commit, by how each stands."""

    commit: str = ""
    failed: Sequence[str] = ()
    running: Sequence[str] = ()
    # Those that ended with no result, as by being cancelled.
    cancelled: Sequence[str] = ()
    passed: Sequence[str] = ()


class FollowUp(NamedTuple):
    """How a todo stands with its pull request."""

    ci: CiResult = CiResult()
    # The feedback that stood at the last sync, and that its agent has not been given yet.
    pending: Sequence[Feedback] = ()
    # All that it has been given, and the keys of what a human has dealt with instead.
    given: Sequence[Feedback] = ()
    waived: Sequence[str] = ()
    # A line for each comment that is not acted on.
    left_out: Sequence[str] = ()
    # The rounds since a human last sent it back.
    rounds: int = 0
    # What people asked for in the latest round, and the todo's commit then.
    asked: Sequence[str] = ()
    asked_at: str = ""
    # Whether the pull request is to be updated once the todo is ready.
    is_update_due: bool = False
    # Why the last sync or update did not succeed.
    problem: str = ""
    merged_as: str = ""

    @property
    def may_go_back(self) -> bool:
        return bool(self.pending) and self.rounds < MOST_ROUNDS

    @property
    def known_keys(self) -> set[str]:
        return {*self.waived, *(each.key for each in self.given)}
