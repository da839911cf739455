"""Keeps the link going while this process serves, on a thread of its own."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from agentroom.engine.store.room import Room
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import RoomUnavailableError

if TYPE_CHECKING:
    from agentroom.engine.agmsg.exchange import Exchange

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
        # Here, since most rooms have no team.
        from agentroom.engine.agmsg.exchange import Exchange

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
