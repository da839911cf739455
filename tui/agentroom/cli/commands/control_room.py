"""`agentroom` with no command."""

import asyncio
import os
from contextlib import closing
from functools import partial

from agentroom.cli.input import require_terminal
from agentroom.cli.invocation import Invocation
from agentroom.engine.config.schema import Config
from agentroom.engine.config.trust import UntrustedConfigError, grant_trust
from agentroom.engine.engine import Engine
from agentroom.engine.store.room import Room
from agentroom.engine.store.room_thread import RoomThread
from agentroom.tui.app import run_control_room


def open_room(call: Invocation) -> int:
    require_terminal("The control room needs a terminal. To run without one: agentroom serve")
    config = _trusted_config(call)
    if not config.is_set_up:
        return _first_run(call)
    # A room that is refused should say so before the screen is taken over.
    with closing(Room(config.db)):
        pass
    engine = Engine(config, RoomThread(config.db, is_checked=True), places=call.places)
    return run_control_room(engine, go_on=partial(_go_on, call))


async def _go_on(call: Invocation, engine: Engine) -> None:
    """Continues with the screen closed, until the work that was running is done."""
    from agentroom.cli.engine import EventLog, report_on, stoppable

    with stoppable(engine):
        log = await engine.room.read(EventLog)
        call.detach("serve --stop")
        reporter = asyncio.create_task(report_on(engine, log))
        await engine.with_notifications(engine.finish_work())
        reporter.cancel()


def _first_run(call: Invocation) -> int:
    # Here, since a room that is set up has no time to load httpx before its first screen.
    from agentroom.cli.commands.demo import demo
    from agentroom.cli.commands.init import set_up
    from agentroom.engine.setup.init import find_agents
    from agentroom.tui.welcome import Welcome, WelcomeChoice

    found = asyncio.run(find_agents(os.environ))
    choice = Welcome(call.places, found).run()
    if choice is WelcomeChoice.YES:
        set_up(call.places, call.places.project_file, found)
        del call.config
        return open_room(call)
    return demo(call) if choice is WelcomeChoice.DEMO else 0


def _trusted_config(call: Invocation) -> Config:
    try:
        return call.config
    except UntrustedConfigError as untrusted:
        from agentroom.tui.welcome import TrustQuestion, WelcomeChoice

        if TrustQuestion(untrusted, call.places).run() is not WelcomeChoice.YES:
            raise
        grant_trust(call.places, untrusted.file)
        return call.config
