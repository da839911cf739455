"""Runs one turn of a real kind of agent, with no room around it."""

import asyncio
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from agentroom.engine.agents.interface import AgentError, TurnRequest, load_kind, reply_of
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.turns.progress import TurnProgress
from agentroom.engine.values.turns import Failure, Trace
from tests.support.samples import DATA, ROOT
from tests.support.simulation import NOON

ON_THE_SDK = (sys.executable, str(ROOT / "tests" / "support" / "acp_agent.py"))


@dataclass
class Ran:
    trace: Trace
    reply: str | None = None
    failure: Failure | None = None
    # What it was retrying as it ended.
    setback: Failure | None = None


def run_agent(kind, prompt="hello", *, session=None, env=None, cwd=None, timeout=90, **settings):
    of_turn = {key: settings.pop(key) for key in ("schema", "is_read_only") if key in settings}
    folder = settings.pop("recorded_in", None)
    agent = AgentConfig("ann", kind, str(cwd or folder or Path.home()), timeout, **settings)
    place = Workplace(str(cwd or Path.home()), {**os.environ, **(env or {})})
    request = TurnRequest(agent, prompt, session, place, lambda: NOON, **of_turn)
    progress = TurnProgress(agent, [])
    try:
        reply = asyncio.run(reply_of(load_kind(kind), request, progress.apply))
    except AgentError as error:
        return Ran(progress.final(), failure=error.failure, setback=progress.setback)
    return Ran(progress.final(), reply)


def replay(kind, case, then="exit 0", **options):
    """A stand-in for the CLI prints a recording, and then runs a shell line."""
    options["recorded_in"] = "/home/user/project"
    prints = 'cat "$0.jsonl"; test ! -e "$0.stderr" || cat "$0.stderr" >&2'
    return run_agent(
        kind, command=("sh", "-c", f"{prints}; {then}", str(DATA / kind / case)), **options
    )


def play(kind, *events, then="exit 0", **options):
    """The same for made-up events, or lines."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write("\n".join(e if isinstance(e, str) else json.dumps(e) for e in events))
        file.flush()
        return run_agent(kind, command=("sh", "-c", f'cat "$0"; {then}', file.name), **options)


def recorded_lines(kind, case):
    return (DATA / kind / f"{case}.jsonl").read_text().splitlines()
