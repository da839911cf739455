"""`agentroom` with no command, and `demo`."""

import gc
import os
import sys
from contextlib import closing

from agentroom.cli.invocation import Invocation
from agentroom.engine.config.schema import Config
from agentroom.engine.config.trust import UntrustedConfigError, grant_trust
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import UsageError


def open_room(call: Invocation) -> int:
    _require_terminal("The control room needs a terminal. To run without one: agentroom serve")
    # Starting makes little garbage, and the app goes back to collecting once it is on screen.
    gc.disable()
    from agentroom.engine.engine import Engine
    from agentroom.tui.app import run_control_room

    config = _trusted_config(call)
    if not config.is_set_up:
        return _first_run(call)
    # A room that is refused should say so before the screen is taken over.
    with closing(Room(config.db)):
        pass
    return run_control_room(Engine(config, places=call.places))


def demo(_: Invocation) -> int:
    _require_terminal(
        "The demo needs a terminal. To run a room of your own without one: agentroom serve"
    )
    from agentroom.demo.stage import run_demo

    return run_demo()


def _first_run(call: Invocation) -> int:
    import asyncio

    from agentroom.engine.setup.detection import find_agents
    from agentroom.engine.setup.first_config import write_config
    from agentroom.tui.doorstep import Choice, Welcome

    found = asyncio.run(find_agents(os.environ))
    choice = Welcome(call.places, found).run()
    if choice is Choice.YES:
        write_config(call.places, call.places.project_file, found)
        return open_room(Invocation(call.args))
    return demo(call) if choice is Choice.DEMO else 0


def _trusted_config(call: Invocation) -> Config:
    try:
        return call.config
    except UntrustedConfigError as untrusted:
        from agentroom.tui.doorstep import Choice, TrustQuestion

        if TrustQuestion(untrusted, call.places).run() is not Choice.YES:
            raise
        grant_trust(call.places, untrusted.file)
        return call.config


def _require_terminal(otherwise: str) -> None:
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        raise UsageError(otherwise)
