"""Where a project's folder, config files and room are, and the list of all the user's rooms."""

import os
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

import platformdirs

from agentroom.engine.files import replacing
from agentroom.engine.processes.git import current_top_folder
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.members import is_name_character

PROJECT_FILE = "agentroom.toml"
AGMSG_ROOT = "~/.agents/skills/agmsg"
RECORD_SUFFIX = ".where"
_ROOMS = "rooms"

_LONGEST_RECORD = 64 * 1024


class Places(NamedTuple):
    project: str
    config_dir: str
    data_dir: str
    # Given by the user, in place of both usual files.
    config_file: str | None = None
    # Given by the user, in place of the config's.
    agmsg_team: str | None = None

    @property
    def user_file(self) -> str:
        return os.path.join(self.config_dir, "config.toml")

    @property
    def project_file(self) -> str:
        return os.path.join(self.project, PROJECT_FILE)

    @property
    def rooms_dir(self) -> str:
        return os.path.join(self.data_dir, _ROOMS)

    @property
    def room_folder(self) -> str:
        name = "".join(filter(is_name_character, os.path.basename(self.project)))[:40]
        digest = sha256(os.fsencode(self.project)).hexdigest()[:12]
        return os.path.join(self.rooms_dir, f"{name}-{digest}")

    @property
    def usual_db(self) -> str:
        return os.path.join(self.room_folder, "room.db")

    @property
    def variables(self) -> dict[str, str]:
        """Returns the environment in which `find_places` finds these again."""
        return {
            "AGENTROOM_PROJECT": self.project,
            "AGENTROOM_CONFIG": self.config_file or "",
            "AGENTROOM_CONFIG_DIR": self.config_dir,
            "AGENTROOM_DATA_DIR": self.data_dir,
        }


def find_places(folder: str | None, config_file: str | None) -> Places:
    try:
        folder = (
            folder or os.environ.get("AGENTROOM_PROJECT") or current_top_folder() or os.getcwd()
        )
    except FileNotFoundError:
        raise UsageError("The current folder is gone. Change to one that exists.") from None
    if not os.path.isdir(folder):
        raise UsageError(f"{folder}: no such folder. Give -C the folder of your project.")
    config_file = config_file or os.environ.get("AGENTROOM_CONFIG")
    return Places(
        os.path.realpath(folder),
        _user_dir("AGENTROOM_CONFIG_DIR", platformdirs.user_config_dir),
        _data_dir(),
        os.path.abspath(config_file) if config_file else None,
    )


def rooms_dir() -> str:
    """Returns the folder that holds each project's `room_folder`, without needing a project."""
    return os.path.join(_data_dir(), _ROOMS)


def remember_room(places: Places, db: str) -> None:
    """Lists the room, in a file for each database so that no command overwrites another's."""
    record = os.path.join(
        places.room_folder, sha256(os.fsencode(db)).hexdigest()[:12] + RECORD_SUFFIX
    )
    if os.path.exists(record):
        return
    # No command should fail for the sake of a list.
    with suppress(OSError), replacing(record) as draft:
        draft.write(os.fsencode(f"{places.project}\0{db}\0"))


def _data_dir() -> str:
    return _user_dir("AGENTROOM_DATA_DIR", platformdirs.user_data_dir)


def _user_dir(variable: str, usual: Callable[[str], str]) -> str:
    try:
        return os.path.abspath(os.environ.get(variable) or usual("agentroom"))
    except RuntimeError:
        raise UsageError(f"This user has no home folder. Set HOME, or {variable}.") from None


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
    """Tells if the file is not in its folder. A missing folder may be on an unplugged disk."""
    return os.access(os.path.dirname(db), os.X_OK) and not os.path.lexists(db)
