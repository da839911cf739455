"""What a room has used, and what holds it back."""

from typing import NamedTuple

from agentroom.engine.values.turns import Totals


class Window(NamedTuple):
    used: int = 0
    # When the next slot comes free; None while none is taken.
    frees_at: float | None = None


class Usage(NamedTuple):
    now: float
    day: Totals = Totals()
    dispatches: Window = Window()
    hops: Window = Window()

    def with_one_more_turn(self, window: float) -> "Usage":
        used, frees_at = self.dispatches
        return self._replace(
            day=self.day._replace(turns=self.day.turns + 1),
            dispatches=Window(used + 1, frees_at or self.now + window),
        )


class Pause(NamedTuple):
    reason: str
    until: float | None = None
