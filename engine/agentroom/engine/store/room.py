"""Opens a room's database, and runs plain functions over its transactions."""

import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Concatenate, ParamSpec, TypeVar

from agentroom.engine.store import backups, errors
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.migrations import APPLICATION_ID, MIGRATIONS
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import RoomUnavailableError
from agentroom.engine.values.text import MIB, printable
from agentroom.engine.values.times import Clock

P = ParamSpec("P")
T = TypeVar("T")

# Python cannot act on Ctrl-C while SQLite waits, so a long wait is made of short ones.
_BUSY_SECONDS = 0.5
_LONG_WRITE_SECONDS = 0.02
_CHECKPOINT_BYTES = 2 * MIB
# A check of every page would slow each command in a larger file. Its damage shows when read.
_CHECKED_WHOLE_BYTES = 2 * MIB


class Room:
    """One connection, for one thread. `patience` is how long a write waits for another's lock.

    A room that an older release still runs is refused, unless `allows_older`. It then keeps its
    format, and only `older_rooms` knows how to use it. A small room is checked for damage, unless
    another connection of this process has done that: `is_checked`.
    """

    def __init__(
        self,
        path: str,
        clock: Clock = time.time,
        patience: float = 30,
        *,
        allows_older: bool = False,
        is_checked: bool = False,
    ) -> None:
        self.path = path
        self.clock = clock
        self.patience = patience
        self.is_older = False
        self._is_checked = is_checked
        self._rests_until = 0.0
        _create_private(path)
        with errors.explained(path):
            self._connection, version = self._patiently(self._open)
            self._execute_patiently("PRAGMA journal_mode = WAL")
            self._execute_patiently("PRAGMA synchronous = FULL")
            self._connection.execute("PRAGMA wal_autocheckpoint = 0")
            self._connection.execute(f"PRAGMA journal_size_limit = {_CHECKPOINT_BYTES}")
        if version < len(MIGRATIONS):
            try:
                _tell_of(self.write(_migrate, path))
            except errors.OlderReleaseError:
                if not allows_older:
                    raise
                self.is_older = True

    def read(
        self, look: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self._transaction("BEGIN") as tx:
            return look(tx, *args, **kwargs)

    def write(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        if (rest := self._rests_until - time.monotonic()) > 0:
            time.sleep(rest)
        with self._transaction("BEGIN IMMEDIATE") as tx:
            began = time.monotonic()
            version = tx.value("PRAGMA user_version")
            if version > len(MIGRATIONS):
                raise errors.too_new(self.path)
            if self.is_older and version == len(MIGRATIONS):
                raise RoomUnavailableError(f"{self.path}: it has just been upgraded. Try again.")
            result = change(tx, *args, **kwargs)
        self._checkpoint_if_due()
        # SQLite has no queue for its lock, so long writes with no gap would shut out a `pause`.
        if (held := time.monotonic() - began) > _LONG_WRITE_SECONDS:
            self._rests_until = time.monotonic() + min(held / 4, _BUSY_SECONDS)
        return result

    def rehearse(self, change: Callable[[Transaction], T]) -> T:
        """Returns what the write would return, and stores nothing."""
        with self._transaction("BEGIN IMMEDIATE") as tx:
            result = change(tx)
            self._connection.rollback()
        return result

    def version(self) -> tuple[int, int]:
        """Returns a value that differs once this connection or any other has changed the room."""
        with errors.explained(self.path):
            ((others,),) = self._connection.execute("PRAGMA data_version").fetchall()
        return others, self._connection.total_changes

    def check_every_page(self) -> None:
        with errors.explained(self.path):
            self._check(self._connection, "integrity_check")

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        with errors.explained(self.path), ExitStack() as at_end:
            self._execute_patiently(begin)
            try:
                # The time is read under the lock, so that rows are stamped in their order.
                yield Transaction(
                    self._connection, self.clock(), None if begin == "BEGIN" else at_end
                )
                self._connection.commit()
            finally:
                self._connection.rollback()

    def _execute_patiently(self, sql: str) -> None:
        self._patiently(lambda: self._connection.execute(sql).fetchall())

    def _patiently(self, attempt: Callable[[], T]) -> T:
        give_up_at = time.monotonic() + self.patience
        while True:
            try:
                return attempt()
            except sqlite3.OperationalError as error:
                is_busy = errors.primary_code(error) == sqlite3.SQLITE_BUSY
                if not is_busy or time.monotonic() >= give_up_at:
                    raise
                time.sleep(0.002)

    def _open(self) -> tuple[sqlite3.Connection, int]:
        # Closing a connection that may write would fold a leftover log into a refused file.
        if os.path.exists(self.path + "-wal"):
            with closing(connect(self.path, read_only=True)) as probe:
                version = self._inspect(probe)
            return connect(self.path), version
        connection = connect(self.path)
        try:
            return connection, self._inspect(connection)
        except BaseException:
            connection.close()
            raise

    def _inspect(self, file: sqlite3.Connection) -> int:
        """Returns the file's format. Refuses a file that is not ours to write, and leaves it."""
        ((application, version, tables),) = file.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchall()
        if application != APPLICATION_ID and (application or version or tables):
            raise errors.foreign(self.path)
        if version > len(MIGRATIONS):
            raise errors.too_new(self.path)
        if not self._is_checked and os.path.getsize(self.path) <= _CHECKED_WHOLE_BYTES:
            self._check(file, "quick_check")
        return int(version)

    def _check(self, connection: sqlite3.Connection, pragma: str) -> None:
        if connection.execute(f"PRAGMA {pragma}(1)").fetchall()[0][0] != "ok":
            raise errors.damaged(self.path, "it fails SQLite's own check")

    def _checkpoint_if_due(self) -> None:
        """Folds the log into the file while holding the write lock.

        SQLite before 3.51.3 can lose a commit that is made as another connection starts a
        checkpoint (the "WAL-reset bug"). Under the lock, nobody commits.
        """
        # The write has succeeded whatever happens here, and the next one tries again.
        with suppress(OSError, sqlite3.OperationalError):
            if os.path.getsize(self.path + "-wal") > _CHECKPOINT_BYTES:
                with closing(connect(self.path)) as lock_holder:
                    lock_holder.execute("BEGIN IMMEDIATE")
                    self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def connect(path: str, *, read_only: bool = False, immutable: bool = False) -> sqlite3.Connection:
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    connection = sqlite3.connect(
        f"file:{escaped}?mode={'ro' if read_only else 'rw'}&immutable={immutable:d}",
        uri=True,
        timeout=_BUSY_SECONDS,
        isolation_level=None,
    )
    connection.row_factory = sqlite3.Row
    return connection


def _create_private(path: str) -> None:
    # An existing file is never opened here: closing it would release this process's SQLite locks.
    if os.path.exists(path):
        return
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except OSError as error:
        raise RoomUnavailableError(
            f"{path}: cannot create the room: {error.strerror}. "
            "Make its folder writable, or set room.db in the config."
        ) from None


def _migrate(tx: Transaction, path: str) -> str | None:
    """Brings the room to the present format. Returns the path of the copy, if it kept one."""
    # Read again under the lock: another process may have migrated first.
    version, copy = tx.value("PRAGMA user_version"), None
    if 0 < version < len(MIGRATIONS):
        # An older process could not record the turns that it has begun. One that starts after this
        # look is refused at its first write, which comes before it spends.
        if older := Locks(path).running_processes:
            raise errors.in_older_use(path, older)
        # SQLite cannot copy from a connection that is writing.
        with closing(connect(path, read_only=True)) as source:
            copy = backups.keep(source, path, version)
    for steps in MIGRATIONS[version:]:
        for step in steps:
            tx.execute(step) if isinstance(step, str) else step(tx)
    tx.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    tx.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    return copy


def _tell_of(copy: str | None) -> None:
    """Says where the copy is. Any command, hook or engine may be the first to open the room."""
    if copy and sys.stderr:
        text = f"The room is upgraded. To let you go back, its old database is kept as {copy}"
        with suppress(OSError):
            print(printable(text), file=sys.stderr, flush=True)


def peek(path: str, look: Callable[[Transaction], T]) -> T | None:
    """Reads a room of any release without changing it. Returns None if it has no tables yet."""
    if not os.path.isfile(path):
        raise RoomUnavailableError(f"{path}: the room's database is missing, or out of reach.")
    # With no log, nobody has it open, and a plain reader would leave an empty log behind.
    is_at_rest = not os.path.exists(f"{path}-wal")
    with (
        errors.explained(path),
        closing(connect(path, read_only=True, immutable=is_at_rest)) as file,
    ):
        file.execute("BEGIN")
        tx = Transaction(file, time.time())
        if not tx.value("SELECT count(*) FROM sqlite_schema"):
            return None
        if tx.value("PRAGMA application_id") != APPLICATION_ID:
            raise errors.foreign(path)
        if tx.value("PRAGMA user_version") > len(MIGRATIONS):
            raise errors.too_new(path)
        return look(tx)
