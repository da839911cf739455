"""The turns that each kind of runaway takes in a day, beside the two windows alone."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from agentroom.engine.agents.interface import Emit, TurnRequest
from agentroom.engine.config.schema import Limits
from bench.scratch import Figure, Project
from tests.support.simulation import SimulatedRoom

METHOD = """
Scripted agents are caught in a loop for 24 hours, under the default limits. The figure is the
number of turns that they take. The engine and the database are real, and the clock is virtual. The
baseline is the same loop with only the sliding windows, `limits.dispatches` and `limits.hops`.
"""
_NO_LIMIT = 10**9


def _loop(seconds: float) -> Callable[[SimulatedRoom], None]:
    def begin(room: SimulatedRoom) -> None:
        room.add_agents_who_keep_asking_each_other("ann", "bob", turn_takes=seconds)
        room.send("ann")

    return begin


def _thanks(room: SimulatedRoom) -> None:
    room.add_agent("ann", "@bob Thank you!", 60)
    room.add_agent("bob", "@ann Thank you!", 60)
    room.send("ann")


def _fan_out(room: SimulatedRoom) -> None:
    for name in ("ann", "bob", "cy", "dee"):
        room.add_agent(name, lambda *_: f"@all Point {len(room.requests)}.", 60)
    room.send("ann")


def _door(sender: Callable[[TurnRequest], str]) -> Callable[[SimulatedRoom], None]:
    def begin(room: SimulatedRoom) -> None:
        def knocks(request: TurnRequest, _: Emit) -> str:
            other = "bob" if request.agent.name == "ann" else "ann"
            room.insert_at_the_door(sender(request), other, f"Point {len(room.requests)}.")
            return "NO_REPLY"

        room.add_agent("ann", knocks, 60)
        room.add_agent("bob", knocks, 60)
        room.send("ann")

    return begin


_RUNAWAYS = {
    "Two agents keep asking each other, and a turn takes a second": _loop(1),
    "The same, but a turn takes a minute": _loop(60),
    "Two agents thank each other in the same words": _thanks,
    "Four agents each answer `@all`": _fan_out,
    "Two agents write to each other with SQL, not in their replies": _door(
        lambda request: request.agent.name
    ),
    "The same, under a new sender's name each time": _door(
        lambda r: f"guest{r.env['AGENTROOM_TURN']}"
    ),
}


def measure(_: Project) -> Iterator[Figure]:
    for name, begin in _RUNAWAYS.items():
        ours = _turns(begin)
        windows_alone = _turns(begin, thread_hops=_NO_LIMIT, echo=False, daily_turns=_NO_LIMIT)
        yield Figure(
            name,
            f"{ours:,} turns",
            f"{windows_alone:,} turns",
            "within `daily_turns`",
            ours <= Limits().daily_turns,
        )


def _turns(begin: Callable[[SimulatedRoom], None], **limits: object) -> int:
    with tempfile.TemporaryDirectory() as folder, closing(SimulatedRoom(Path(folder))) as room:
        room.limit(**limits)
        begin(room)
        room.run_for(hours=23.99)
        return int(room.turn_count)
