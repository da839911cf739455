"""`pause`: holds an agent, or the room."""

import os
from collections.abc import Callable
from contextlib import closing

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.engine import controls
from agentroom.engine.config.places import known_rooms, rooms_dir, rooms_in
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.store import ledger
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError, ConfigError, UsageError
from agentroom.engine.values.text import one_line


def pause(call: Invocation) -> int:
    if call.args.all:
        return in_every_room(call, controls.pause_room, allows_older=True)
    do_without_a_bad_config(call)
    with call.room(is_urgent=True, allows_older=True) as room:
        show(room.write(controls.pause, call.config, call.args.agent))
    return 0


def in_every_room(
    call: Invocation, change: Callable[[Transaction], str], *, allows_older: bool = False
) -> int:
    """Makes the change in each of the user's rooms that can be opened, and reads no config."""
    if call.args.agent is not None:
        raise UsageError("--all is for whole rooms. Leave out the agent's name.")
    found = [known for known in known_rooms(rooms_dir()) if os.path.isfile(known.db)]
    failures = 0
    for known in found:
        try:
            with closing(Room(known.db, allows_older=allows_older)) as room:
                show(f"{one_line(known.project or known.name, 2000)}: {room.write(change)}")
        except AgentroomError as error:
            failures += 1
            note(f"! {error}")
    if not found:
        note("No rooms.")
    return 1 if failures else 0


def do_without_a_bad_config(call: Invocation) -> None:
    """Finds the running room if its config has gone bad, so that it can still be stopped."""
    try:
        _ = call.config
    except ConfigError as problem:
        places = call.places
        in_use = [
            room.db for room in rooms_in(places.room_folder) if Locks(room.db).running_processes
        ]
        if len(in_use) != 1:
            raise
        call.config = Config(places.project, in_use[0], agents={})
        if getattr(call.args, "agent", None) is not None:
            with call.room(is_urgent=True, allows_older=True) as room:
                name = room.read(ledger.spelling_of, call.args.agent)
            if name is None:
                raise ConfigError(
                    f"{problem}\nMeanwhile, you can pause the room: agentroom pause"
                ) from None
            agent = AgentConfig(name, "command", places.project, timeout=0)
            call.config = call.config._replace(agents={agent.key: agent})
        note(f"{problem}\n{in_use[0]} still runs under its last good config, so this goes ahead.")
