"""Pauses of an agent or the room, and the breaker's count of failures."""

from agentroom.engine.store import events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import Advice, AgentroomError, Remedy
from agentroom.engine.values.members import name_key
from agentroom.engine.values.outcomes import Pause

# In place of an agent's name.
ROOM = ""


def current(tx: Transaction, agent: str) -> Pause | None:
    row = tx.execute(
        "SELECT * FROM pauses WHERE agent_key = ? AND (until IS NULL OR until > ?)",
        name_key(agent),
        tx.now,
    ).fetchone()
    return Pause(row["reason"], row["until"], bool(row["is_by_a_human"])) if row else None


def holding(tx: Transaction, agent: str) -> Pause | None:
    """Returns the pause that keeps an agent from starting a turn: its own, or the room's."""
    return current(tx, agent) or current(tx, ROOM)


def refusal(tx: Transaction, agent: str) -> AgentroomError | None:
    """Returns the error that tells of such a pause, and of how to lift it."""
    if agent != ROOM and (pause := current(tx, agent)):
        advice = Advice(f"Release it with: agentroom resume {agent}", Remedy.RESUME_AGENT)
        return AgentroomError(f"{agent} is paused ({pause.reason}).", advice)
    if current(tx, ROOM):
        advice = Advice("Release it with: agentroom resume", Remedy.RESUME_ROOM)
        return AgentroomError("The room is paused.", advice)
    return None


def require_free(tx: Transaction, agent: str) -> None:
    if error := refusal(tx, agent):
        raise error


def hold_text(tx: Transaction, agent: str) -> str | None:
    return str(error) if (error := refusal(tx, agent)) else None


def put(tx: Transaction, agent: str, pause: Pause) -> None:
    sql = "INSERT OR REPLACE INTO pauses VALUES (?, ?, ?, ?)"
    tx.execute(sql, name_key(agent), pause.reason, pause.until, pause.is_by_a_human)
    events.record(tx, EventKind.PAUSED, text=f"{agent or 'the room'}: {pause.reason}")


def lift(tx: Transaction, agent: str) -> None:
    if tx.execute("DELETE FROM pauses WHERE agent_key = ?", name_key(agent)).rowcount:
        set_failure_streak(tx, agent, 0)
        events.record(tx, EventKind.RESUMED, text=agent or "the room")


def next_lift(tx: Transaction) -> float | None:
    at: float | None = tx.value("SELECT min(until) FROM pauses")
    return at


def lift_expired(tx: Transaction) -> None:
    for (agent,) in tx.execute("SELECT agent_key FROM pauses WHERE until <= ?", tx.now).fetchall():
        lift(tx, agent)


def failure_streak(tx: Transaction, agent: str) -> int:
    sql = "SELECT failures FROM failure_streaks WHERE agent_key = ?"
    return int(tx.value(sql, name_key(agent)) or 0)


def set_failure_streak(tx: Transaction, agent: str, failures: int) -> None:
    if failures != failure_streak(tx, agent):
        tx.execute(
            "INSERT OR REPLACE INTO failure_streaks VALUES (?, ?)", name_key(agent), failures
        )
