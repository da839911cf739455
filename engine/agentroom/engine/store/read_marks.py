"""What the first human has yet to see. However much that is, a read looks only at the newest."""

from typing import NamedTuple

from agentroom.engine.store.threads import FIRST_HUMAN
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import name_key
from agentroom.engine.values.messages import GUARD_REASONS, DropReason
from agentroom.engine.values.needs import NEEDS_COUNTED
from agentroom.engine.values.tasks import Verdict
from agentroom.engine.values.turns import Cause

_WORD = "id, thread, coalesce(dropped_at, at) AS at, sender, recipient, verdict, detail"
_NEWEST = f"DESC LIMIT {NEEDS_COUNTED}"
_NEWEST_DROPS = (
    "SELECT id FROM messages INDEXED BY messages_guard_drops WHERE resent_as IS NULL AND reason IN"
    f" ({', '.join(repr(reason.value) for reason in GUARD_REASONS)})"
    # An echo lost nothing, and is how many a thread ends.
    f" AND reason != '{DropReason.ECHO}' ORDER BY drop_order {_NEWEST}"
)
_NEWEST_DENIED = f"SELECT id FROM turns WHERE denial IS NOT NULL ORDER BY id {_NEWEST}"
_OPEN_QUESTIONS = (
    "SELECT id FROM messages AS asked INDEXED BY messages_questions WHERE verdict = 'needs_input'"
    " AND EXISTS (SELECT 1 FROM unread WHERE human_key IN (?1, ?2) AND message = asked.id)"
)
_NEWEST_QUESTIONS = f"{_OPEN_QUESTIONS} ORDER BY id {_NEWEST}"
_NEWEST_UNREAD = f"SELECT message FROM unread WHERE human_key = ?{{}} ORDER BY message {_NEWEST}"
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
    # The whole body of a question that does not fit a line.
    question: str = ""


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
    newest = [_NEWEST_QUESTIONS, _NEWEST_UNREAD.format(1), _NEWEST_UNREAD.format(2)]
    rows = tx.execute(
        f"SELECT {_WORD}, substr(body, 1, 200) AS start,"
        " iif(verdict = ?3 AND length(body) > 160, body, '') AS question FROM messages WHERE id IN"
        f" ({' UNION '.join(f'SELECT * FROM ({each})' for each in newest)})"
        f" AND (verdict = ?3 OR {_IS_QUIET}) ORDER BY id DESC",
        human_key,
        FIRST_HUMAN,
        Verdict.NEEDS_INPUT,
    )
    return [Word(**row) for row in rows]


def thread_with_open_question(tx: Transaction, human_key: str, gate: str) -> int | None:
    """Finds a session of the gate whose question no human has answered or dismissed."""
    thread: int | None = tx.value(
        f"SELECT thread FROM messages AS question WHERE id IN ({_OPEN_QUESTIONS})"
        " AND (SELECT sender_key FROM messages WHERE thread = question.thread ORDER BY id) = ?3"
        " AND NOT EXISTS (SELECT 1 FROM messages WHERE thread = question.thread"
        " AND id > question.id AND sender_role = 'human') ORDER BY id DESC",
        human_key,
        FIRST_HUMAN,
        name_key(f"gate:{gate}"),
    )
    return thread


def guard_drops(tx: Transaction) -> list[Word]:
    rows = tx.execute(
        f"SELECT {_WORD} FROM messages WHERE id IN ({_NEWEST_DROPS})"
        " AND id NOT IN (SELECT message FROM seen_drops) ORDER BY id DESC"
    )
    return [Word(**row) for row in rows]


def denials(tx: Transaction) -> list[Denial]:
    """Returns the unseen denied calls that a setting could have allowed."""
    causes = [cause for cause in Cause if not cause.is_read_only]
    rows = tx.execute(
        "SELECT id AS turn, started_at AS at, agent, thread, denial AS text, (SELECT max(id) FROM"
        " messages WHERE thread = turns.thread AND turns.id IN (written_by, handled_by)) AS message"
        f" FROM turns WHERE id IN ({_NEWEST_DENIED})"
        " AND id NOT IN (SELECT turn FROM seen_denials)"
        f" AND cause IN ({', '.join('?' * len(causes))}) AND outcome != 'running' ORDER BY id DESC",
        *causes,
    )
    return [Denial(**row) for row in rows]


def see_thread(tx: Transaction, human_key: str, thread: int, up_to: int, *, drops: bool) -> None:
    """Marks as seen a thread's drops, or else all its messages but the questions of others."""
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
    """Marks everything as seen except for open questions, which are marked one by one."""
    sql = f"DELETE FROM unread WHERE human_key IN (?1, ?2) AND message NOT IN ({_OPEN_QUESTIONS})"
    tx.execute(sql, human_key, FIRST_HUMAN)
    tx.execute(f"INSERT OR IGNORE INTO seen_drops {_NEWEST_DROPS}")
    tx.execute(f"INSERT OR IGNORE INTO seen_denials {_NEWEST_DENIED}")
