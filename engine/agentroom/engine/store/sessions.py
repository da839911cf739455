"""The session that an agent keeps for each thread."""

import json
import os
from typing import NamedTuple

from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.turns import Session


class SavedSession(NamedTuple):
    session: Session
    # How much of the thread's memory it holds.
    seen_delivery: int


def find(tx: Transaction, agent: AgentConfig, thread: int) -> SavedSession | None:
    """Returns the agent's session in the thread, unless its kind or its folder has changed."""
    row = tx.execute(
        "SELECT session_id, totals, seen_delivery FROM sessions"
        " WHERE thread = ? AND agent_key = ? AND kind = ? AND cwd = ?",
        thread,
        agent.key,
        agent.kind,
        os.fsencode(agent.cwd),
    ).fetchone()
    return SavedSession(Session(row[0], json.loads(row[1])), row[2]) if row else None


def save(tx: Transaction, agent: AgentConfig, thread: int, saved: SavedSession) -> None:
    tx.execute(
        "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?)",
        thread,
        agent.key,
        agent.kind,
        os.fsencode(agent.cwd),
        saved.session.id,
        json.dumps(saved.session.totals),
        saved.seen_delivery,
    )


def forget(tx: Transaction, agent: AgentConfig, thread: int) -> None:
    tx.execute("DELETE FROM sessions WHERE thread = ? AND agent_key = ?", thread, agent.key)
