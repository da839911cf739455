"""An agmsg installation's files: its teams, where their messages are, and who holds a name."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeGuard

from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import MIB, is_encodable, quoted

_KEPT_IN_FILE_NAMES = frozenset(
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
)


class LinkError(AgentroomError):
    """The team cannot be read as things stand."""


class Team(NamedTuple):
    name: str
    # Its id, or else when it was made: what a rename of the team leaves as it is.
    origin: str
    # Each with its id, where it has one.
    members: dict[str, str]
    # The folders from which each has joined.
    folders: dict[str, list[str]]
    # Old and new names of members, oldest first.
    renames: tuple[tuple[str, str], ...]
    partition: str

    @property
    def projects(self) -> set[str]:
        return {folder for own in self.folders.values() for folder in own}

    def present_name(self, name: str) -> str:
        """Returns a member's current name, since a rename reaches the messages a moment late."""
        if name not in self.members:
            for old, new in self.renames:
                name = new if name == old else name
        return name


class Installation(NamedTuple):
    root: str
    environ: Mapping[str, str]

    def teams(self) -> list[Team]:
        try:
            names = sorted(os.listdir(f"{self.root}/teams"))
        except OSError:
            return []
        return [team for name in names if is_encodable(name) and (team := self.team(name))]

    def team(self, name: str) -> Team | None:
        fields = _json_object(f"{self.root}/teams/{name}/config.json")
        if not isinstance(fields.get("agents"), dict):
            return None
        agents = {k: _table(v) for k, v in fields["agents"].items() if is_encodable(k)}
        renames = [
            (each.get("from"), each.get("to")) for each in map(_table, _list(fields, "renamed"))
        ]
        return Team(
            name,
            origin=str(fields.get("team_id") or fields.get("created_at") or ""),
            members={member: str(own.get("member_id", "")) for member, own in agents.items()},
            folders={member: _folders(own) for member, own in agents.items()},
            renames=tuple((a, b) for a, b in renames if _is_text(a) and _is_text(b)),
            partition=str(_table(fields.get("drivers")).get("partition") or "shared"),
        )

    def no_such_team(self, name: str) -> LinkError:
        if os.path.exists(path := f"{self.root}/teams/{name}/config.json"):
            return LinkError(f"{path} is not a readable list of members. Fix it.")
        if names := [team.name for team in self.teams()]:
            return LinkError(f"No team is called {quoted(name)}. Teams: {', '.join(names)}.")
        return LinkError(f"{self.root} holds no team. Make one there, or correct agmsg.root.")

    def database_of(self, team: Team) -> str:
        if self._driver == "jsonl":
            raise LinkError(
                "The store is on agmsg's JSONL driver, which is unsupported, so the team's "
                'messages are not shown. For a team on SQLite, set AGMSG_STORAGE_DRIVER="sqlite".'
            )
        own = f"{self._storage}/teams/{team.name}/messages.db"
        return own if team.partition == "per-team" else f"{self._storage}/messages.db"

    def why_read_only(self, team: Team) -> str | None:
        if self._driver != "sqlite":
            return f"its storage driver, {quoted(self._driver)}, is unknown"
        if team.partition not in ("shared", "per-team"):
            return f"its partition driver, {quoted(team.partition)}, is unknown"
        missing = (path for path in map(self.script, ("send", "join")) if not os.path.isfile(path))
        return next((f"{path} is missing" for path in missing), None)

    def script(self, name: str) -> str:
        return f"{self.root}/scripts/{name}.sh"

    def is_held_by_a_session(self, team: Team, member: str) -> bool:
        """Tells whether a live session has locked this name. agmsg cannot lock one message."""
        return any(
            _names_a_live_process(f"{self.root}/run/actas.{_encoded(a)}__{_encoded(b)}.session")
            for a, b in [(team.name, member), (team.origin, team.members.get(member, ""))]
        )

    @property
    def _storage(self) -> str:
        return self.environ.get("AGMSG_STORAGE_PATH") or f"{self.root}/db"

    @property
    def _driver(self) -> str:
        settings = self.environ.get("AGMSG_CONFIG") or "~/.agents/agmsg/config.json"
        named = self.environ.get("AGMSG_STORAGE_DRIVER")
        named = named or _json_object(os.path.expanduser(settings)).get("storage")
        # Only agmsg's own sessions may have the variable, and their log then gives it away.
        has_log = os.path.exists(f"{self._storage}/events.jsonl")
        return str(named or ("jsonl" if has_log else "sqlite"))


def _json_object(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            return _table(json.loads(file.read(16 * MIB)))
    except (OSError, ValueError, RecursionError):
        return {}


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(table: dict[str, Any], key: str) -> list[object]:
    return table[key] if isinstance(table.get(key), list) else []


def _is_text(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and is_encodable(value)


def _folders(member: dict[str, Any]) -> list[str]:
    registrations = map(_table, [member, *_list(member, "registrations")])
    return [each["project"] for each in registrations if _is_text(each.get("project"))]


def _encoded(name: str) -> str:
    data = name.encode(errors="replace")
    return "".join(chr(byte) if byte in _KEPT_IN_FILE_NAMES else f"%{byte:02X}" for byte in data)


def _names_a_live_process(lock: str) -> bool:
    try:
        with open(lock, "rb") as file:
            pid = int(file.readline(400).rpartition(b".")[2])
        if pid > 0:
            os.kill(pid, 0)
    except (OSError, ValueError, OverflowError):
        return False
    return pid > 0
