"""Runs one turn of a real kind of agent, with no room around it."""

import asyncio
import os
from dataclasses import dataclass

from agentroom.engine.agents.interface import AgentError, Request, load_kind
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.turns.progress import Progress
from agentroom.engine.values.turns import Failure, Trace
from tests.support.simulation import NOON


@dataclass
class Ran:
    trace: Trace
    reply: str | None = None
    failure: Failure | None = None


def run_agent(kind, prompt="hello", *, session=None, env=None, cwd="/", timeout=90, **settings):
    agent = AgentConfig("ann", kind, str(cwd), timeout, **settings)
    request = Request(agent, prompt, session, {**os.environ, **(env or {})}, lambda: NOON)
    progress = Progress(None, [])
    try:
        reply = asyncio.run(load_kind(kind)(request, progress.apply))
    except AgentError as error:
        return Ran(progress.final(), failure=error.failure)
    return Ran(progress.final(), reply)
