"""`gate block` and `gate unblock`. Each returns what to tell the human."""

from agentroom.engine.config.schema import GateConfig
from agentroom.engine.gate.rules.clock import seconds_to_floor, when
from agentroom.engine.gate.state import GateState
from agentroom.engine.gate.state_file import StateFile
from agentroom.engine.store import events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.room import Room
from agentroom.engine.values.text import counted, joined
from agentroom.engine.values.times import duration_text, iso_time


def block_gate(room: Room, gate: GateConfig, seconds: float) -> str:
    now = room.clock()
    said = f"blocked for {duration_text(seconds)}, until {when(gate, now + seconds, now)}"
    before, warning = _set(room, gate, iso_time(now + seconds), said)
    by_clock = gate.max_idle and f"max_idle: {duration_text(gate.max_idle)}"
    floor = joined("; ", [f"max_skip: {counted(gate.max_skip, 'skip')} in a row", by_clock])
    passing = [f"the floor ({floor})", *(r.key for r in gate.triggers if not r.suppressible)]
    floor_in = seconds_to_floor(gate, before)
    sentences = [
        f"{gate.name} is {said}. A block does not hold {' or '.join(passing)}.",
        floor_in < seconds
        and f"max_skip or max_idle will force a run in about {duration_text(floor_in)}.",
        "The hard stop is: agentroom pause",
        warning,
    ]
    return joined(" ", sentences)


def unblock_gate(room: Room, gate: GateConfig) -> str:
    before, warning = _set(room, gate, None, "unblocked")
    was_blocked = (before.blocked_until or 0) > before.now
    return joined(
        " ", [f"{gate.name} {'is unblocked' if was_blocked else 'was not blocked'}.", warning]
    )


def _set(
    room: Room, gate: GateConfig, until: str | None, said: str
) -> tuple[GateState, str | None]:
    """Stores the end of a block. Returns the earlier state, and any warning."""
    file = StateFile(gate.state_file)
    with file.locked(room.clock) as state:
        warning = file.write(state, {"blocked_until": until})
    # It also tells the screens to read the file again.
    room.write(events.record, EventKind.GATE, text=f"{gate.name}: {said}")
    return state, warning
