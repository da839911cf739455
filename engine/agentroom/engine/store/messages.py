"""A message's row, and each change of its state."""

import json
import sqlite3
import unicodedata
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

from agentroom.engine.store import events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.records import Record
from agentroom.engine.store.transaction import Query, Transaction
from agentroom.engine.values.members import Member, Role
from agentroom.engine.values.messages import Count, Counts, Drop, DropReason, Message, MessageState

COLUMNS = (
    "id, thread, copy_of, sender, sender_role, recipient, recipient_role, at, state, reason,"
    " detail, counts, dropped_at, drop_order, hop, written_by, handled_by, verdict, is_last_word,"
    " had_no_reply, resend_of, resent_as, redirects"
)

_COUNT = Record(Count, used="used", limit="limit")
COUNTS = Record(
    Counts,
    daily_turns=_COUNT.at("daily_turns"),
    dispatches=_COUNT.at("dispatches"),
    hops=_COUNT.at("hops"),
    thread_hops=_COUNT.at("thread_hops"),
)


class Draft(NamedTuple):
    thread: int
    sender: Member
    body: str
    written_by: int | None = None
    resend_of: int | None = None
    verdict: str | None = None
    # When it was written, if not now.
    at: float | None = None
    # It waits for a full window, and is not dropped by one.
    is_paced: bool = False


def from_row(row: sqlite3.Row, body: str | None = None) -> Message:
    drop = None
    if row["reason"]:
        counts = row["counts"] and COUNTS.loads(row["counts"])
        drop = Drop(DropReason(row["reason"]), row["detail"], counts)
    return Message(
        id=row["id"],
        thread=row["thread"],
        sender=Member(row["sender"], Role(row["sender_role"])),
        recipient=Member(row["recipient"], Role(row["recipient_role"])),
        body=row["body"] if body is None else body,
        at=row["at"],
        state=MessageState(row["state"]),
        drop=drop,
        dropped_at=row["dropped_at"],
        drop_order=row["drop_order"],
        word=row["copy_of"] or row["id"],
        hop=row["hop"],
        written_by=row["written_by"],
        handled_by=row["handled_by"],
        verdict=row["verdict"],
        is_last_word=bool(row["is_last_word"]),
        had_no_reply=bool(row["had_no_reply"]),
        resend_of=row["resend_of"],
        resent_as=row["resent_as"],
        redirects=row["redirects"],
    )


def select(clauses: str, *parameters: object) -> Query[Message]:
    return Query(from_row, f"SELECT * FROM messages WHERE {clauses}", parameters)


def by_id(message_id: int) -> Query[Message]:
    return select("id = ?", message_id)


def in_thread_newest_first(thread: int) -> Query[Message]:
    return select("thread = ? ORDER BY id DESC", thread)


def drops_since(first: Message) -> Query[Message]:
    """Selects the dropped messages of a message's thread, from that message on."""
    return select(
        "thread = ? AND id >= ? AND state = 'dropped' ORDER BY id", first.thread, first.id
    )


def unresent_drops() -> Query[Message]:
    return select("state = 'dropped' AND resent_as IS NULL ORDER BY id")


def missing(ids: Sequence[int]) -> Query[int]:
    """Selects those of the ids whose messages were pruned."""
    sql = (
        "SELECT value FROM json_each(?)"
        " WHERE NOT EXISTS (SELECT 1 FROM messages WHERE messages.id = value)"
    )
    return Query(lambda row: int(row[0]), sql, [json.dumps(ids)])


def newest_id(tx: Transaction) -> int:
    return int(tx.value("SELECT coalesce(max(id), 0) FROM messages"))


def post(
    tx: Transaction, draft: Draft, deliveries: Iterable[tuple[Member, Drop | None]]
) -> list[Message]:
    """Stores a message for each recipient: as dropped if a drop is given, and else on its way."""
    if draft.sender.role is Role.HUMAN:
        tx.execute(
            "UPDATE threads SET human_key = ?, hops = 0 WHERE id = ?",
            draft.sender.key,
            draft.thread,
        )
    posted: list[Message] = []
    for recipient, refusal in deliveries:
        message_id = _insert(tx, draft, recipient, posted[0].id if posted else None)
        events.record(tx, EventKind.POSTED, message=message_id)
        if refusal:
            drop(tx, message_id, refusal)
        elif not recipient.is_bot:
            deliver(tx, tx.one(by_id(message_id)))
            tx.insert("unread", human_key=recipient.key, message=message_id)
        posted.append(tx.one(by_id(message_id)))
    return posted


def record(
    tx: Transaction, draft: Draft, recipient: Member, refusal: Drop | None, *, is_news: bool
) -> int:
    """Stores a message that the room does not deliver.

    It is only shown, and counts for no guard.
    """
    message_id = _insert(tx, draft, recipient, None)
    if is_news:
        events.record(tx, EventKind.POSTED, message=message_id)
    if refusal:
        drop(tx, message_id, refusal)
    else:
        tx.update("messages", {"id": message_id}, state=MessageState.DONE)
    return message_id


def _insert(tx: Transaction, draft: Draft, recipient: Member, copy_of: int | None) -> int:
    message_id = tx.insert(
        "messages",
        thread=draft.thread,
        copy_of=copy_of,
        sender=draft.sender.name,
        sender_key=draft.sender.key,
        sender_role=draft.sender.role,
        recipient=recipient.name,
        recipient_key=recipient.key,
        recipient_role=recipient.role,
        at=tx.now if draft.at is None else draft.at,
        written_by=draft.written_by,
        resend_of=draft.resend_of,
        verdict=draft.verdict,
        is_paced=draft.is_paced,
        body=draft.body,
    )
    if draft.resend_of:
        tx.execute("UPDATE messages SET resent_as = ? WHERE id = ?", message_id, draft.resend_of)
        tx.execute("DELETE FROM unread WHERE message = ?", draft.resend_of)
    return message_id


def deliver(tx: Transaction, message: Message) -> None:
    """Hands a message over, counting it if it is a hop."""
    tx.execute(
        "UPDATE threads SET deliveries = deliveries + 1, hops = hops + ? WHERE id = ?",
        message.is_hop,
        message.thread,
    )
    delivery, hops = tx.execute(
        "SELECT deliveries, hops FROM threads WHERE id = ?", message.thread
    ).fetchone()
    tx.execute(
        "UPDATE messages SET state = ?, delivered_at = ?, delivery = ?, hop = ?, fingerprint = ?"
        " WHERE id = ?",
        MessageState.RUNNING if message.recipient.role is Role.AGENT else MessageState.DONE,
        tx.now,
        delivery,
        hops if message.is_hop else None,
        fingerprint(message.body) if message.is_hop else None,
        message.id,
    )


def mark_as_redirect(tx: Transaction, message_id: int, request: int) -> None:
    tx.update("messages", {"id": message_id}, redirects=request)


def redirects_of(request: int, state: MessageState) -> Query[Message]:
    return select("redirects = ? AND state = ? ORDER BY id", request, state)


def take_back(tx: Transaction, message_id: int) -> None:
    """Makes a redirect wait again, because it came too late for the agent's turn."""
    columns = dict.fromkeys(["delivered_at", "delivery", "handled_by"])
    tx.update("messages", {"id": message_id}, state=MessageState.WAITING, **columns)


def assign(tx: Transaction, message_id: int, turn: int) -> None:
    tx.execute("UPDATE messages SET handled_by = ? WHERE id = ?", turn, message_id)


def complete(tx: Transaction, message_id: int, *, has_reply: bool) -> None:
    sql = "UPDATE messages SET state = 'done', had_no_reply = ? WHERE id = ?"
    tx.execute(sql, not has_reply, message_id)


def set_verdict(tx: Transaction, message_id: int, verdict: str) -> None:
    tx.update("messages", {"id": message_id}, verdict=verdict)


def drop(tx: Transaction, message_id: int, why: Drop) -> None:
    tx.execute(
        "UPDATE messages SET state = 'dropped', reason = ?, detail = ?, counts = ?,"
        " dropped_at = ?, drop_order = ? WHERE id = ?",
        why.reason,
        why.detail,
        COUNTS.dumps(why.counts) if why.counts else None,
        tx.now,
        events.record(tx, EventKind.DROPPED, message=message_id),
        message_id,
    )


def is_echo(tx: Transaction, message: Message) -> bool:
    """Says whether its recipient has had this text from its sender in this thread."""
    return bool(
        tx.value(
            "SELECT 1 FROM messages INDEXED BY messages_by_text WHERE thread = ?"
            " AND fingerprint = ? AND sender_key = ? AND recipient_key = ? AND state != 'dropped'",
            message.thread,
            fingerprint(message.body),
            message.sender.key,
            message.recipient.key,
        )
    )


def fingerprint(body: str) -> bytes:
    essence = unicodedata.normalize("NFC", "".join(body.casefold().split()))
    return sha256(essence.encode()).digest()[:16]
