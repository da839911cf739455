"""How many turns a second reach the disk, and how the engine does with many agents at once."""

import asyncio
import json
import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime

from agentroom.engine.agents.interface import Emit, RunAgent, TurnRequest
from agentroom.engine.bridge import send
from agentroom.engine.config.schema import AgentConfig, Config, Limits
from agentroom.engine.engine import Engine
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.messages import Message
from bench.history import fill
from bench.scratch import AGENTROOM, Figure, Project, scratch_project

METHOD = """
One `agentroom send all --wait` goes to 50 agents. Each agent is a real process that sleeps for 5 s.
"""
TURNS = 300
ROUNDS = 5
CROWD = 50
CROWD_SECONDS = 5

_BARE_TABLES = """
PRAGMA journal_mode = WAL;
CREATE TABLE messages (id INTEGER PRIMARY KEY, state TEXT, body TEXT);
CREATE INDEX waiting ON messages (id) WHERE state = 'waiting';
CREATE TABLE turns (id INTEGER PRIMARY KEY, started_at REAL, outcome TEXT);
CREATE INDEX by_start ON turns (started_at);
"""


def measure(project: Project) -> Iterator[Figure]:
    """For the first two figures, one in-process agent answers waiting messages, with every commit
    synced. Their baseline is the least that a turn could be: two synced transactions on two small
    tables, each called from the event loop on another thread.
    """
    with scratch_project() as old:
        rooms = fill(project, 1_000), fill(old, 1_000_000)
        rounds = [
            [
                asyncio.run(_bare(f"{project.folder}/bare-{n}.db")),
                *(asyncio.run(_ours(db)) for db in rooms),
            ]
            for n in range(ROUNDS)
        ]
    bare, young, aged = map(statistics.median, zip(*rounds, strict=True))
    yield Figure(
        "Durable turns a second",
        f"{young:.0f}, {young / bare:.0%}",
        f"{bare:.0f}, two bare transactions",
        "–",
        True,
        is_on_page=False,
    )
    yield Figure(
        "The same with a million messages of history",
        f"{aged:.0f}, {aged / young:.0%}",
        f"{young:.0f}, with a thousand",
        "80%",
        aged >= 0.8 * young,
        is_on_page=False,
    )
    yield _crowd(project)


def _config(db: str) -> Config:
    limits = Limits(dispatches=10**6, daily_turns=10**6)
    return Config("/", db, {"ann": AgentConfig("ann", "command", "/", 60)}, limits=limits)


def _post(tx: Transaction, config: Config, count: int) -> list[Message]:
    # Each round begins a day with no turns, as the default daily limit would have it.
    tx.execute("UPDATE turns SET started_at = started_at - 1e6 WHERE started_at > ?", tx.now - 1e5)
    return [send.send_message(tx, config, ["ann"], "Go.")[0] for _ in range(count)]


async def _ours(db: str) -> float:
    config = _config(db)

    async def kinds(_: str) -> RunAgent:
        return answer

    async def answer(request: TurnRequest, emit: Emit) -> str:
        started.append(time.perf_counter())
        if len(started) > TURNS:
            engine.shut_down()
        return "Done."

    started: list[float] = []
    async with Engine(config, kinds=kinds) as engine:
        await engine.room.write(_post, config, TURNS + 1)
        await engine.serve()
    return TURNS / (started[-1] - started[0])


async def _bare(db: str) -> float:
    with closing(sqlite3.connect(db, check_same_thread=False, isolation_level=None)) as file:
        file.executescript(f"{_BARE_TABLES} PRAGMA synchronous = FULL")
        file.executemany("INSERT INTO messages VALUES (NULL, 'waiting', 'Go.')", [()] * TURNS)

        def claim() -> tuple[int, int | None]:
            file.execute("BEGIN IMMEDIATE")
            (message,) = file.execute(
                "SELECT min(id) FROM messages WHERE state = 'waiting'"
            ).fetchone()
            file.execute("SELECT count(*) FROM turns WHERE started_at > ?", [time.time() - 300])
            file.execute("UPDATE messages SET state = 'running' WHERE id = ?", [message])
            turn = file.execute("INSERT INTO turns VALUES (NULL, ?, 'running')", [time.time()])
            file.execute("COMMIT")
            return message, turn.lastrowid

        def finish(message: int, turn: int | None) -> None:
            file.execute("BEGIN IMMEDIATE")
            file.execute("UPDATE turns SET outcome = 'ok' WHERE id = ?", [turn])
            file.execute("UPDATE messages SET state = 'done' WHERE id = ?", [message])
            file.execute("INSERT INTO messages VALUES (NULL, 'done', 'Done.')")
            file.execute("COMMIT")

        began = time.perf_counter()
        for _ in range(TURNS):
            await asyncio.to_thread(finish, *await asyncio.to_thread(claim))
        return TURNS / (time.perf_counter() - began)


def _crowd(project: Project) -> Figure:
    agent = f'{{ kind = "command", command = "sleep {CROWD_SECONDS}; echo Done." }}'
    lines = [f"agents.a{number} = {agent}" for number in range(CROWD)]
    (project.folder / "agentroom.toml").write_text(
        "\n".join(['room.db = "crowd.db"', "limits.dispatches = 99", *lines])
    )
    project.run(AGENTROOM, "trust")
    began = time.perf_counter()
    project.run(AGENTROOM, "send", "all", "Go.", "--wait")
    taken = time.perf_counter() - began
    turns = [json.loads(line) for line in project.run(AGENTROOM, "turns", "--json").splitlines()]
    last_start = max(datetime.fromisoformat(turn["started_at"]) for turn in turns)
    together = sum(datetime.fromisoformat(turn["ended_at"]) > last_start for turn in turns)
    well = sum(turn["outcome"] == "ok" for turn in turns)
    return Figure(
        f"{CROWD} agents asked at once",
        f"{taken:.1f} s; {together} ran together, {well} answered",
        f"{CROWD_SECONDS} s, one agent's own time",
        f"all {CROWD}",
        together == well == CROWD,
    )
