"""Where a project's folder, config files and room are, and the list of all the user's rooms."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from agentroom.engine.values.digests import sha256_hex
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
    def room_folder(self) -> str:
        name = "".join(filter(is_name_character, os.path.basename(self.project)))[:40]
        digest = sha256_hex(os.fsencode(self.project))[:12]
        return os.path.join(self.data_dir, _ROOMS, f"{name}-{digest}")

    @property
    def variables(self) -> dict[str, str]:
        """The environment in which `find_places` finds these again."""
        return {
            "AGENTROOM_PROJECT": self.project,
            "AGENTROOM_CONFIG": self.config_file or "",
            "AGENTROOM_CONFIG_DIR": self.config_dir,
            "AGENTROOM_DATA_DIR": self.data_dir,
        }


def find_places(folder: str | None, config_file: str | None, environ: Mapping[str, str]) -> Places:
    try:
        folder = folder or environ.get("AGENTROOM_PROJECT") or _git_root() or os.getcwd()
    except FileNotFoundError:
        raise UsageError("The current folder is gone. Change to one that exists.") from None
    if not os.path.isdir(folder):
        raise UsageError(f"{folder}: no such folder. Give -C the folder of your project.")
    config_file = config_file or environ.get("AGENTROOM_CONFIG")
    config_dir = environ.get("AGENTROOM_CONFIG_DIR") or _user_dir("CONFIG", ".config", environ)
    return Places(
        os.path.realpath(folder),
        os.path.abspath(config_dir),
        os.path.abspath(_data_dir(environ)),
        os.path.abspath(config_file) if config_file else None,
    )


def rooms_dir(environ: Mapping[str, str]) -> str:
    """Where each project has its `room_folder`. It needs no project to be found."""
    return os.path.join(_data_dir(environ), _ROOMS)


def remember_room(places: Places, db: str) -> None:
    """One file for each database, which never changes, so that a known room costs one `stat`."""
    record = os.path.join(places.room_folder, sha256_hex(os.fsencode(db))[:12] + RECORD_SUFFIX)
    if os.path.exists(record):
        return
    # No command should fail for the sake of a list.
    with suppress(OSError):
        write_record(record, os.fsencode(f"{places.project}\0{db}\0"))


def write_record(record: str, content: bytes) -> None:
    """Whole or not at all, and private to the user."""
    draft = f"{record}.{os.getpid()}"
    os.makedirs(os.path.dirname(record), mode=0o700, exist_ok=True)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)
    os.replace(draft, record)


def _data_dir(environ: Mapping[str, str]) -> str:
    return environ.get("AGENTROOM_DATA_DIR") or _user_dir("DATA", ".local/share", environ)


def _user_dir(kind: str, on_linux: str, environ: Mapping[str, str]) -> str:
    """The folder that platformdirs names, as a test checks, without its 14 ms of imports."""
    base = environ.get(f"XDG_{kind}_HOME", "").strip()
    if not os.path.isabs(base):
        usual = "Library/Application Support" if sys.platform == "darwin" else on_linux
        base = os.path.expanduser(f"~/{usual}")
    return os.path.join(base, "agentroom")


def _is_plain_top() -> bool:
    """Whether the current folder is where git would say that the work begins."""
    if "GIT_DIR" in os.environ or "GIT_WORK_TREE" in os.environ:
        return False
    try:
        with open(".git/config", "rb") as settings:
            return b"worktree" not in settings.read().lower()
    except OSError:
        return False


def _git_root() -> str | None:
    # Asking git is a twentieth of a quick command's time.
    if _is_plain_top():
        return os.getcwd()
    # posix_spawn, since importing subprocess would take longer than git does.
    output, output_of_git = os.pipe()
    with open(output, "rb") as pipe:
        try:
            git = os.posix_spawnp(
                "git",
                ["git", "rev-parse", "--show-toplevel"],
                os.environ,
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, output_of_git, 1),
                    (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
                ],
            )
        except OSError:
            return None
        finally:
            os.close(output_of_git)
        root = pipe.read().removesuffix(b"\n")
    return os.fsdecode(root) if os.waitpid(git, 0)[1] == 0 else None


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
