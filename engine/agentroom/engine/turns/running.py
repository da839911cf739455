"""A turn while it runs: what it has shown, and what ends it early."""

import asyncio
from collections.abc import Iterable, Sequence

from agentroom.engine import guards
from agentroom.engine.agents.interface import AgentEvent, Caution
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.turns.prices import price_table
from agentroom.engine.turns.progress import TurnProgress
from agentroom.engine.turns.questions import Questions
from agentroom.engine.values.figures import cap_text
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.turns import (
    Billing,
    Cap,
    Cost,
    Failure,
    FailureKind,
    ModelCall,
    TurnResult,
)


class RunningTurn:
    def __init__(self, order: Order, progress: TurnProgress, talk: Questions) -> None:
        self.order = order
        self.progress = progress
        self.talk = talk
        # Resolved with the result of a turn that is to end now.
        self.stop: asyncio.Future[TurnResult] = asyncio.Future()
        self.has_news = self.has_spent = False
        # Seconds of sleep that the ledger has yet to add to its time limit.
        self.extra_time = 0.0
        # Each with what other turns have used of it.
        self.caps: Sequence[Cap] = ()
        self._warned_of: set[str] = set()
        # The limit that it has reached, and how many model calls it had made by then.
        self._over: tuple[Cap, int] | None = None

    @property
    def usd_left(self) -> float | None:
        return min((cap.left for cap in self.caps if cap.unit == "usd"), default=None)

    @property
    def reached_cap(self) -> Cap | None:
        return self._over[0] if self._over else None

    async def load_prices(self, room: RoomThread) -> None:
        """Loads the table of prices, if a call needs it."""
        if self.progress.meter.needs_table:
            self.progress.meter.table = await room.in_thread(price_table)

    def apply(self, event: AgentEvent) -> None:
        self.progress.apply(event)
        self.has_news = True
        if isinstance(event, ModelCall | Cost | Billing):
            self.has_spent = True
            self.hold_to(self.caps)
        else:
            self._end_if_over()

    def hold_to(self, caps: Sequence[Cap]) -> None:
        self.caps, meter = caps, self.progress.meter
        meter.is_limited |= self.usd_left is not None
        if not caps:
            self._over = None
            return
        cost = meter.cost
        # What other turns have spent does not end one that adds nothing to it.
        own = {"tokens": cost.tokens, "usd": cost.usd}
        present = {before: before.after(cost) for before in caps if own[before.unit]}
        for before, cap in present.items():
            is_news = cap.key not in self._warned_of and not guards.is_nearly_reached(before)
            if is_news and guards.is_nearly_reached(cap) and cap.left:
                self._warned_of.add(cap.key)
                self.progress.apply(Caution(f"A limit is near: {cap_text(cap)}"))
        over = self.first_reached(present.values())
        self._over = over and (over, self._over[1] if self._over else meter.call_count)
        self._end_if_over()

    def first_reached(self, caps: Iterable[Cap]) -> Cap | None:
        """Returns the first that is used up, of those caps that ending this turn would spare."""
        is_paid = self.progress.meter.is_paid_in_advance
        return guards.reached(cap for cap in caps if not (is_paid and cap.unit == "usd"))

    def cancel(self, reason: str) -> None:
        self._end(TurnResult(Outcome.CANCELLED, error=reason))

    def _end_if_over(self) -> None:
        """Ends a turn that is over its limit.

        A paid call may finish, and so may the final reply.
        """
        if self._over is None:
            return
        (cap, calls), meter = self._over, self.progress.meter
        if meter.call_count > calls or (self.progress.goes_on and not meter.has_open_call):
            self._end(over_budget(cap))

    def _end(self, result: TurnResult) -> None:
        if not self.stop.done():
            self.stop.set_result(result)


def over_budget(cap: Cap) -> TurnResult:
    text = f"{cap_text(cap)} It was ended, and its work is kept."
    return TurnResult(Outcome.FAILED, error=text, failure=Failure(FailureKind.BUDGET, text))
