"""All of the user's rooms, from what `remember_room` has noted in each one's folder."""

import os
from contextlib import suppress
from typing import NamedTuple

from agentroom.engine.config.places import RECORD_SUFFIX
from agentroom.engine.values.errors import AgentroomError

_LONGEST_RECORD = 64 * 1024


class KnownRoom(NamedTuple):
    name: str
    # None for a room that only an earlier release has opened.
    project: str | None
    db: str


def known_rooms(rooms_dir: str) -> list[KnownRoom]:
    try:
        folders = os.listdir(rooms_dir)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise AgentroomError(
            f"{rooms_dir}: {error.strerror}. It must be a folder that you can read."
        ) from None
    rooms = [room for each in folders for room in rooms_in(os.path.join(rooms_dir, each))]
    return sorted(rooms, key=lambda room: (room.name.casefold(), room.project or "", room.db))


def rooms_in(folder: str) -> list[KnownRoom]:
    usual_db = os.path.realpath(os.path.join(folder, "room.db"))
    name, project = os.path.basename(folder).rpartition("-")[0], None
    try:
        files = os.listdir(folder)
    except OSError:
        return [KnownRoom(name, None, usual_db)] if os.path.isdir(folder) else []
    dbs = {usual_db} if "room.db" in files else set()
    for record in (os.path.join(folder, file) for file in files if file.endswith(RECORD_SUFFIX)):
        with suppress(OSError, ValueError), open(record, "rb") as file:
            project, db, _ = os.fsdecode(file.read(_LONGEST_RECORD)).split("\0")
            name = os.path.basename(project)
            if not _is_known_to_be_absent(db):
                dbs.add(db)
    return [KnownRoom(name, project, db) for db in dbs]


def _is_known_to_be_absent(db: str) -> bool:
    """It was never made, or has been deleted. One whose folder is missing may be on a disk."""
    return os.access(os.path.dirname(db), os.X_OK) and not os.path.lexists(db)
