"""Threads: their hop budget, their human, their memory and their last word."""

import json
from typing import NamedTuple

from agentroom.engine.store import events, messages
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.transaction import Query, Transaction
from agentroom.engine.values.changes import Diffstat, ThreadResult
from agentroom.engine.values.members import Member
from agentroom.engine.values.messages import Drop, DropReason, Message
from agentroom.engine.values.text import one_line

# In `unread`, stands for whoever the config lists first.
FIRST_HUMAN = ""
# Also a request whose turn was cut short, for its agent: without it, "go on" would mean nothing.
_IS_REMEMBERED = (
    "thread = ?1 AND (state IN ('running', 'done')"
    " OR recipient_key = ?2 AND handled_by IS NOT NULL AND resent_as IS NULL)"
)


# Of the thread whose id is filled in.
RESULT = (
    "(SELECT json_array(changed_files, added, removed, (SELECT kind = 'check_passed' FROM"
    " task_steps WHERE message IN (SELECT id FROM messages AS asked WHERE thread = threads.id)"
    " AND kind IN ('check_passed', 'check_failed') ORDER BY id DESC)) FROM threads WHERE id = {})"
)


class Thread(NamedTuple):
    # The human who last wrote in it, and the hops since.
    human_key: str | None
    hops: int
    deliveries: int


def start(tx: Transaction) -> int:
    return tx.insert("threads", hops=0)


def by_id(thread: int) -> Query[Thread]:
    sql = "SELECT human_key, hops, deliveries FROM threads WHERE id = ?"
    return Query(lambda row: Thread(**row), sql, [thread])


def title(tx: Transaction, thread: int) -> str:
    sql = "SELECT substr(body, 1, 400) FROM messages WHERE thread = ? ORDER BY id LIMIT 1"
    return one_line(tx.value(sql, thread) or "", 100)


def latest(tx: Transaction, count: int) -> list[tuple[int, float]]:
    """Returns the latest threads, newest first, each with the time of its last message."""
    rows = tx.execute(
        "SELECT thread, max(at) FROM (SELECT id, thread, at FROM messages ORDER BY id DESC"
        " LIMIT ?1 * 40) GROUP BY thread ORDER BY max(id) DESC LIMIT ?1",
        count,
    )
    return [(thread, at) for thread, at in rows]


def requests(tx: Transaction, thread: int, up_to_turn: int) -> list[str]:
    """Returns what its agents were asked by anyone but each other."""
    rows = tx.execute(
        "SELECT body FROM messages WHERE thread = ? AND sender_role != 'agent' AND handled_by <= ?"
        " ORDER BY id",
        thread,
        up_to_turn,
    )
    return list(dict.fromkeys(body for (body,) in rows))


def result(tx: Transaction, thread: int) -> ThreadResult:
    return result_from(tx.value(f"SELECT {RESULT.format('?')}", thread))


def result_from(stored: str | None) -> ThreadResult:
    files, added, removed, has_passed = json.loads(stored or "[null, 0, 0, null]")
    stat = None if files is None else Diffstat(files, added, removed)
    return ThreadResult(stat, None if has_passed is None else bool(has_passed))


def openings_since(tx: Transaction, since: float) -> list[Message]:
    """Returns the first message, without its body, of each thread that has been active since."""
    rows = tx.execute(
        f"SELECT {messages.COLUMNS} FROM messages WHERE id IN"
        " (SELECT min(id) FROM messages WHERE thread IN"
        " (SELECT thread FROM messages WHERE at > ?1 OR dropped_at > ?1"
        " UNION SELECT thread FROM turns WHERE started_at > ?1) GROUP BY thread)",
        since,
    )
    return [messages.from_row(row, "") for row in rows]


def renew_budget(tx: Transaction, thread: int) -> None:
    tx.execute("UPDATE threads SET hops = 0 WHERE id = ?", thread)


def last_delivered_to(tx: Transaction, member: Member, since: float) -> int | None:
    thread: int | None = tx.value(
        "SELECT thread FROM messages WHERE recipient_key = ? AND delivered_at > ?"
        " ORDER BY delivered_at DESC, id DESC LIMIT 1",
        member.key,
        since,
    )
    return thread


def last_between(tx: Transaction, one: Member, others: list[Member]) -> int | None:
    keys = [other.key for other in others]
    marks = ", ".join("?" * len(keys))
    thread: int | None = tx.value(
        f"SELECT thread FROM messages NOT INDEXED"
        f" WHERE sender_key = ? AND recipient_key IN ({marks})"
        f" OR recipient_key = ? AND sender_key IN ({marks}) ORDER BY id DESC LIMIT 1",
        *[one.key, *keys] * 2,
    )
    return thread


def memory(thread: int, agent: Member) -> Query[Message]:
    """Selects what an agent may know of a thread, newest first."""
    return messages.select(f"{_IS_REMEMBERED} ORDER BY id DESC", thread, agent.key)


def unseen(thread: int, agent: Member, seen_delivery: int) -> Query[Message]:
    """Selects the part of the memory that an agent's own session lacks."""
    return messages.select(
        f"{_IS_REMEMBERED} AND delivery > ?3"
        " AND NOT (sender_key = ?2 AND written_by IS NOT NULL)"
        # A correction that it was handed in the middle of a turn.
        " AND NOT (recipient_key = ?2 AND redirects IS NOT NULL AND state = 'done'"
        " AND redirects IS (SELECT message FROM turns WHERE turns.id = handled_by))"
        " ORDER BY id DESC",
        thread,
        agent.key,
        seen_delivery,
    )


def is_running(tx: Transaction, thread: int) -> bool:
    return bool(tx.value("SELECT 1 FROM tasks WHERE thread = ?", thread))


def is_quiet(tx: Transaction, thread: int) -> bool:
    waiting = tx.value(
        "SELECT 1 FROM messages INDEXED BY messages_waiting_in_thread"
        " WHERE thread = ? AND state = 'waiting' AND recipient_role = 'agent'",
        thread,
    )
    return not waiting and not is_running(tx, thread)


def last_word(thread: int) -> Query[Message]:
    """Selects the newest message, echoes aside. Of copies, it prefers one that reached a human."""
    is_real = f"thread = ?1 AND reason IS NOT '{DropReason.ECHO}'"
    return messages.select(
        f"{is_real} AND id >= (SELECT coalesce(copy_of, id) FROM messages WHERE {is_real}"
        " ORDER BY id DESC LIMIT 1)"
        " ORDER BY state = 'dropped', recipient_role != 'human', id LIMIT 1",
        thread,
    )


def settle(tx: Transaction, thread: int) -> None:
    """Shows a thread's last word to its human, if the thread has gone quiet."""
    if not is_quiet(tx, thread):
        return
    word = tx.one(last_word(thread))
    events.record(tx, EventKind.QUIET, message=word.id)
    if not word.sender.is_bot and not word.drop:
        return
    tx.execute("UPDATE messages SET is_last_word = 1 WHERE id = ?", word.id)
    human_key = tx.one(by_id(thread)).human_key
    has_it = not word.drop and not word.recipient.is_bot and human_key in (None, word.recipient.key)
    if not has_it:
        tx.execute("INSERT OR IGNORE INTO unread VALUES (?, ?)", human_key or FIRST_HUMAN, word.id)


def drop_waiting(tx: Transaction, message: Message, why: Drop) -> None:
    """Drops a waiting message, and settles its thread, which may now be quiet."""
    messages.drop(tx, message.id, why)
    settle(tx, message.thread)
