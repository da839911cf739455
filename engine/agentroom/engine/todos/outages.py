"""Tells a fault that passes from one of a todo's own, and says when a night tries again."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from agentroom.engine.runner_output import names_a_full_disk
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.times import MINUTE
from agentroom.engine.values.todos import Night, Todo
from agentroom.engine.values.turns import FailureKind, Turn

# How often one night starts a todo again that an outage has put off.
MOST_TRIES = 50
# With no --until, the night ends once an outage has lasted so long.
PATIENCE = 30 * MINUTE
# An agent whose turns have failed for so long gives way to the next.
LONG_DOWN = 5 * MINUTE
_FIRST_WAIT = 5
_LONGEST_WAIT = 15 * MINUTE
_INSTANT = 30
_PASSING = (FailureKind.UNAVAILABLE, FailureKind.RATE_LIMIT, FailureKind.SLEEP)
# These say what is wrong with one prompt, or have a pause of their own.
_EXPLAINED = (FailureKind.LOGIN, FailureKind.QUOTA, FailureKind.BUDGET, FailureKind.LOST_SESSION)


class Backoff(NamedTuple):
    """An outage that lasts."""

    since: float
    # No todo starts before `retry_at`, which is `wait` after the last try.
    wait: float
    retry_at: float


class Retries(NamedTuple):
    """The todos of a night that are to be tried again, and when."""

    night: Night
    # Those that go on after all others, in this order, and those of them that an outage put off.
    behind: tuple[int, ...] = ()
    put_off: frozenset[int] = frozenset()
    tries: int = 0
    backoff: Backoff | None = None

    @property
    def is_over(self) -> bool:
        """Whether the next try would come too late."""
        backoff = self.backoff
        return bool(backoff and backoff.retry_at > (self.night.until or backoff.since + PATIENCE))

    def order(self, todos: Sequence[Todo]) -> list[Todo]:
        """Returns those that may start, with each that was tried longest ago first."""
        left = (t for t in todos if t.id not in self.put_off or self.tries < MOST_TRIES)
        places = {todo: place for place, todo in enumerate(self.behind)}
        return sorted(left, key=lambda todo: places.get(todo.id, -1))

    def after_start(self, todo: int, now: float) -> "Retries":
        """Lets one todo try at a time. What the machine slept past the wait was no outage."""
        if backoff := self.backoff:
            slept = now - backoff.retry_at if now - backoff.retry_at > MINUTE else 0
            backoff = Backoff(backoff.since + slept, backoff.wait, now + backoff.wait)
        return self._replace(tries=self.tries + (todo in self.put_off), backoff=backoff)

    def after_end(self, todo: int) -> "Retries":
        behind = tuple(each for each in self.behind if each != todo)
        return self._replace(behind=behind, put_off=self.put_off - {todo}, backoff=None)

    def after_step_back(self, todo: int) -> "Retries":
        return self._replace(behind=(*self.behind, todo))

    def after_outage(self, todo: int, now: float) -> "Retries":
        """Doubles the wait, up to one with which the night's tries last until its end."""
        night, before = self.night, self.backoff
        since = before.since if before else now
        longest = max(_LONGEST_WAIT, ((night.until or 0) - night.at) / (MOST_TRIES - 15))
        wait = min(longest, 2 * before.wait if before else _FIRST_WAIT)
        # The last try comes at the end, and not a long wait before it.
        last = night.until - _FIRST_WAIT if night.until else since + PATIENCE
        backoff = Backoff(since, wait, min(now + wait, last) if now < last else now + wait)
        behind = (*self.after_end(todo).behind, todo)
        return self._replace(behind=behind, put_off=self.put_off | {todo}, backoff=backoff)


def is_passing(turn: Turn) -> bool:
    """Says whether a turn's failure is known to be none of its task's."""
    has_failed = turn.outcome is not Outcome.OK
    return turn.failure in _PASSING or (has_failed and names_a_full_disk(turn.error or ""))


def is_instant(turn: Turn) -> bool:
    """Says whether a turn failed before it did anything, for a cause that may not be its task."""
    return (
        turn.outcome is Outcome.FAILED
        and turn.failure not in _EXPLAINED
        and turn.elapsed(0) < _INSTANT
        and not (turn.tool_calls or turn.change.has_files)
    )


def streak(newest_first: Sequence[Turn]) -> list[Turn]:
    """Returns an agent's latest turns, while each failed in passing, or at once and alike."""
    ended = [turn for turn in newest_first if turn.ended_at is not None]

    def is_alike(turn: Turn) -> bool:
        return is_passing(turn) or (is_instant(turn) and _words(turn) == _words(ended[0]))

    return list(takewhile(is_alike, ended))


def _words(turn: Turn) -> str:
    """Returns a turn's error without ids, times and the numbers in paths."""
    return re.sub(r"\b[^\W\d]*\d\w*", "", turn.error or "")
