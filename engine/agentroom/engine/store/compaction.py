"""Gives a room's free pages back to the disk, and empties its log."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress

from agentroom.engine.store import errors
from agentroom.engine.store.room import Room, connect
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import RoomUnavailableError
from agentroom.engine.values.text import MIB

# About a second's work.
QUICKLY_REWRITTEN_BYTES = 64 * MIB
_PAGES_A_STEP = 500
_INCREMENTAL = 2
# A writer that waits only polls for the lock, and would never find it free without a gap.
_GAP_SECONDS = 0.025


def give_way() -> None:
    time.sleep(_GAP_SECONDS)


def bytes_on_disk(path: str) -> int:
    size = os.path.getsize(path)
    with suppress(OSError):
        size += os.path.getsize(f"{path}-wal")
    return size


def has_slack(tx: Transaction) -> bool:
    """Tells whether over a tenth of the pages are free, as after an interrupted prune."""
    return bool(tx.value("PRAGMA freelist_count") * 10 > tx.value("PRAGMA page_count"))


def can_shrink_in_steps(tx: Transaction) -> bool:
    """Says whether the file can shrink without a rewrite, which it can after its first one."""
    return bool(tx.value("PRAGMA auto_vacuum") == _INCREMENTAL)


def compact(room: Room) -> None:
    """Gives the free space back to the disk.

    A rewrite also clears the scraps of deleted text between the rows that stay. But writers wait
    for all of it, so a large room shrinks in steps if it can.
    """
    path = room.path
    with errors.explained(path), closing(connect(path)) as file:
        file.execute("PRAGMA wal_autocheckpoint = 0")
        file.execute("PRAGMA journal_size_limit = 0")
        if room.read(can_shrink_in_steps) and room.read(_used_bytes) > QUICKLY_REWRITTEN_BYTES:
            while room.write(_release_some_pages):
                give_way()
        elif not _succeeds(lambda: _rewrite(file), room.patience):
            raise RoomUnavailableError(
                f"{path}: another program keeps the room locked. End its transaction."
            )
        if not _succeeds(lambda: _empties_log(file, path), room.patience):
            raise RoomUnavailableError(
                f"{path}: another program keeps a read open. End its transaction."
            )


def _used_bytes(tx: Transaction) -> int:
    pages = tx.value("PRAGMA page_count") - tx.value("PRAGMA freelist_count")
    return int(pages * tx.value("PRAGMA page_size"))


def _release_some_pages(tx: Transaction) -> bool:
    """Releases some free pages, and tells whether more are left."""
    free = tx.value("PRAGMA freelist_count")
    # Python steps this pragma only once, and each step releases one page.
    for _ in range(min(free, _PAGES_A_STEP)):
        tx.execute("PRAGMA incremental_vacuum(1)").fetchall()
    return bool(free > _PAGES_A_STEP)


def _rewrite(file: sqlite3.Connection) -> bool:
    file.execute(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
    file.execute("VACUUM")
    return True


def _empties_log(file: sqlite3.Connection, path: str) -> bool:
    """Tries to empty the write-ahead log, and says whether it has.

    A TRUNCATE checkpoint would go on without the write lock if it could not get that. But once a
    checkpoint has folded all of the log, the next write starts it anew and cuts it off.
    """
    with closing(connect(path)) as lock_holder:
        lock_holder.execute("BEGIN IMMEDIATE")
        ((is_busy, frames, folded),) = file.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
    if is_busy or folded < frames:
        return False
    file.execute("BEGIN IMMEDIATE")
    ((version, page_bytes),) = file.execute("SELECT * FROM pragma_user_version, pragma_page_size")
    file.execute(f"PRAGMA user_version = {version}")
    file.commit()
    # That write is one page, which SQLite may pad with a copy.
    return bool(os.path.getsize(f"{path}-wal") < 3 * page_bytes)


def _succeeds(attempt: Callable[[], bool], patience: float) -> bool:
    give_up_at = time.monotonic() + patience
    while True:
        try:
            if attempt():
                return True
        except sqlite3.OperationalError as error:
            if errors.primary_code(error) != sqlite3.SQLITE_BUSY:
                raise
        if time.monotonic() >= give_up_at:
            return False
        time.sleep(0.02)
