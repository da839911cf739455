"""agmsg's SQLite file. Before 1.2 it has only `messages`; since then `events` rules, with a copy of
each message in `messages`. Read marks are all that is ever written to it.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

from agentroom.engine.agmsg.installation import LinkError
from agentroom.engine.store.agmsg import Address, Cursor
from agentroom.engine.store.errors import primary_code
from agentroom.engine.store.room import connect
from agentroom.engine.values.messages import MAX_BODY_BYTES
from agentroom.engine.values.text import first_bytes, quoted

_KNOWN_VERSIONS = (0, 1)
_SENT = "events WHERE type = 'message_sent'"
_READ = "events WHERE type = 'message_read' AND team = ?1 AND agent = ?2"
# The upgrade to 1.2 marks every message read, with ids that begin so, though nobody has read it.
_SWEPT = "read-cursor-v1:"

_SAME_ROW = "id = :row AND team = :team AND created_at = :at"
# The reader's name is taken from the message, which a rename keeps current.
_SENT_ROW = f"messages WHERE {_SAME_ROW}"
_SENT_EVENT = f"{_SENT} AND team = :team AND id = :event"
_MARK_ROW = f"UPDATE messages SET read_at = :now WHERE read_at IS NULL AND {_SAME_ROW}"
_MARK_EVENT = """
INSERT INTO events (type, id, team, agent, msg_id, at)
SELECT 'message_read', :id, :team, reader, sent, :now
FROM (SELECT to_agent AS reader, CAST(id AS TEXT) AS sent FROM {sent} LIMIT 1)
WHERE NOT EXISTS (
    SELECT 1 FROM events WHERE type = 'message_read' AND team = :team AND agent = reader
    AND msg_id = sent
)
"""


class LockedError(LinkError):
    """A later try may succeed."""


class Letter(NamedTuple):
    address: Address
    sender: str
    recipient: str
    # At most the size limit, of a body that has `size` bytes.
    body: str
    size: int
    is_unread: bool
    # Read only by the upgrade's say.
    is_swept: bool

    @property
    def identities(self) -> list[bytes]:
        """Returns digests that identify the message, also after a rename, upgrade or move."""
        at, row, _, event = self.address
        facts = [row and f"row {row} {at} {self.body}", event and f"event {event}"]
        return [sha256(fact.encode()).digest()[:16] for fact in facts if fact]

    def time(self, now: float) -> float:
        try:
            moment = datetime.fromisoformat(self.address.at)
            at = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except ValueError:
            return now
        return at if 0 < at < 2**33 else now


class Database:
    def __init__(self, path: str) -> None:
        self.path = path
        self._file = _file_at(path)
        with self._explained():
            # In a folder that we may not write, SQLite cannot keep the index of a log.
            is_frozen = not os.access(os.path.dirname(path), os.W_OK)
            self._connection = connect(
                path, read_only=True, immutable=is_frozen and not os.path.exists(f"{path}-wal")
            )
        self._connection.text_factory = lambda data: data.decode(errors="replace")
        self._has_events = False

    def is_at(self, path: str) -> bool:
        return path == self.path and _file_at(path) == self._file

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def snapshot(self) -> Iterator[int]:
        """Opens a read transaction, and yields a number that changes when the file does."""
        with self._explained():
            self._connection.execute("BEGIN")
            try:
                sql = "SELECT 1 FROM sqlite_schema WHERE name = 'events'"
                self._has_events = bool(self._value(sql))
                yield self._value("PRAGMA data_version")
            finally:
                self._connection.rollback()

    def why_read_only(self) -> str | None:
        return _why_read_only(self._connection)

    def end(self, team: str) -> Cursor:
        """Finds the team's own last row, since a rename reaches the roster before the rows."""
        last = "SELECT rowid FROM {} NOT INDEXED WHERE team = ? ORDER BY rowid DESC LIMIT 1"
        row = self._value(last.format("messages"), team)
        seq = self._value(last.format("events"), team) if self._has_events else 0
        return self._cursor(team, row, max(0, seq))

    def is_valid(self, cursor: Cursor, team: str) -> bool:
        """Ids are a file's own, so a cursor holds only while the rows under it do."""
        return cursor == self._cursor(team, cursor.row, cursor.seq)

    def addresses(self, team: str, after: Cursor) -> list[Address]:
        """Returns the team's messages after the cursor, in the order that agmsg shows them."""
        rows = self._connection.execute(
            "SELECT CAST(created_at AS TEXT), id FROM messages NOT INDEXED"
            " WHERE id > ? AND team = ?",
            (after.row, team),
        )
        events = []
        if self._has_events:
            sql = (
                "SELECT CAST(at AS TEXT), legacy_id, seq, id FROM events NOT INDEXED"
                " WHERE seq > ? AND type = 'message_sent' AND team = ?"
            )
            events = [Address(*each) for each in self._connection.execute(sql, (after.seq, team))]
        mirrored = {event.row for event in events}
        alone = [Address(at, row) for at, row in rows if row not in mirrored]
        return sorted([*alone, *events], key=lambda at: (at.at, at.seq or 0, at.row or 0))

    def letter(self, team: str, address: Address) -> Letter:
        source = "events WHERE seq = ?" if address.seq else "messages WHERE id = ?"
        *parts, size = self._connection.execute(
            "SELECT CAST(from_agent AS BLOB), CAST(to_agent AS BLOB),"
            f" substr(CAST(body AS BLOB), 1, ?), length(CAST(body AS BLOB)) FROM {source}",
            (MAX_BODY_BYTES, address.seq or address.row),
        ).fetchone()
        sender, recipient, body = ((part or b"").decode(errors="replace") for part in parts)
        mark = self._read_mark(team, recipient, address)
        is_swept = bool(mark and mark.startswith(_SWEPT))
        body = first_bytes(body, MAX_BODY_BYTES)
        return Letter(address, sender, recipient, body, size or 0, mark is None, is_swept)

    def unread_count(self, team: str, member: str) -> int:
        rows = "SELECT count(*) FROM messages WHERE team = ?1 AND to_agent = ?2 AND read_at IS NULL"
        if not self._has_events:
            return self._value(rows, team, member)
        to_member = f"{_SENT} AND team = ?1 AND to_agent = ?2"
        return self._value(
            f"SELECT ({rows}"
            f" AND NOT EXISTS (SELECT 1 FROM {_READ} AND msg_id = CAST(messages.id AS TEXT))"
            f" AND id NOT IN (SELECT legacy_id FROM {to_member} AND seq > 0 AND legacy_id > 0))"
            f" + (SELECT count(*) FROM (SELECT id AS sent FROM {to_member} AND seq > ?3)"
            f" WHERE NOT EXISTS (SELECT 1 FROM {_READ} AND msg_id = sent))",
            team,
            member,
            self._read_position(team, member),
        )

    def mark_read(self, team: str, addresses: Sequence[Address]) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        with self._writing() as writer:
            # Under the lock, since an upgrade may have come since the last look.
            if problem := _why_read_only(writer):
                raise LinkError(f"The link is read-only: {problem}.")
            has_events = writer.execute("PRAGMA table_info(events)").fetchall()
            for at, row, _, event in addresses:
                values = {"team": team, "now": now, "at": at, "row": row, "event": event}
                writer.execute(_MARK_ROW, values)
                if has_events:
                    sent = _SENT_EVENT if event else _SENT_ROW
                    writer.execute(_MARK_EVENT.format(sent=sent), {**values, "id": _uuid7()})
            writer.commit()

    def require_unlocked(self) -> None:
        """Raises if the store is locked. agmsg's scripts would wait, and then fail silently."""
        with self._writing():
            pass

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), closing(connect(self.path)) as writer:
            writer.execute("PRAGMA wal_autocheckpoint = 0")
            writer.execute("BEGIN IMMEDIATE")
            yield writer

    def _read_mark(self, team: str, reader: str, address: Address) -> str | None:
        """Returns the id of the event that marks it read, "" for another mark, or else None."""
        if address.seq:
            if address.seq <= self._read_position(team, reader):
                return ""
        elif self._value("SELECT read_at FROM messages WHERE id = ?", address.row):
            return ""
        if not self._has_events:
            return None
        sql, sent = f"SELECT id FROM {_READ} AND msg_id = ?3", address.event or str(address.row)
        mark = self._connection.execute(sql, (team, reader, sent)).fetchone()
        return mark and str(mark[0])

    def _read_position(self, team: str, reader: str) -> int:
        """Ignores a position beyond the log's end: it is stale, and would hide all new mail."""
        sql = (
            "SELECT CAST(local_position AS INTEGER) AS position FROM read_cursors"
            " WHERE team = ? AND agent = ? AND position <= (SELECT max(seq) FROM events)"
        )
        return self._value(sql, team, reader)

    def _cursor(self, team: str, row: int, seq: int) -> Cursor:
        under = [self._value("SELECT created_at || body FROM messages WHERE id = ?", row)]
        under += [
            seq and self._has_events and self._value("SELECT id FROM events WHERE seq = ?", seq)
        ]
        return Cursor(
            row, seq, sha256(json.dumps([self.path, team, *map(str, under)]).encode()).hexdigest()
        )

    def _value(self, sql: str, *parameters: object) -> int:
        found = self._connection.execute(sql, parameters).fetchone()
        return (found and found[0]) or 0

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if primary_code(error) in (
                sqlite3.SQLITE_BUSY,
                sqlite3.SQLITE_LOCKED,
                sqlite3.SQLITE_PROTOCOL,
            ):
                raise LockedError(f"{self.path} is locked. It is tried again.") from None
            raise LinkError(f"{self.path} cannot be used ({error}). It is tried again.") from None


def _why_read_only(connection: sqlite3.Connection) -> str | None:
    ((version,),) = connection.execute("PRAGMA user_version").fetchall()
    if version not in _KNOWN_VERSIONS:
        return f"its store has the unknown schema version {version}"
    triggers = connection.execute(
        "SELECT name FROM sqlite_schema WHERE type = 'trigger'"
    ).fetchall()
    return f"its store has an unknown trigger, {quoted(triggers[0][0])}" if triggers else None


def _file_at(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _uuid7() -> str:
    noise = os.urandom(10).hex()
    digits = f"{int(time.time() * 1000):012x}7{noise[:3]}a{noise[3:18]}"
    return "-".join(digits[a:b] for a, b in ((0, 8), (8, 12), (12, 16), (16, 20), (20, 32)))
