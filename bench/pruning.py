"""`prune` on a million messages, beside a serving engine and a writer at the SQL door."""

import json
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing

from bench.scratch import AGENTROOM, Figure, Project

METHOD = """
`prune` runs four times on a room of a million messages, while `serve` runs and another process
inserts messages with SQL. The figures are how long `prune` takes, and how long that writer waits. A
command gives up after waiting for 30 s. The first prune of a room rewrites the whole file, and so
does one that leaves little: those are the first row and the last.
"""
_MESSAGES = 1_000_000
_DAYS = 100
_FILL = f"""
PRAGMA synchronous = OFF;
CREATE TEMP TABLE n AS WITH RECURSIVE r(i) AS
    (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < {_MESSAGES})
    SELECT i, (i + 9) / 10 AS thread,
    strftime('%s') - 3600 - ({_MESSAGES} - i) * {_DAYS * 86400 / _MESSAGES} AS at FROM r;
BEGIN;
INSERT INTO threads (id) SELECT DISTINCT thread FROM n;
INSERT INTO messages (id, thread, sender, sender_key, sender_role, recipient, recipient_key,
    recipient_role, at, state, delivered_at, hop, fingerprint, body)
    SELECT i, thread, 'ann', 'ann', 'agent', 'bob', 'bob', 'agent', at, 'done', at, 1,
    randomblob(16), hex(randomblob(20 + i % 260)) FROM n;
INSERT INTO turns (id, agent, agent_key, cause, sender, thread, runner, started_at, time_limit,
    ended_at, outcome)
    SELECT thread, 'bob', 'bob', 'message', 'ann', thread, '', at, 9, at, 'ok' FROM n
    WHERE i % 10 = 0;
INSERT INTO prompts SELECT id, hex(randomblob(400)) FROM turns;
INSERT INTO traces SELECT id, '[]', '', hex(randomblob(150)) FROM turns;
INSERT INTO events (at, kind, message) SELECT at, 'posted', i FROM n;
COMMIT
"""


def measure(project: Project) -> Iterator[Figure]:
    db = json.loads(project.run(AGENTROOM, "status", "--json"))["db"]
    with closing(sqlite3.connect(db)) as file:
        file.executescript(_FILL)
    with _start(project, "serve") as engine:
        try:
            # The first rewrites all that stays, the next two shrink in steps, the last rewrites.
            for age in ("99d", "98d", "50d", "5d"):
                yield _prune(project, db, age)
                assert engine.poll() is None
        finally:
            engine.terminate()


def _prune(project: Project, db: str, age: str) -> Figure:
    began, waits = time.perf_counter(), []
    with (
        _start(project, "prune", "--older-than", age, "--yes", "--json") as prune,
        closing(sqlite3.connect(db, timeout=120, isolation_level=None)) as door,
    ):
        door.execute("PRAGMA wal_autocheckpoint = 0")
        while prune.poll() is None:
            asked = time.perf_counter()
            door.execute("INSERT INTO inbox VALUES (NULL, 'ci', 'user', 'hello')")
            waits.append(time.perf_counter() - asked)
            time.sleep(0.05)
        done = json.loads(prune.communicate()[0])
    usual = statistics.quantiles(waits, n=100, method="inclusive")
    sizes = " to ".join(f"{done[key] / 2**20:.0f}" for key in ("bytes_before", "bytes_after"))
    return Figure(
        f"`prune` of {done['messages']:,} messages, {sizes} MiB",
        f"{time.perf_counter() - began:.1f} s; a writer waits {usual[49] * 1000:.0f} ms at p50, "
        f"{usual[94] * 1000:.0f} ms at p95, {max(waits):.1f} s at most",
        "–",
        "every wait under 30 s",
        max(waits) < 30,
    )


def _start(project: Project, *words: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [AGENTROOM, *words],
        cwd=project.folder,
        env=project.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
