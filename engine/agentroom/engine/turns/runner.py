"""Runs turns that are on the ledger: under their clock, in view, and open to a stop."""

import asyncio
import errno
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from agentroom.engine.agents.interface import (
    AgentError,
    AgentEvent,
    RunAgent,
    TurnRequest,
    load_kind,
    reply_of,
)
from agentroom.engine.changes import recording
from agentroom.engine.changes.recording import Recorded
from agentroom.engine.config.kinds import may_write
from agentroom.engine.config.reload import LiveConfig
from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import secrets_in
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.store import ledger
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.room import Room
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.progress import TurnProgress
from agentroom.engine.values.errors import AgentroomError, RoomUnavailableError
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.times import duration_text
from agentroom.engine.values.turns import Trace, TurnResult

T = TypeVar("T")
Kinds = Callable[[str], Awaitable[RunAgent]]

BATCH_SECONDS = 0.1
_STOP_SECONDS = 0.02
_CONFIG_SECONDS = 1.5
_ERROR_KEPT = 2000
_STOPPED = "A human stopped it."
_SHUT_DOWN = "agentroom was shut down while it ran."


async def installed_kinds(kind: str) -> RunAgent:
    # In a thread, since importing httpx would freeze the screen for a quarter of a second.
    return await asyncio.to_thread(load_kind, kind)


def turn_environment(config: Config, order: Order, turn: int) -> dict[str, str]:
    own = {
        "AGENTROOM_AGENT": order.agent.name,
        "AGENTROOM_FROM": order.sender,
        "AGENTROOM_TURN": str(turn),
        "AGENTROOM_CAUSE": order.cause.value,
    }
    return child_environment(order.agent.env, config.way_back, own)


@dataclass
class _Running:
    progress: TurnProgress
    # Resolved with the reason.
    stop: asyncio.Future[str] = field(default_factory=asyncio.Future)
    has_news: bool = False

    def cancel(self, reason: str) -> None:
        if not self.stop.done():
            self.stop.set_result(reason)


class Runner:
    """One process's turns."""

    def __init__(self, live_config: LiveConfig, room: RoomThread, kinds: Kinds) -> None:
        self._live_config = live_config
        self.room = room
        self.locks = Locks(room.path)
        # Of the lock that it holds while it lives, once the engine has taken that.
        self.name = ""
        self.is_shutting_down = False
        self._kinds = kinds
        self._running: dict[int, _Running] = {}
        self._news = asyncio.Event()

    @property
    def config(self) -> Config:
        return self._live_config.current

    @property
    def lock_file(self) -> int:
        return self.locks.file_of(self.name)

    def refresh_config(self) -> None:
        if self._live_config.refresh():
            self.room.wake_listeners()

    async def watch_config(self) -> None:
        """For the screen's sake: whoever starts a turn refreshes the config first."""
        while self._live_config.places:
            self.refresh_config()
            await asyncio.sleep(_CONFIG_SECONDS)

    @property
    def turn_count(self) -> int:
        return len(self._running)

    async def run(self, turn: int, order: Order) -> TurnResult:
        """Whatever the agent does, this returns once all that it started has ended."""
        if self.is_shutting_down:
            return TurnResult(Outcome.CANCELLED, error=_SHUT_DOWN)
        env = turn_environment(self.config, order, turn)
        request = TurnRequest(
            order.agent,
            order.prompt,
            order.session,
            env,
            self.room.clock,
            self.lock_file,
            order.schema,
        )
        running = _Running(
            TurnProgress(order.agent, secrets_in(os.environ, self.config), order.cause)
        )
        self._running[turn] = running
        # A stop may have come between the turn's row and now.
        self.room.wake_listeners()
        try:
            result, recorded = await self._run_recorded(turn, request, running, order.timeout_key)
        finally:
            del self._running[turn]
        clean = running.progress.clean
        trace = running.progress.final()
        return result._replace(
            trace=trace._replace(warnings=(*trace.warnings, *map(clean, recorded.warnings))),
            has_changed=recorded.has_changed,
            unrecorded=recorded.why_not and clean(recorded.why_not),
            reply=clean(result.reply),
            error=result.error and clean(result.error)[:_ERROR_KEPT],
        )

    async def record(self, change: Callable[[Transaction], T]) -> T:
        """Writes a result that has been paid for, however long the room takes to accept it."""
        return await self.room.until_done(
            lambda: self.room.write(change), lambda: self.is_shutting_down
        )

    async def look(self, look: Callable[[Transaction], T]) -> T:
        """A read that, like `record`, outlasts a room that is unavailable for a while."""
        return await self.room.until_done(
            lambda: self.room.read(look), lambda: self.is_shutting_down
        )

    def shut_down(self) -> None:
        self.is_shutting_down = True
        for running in self._running.values():
            running.cancel(_SHUT_DOWN)
        self.room.wake_listeners()

    async def obey_stops(self) -> None:
        with self.room.listen() as changes:
            while True:
                await changes.wait()
                # A stop is no emergency, and a busy room changes all the time.
                await asyncio.sleep(_STOP_SECONDS)
                # A fault of the room is reported by whoever dispatches.
                with suppress(AgentroomError):
                    for turn in await self.room.read(ledger.stop_requests) if self._running else []:
                        if turn in self._running:
                            self._running[turn].cancel(_STOPPED)

    async def publish_progress(self) -> None:
        """Writes what all running turns have shown, in one transaction a batch."""
        while await self._news.wait():
            await asyncio.sleep(BATCH_SECONDS)
            self._news.clear()
            traces = {}
            for turn, running in self._running.items():
                if running.has_news:
                    running.has_news = False
                    traces[turn] = running.progress.live()
            # Nothing is lost if this fails: the turn's result holds it all.
            with suppress(AgentroomError):
                if traces:
                    await self.room.write(_record_traces, traces)

    async def _run_recorded(
        self, turn: int, request: TurnRequest, running: _Running, timeout_key: str
    ) -> tuple[TurnResult, Recorded]:
        agent, config = request.agent, self.config
        recorded = recording.plain_obstacle(agent) if may_write(agent) else Recorded()
        recorded = recorded or await self._try_to_record(
            lambda room: recording.begin(room, config, turn, agent.cwd, running.stop.done)
        )
        if running.stop.done():
            result = TurnResult(Outcome.CANCELLED, error=running.stop.result())
        else:
            result = await self._supervise(request, running, timeout_key)
        return result, recorded or await self._try_to_record(
            lambda room: recording.end(room, config, turn)
        )

    async def _try_to_record(self, work: Callable[[Room], T]) -> T | Recorded:
        try:
            return await self.room.aside(work)
        except RoomUnavailableError as error:
            return recording.failure(error)

    async def _supervise(
        self, request: TurnRequest, running: _Running, timeout_key: str
    ) -> TurnResult:
        limit = request.agent.timeout
        deadline = self.room.clock() + limit
        work = asyncio.create_task(self._converse(request, running))
        try:
            await asyncio.wait(
                [work, running.stop], timeout=limit, return_when=asyncio.FIRST_COMPLETED
            )
            if not work.done() and self.room.clock() > deadline + 1:
                # This process was suspended. The agent may well have answered in time.
                await asyncio.wait([work], timeout=1)
        finally:
            work.cancel()
            await asyncio.wait([work])
        if not work.cancelled() and not isinstance(work.exception(), TimeoutError):
            return _result_of(work)
        if running.stop.done():
            return TurnResult(Outcome.CANCELLED, error=running.stop.result())
        setback = running.progress.setback
        advice = f"To allow more, set {timeout_key}."
        return TurnResult(
            Outcome.TIMEOUT,
            error=f"It ran past its limit of {duration_text(limit)}, and was ended. "
            + (f"It was still retrying: {setback.text}" if setback else advice),
            failure=setback,
        )

    async def _converse(self, request: TurnRequest, running: _Running) -> str:
        def emit(event: AgentEvent) -> None:
            running.progress.apply(event)
            running.has_news = True
            self._news.set()

        return await reply_of(await self._kinds(request.agent.kind), request, emit)


def _result_of(work: "asyncio.Task[str]") -> TurnResult:
    """Any error fails this turn alone, and is recorded on it."""
    error = work.exception()
    if error is None:
        return TurnResult(Outcome.OK, reply=work.result())
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
        error = AgentError(
            "Too many files are open to start it. Run fewer agents at once, or raise the limit "
            "before you start agentroom, as with: ulimit -n 4096"
        )
    elif not isinstance(error, AgentError):
        error = AgentError(f"agentroom could not run it: {error!r}")
    return TurnResult(Outcome.FAILED, error=error.failure.text, failure=error.failure)


def _record_traces(tx: Transaction, traces: dict[int, Trace]) -> None:
    for turn, trace in traces.items():
        ledger.record_trace(tx, turn, trace)
