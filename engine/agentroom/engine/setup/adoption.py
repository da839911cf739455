"""A room belongs to its project's path, so a folder that is renamed leaves its room behind."""

import os
import shlex
import tempfile
from contextlib import suppress
from pathlib import Path

from agentroom.engine.config.places import RECORD_SUFFIX, Places, known_rooms, rooms_dir
from agentroom.engine.config.trust import trust_record
from agentroom.engine.store import listings
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.times import DAY

# A deleted project leaves a room too, so a new room does not point to one for ever.
_POINTED_TO_FOR = 7 * DAY
_MOST_POINTED_TO = 3


def abandoned(places: Places) -> list[Places]:
    """Returns the projects that are gone but have a room in the usual place, the latest first."""
    gone = (
        places._replace(project=room.project)
        for room in known_rooms(rooms_dir())
        if room.project and not os.path.isdir(room.project)
    )
    found = {old for old in gone if os.path.isfile(old.usual_db)}
    return sorted(found, key=lambda old: -os.path.getmtime(old.usual_db))


def pointers(tx: Transaction, places: Places) -> list[str]:
    """Suggests rooms to adopt: any if this is empty, or one with its config if this is new."""
    first = tx.first(listings.TURNS.oldest_first(limit=1))
    if first and first.started_at < tx.now - _POINTED_TO_FOR:
        return []
    likely = [old for old in abandoned(places) if not first or _has_same_config(old, places)]
    return [
        f"{old.project} is gone, and its room is still there. If this is that project, take over "
        f"its history and its limits with: agentroom adopt {shlex.quote(old.project)}"
        for old in likely[:_MOST_POINTED_TO]
    ]


def _has_same_config(old: Places, new: Places) -> bool:
    with suppress(OSError):
        return Path(trust_record(old)).read_bytes() == Path(trust_record(new)).read_bytes()
    return False


def adopt(places: Places, old_project: str | None) -> tuple[str, str | None]:
    """Gives the old project, and the folder in which this project's own room is now kept."""
    old = _chosen(abandoned(places), old_project)
    for each in (old, places):
        if running := Locks(os.path.realpath(each.usual_db)).running_processes:
            raise AgentroomError(
                f"The room of {each.project} is in use by process {running[0]}. End it first."
            )
    here, aside = Path(places.room_folder), None
    try:
        here.mkdir(mode=0o700, parents=True, exist_ok=True)
        if own := _movable(places):
            aside = tempfile.mkdtemp(prefix="replaced-", dir=here)
            for path in own:
                path.rename(Path(aside, path.name))
        for path in _movable(old):
            path.rename(here / path.name)
        if not os.path.exists(trust_record(places)) and os.path.exists(trust_record(old)):
            os.rename(trust_record(old), trust_record(places))
    except OSError as error:
        raise AgentroomError(
            f"{error.filename}: {error.strerror}. Move what is left in {old.room_folder} to {here}."
        ) from None
    return old.project, aside


def _chosen(candidates: list[Places], old_project: str | None) -> Places:
    wanted = old_project and os.path.realpath(old_project)
    matching = [old for old in candidates if wanted in (None, old.project)]
    if len(matching) == 1:
        return matching[0]
    if not candidates:
        raise UsageError("No room has lost its project. See the rooms with: agentroom rooms")
    folders = ", ".join(old.project for old in candidates[:10])
    raise UsageError(f"Name the folder that this project was in: {folders}")


def _movable(places: Places) -> list[Path]:
    """Lists the files to move. Worktrees stay, since git and the room store their paths."""
    stays = ("worktrees", os.path.basename(trust_record(places)))
    return [
        path
        for path in Path(places.room_folder).iterdir()
        if path.name not in stays
        and path.suffix != RECORD_SUFFIX
        and not path.name.startswith("replaced-")
    ]
