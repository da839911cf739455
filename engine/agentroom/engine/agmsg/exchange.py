"""Reads a team's messages into the room, and sends the room's to the team."""

import os
from collections.abc import Callable

from agentroom.engine.agmsg import outbox
from agentroom.engine.agmsg.database import LockedError
from agentroom.engine.agmsg.installation import LinkError
from agentroom.engine.agmsg.names import TeamNames, our_folder
from agentroom.engine.agmsg.reader import Sight, TeamReader, revise
from agentroom.engine.agmsg.scripts import ScriptFailure, Scripts
from agentroom.engine.config.schema import Config
from agentroom.engine.store import agmsg, events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import Member


class Exchange:
    """It must be used from one thread only."""

    def __init__(self, room: Room, runner: str, is_to_stop: Callable[[], bool]) -> None:
        self._room, self._runner, self._is_to_stop = room, runner, is_to_stop
        self._reader = TeamReader(room, os.environ)
        self._tried_to_join: set[tuple[int, str]] = set()
        self._sends = 0
        self.is_locked_out = False

    @property
    def moves(self) -> int:
        """Rises with each message that comes in or goes out."""
        return self._reader.arrivals + self._sends

    def close(self) -> None:
        self._reader.close()
        self._room.close()

    def run(self, config: Config) -> None:
        sight = self._reader.look(config)
        self.is_locked_out = self._reader.is_locked
        if sight is None:
            return
        hindrance = None
        try:
            self._write(config, sight)
        except LinkError as error:
            hindrance, self.is_locked_out = str(error), isinstance(error, LockedError)
        if hindrance != sight.link.hindrance:
            self._room.write(revise, config, sight.link.id, hindrance=hindrance)

    def _write(self, config: Config, sight: Sight) -> None:
        room, link = self._room, sight.link
        if not link.why_read_only:
            self._join_agents(config, sight)
            if sight.database and (marks := room.read(agmsg.due_marks, link.id)):
                sight.database.mark_read(sight.team.name, list(marks.values()))
                room.write(agmsg.forget_marks, list(marks))
        later: Sight | None = sight
        while later and room.read(outbox.has_work, config, link, later.team):
            if self._is_to_stop():
                return
            later = self._send_one(config, later)

    def _join_agents(self, config: Config, sight: Sight) -> None:
        """Adds each agent to the team only once, so that one who was removed stays out."""
        for agent, name in self._room.read(_absent_agents, config, sight).items():
            if (sight.link.id, name) not in self._tried_to_join:
                self._tried_to_join.add((sight.link.id, name))
                failure = self._scripts(sight).join(name, our_folder(config))
                self._room.write(_note_join, config, sight, agent, failure)

    def _send_one(self, config: Config, sight: Sight) -> Sight | None:
        """Returns the team as it is afterwards, or None if that was all for now."""
        room, link, scripts = self._room, sight.link, self._scripts(sight)
        if sight.database and not link.why_read_only:
            sight.database.require_unlocked()
        parcel = room.write(outbox.begin, config, link, sight.team, self._runner)
        if parcel is None:
            return None
        is_known = parcel.sender in sight.team.members
        failure = None if is_known else scripts.join(parcel.sender, our_folder(config))
        failure = failure or scripts.send(parcel.sender, parcel.recipient, parcel.message.body)
        later = self._reader.look(config)
        room.write(outbox.end, link, parcel.message.id, failure)
        self._sends += 1
        return None if failure else later

    def _scripts(self, sight: Sight) -> Scripts:
        return Scripts(sight.installation, sight.team, self._is_to_stop)


def _absent_agents(tx: Transaction, config: Config, sight: Sight) -> dict[Member, str]:
    names = TeamNames(tx, config, sight.link.id, sight.team)
    agents = (agent.member for agent in config.agents.values())
    return {agent: names.name_of(agent) for agent in agents if not names.has_joined(agent)}


def _note_join(
    tx: Transaction, config: Config, sight: Sight, agent: Member, failure: ScriptFailure | None
) -> None:
    if failure is None:
        TeamNames(tx, config, sight.link.id, sight.team).claim(agent)
    ending = f"could not join the team: {failure.text}" if failure else "has joined the team."
    events.record(tx, EventKind.AGMSG, text=f"{agent.name} {ending}")
