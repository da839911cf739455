"""`serve`."""

import asyncio
import time
from contextlib import closing

from agentroom.cli.engine import EventLog, log_line, run_engine
from agentroom.cli.invocation import Invocation
from agentroom.engine.engine import Engine
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import ConfigError


def serve(call: Invocation) -> int:
    config = call.config
    if not config.is_set_up:
        raise ConfigError(
            f"There is no config, so there is nothing to serve. Write {call.places.project_file} "
            "with: agentroom init"
        )
    with closing(Room(config.db)) as room:
        log = room.read(EventLog)

    async def work(engine: Engine) -> None:
        if not engine.try_to_serve():
            log_line(time.time(), "standby", "standing by: another process serves this room")
        announcer = asyncio.create_task(_announce_service(engine))
        await engine.serve(until_idle=call.args.until_idle)
        announcer.cancel()

    run_engine(call, work, log)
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
