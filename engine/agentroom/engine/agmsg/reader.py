"""One look at the team: its roster, its state and its new messages. It writes only to the room."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, nullcontext
from typing import NamedTuple, TypedDict, Unpack

from agentroom.engine.agmsg import inbox, notices, outbox
from agentroom.engine.agmsg.database import Database, LockedError
from agentroom.engine.agmsg.inbox import Scan
from agentroom.engine.agmsg.installation import Installation, LinkError, Team
from agentroom.engine.agmsg.names import TeamNames, our_folder
from agentroom.engine.agmsg.scripts import ScriptFailure
from agentroom.engine.config.schema import AgmsgConfig, Config
from agentroom.engine.store import agmsg, events
from agentroom.engine.store.agmsg import Cursor, Link
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import Role
from agentroom.engine.values.text import counted

_BATCH = 200
_DIED = ScriptFailure(
    "The agentroom process that was sending it to agmsg died.", was_cut_short=True
)


class Sight(NamedTuple):
    link: Link
    team: Team
    installation: Installation
    # None until the team's first message.
    database: Database | None


class TeamReader:
    """For one thread."""

    def __init__(self, room: Room, environ: Mapping[str, str]) -> None:
        self._room, self._environ = room, environ
        self._database: Database | None = None
        # All that the last whole look went by.
        self._seen: object = None
        self.arrivals = 0
        self.is_locked = False

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = self._seen = None

    def look(self, config: Config) -> Sight | None:
        """Reads the team. If that fails, it records the reason and returns None."""
        assert config.agmsg
        room, installation = self._room, Installation(config.agmsg.root, self._environ)
        link = room.read(agmsg.link_for, config.agmsg) or room.write(
            _adopt, config.agmsg, installation
        )
        orphans = room.read(outbox.orphans, link, Locks(config.db))
        try:
            sight = self._read(config, installation, link)
        except LinkError as error:
            self.close()
            self.is_locked = isinstance(error, LockedError)
            if link.problem != str(error):
                room.write(revise, config, link.id, problem=str(error))
            return None
        self.is_locked = False
        for message in orphans:
            room.write(outbox.end, link, message, _DIED)
        return sight

    def _read(self, config: Config, installation: Installation, link: Link) -> Sight:
        team = _team_of(link, installation)
        database = self._open(installation.database_of(team))
        held = [name for name in team.members if installation.is_held_by_a_session(team, name)]
        with database.snapshot() if database else nullcontext(0) as version:
            why = installation.why_read_only(team) or (
                database.why_read_only() if database else None
            )
            seen = config, team, held, why, version
            if seen != self._seen or link.problem:
                scan = Scan(link._replace(why_read_only=why), team, held)
                link = self._receive(config, scan, database)
                self._seen = seen
        return Sight(link, team, installation, database)

    def _receive(self, config: Config, scan: Scan, database: Database | None) -> Link:
        room, link, team = self._room, scan.link, scan.team.name
        if database is None:
            room.write(_follow_roster, config, scan, {})
            return room.write(_settle, config, scan, Cursor())
        unread = {name: database.unread_count(team, name) for name in scan.team.members}
        room.write(_follow_roster, config, scan, unread)
        scan = scan._replace(is_whole=not database.is_valid(link.cursor, team))
        addresses = database.addresses(team, Cursor() if scan.is_whole else link.cursor)
        for start in range(0, len(addresses), _BATCH):
            letters = [database.letter(team, at) for at in addresses[start : start + _BATCH]]
            self.arrivals += room.write(inbox.admit, config, scan, letters)
        return room.write(_settle, config, scan, database.end(team))

    def _open(self, path: str) -> Database | None:
        if self._database and not self._database.is_at(path):
            self.close()
        if not self._database and os.path.exists(path):
            self._database = Database(path)
        return self._database


def catch_up(room: Room, config: Config) -> None:
    with closing(TeamReader(room, os.environ)) as reader:
        reader.look(config)


class Troubles(TypedDict, total=False):
    problem: str | None
    hindrance: str | None


def revise(tx: Transaction, config: Config, link: int, /, **changes: Unpack[Troubles]) -> None:
    before = agmsg.link_by_id(tx, link)
    notices.announce(tx, config, before, agmsg.save_link(tx, before._replace(**changes)))


def _adopt(tx: Transaction, wanted: AgmsgConfig, installation: Installation) -> Link:
    """Returns the team's link, which stays the same when the config gets the team's new name."""
    team = installation.team(wanted.team)
    for link in agmsg.links(tx, wanted.root):
        is_renamed = team and team.origin == link.origin and not installation.team(link.team)
        if wanted.team in (link.asked, link.team) or (is_renamed and link.origin):
            return agmsg.save_link(tx, link._replace(asked=wanted.team, team=wanted.team))
    return agmsg.add_link(tx, wanted)


def _team_of(link: Link, installation: Installation) -> Team:
    if team := installation.team(link.team):
        return team
    same = [team for team in installation.teams() if link.origin and team.origin == link.origin]
    if len(same) != 1:
        raise installation.no_such_team(link.team)
    return same[0]


def _follow_roster(tx: Transaction, config: Config, scan: Scan, unread: dict[str, int]) -> None:
    TeamNames(tx, config, scan.link.id, scan.team).follow_roster(unread)


def _settle(tx: Transaction, config: Config, scan: Scan, cursor: Cursor) -> Link:
    before, team = scan.link, scan.team
    stored = agmsg.link_by_id(tx, before.id)
    if stored.made_at is None:
        members = counted(len(team.members), "member")
        events.record(tx, EventKind.AGMSG, text=f"Linked to the team {team.name}, of {members}.")
    after = stored._replace(
        team=team.name,
        origin=team.origin,
        made_at=stored.made_at or tx.now,
        cursor=cursor,
        problem=None,
        why_read_only=before.why_read_only,
        warnings=tuple(_warnings(tx, config, scan)),
    )
    notices.announce(tx, config, stored._replace(traffic=before.traffic), after)
    return agmsg.save_link(tx, after)


def _warnings(tx: Transaction, config: Config, scan: Scan) -> Iterator[str]:
    names = TeamNames(tx, config, scan.link.id, scan.team)
    for name in filter(names.is_ours, scan.team.members):
        elsewhere = [folder for folder in scan.team.folders[name] if folder != our_folder(config)]
        if name in scan.held:
            yield f"A live session acts as {name}, so its mail there is left to that session."
        elif elsewhere and names.member(name).role is Role.AGENT:
            yield (
                f"{name} has also joined the team from {elsewhere[0]}, and its new mail goes to "
                "your agent. If they are not the same, rename the agent in the config."
            )
