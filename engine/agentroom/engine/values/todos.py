"""A todo as it stands at one moment, and the night that runs a list of them."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

from agentroom.engine.values.commands import Command
from agentroom.engine.values.figures import turn_totals
from agentroom.engine.values.orchestrations import Child, Run
from agentroom.engine.values.reviews import Review
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import one_line
from agentroom.engine.values.turns import Totals, Turn


class TodoState(StrEnum):
    """Those that need a human come first."""

    NEEDS_INPUT = "needs_input"
    READY = "ready"
    FAILED = "failed"
    RUNNING = "running"
    WAITING = "waiting"
    MERGED = "merged"
    DISCARDED = "discarded"

    @property
    def rank(self) -> int:
        return list(TodoState).index(self)

    @property
    def is_closed(self) -> bool:
        return self in (TodoState.MERGED, TodoState.DISCARDED)

    @property
    def label(self) -> str:
        return self.replace("_", " ")


class Todo(NamedTuple):
    # Also the `job` of its turns, and the id of the run whose children are its attempts.
    id: int
    at: float
    text: str
    # The heading that it stood under, and its list's path from the project.
    section: str = ""
    file: str = ""
    added_by: str = ""
    after: int | None = None
    # Empty, and None, leave these to the config.
    agents: Sequence[str] = ()
    check: Command | None = None
    state: TodoState = TodoState.WAITING
    since: float = 0
    # The one that has taken it on.
    night: int | None = None
    # Its question, why it failed, what it waits for, or why it is ready with no review.
    reason: str = ""
    replies: Sequence[str] = ()
    # A human's reply or retry renews its turns, nudges and rounds.
    turns_before: int = 0
    nudges: int = 0
    rounds: int = 0
    # Why, by agent.
    given_up: Mapping[str, str] = MappingProxyType({})
    reviews: Sequence[int] = ()
    # The commit that the last of them speaks of.
    reviewed: str = ""
    # The check on the commit that it starts from.
    baseline: CheckResult | None = None
    edited_tests: Sequence[str] = ()
    # The files with conflict markers.
    markers: Sequence[str] = ()
    # Why its last merge was refused.
    conflict: str = ""
    # While it is being mended: the branch that it is to fit.
    onto: str = ""
    # Its history holds commits that must not land with it.
    is_apart: bool = False

    @property
    def title(self) -> str:
        return one_line(self.text.strip().partition("\n")[0])


class TodoStatus(NamedTuple):
    todo: Todo
    # None until it starts.
    run: Run | None = None
    reviews: Sequence[Review] = ()
    # With those of its reviews.
    turns: Sequence[Turn] = ()

    @property
    def attempts(self) -> Sequence[Child]:
        return self.run.children if self.run else ()

    @property
    def attempt(self) -> Child | None:
        """The latest, which is the one that can land."""
        return self.attempts[-1] if self.attempts else None

    @property
    def review(self) -> Review | None:
        """The latest of that attempt."""
        own = (r for r in reversed(self.reviews) if self.attempt and r.child == self.attempt.name)
        return next(own, None)

    @property
    def last_turn(self) -> Turn | None:
        """Of that attempt's work, without its reviews and fixes."""
        return next((t for t in self.turns if self.attempt and t.id == self.attempt.turn), None)

    @property
    def has_work(self) -> bool:
        """What only a check has left in the worktree is none."""
        if not (attempt := self.attempt) or not attempt.diffstat.files:
            return False
        own = (turn for turn in self.turns if turn.agent == attempt.agent)
        return bool(self.todo.turns_before) or any(map(may_have_changed_files, own))

    @property
    def turns_used(self) -> int:
        return len(self.turns) - self.todo.turns_before

    def totals(self, now: float) -> Totals:
        return turn_totals(self.turns, now) if self.turns else Totals()


def may_have_changed_files(turn: Turn) -> bool:
    return turn.change.stat is None or turn.change.has_files


class Night(NamedTuple):
    """One run of the list, at whatever hour."""

    # Also the job whose budget pays for its todos.
    id: int
    at: float
    todos: Sequence[int]
    # todo.max_turns as it was then. The night has said its most turns, so no more apply.
    turns_each: int
    # After it, no todo starts.
    until: float | None = None
    usd: float | None = None
    ended_at: float | None = None
    is_to_stop: bool = False
