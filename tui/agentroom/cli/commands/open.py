"""`open`."""

import os
import signal

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note
from agentroom.engine.config.kinds import install_advice
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.setup.handover import interactive_argv
from agentroom.engine.values.errors import AgentroomError


def open_session(call: Invocation) -> int:
    """Becomes the vendor's CLI, and so returns only by failing."""
    agent = call.config.agent(call.args.agent)
    with call.room() as room:
        argv = room.read(interactive_argv, agent, call.args.thread)
    note(f"Opening {agent.name}'s session. What you do there is outside the guards and the ledger.")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.chdir(agent.cwd)
        os.execvpe(argv[0], argv, child_environment(agent.env, {"PWD": agent.cwd}))
    except OSError as error:
        raise AgentroomError(
            f"Cannot start {argv[0]} in {agent.cwd}: {error.strerror}. {install_advice(agent)}"
        ) from None
