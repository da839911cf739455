"""SQLite's errors, in words that say what to do."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from agentroom.engine.values.errors import RoomRefusedError, RoomUnavailableError

_NOT_AS_WE_LEFT_IT = "no such (table|column|index)|has no column named|Could not decode"
_CANNOT_WRITE = "the room cannot be written. Check its folder's permissions and its disk."
_UNAVAILABLE = {
    sqlite3.SQLITE_BUSY: "another program keeps the room locked. End its transaction.",
    sqlite3.SQLITE_PROTOCOL: "another program keeps the room locked. Try again.",
    sqlite3.SQLITE_FULL: "the disk is full. Free some space.",
    sqlite3.SQLITE_CANTOPEN: "the room cannot be opened. It must be a file that you may write.",
    sqlite3.SQLITE_IOERR: _CANNOT_WRITE,
    sqlite3.SQLITE_PERM: _CANNOT_WRITE,
    sqlite3.SQLITE_READONLY: _CANNOT_WRITE,
}


class OlderReleaseError(RoomRefusedError):
    """An older release still runs the room, which therefore cannot be migrated."""


def primary_code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def damaged(path: str, sign: str) -> RoomRefusedError:
    return RoomRefusedError(
        f"{path}: the room's database is damaged ({sign}), and is left as it is. "
        "Restore a copy, or move it away to start an empty room."
    )


def too_new(path: str) -> RoomRefusedError:
    return RoomRefusedError(
        f"{path}: a newer release of agentroom wrote this room, so it is left as it is. "
        "Upgrade agentroom to open it."
    )


def in_older_use(path: str, processes: Sequence[int]) -> OlderReleaseError:
    ids = " ".join(map(str, processes))
    return OlderReleaseError(
        f"{path}: an older release of agentroom still runs this room (process {ids}), so it is "
        "not upgraded yet. Until that ends, only these commands work: pause, stop AGENT, todo stop "
        f"and serve --stop. If it is a control room or another command, quit it, or: kill {ids}"
    )


def foreign(path: str) -> RoomRefusedError:
    return RoomRefusedError(
        f"{path}: this is not an agentroom database, so it is left as it is. "
        "Point room.db in the config at another file."
    )


@contextmanager
def explained(path: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = primary_code(error)
        if code in _UNAVAILABLE:
            raise RoomUnavailableError(f"{path}: {_UNAVAILABLE[code]}") from error
        is_corrupt = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        if is_corrupt or re.search(_NOT_AS_WE_LEFT_IT, str(error)):
            raise damaged(path, str(error)[:80]) from error
        raise
