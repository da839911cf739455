"""`serve`."""

import asyncio
import time
from contextlib import closing

from agentroom.cli.commands.pause import do_without_a_bad_config
from agentroom.cli.engine import EventLog, log_line, run_engine, stoppable
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.engine.engine import Engine
from agentroom.engine.store import bookmarks, errors, older_rooms
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.room import Room
from agentroom.engine.store.todos import live_nights
from agentroom.engine.values.errors import AgentroomError, ConfigError, UsageError

_STOP_SECONDS = 30


def serve(call: Invocation) -> int:
    if call.args.stop:
        return _stop(call)
    config = call.config
    if not config.is_set_up:
        raise ConfigError(
            f"There is no config, so there is nothing to serve. Write {call.places.project_file} "
            "with: agentroom init"
        )
    with closing(Room(config.db)) as room:
        log = room.read(EventLog)

    if call.args.detach and Locks(config.db).has_lasting_server:
        note("This room is already served with no screen. End that with: agentroom serve --stop")
        return 0

    async def work(engine: Engine) -> bool:
        with stoppable(engine, is_lasting=not call.args.until_idle):
            is_serving = engine.try_to_serve()
            call.detach("serve --stop")
            if not is_serving:
                log_line(time.time(), "standby", "standing by: another process serves this room")
            announcer = asyncio.create_task(_announce_service(engine))
            await engine.serve(until_idle=call.args.until_idle, until_outdated=True)
            announcer.cancel()
        return engine.is_outdated

    if run_engine(call, work, log):
        raise AgentroomError(
            "It has stopped, since agentroom's files were replaced. Start it again."
        )
    return 0


def _stop(call: Invocation) -> int:
    """Ends each process that serves with no screen, and waits so that a script can rely on it."""
    if call.args.detach or call.args.until_idle:
        raise UsageError("--stop cannot be combined with --detach or --until-idle.")
    do_without_a_bad_config(call)
    locks, give_up_at = Locks(call.config.db), time.monotonic() + _STOP_SECONDS
    with call.room(is_urgent=True, allows_older=True) as room:
        if asked := locks.headless:
            room.write(bookmarks.put, bookmarks.TO_STOP, asked)
        asked += room.read(older_rooms.end_unmarked_servers, locks)
        while any(map(locks.is_held, asked)):
            if time.monotonic() > give_up_at:
                raise AgentroomError("It has not ended yet. If it is suspended, resume it.")
            time.sleep(0.03)
        call.catch_up(room)
        show("It has stopped serving." if asked else "Nothing serves this room without a screen.")
        if room.is_older:
            if others := locks.running_processes:
                note(str(errors.in_older_use(room.path, others)))
        elif room.read(live_nights):
            note("Todos are still running. Stop them with: agentroom todo stop")
    return 0


async def _announce_service(engine: Engine) -> None:
    with engine.room.listen() as changes:
        while not engine.is_serving:
            await changes.wait()
    agents = ", ".join(agent.name for agent in engine.config.agents.values()) or "no agents"
    log_line(time.time(), "serving", f"{engine.config.project} with {agents}")
    for gate in engine.config.gates.values():
        if gate.schedule:
            plan = gate.schedule if gate.is_served else "not checked here, since it has no agent"
            log_line(time.time(), "gate", f"{gate.name}: {plan}")
