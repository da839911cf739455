"""Overlays the user's config with the project's."""

import os
from collections.abc import Sequence
from typing import Any

from agentroom.engine.config import readers as read
from agentroom.engine.config.agents import read_agent
from agentroom.engine.config.files import ConfigFile, read_config_file
from agentroom.engine.config.places import AGMSG_ROOT, Places
from agentroom.engine.config.readers import BadValueError
from agentroom.engine.config.schema import (
    AgentConfig,
    AgmsgConfig,
    AllRooms,
    ApprovalsConfig,
    Config,
    FusionConfig,
    Limits,
    NotifyConfig,
    NudgeConfig,
    OrchestrateConfig,
    Remap,
    ReviewConfig,
    TodoConfig,
)
from agentroom.engine.config.table import Table
from agentroom.engine.config.trust import require_trust
from agentroom.engine.values.errors import ConfigError
from agentroom.engine.values.members import Member, Role, name_key
from agentroom.engine.values.times import parse_duration

_TABLES = (
    "room",
    "limits",
    "all_rooms",
    "agents",
    "gates",
    "fusion",
    "review",
    "nudge",
    "orchestrate",
    "todo",
    "agmsg",
    "approvals",
    "notify",
    "keys",
)
_DAILY_READERS = {
    "daily_turns": read.whole_number(0),
    "daily_tokens": read.whole_number(0),
    "daily_usd": read.dollars,
}
_LIMIT_READERS = {
    "window": read.duration,
    "dispatches": read.whole_number(1),
    "hops": read.whole_number(0),
    "thread_hops": read.whole_number(0),
    "thread_idle": read.duration,
    "echo": read.flag,
    "humans_wait": read.flag,
    **_DAILY_READERS,
    "daily_usd": read.dollars_or_none,
    "turn_tokens": read.whole_number(1),
    "turn_usd": read.dollars_above_zero,
}
_NUDGE_READERS = {
    "enabled": read.flag,
    "max_nudges": read.whole_number(0),
    "max_total": read.whole_number(0),
    "check": read.command_or_none,
    "check_timeout": read.duration,
    "message": read.word,
    "verbose": read.flag,
}
_NOTIFY_READERS = {"bell": read.flag, "desktop": read.flag, "command": read.command_or_none}
_REVIEW_READERS = {
    "fail_on": read.one_of(("high", "medium", "low")),
    "rounds": read.whole_number(1),
    "check": read.command_or_none,
}
_TODO_READERS = {
    "review": read.flag,
    "parallel": read.whole_number(1),
    "max_turns": read.whole_number(1),
    "check": read.command_or_none,
}
_ORCHESTRATE_READERS = {
    "max_children": read.whole_number(1),
    "max_turns": read.whole_number(2),
    "timeout": read.duration,
    "check": read.command_or_none,
    "setup": read.command_or_none,
    "check_timeout": read.duration,
    "copy": read.paths_in_project,
}


def load_config(places: Places) -> Config:
    if places.config_file:
        if given := read_config_file(places.config_file):
            return build_config(places, [given])
        raise ConfigError(
            f"{places.config_file}: no such file. Correct --config or AGENTROOM_CONFIG."
        )
    project_file = read_config_file(places.project_file)
    if project_file:
        require_trust(places, project_file)
    files = [read_config_file(places.user_file), project_file]
    return build_config(places, [file for file in files if file])


def build_config(places: Places, files: Sequence[ConfigFile]) -> Config:
    """Merges the files. Later ones win: by key in a table, and whole for a list, agent or gate."""
    room: dict[str, Any] = {"db": places.usual_db}
    limits: dict[str, Any] = {}
    nudge: dict[str, Any] = {}
    notify: dict[str, Any] = {}
    approvals: dict[str, Any] = {}
    keys: dict[str, Remap] = {}
    agents: dict[str, AgentConfig] = {}
    tables = [file.parse() for file in files]
    for table in tables:
        table.allow_only(_TABLES)
        room |= table.table("room").read(
            {
                "humans": _humans,
                "guests": read.names,
                "db": table.path,
                "check": read.command_or_none,
            }
        )
        limits |= table.table("limits").read(_LIMIT_READERS)
        nudge |= table.table("nudge").read({**_NUDGE_READERS, "rules": table.existing_file})
        notify |= table.table("notify").read(_NOTIFY_READERS)
        approvals |= table.table("approvals").read({"wait": _wait})
        keys |= _remaps(table.table("keys"))
        agents |= _agents(table.table("agents"), places.project)
    room["db"] = os.path.realpath(room["db"])
    config = Config(
        project=places.project,
        folder=places.room_folder,
        agents=agents,
        limits=Limits(
            **limits,
            all_rooms=_all_rooms(places, tables, room["db"]),
            has_default_usd="daily_usd" not in limits,
        ),
        nudge=NudgeConfig(**{"check": room.get("check", ()), **nudge}),
        notify=NotifyConfig(**notify),
        approvals=ApprovalsConfig(**approvals),
        keys=keys,
        agmsg=_agmsg(places, tables),
        files=tuple(file.path for file in files),
        way_back=places.variables | {"AGENTROOM_ROOM": room["db"]},
        **room,
    )
    _refuse_shared_names(config, tables)
    user_file = None if places.config_file else places.user_file
    config = _with_jobs(config, tables, user_file)
    if not any("gates" in table.values for table in tables):
        return config
    # Here, since a `send` in a room with no gates has no time to load cron and the time zones.
    from agentroom.engine.config.gates import with_gates

    return with_gates(config, tables, user_file)


def _humans(value: object) -> tuple[str, ...]:
    if humans := read.names(value):
        return humans
    raise BadValueError('a room needs a human. Name one, such as ["user"].')


def _wait(value: object) -> float:
    is_none = value == 0 or (isinstance(value, str) and parse_duration(value) == 0)
    return 0 if is_none else read.duration(value)


def _all_rooms(places: Places, files: Sequence[Table], db: str) -> AllRooms | None:
    limits: dict[str, Any] = {}
    for file in files:
        if "all_rooms" in file.values and file.file != (places.config_file or places.user_file):
            raise file.error(
                f"a project cannot set the limits of all your rooms. Move it to {places.user_file}",
                "all_rooms",
            )
        limits |= file.table("all_rooms").read(_DAILY_READERS)
    return AllRooms(places.rooms_dir, db, **limits) if limits else None


def _agents(table: Table, project: str) -> dict[str, AgentConfig]:
    named = table.named_tables("agent", "ann")
    return {name_key(name): read_agent(name, each, project) for name, each in named}


def _remaps(table: Table) -> dict[str, Remap]:
    return {action: Remap(table.value(action, read.keys), table.file) for action in table.values}


def _agmsg(places: Places, files: Sequence[Table]) -> AgmsgConfig | None:
    """Reads the link.

    A root alone links nothing, so the user's file can set it for all projects.
    """
    keys = {"root": os.path.expanduser(AGMSG_ROOT)}
    for file in files:
        keys |= file.table("agmsg").read({"team": read.team_name, "root": file.path})
    team = places.agmsg_team or keys.get("team")
    return AgmsgConfig(team, keys["root"]) if team else None


def _with_jobs(config: Config, files: Sequence[Table], user_file: str | None) -> Config:
    """Adds the tables that name agents."""
    fusion: dict[str, Any] = {}
    orchestrate: dict[str, Any] = {"check": config.check}
    review: dict[str, Any] = {"check": config.check}
    todo: dict[str, Any] = {"check": config.check}
    for file in files:
        agent = read.agent_of(None if file.file == user_file else config)
        fusion |= file.table("fusion").read(
            {"panel": read.each(agent), "judge": agent, "synthesizer": agent}
        )
        review |= file.table("review").read(
            {
                "panel": read.each(agent),
                "judge": agent,
                "rules": file.existing_file,
                **_REVIEW_READERS,
            }
        )
        readers = {"coordinator": agent, "agents": read.each(agent), **_ORCHESTRATE_READERS}
        orchestrate |= file.table("orchestrate").read(readers)
        todo |= file.table("todo").read({"agents": read.each(agent), **_TODO_READERS})
    return config._replace(
        fusion=FusionConfig(**fusion),
        review=ReviewConfig(**review),
        todo=TodoConfig(**todo),
        orchestrate=OrchestrateConfig(**orchestrate),
    )


def _refuse_shared_names(config: Config, tables: Sequence[Table]) -> None:
    seen: dict[str, Member] = {}
    for member in config.members:
        if twin := seen.get(member.key):
            key = "humans" if member.role is Role.HUMAN else "guests"
            rooms = [table.table("room") for table in tables]
            source = next((room for room in reversed(rooms) if key in room.values), rooms[-1])
            raise source.error(
                f'the {member.role} "{member.name}" has the name of the {twin.role} '
                f'"{twin.name}". Rename one.',
                key,
            )
        seen[member.key] = member
