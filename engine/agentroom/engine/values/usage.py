"""What a room has used."""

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

    def with_one_more_turn(self) -> "Usage":
        return self._replace(
            day=self.day._replace(turns=self.day.turns + 1),
            dispatches=self.dispatches._replace(used=self.dispatches.used + 1),
        )
