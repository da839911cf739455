"""`gate block` and `gate unblock`. Each returns what to tell the human."""

from agentroom.engine.config.gate_schema import GateConfig
from agentroom.engine.gate.clock_rules import when
from agentroom.engine.gate.state_file import StateFile
from agentroom.engine.store import events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.room import Room
from agentroom.engine.values.text import counted, joined
from agentroom.engine.values.times import duration_text, iso_time


def block(room: Room, gate: GateConfig, seconds: float) -> str:
    now = room.clock()
    said = f"blocked until {when(gate, now + seconds, now)}"
    warning = _set(room, gate, iso_time(now + seconds), said)
    passing = [
        f"the floor (max_skip: {counted(gate.max_skip, 'skip')} in a row"
        + (f"; max_idle: {duration_text(gate.max_idle)})" if gate.max_idle else ")"),
        *(rule.key for rule in gate.triggers if not rule.suppressible),
    ]
    return joined(
        " ",
        [
            f"{gate.name} is {said}. A block does not hold {' or '.join(passing)}.",
            "The hard stop is: agentroom pause",
            warning,
        ],
    )


def unblock(room: Room, gate: GateConfig) -> str:
    return joined(" ", [f"{gate.name} is not blocked now.", _set(room, gate, None, "unblocked")])


def _set(room: Room, gate: GateConfig, until: str | None, said: str) -> str | None:
    file = StateFile(gate.state_file)
    with file.locked(room.clock) as state:
        warning = file.write(state, {"blocked_until": until})
    # It also tells the screens to read the file again.
    room.write(events.record, EventKind.GATE, text=f"{gate.name}: {said}")
    return warning
