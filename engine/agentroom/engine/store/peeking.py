"""Reads a room that is not ours to create, migrate or wait for."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from agentroom.engine.store import faults
from agentroom.engine.store.migrations import APPLICATION_ID, MIGRATIONS
from agentroom.engine.store.room import connect
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import RoomUnavailableError

T = TypeVar("T")


def peek(path: str, look: Callable[[Transaction], T]) -> T | None:
    """None if the room has no tables yet. `look` may count only on the first migration."""
    if not os.path.isfile(path):
        raise RoomUnavailableError(f"{path}: the room's database is missing, or out of reach.")
    # With no log, nobody has it open, and a plain reader would leave an empty log behind.
    is_at_rest = not os.path.exists(f"{path}-wal")
    with (
        faults.explained(path),
        closing(connect(path, read_only=True, immutable=is_at_rest)) as file,
    ):
        file.execute("BEGIN")
        tx = Transaction(file, time.time())
        if not tx.value("SELECT count(*) FROM sqlite_schema"):
            return None
        if tx.value("PRAGMA application_id") != APPLICATION_ID:
            raise faults.foreign(path)
        if tx.value("PRAGMA user_version") > len(MIGRATIONS):
            raise faults.too_new(path)
        return look(tx)
