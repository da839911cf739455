"""How soon the next turn is on the ledger, beside a bridge that polls every 4 s."""

import asyncio
import sqlite3
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import closing

from agentroom.engine.agents.interface import Emit, RunAgent, TurnRequest
from agentroom.engine.config.schema import AgentConfig, Config, Limits
from agentroom.engine.engine import Engine
from bench.scratch import Figure, Project

METHOD = """
Another process inserts 200 messages with SQL, at random moments. An agent answers each one with a
message to a second agent. Each time ends when the next agent starts, after its turn is committed to
the ledger. The agents are scripted functions in the engine's process. The baseline is a thread that
polls the same database. Only in the last row can the agents change files, so that git records a
small project between the two turns.
"""
SAMPLES = 200
POLL_SECONDS = 4

# Prints the time just before each commit. Its pauses are random, so no poll is in step with it.
_WRITER = f"""
import random, sqlite3, sys, time
room = sqlite3.connect(sys.argv[1], timeout=30)
for _ in range({SAMPLES}):
    time.sleep(random.uniform(0.1, 0.2))
    room.execute("INSERT INTO inbox (from_agent, to_agent, body) VALUES ('user', 'ann', 'go')")
    print(time.time())
    room.commit()
"""


class Stopwatch:
    """Scripted agents that note the time. An agent starts only once its row is committed."""

    def __init__(self) -> None:
        self.started: dict[str, list[float]] = {"ann": [], "bob": []}
        self.replied: list[float] = []

    async def kinds(self, _: str) -> RunAgent:
        return self._run

    async def _run(self, request: TurnRequest, _: Emit) -> str:
        self.started[request.agent.name].append(time.time())
        if request.agent.name == "bob":
            return "NO_REPLY"
        await asyncio.sleep(0.02)
        self.replied.append(time.time())
        return "@bob over to you"


def measure(project: Project) -> Iterator[Figure]:
    watch, recorded = Stopwatch(), Stopwatch()
    committed, polled = asyncio.run(_run(project, watch, "openai"))
    yield _figure("an agent's reply", watch.replied, watch.started["bob"], polled["ann"], 10)
    yield _figure("another process's message", committed, watch.started["ann"], polled["user"], 75)
    _, polled = asyncio.run(_run(project, recorded, "command"))
    yield _figure(
        "a recorded turn's reply", recorded.replied, recorded.started["bob"], polled["ann"]
    )


def _figure(
    name: str, starts: list[float], ends: list[float], polled: list[float], target: int = 0
) -> Figure:
    ours = _delays(starts, ends)
    p50, p99 = statistics.median(ours), statistics.quantiles(ours, n=100)[98]
    return Figure(
        f"From {name} to the next turn, median (p99)",
        f"{p50:.1f} ms ({p99:.0f} ms)",
        f"{statistics.median(_delays(starts, polled)):.0f} ms, by a 4 s poll",
        f"under {target} ms" if target else "–",
        not target or p50 < target,
    )


async def _run(
    project: Project, watch: Stopwatch, kind: str
) -> tuple[list[float], dict[str, list[float]]]:
    folder = str(project.folder)
    agents = {name: AgentConfig(name, kind, folder, 60) for name in watch.started}
    limits = Limits(dispatches=9999, hops=9999, daily_turns=9999)
    config = Config(folder, f"{folder}/{kind}.db", agents, limits=limits)
    async with Engine(config, kinds=watch.kinds) as engine:
        serving = asyncio.create_task(engine.serve())
        writer = await asyncio.create_subprocess_exec(
            sys.executable, "-c", _WRITER, config.db, stdout=asyncio.subprocess.PIPE
        )
        polled = await asyncio.to_thread(_poll, config.db)
        printed, _ = await writer.communicate()
        engine.shut_down()
        await serving
    return [float(line) for line in printed.split()], polled


def _poll(db: str) -> dict[str, list[float]]:
    """When a poller first sees each message, by sender."""
    seen: dict[str, list[float]] = {"user": [], "ann": []}
    newest = 0
    with closing(sqlite3.connect(db)) as room:
        while len(seen["ann"]) < SAMPLES:
            time.sleep(POLL_SECONDS)
            rows = room.execute("SELECT id, sender FROM messages WHERE id > ?", [newest])
            for message, sender in rows.fetchall():
                seen[sender].append(time.time())
                newest = message
    return seen


def _delays(starts: list[float], ends: list[float]) -> list[float]:
    return [1000 * (end - start) for start, end in zip(starts, ends, strict=True)]
