"""Notices that the machine slept or this process was suspended, and what that does to a turn."""

import asyncio
from collections.abc import Iterable
from typing import Any

from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.times import Clock, duration_text
from agentroom.engine.values.turns import Failure, FailureKind, TurnResult

_LOOK_SECONDS = 1
# A timer that rings later than this was held up, and the agents were frozen meanwhile.
_LATE_SECONDS = 0.3
# Anything shorter is a loaded machine, or a clock that is being corrected.
_SHORTEST_SLEEP = 5
# A broken connection shows as one of these. Any other failure has a cause of its own.
_MAY_COME_OF_SLEEP = (None, FailureKind.CRASH, FailureKind.UNAVAILABLE)


class SleepWatch:
    """The event loop's clock stands still while the machine sleeps, and the room's does not.

    While this process is suspended both run on, and a timer rings late.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._asleep = self._suspended = 0.0

    @property
    def seconds(self) -> float:
        return self._asleep + self._suspended

    @property
    def has_slept(self) -> bool:
        """Whether the whole machine has slept, and not only this process."""
        return self._asleep > self._suspended

    @property
    def cause(self) -> str | None:
        """What has happened so far, as the start of a sentence."""
        if self.has_slept:
            return f"The machine slept for {duration_text(self._asleep)}"
        if self._suspended:
            return f"agentroom was suspended for {duration_text(self._suspended)}"
        return None

    async def wait(self, ends: Iterable[asyncio.Future[Any]], at_most: float = 1) -> float:
        """Waits a short while for one of `ends`. Returns for how long the loop was held up."""
        loop, timeout = asyncio.get_running_loop(), min(at_most, _LOOK_SECONDS)
        by_room, by_loop = self._clock(), loop.time()
        await asyncio.wait(ends, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        awake = loop.time() - by_loop
        asleep, late = self._clock() - by_room - awake, awake - timeout
        self._asleep += asleep if asleep > _SHORTEST_SLEEP else 0
        self._suspended += late if late > _SHORTEST_SLEEP else 0
        return late if late > _LATE_SECONDS else 0

    def explain(self, result: TurnResult) -> TurnResult:
        """Blames the sleep, if there was one, for a failure that has no other known cause."""
        has_failed = result.outcome in (Outcome.FAILED, Outcome.TIMEOUT)
        kind = result.failure.kind if result.failure else None
        if not (self.cause and has_failed and kind in _MAY_COME_OF_SLEEP):
            return result
        text = f"{self.cause} during this turn. {result.error}"
        return result._replace(error=text, failure=Failure(FailureKind.SLEEP, text))
