"""Keeps a copy of a room's database from before a migration, so that one can go back."""

import os
import re
import sqlite3
from contextlib import closing

from agentroom.engine.files import replacing
from agentroom.engine.values.errors import RoomUnavailableError

_INFIX = ".format-"


def keep(source: sqlite3.Connection, db: str, version: int) -> str:
    """Copies what is committed, log included, and returns the path of the copy."""
    path = f"{db}{_INFIX}{version}"
    try:
        with replacing(path) as draft, closing(sqlite3.connect(draft.name)) as copy:
            # A draft that fails is deleted, so it needs no journal.
            copy.execute("PRAGMA journal_mode = OFF")
            source.backup(copy)
    except (OSError, sqlite3.OperationalError) as error:
        raise RoomUnavailableError(
            f"{db}: the room is not upgraded, since no copy of it could be kept as {path}: "
            f"{error.strerror if isinstance(error, OSError) else error}. "
            "Free some space, or make that folder writable."
        ) from None
    return path


def of_room(db: str) -> dict[str, os.stat_result]:
    """Returns the copies by their paths, with any draft that a killed process has left."""
    folder, name = os.path.split(db)
    own = re.compile(re.escape(name + _INFIX) + r"\d+(\.draft-\w+)?")
    paths = [os.path.join(folder, each) for each in os.listdir(folder) if own.fullmatch(each)]
    return {path: os.stat(path) for path in sorted(paths)}
