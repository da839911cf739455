"""What the first human has yet to see. However much that is, a read looks only at the newest."""

from typing import NamedTuple

from agentroom.engine.store.threads import FIRST_HUMAN
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.messages import GUARD_REASONS
from agentroom.engine.values.needs import NEEDS_COUNTED
from agentroom.engine.values.tasks import Verdict
from agentroom.engine.values.turns import Cause

_WORD = "id, thread, coalesce(dropped_at, at) AS at, sender, recipient, verdict, detail"
_NEWEST = f"DESC LIMIT {NEEDS_COUNTED}"
_NEWEST_DROPS = f"SELECT id FROM messages WHERE state = 'dropped' ORDER BY drop_order {_NEWEST}"
_NEWEST_WARNED = f"SELECT id FROM turns WHERE warnings IS NOT NULL ORDER BY id {_NEWEST}"
_NEWEST_UNREAD = f"SELECT message FROM unread WHERE human_key = ? ORDER BY message {_NEWEST}"
_IS_QUIET = (
    "thread NOT IN (SELECT thread FROM tasks) AND NOT EXISTS"
    " (SELECT 1 FROM messages AS other INDEXED BY messages_waiting_in_thread WHERE"
    " other.thread = messages.thread AND state = 'waiting' AND recipient_role = 'agent')"
)
_IS_ANOTHERS_QUESTION = (
    f"(verdict IS '{Verdict.NEEDS_INPUT}'"
    " AND sender_key != (SELECT sender_key FROM messages WHERE id = ?2))"
)


class Word(NamedTuple):
    id: int
    thread: int
    at: float
    sender: str
    recipient: str
    verdict: str | None
    # Of a drop.
    detail: str | None
    start: str = ""


class Denial(NamedTuple):
    turn: int
    at: float
    agent: str
    thread: int | None
    # Under which the inbox shows it.
    message: int | None
    text: str


def words(tx: Transaction, human_key: str) -> list[Word]:
    """Questions, and mail in threads that are quiet. Newest first."""
    rows = tx.execute(
        f"SELECT {_WORD}, substr(body, 1, 200) AS start FROM messages WHERE id IN"
        f" (SELECT * FROM ({_NEWEST_UNREAD}) UNION SELECT * FROM ({_NEWEST_UNREAD}))"
        f" AND (verdict = ? OR {_IS_QUIET}) ORDER BY id DESC",
        human_key,
        FIRST_HUMAN,
        Verdict.NEEDS_INPUT,
    )
    return [Word(**row) for row in rows]


def guard_drops(tx: Transaction) -> list[Word]:
    rows = tx.execute(
        f"SELECT {_WORD} FROM messages WHERE id IN ({_NEWEST_DROPS}) AND resent_as IS NULL"
        f" AND reason IN ({', '.join('?' * len(GUARD_REASONS))})"
        " AND id NOT IN (SELECT message FROM seen_drops) ORDER BY id DESC",
        *GUARD_REASONS,
    )
    return [Word(**row) for row in rows]


def denials(tx: Transaction) -> list[Denial]:
    """Of turns that a setting could have allowed more."""
    causes = [cause for cause in Cause if not cause.is_read_only]
    rows = tx.execute(
        "SELECT id AS turn, started_at AS at, agent, thread, denial AS text, (SELECT max(id) FROM"
        " messages WHERE thread = turns.thread AND turns.id IN (written_by, handled_by)) AS message"
        f" FROM turns WHERE id IN ({_NEWEST_WARNED}) AND denial IS NOT NULL"
        " AND id NOT IN (SELECT turn FROM seen_denials)"
        f" AND cause IN ({', '.join('?' * len(causes))}) AND outcome != 'running' ORDER BY id DESC",
        *causes,
    )
    return [Denial(**row) for row in rows]


def see_thread(tx: Transaction, human_key: str, thread: int, up_to: int, *, drops: bool) -> None:
    """Its drops, or else all its messages but the questions that others have asked."""
    earlier = "SELECT id FROM messages WHERE thread = ?1 AND id <= ?2"
    earlier += " AND state = 'dropped'" if drops else f" AND NOT {_IS_ANOTHERS_QUESTION}"
    tx.execute(
        f"DELETE FROM unread WHERE message IN ({earlier}) AND human_key IN (?3, ?4)",
        *(thread, up_to, human_key, FIRST_HUMAN),
    )
    if drops:
        tx.execute(f"INSERT OR IGNORE INTO seen_drops {earlier}", thread, up_to)


def see_denial(tx: Transaction, turn: int) -> None:
    tx.execute("INSERT OR IGNORE INTO seen_denials VALUES (?)", turn)


def see_all(tx: Transaction, human_key: str) -> None:
    tx.execute("DELETE FROM unread WHERE human_key IN (?, ?)", human_key, FIRST_HUMAN)
    tx.execute(f"INSERT OR IGNORE INTO seen_drops {_NEWEST_DROPS}")
    tx.execute(f"INSERT OR IGNORE INTO seen_denials {_NEWEST_WARNED}")
