"""Keeps the link going while this process serves, on a thread of its own."""

import asyncio
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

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
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import RoomUnavailableError
from agentroom.engine.values.members import Member

POLL_SECONDS = 1
# So that a busy room does not keep the link busy too.
_REST_SECONDS = 0.2
# For a script that is under way as the engine shuts down, and for a write to the room.
_GRACE_SECONDS = 3
_LOCKED_TRIES = 30


class TeamLink:
    def __init__(self, runner: Runner, is_serving: Callable[[], bool]) -> None:
        self._runner = runner
        self._is_serving = is_serving
        self._thread = ThreadPoolExecutor(1, "agmsg")
        self._exchange: Exchange | None = None
        self._stop_at: float | None = None

    @property
    def moves(self) -> int:
        return self._exchange.moves if self._exchange else 0

    async def follow(self) -> None:
        """Exchanges messages with the team until the engine shuts down."""
        with self._runner.room.listen() as changes:
            while not self._runner.is_shutting_down:
                is_kept = await self._exchange_once()
                if not self._runner.is_shutting_down:
                    await changes.wait(POLL_SECONDS if is_kept else None)
                if is_kept and not self._runner.is_shutting_down:
                    await asyncio.sleep(_REST_SECONDS)

    async def flush(self) -> None:
        """Does what is due now, and outlasts a locked store for a while."""
        for _ in range(_LOCKED_TRIES):
            if not (
                await self._exchange_once() and self._exchange and self._exchange.is_locked_out
            ):
                return
            await asyncio.sleep(POLL_SECONDS)

    async def close(self) -> None:
        if self._exchange:
            await asyncio.wrap_future(self._thread.submit(self._exchange.close))
        self._thread.shutdown()

    async def _exchange_once(self) -> bool:
        """Exchanges messages once. Returns False if this process has no link to serve."""
        if self._runner.is_shutting_down or not self._is_serving() or not self._runner.config.agmsg:
            return False
        # The engine meets the same fault, and reports it.
        with suppress(RoomUnavailableError):
            await asyncio.wrap_future(self._thread.submit(self._run))
        return True

    def _run(self) -> None:

        runner = self._runner
        if self._exchange is None:
            room = Room(runner.room.path, runner.room.clock, _GRACE_SECONDS)
            self._exchange = Exchange(room, runner.name, self._is_to_stop)
        if (config := runner.config).agmsg:
            self._exchange.run(config)

    def _is_to_stop(self) -> bool:
        if self._runner.is_shutting_down and self._stop_at is None:
            self._stop_at = time.monotonic() + _GRACE_SECONDS
        return self._stop_at is not None and time.monotonic() > self._stop_at


class Exchange:
    """For one thread."""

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
