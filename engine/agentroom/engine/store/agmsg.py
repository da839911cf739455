"""What the room keeps of its link to agmsg: how far it has read, its names, and what it owes."""

import os
from enum import StrEnum
from typing import NamedTuple

from agentroom.engine.config.schema import AgmsgConfig
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import Member, Role, name_key


class Cursor(NamedTuple):
    """The last row and the last event that have been read."""

    row: int = 0
    seq: int = 0
    # A digest of the file's path, the team, and those two.
    anchor: str = ""


class Link(NamedTuple):
    id: int
    # As the config has it, and as the team is called now.
    asked: str
    team: str
    origin: str = ""
    # When its history had been read whole for the first time.
    made_at: float | None = None
    cursor: Cursor = Cursor()
    # Why the team cannot be read just now, why it cannot be written to, and why it may not be.
    problem: str | None = None
    hindrance: str | None = None
    why_read_only: str | None = None
    warnings: tuple[str, ...] = ()
    # The times of the latest messages between other members.
    traffic: tuple[float, ...] = ()


class Address(NamedTuple):
    """Where a message is in agmsg's store: a row, an event, or both."""

    at: str
    row: int | None
    seq: int | None = None
    event: str | None = None


class Name(NamedTuple):
    """A name in the team, and the room's member that it stands for."""

    name: str
    local: str
    # Whether the room joined under it.
    is_ours: bool = False
    # Or else it has left, or is known only from a message.
    is_in_team: bool = False
    unread: int = 0


class Sending(StrEnum):
    DUE = "due"
    BEGUN = "begun"
    # Well or not. Its row stays until the message shows up in the team's store.
    ENDED = "ended"


class Outgoing(NamedTuple):
    message: int
    state: Sending
    runner: str | None
    attempts: int


_ADDRESS = Record(Address, at="at", row="row", seq="seq", event="event")
_CURSOR = Record(Cursor, row="row", seq="seq", anchor="anchor")
_LINK = Record(
    Link,
    id="id",
    asked="asked",
    team="team",
    origin="origin",
    made_at="made_at",
    cursor=_CURSOR.at("cursor"),
    problem="problem",
    hindrance="hindrance",
    why_read_only="why_read_only",
    warnings=Field("warnings", list, tuple),
    traffic=Field("traffic", list, tuple),
)


def links(tx: Transaction, root: str) -> list[Link]:
    rows = tx.execute("SELECT record FROM agmsg_links WHERE root = ?", os.fsencode(root))
    return [_LINK.loads(record) for (record,) in rows]


def link_for(tx: Transaction, wanted: AgmsgConfig) -> Link | None:
    return next((link for link in links(tx, wanted.root) if link.asked == wanted.team), None)


def link_by_id(tx: Transaction, link: int) -> Link:
    return _LINK.loads(tx.value("SELECT record FROM agmsg_links WHERE id = ?", link))


def add_link(tx: Transaction, wanted: AgmsgConfig) -> Link:
    row = tx.insert("agmsg_links", root=os.fsencode(wanted.root), record="")
    return save_link(tx, Link(row, wanted.team, wanted.team))


def save_link(tx: Transaction, link: Link) -> Link:
    tx.update("agmsg_links", {"id": link.id}, record=_LINK.dumps(link))
    return link


def names(tx: Transaction, link: int) -> dict[str, Name]:
    rows = tx.execute("SELECT * FROM agmsg_names WHERE link = ? ORDER BY rowid", link)
    return {
        name: Name(name, local, bool(is_ours), bool(is_in_team), unread)
        for _, name, local, is_ours, is_in_team, unread in rows
    }


def team_members(tx: Transaction, wanted: AgmsgConfig | None) -> dict[str, Name]:
    """Returns the team's members that are not the room's own, by the key of their name here."""
    link = wanted and link_for(tx, wanted)
    known = names(tx, link.id).values() if link else ()
    return {name_key(name.local): name for name in known if name.is_in_team and not name.is_ours}


def save_name(tx: Transaction, link: int, name: Name) -> None:
    sql = "INSERT OR REPLACE INTO agmsg_names VALUES (?, ?, ?, ?, ?, ?)"
    tx.execute(sql, link, name.name, name.local, name.is_ours, name.is_in_team, name.unread)


def forget_name(tx: Transaction, link: int, name: str) -> None:
    tx.execute("DELETE FROM agmsg_names WHERE link = ? AND name = ?", link, name)


def rename_guest(tx: Transaction, old: Member, new: Member) -> None:
    """Renames a guest in all its messages, so that it keeps its threads and their budgets."""
    for side in ("sender", "recipient"):
        where = {f"{side}_key": old.key, f"{side}_role": Role.GUEST}
        tx.update("messages", where, **{side: new.name, f"{side}_key": new.key})
    tx.execute(
        "UPDATE OR IGNORE guests SET key = ?, name = ? WHERE key = ?", new.key, new.name, old.key
    )


def is_new(tx: Transaction, identities: list[bytes]) -> bool:
    """Records that a message was seen, and tells whether this is the first time."""
    sql = "INSERT OR IGNORE INTO agmsg_seen VALUES (?)"
    return sum(tx.execute(sql, identity).rowcount for identity in identities) == len(identities)


def thread_of_pair(tx: Transaction, pair: str, since: float) -> int | None:
    sql = (
        "SELECT thread FROM agmsg_threads JOIN threads ON threads.id = thread"
        " WHERE pair = ? AND at > ?"
    )
    thread: int | None = tx.value(sql, pair, since)
    return thread


def note_pair(tx: Transaction, pair: str, thread: int, at: float) -> None:
    tx.execute("INSERT OR REPLACE INTO agmsg_threads VALUES (?, ?, ?)", pair, thread, at)


def owe_mark(tx: Transaction, link: int, message: int, address: Address, *, is_due: bool) -> None:
    """Notes a message to mark as read in agmsg: now if `is_due`, or else once it is resent."""
    tx.insert(
        "agmsg_marks", message=message, link=link, is_due=is_due, address=_ADDRESS.dumps(address)
    )


def due_marks(tx: Transaction, link: int) -> dict[int, Address]:
    sql = (
        "SELECT message, address FROM agmsg_marks WHERE link = ? AND (is_due OR message IN"
        " (SELECT resend_of FROM messages WHERE resend_of IS NOT NULL)) LIMIT 500"
    )
    return {message: _ADDRESS.loads(address) for message, address in tx.execute(sql, link)}


def forget_marks(tx: Transaction, marked: list[int]) -> None:
    for message in marked:
        tx.execute("DELETE FROM agmsg_marks WHERE message = ?", message)


def outgoing(tx: Transaction, link: int, state: Sending) -> list[Outgoing]:
    sql = "SELECT message, runner, attempts FROM agmsg_outbox WHERE link = ? AND state = ?"
    return [Outgoing(row[0], state, row[1], row[2]) for row in tx.execute(sql, link, state)]


def queue_outgoing(tx: Transaction, link: int, message: int, fingerprint: bytes) -> None:
    tx.insert(
        "agmsg_outbox", message=message, link=link, state=Sending.DUE, fingerprint=fingerprint
    )


def update_outgoing(tx: Transaction, message: int, **columns: object) -> None:
    tx.update("agmsg_outbox", {"message": message}, **columns)


def is_our_own(
    tx: Transaction, link: int, sender: Member, recipient: Member, fingerprint: bytes
) -> bool:
    """Says whether the room has sent this message, and is true only once for each send.

    agmsg gives a sender no id, so a send is known by its route and its text.
    """
    return bool(
        tx.execute(
            "DELETE FROM agmsg_outbox WHERE message = (SELECT max(message) FROM agmsg_outbox"
            " CROSS JOIN messages ON id = message WHERE link = ? AND attempts > 0"
            " AND sender_key = ? AND recipient_key = ? AND agmsg_outbox.fingerprint = ?)",
            link,
            sender.key,
            recipient.key,
            fingerprint,
        ).rowcount
    )
