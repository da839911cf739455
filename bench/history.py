"""A room with a long past, written straight into its tables."""

import json
import random
import sqlite3
import time
from contextlib import closing

from bench.scratch import AGENTROOM, Project

DAYS = 90
_WORDS = [
    "the",
    "retry",
    "in",
    "charge",
    "sends",
    "no",
    "idempotency",
    "key",
    "so",
    "a",
    "timeout",
    "can",
    "bill",
    "a",
    "customer",
    "twice",
    "and",
    "the",
    "webhook",
    "handler",
    "replays",
    "on",
    "every",
    "error",
    "which",
    "hides",
    "it",
    "from",
    "our",
    "tests",
]
_CODE = (
    "```python\ndef charge(cart):\n    for attempt in range(3):  # no key\n        pay(cart)\n```"
)
_JAPANESE = "決済の再試行で冪等キーが送られていません。"


def bodies() -> list[str]:
    """From three words to 400, about 450 bytes on average; some with Markdown, code or Japanese."""
    chance = random.Random(1)

    def body(number: int) -> str:
        length = chance.choice([3, 8, 15, 25, 40, 60, 90, 150, 400])
        text = " ".join(chance.choices(_WORDS, k=length))
        extra = {0: _CODE, 1: "- **first**, `cart.py`\n- second", 2: _JAPANESE}.get(number % 10, "")
        return f"{text}\n{extra}".strip()

    return [body(number) for number in range(997)]


def fill(project: Project, count: int) -> str:
    """Message N is alone in thread N, and every fourth has a turn. Returns the database's path."""
    db: str = json.loads(project.run(AGENTROOM, "status", "--json"))["db"]
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :count)"
    values = {
        "count": count,
        "start": time.time() - DAYS * 86400,
        "step": (DAYS - 1) * 86400 / count,
    }
    with closing(sqlite3.connect(db)) as room:
        with room:
            room.execute("CREATE TEMP TABLE texts (id INTEGER PRIMARY KEY, text TEXT)")
            room.executemany("INSERT INTO texts VALUES (?, ?)", enumerate(bodies()))
            for statement in (
                "INSERT INTO threads (id, deliveries) SELECT i, 1 FROM n",
                "INSERT INTO messages (thread, sender, sender_key, sender_role, recipient,"
                " recipient_key, recipient_role, at, delivered_at, delivery, state, written_by,"
                " body)"
                " SELECT i, 'ann', 'ann', 'agent', 'user', 'user', 'human', :start + i * :step,"
                " :start + i * :step, 1, 'done', iif(i % 4, NULL, i / 4),"
                " (SELECT text FROM texts WHERE id = i % 997) FROM n",
                "INSERT INTO turns (agent, agent_key, cause, sender, thread, runner, started_at,"
                " time_limit, ended_at, outcome, input_tokens, output_tokens, cost_usd)"
                " SELECT 'ann', 'ann', 'message', 'user', i, '', :start + i * :step - 9, 60,"
                " :start + i * :step, 'ok', 9000, 300, 0.03 FROM n WHERE i % 4 = 0",
                "INSERT INTO unread SELECT 'user', i FROM n",
            ):
                room.execute(f"{numbers} {statement}", values)
        room.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return db
