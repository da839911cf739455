"""Who the members are, and what waits for each."""

from typing import NamedTuple

from agentroom.engine.config.schema import Config
from agentroom.engine.store import messages, pauses
from agentroom.engine.store.threads import FIRST_HUMAN
from agentroom.engine.store.transaction import Query, Transaction
from agentroom.engine.values.members import Member, Role, Roster
from agentroom.engine.values.messages import Message

_WAITING = "messages INDEXED BY messages_waiting WHERE state = 'waiting' AND recipient_role = ?"


def roster(tx: Transaction, config: Config) -> Roster:
    joined = tx.execute("SELECT name FROM guests ORDER BY rowid")
    return Roster([*config.members, *(Member(name, Role.GUEST) for (name,) in joined)])


def join(tx: Transaction, guest: Member) -> None:
    tx.execute("INSERT OR IGNORE INTO guests (key, name) VALUES (?, ?)", guest.key, guest.name)


def leave(tx: Transaction, guest: Member) -> None:
    tx.execute("DELETE FROM guests WHERE key = ?", guest.key)


def note_seen(tx: Transaction, member: Member, at: float | None = None) -> None:
    """Records that a guest has shown itself, at that time or else now."""
    if member.role is Role.GUEST:
        join(tx, member)
        sql = "UPDATE guests SET seen_at = max(coalesce(seen_at, 0), ?) WHERE key = ?"
        tx.execute(sql, tx.now if at is None else at, member.key)


def last_seen(tx: Transaction) -> dict[str, float]:
    """Returns when each guest was last seen, by its name key."""
    return dict(tx.execute("SELECT key, seen_at FROM guests WHERE seen_at IS NOT NULL").fetchall())


class Pacing(NamedTuple):
    """Which windows are full now, for the messages that wait for one."""

    turns_are_full: bool = False
    hops_are_full: bool = False
    humans_wait: bool = False


def next_to_dispatch(
    tx: Transaction, thread: int | None = None, after: int = 0, pacing: Pacing | None = None
) -> int | None:
    """Returns the oldest message whose agent is free to take it."""
    if pauses.current(tx, pauses.ROOM):
        return None
    pacing = pacing or Pacing()
    message_id: int | None = tx.value(
        f"SELECT id FROM {_WAITING} AND id > ? AND thread = coalesce(?, thread)"
        " AND recipient_key NOT IN (SELECT agent_key FROM tasks)"
        " AND recipient_key NOT IN (SELECT agent_key FROM pauses WHERE until IS NULL OR until > ?)"
        " AND NOT (?5 AND (is_paced OR ?7 AND sender_role = 'human'))"
        " AND NOT (?6 AND is_paced AND sender_role != 'human')"
        " AND NOT EXISTS (SELECT 1 FROM jobs WHERE is_waiting AND busy_agent_key = recipient_key"
        " AND jobs.at < messages.at) ORDER BY id LIMIT 1",
        Role.AGENT,
        after,
        thread,
        tx.now,
        pacing.turns_are_full,
        pacing.hops_are_full,
        pacing.humans_wait,
    )
    return message_id


def queue_lengths(
    tx: Transaction, thread: int | None = None, role: Role = Role.AGENT
) -> dict[str, int]:
    """Counts the messages that wait for each member of a role, by name key."""
    rows = tx.execute(
        f"SELECT recipient_key, count(*) FROM {_WAITING} AND thread = coalesce(?, thread)"
        " GROUP BY recipient_key",
        role,
        thread,
    )
    return {row[0]: row[1] for row in rows}


def awaited(tx: Transaction) -> list[Member]:
    """Returns everyone for whom mail waits."""
    rows = tx.execute(
        "SELECT recipient, recipient_role FROM messages INDEXED BY messages_waiting"
        " WHERE state = 'waiting' GROUP BY recipient_key, recipient_role"
    )
    return [Member(name, Role(role)) for name, role in rows]


def waiting_for(
    member: Member,
    thread: int | None = None,
    *,
    since: int = 0,
    sender: Member | None = None,
    sender_role: Role | None = None,
) -> Query[Message]:
    sql = (
        f"SELECT * FROM {_WAITING} AND recipient_key = ? AND thread = coalesce(?, thread)"
        " AND id >= ? AND sender_key = coalesce(?, sender_key)"
        " AND sender_role = coalesce(?, sender_role) ORDER BY id"
    )
    values = [member.role, member.key, thread, since, sender and sender.key, sender_role]
    return Query(messages.from_row, sql, values)


def unread_by(human: Member, *, is_first: bool) -> Query[Message]:
    keys = human.key, FIRST_HUMAN if is_first else human.key
    return messages.select(
        "id IN (SELECT message FROM unread WHERE human_key IN (?, ?)) ORDER BY id", *keys
    )


def take_unread(tx: Transaction, human: Member, *, is_first: bool) -> Message | None:
    keys = human.key, FIRST_HUMAN if is_first else human.key
    firsts = [tx.value("SELECT min(message) FROM unread WHERE human_key = ?", key) for key in keys]
    oldest = min(filter(None, firsts), default=0)
    tx.execute("DELETE FROM unread WHERE human_key IN (?, ?) AND message = ?", *keys, oldest)
    return tx.first(messages.by_id(oldest))


def mark_read(tx: Transaction, human: Member, message_id: int) -> None:
    tx.execute("DELETE FROM unread WHERE human_key = ? AND message = ?", human.key, message_id)


def unresent_drops(tx: Transaction, at_most: int) -> int:
    return int(
        tx.value(
            "SELECT count(*) FROM (SELECT 1 FROM messages"
            " WHERE state = 'dropped' AND resent_as IS NULL LIMIT ?)",
            at_most,
        )
    )
