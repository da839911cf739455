"""The room for asynchronous code: one thread runs its transactions and watches for changes."""

import asyncio
import queue
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError, RoomUnavailableError
from agentroom.engine.values.times import Clock

P = ParamSpec("P")
T = TypeVar("T")

POLL_SECONDS = 0.095
RETRY_SECONDS = 1.0
# No commit announces that a process has died, so the others must look.
WATCH_SECONDS = 0.25
# Timers stand still while a laptop sleeps, so a long wait is made of shorter ones.
LONGEST_WAIT = 30
_PATIENCE = 5


class RoomThread:
    def __init__(self, path: str, clock: Clock = time.time, *, is_checked: bool = False) -> None:
        self.path = path
        self.clock = clock
        # In the order in which they came, so that a simulated run replays exactly.
        self._listeners: dict[asyncio.Event, None] = {}
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
        self._calls = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._room: Room | None = None
        self._is_checked = is_checked
        self._version: tuple[int, int] | None = None
        self._held_up: dict[object, str] = {}

    @property
    def trouble(self) -> str | None:
        """Why a transaction that is being tried `until_done` has not gone through."""
        return next(iter(self._held_up.values()), None)

    async def read(
        self, look: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._call(lambda: self._opened().read(look, *args, **kwargs))

    async def write(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._call(lambda: self._opened().write(change, *args, **kwargs))

    async def until_done(
        self, attempt: Callable[[], Awaitable[T]], give_up: Callable[[], bool]
    ) -> T:
        """Repeats a transaction until it gets past a held lock or a full disk."""
        try:
            while True:
                try:
                    return await attempt()
                except RoomUnavailableError as error:
                    if give_up():
                        raise
                    self._held_up[attempt] = str(error)
                    self.wake_listeners()
                await asyncio.sleep(RETRY_SECONDS)
        finally:
            if self._held_up.pop(attempt, None):
                self.wake_listeners()

    async def in_thread_with_room(self, work: Callable[[Room], T]) -> T:
        """Runs slow work on a thread of its own, with its own connection to the room."""

        def connected() -> T:
            with closing(Room(self.path, self.clock, is_checked=self._is_checked)) as room:
                return work(room)

        return await self.in_thread(connected)

    async def in_thread(self, work: Callable[[], T]) -> T:
        """Runs slow work on a new thread, since it could use up the few in asyncio's pool."""
        answer: Future[T] = Future()
        threading.Thread(target=_answer, args=[work, answer], daemon=True).start()
        return await asyncio.wrap_future(answer)

    def listen(self) -> "Changes":
        return Changes(self._listeners)

    def wake_listeners(self) -> None:
        for listener in self._listeners:
            listener.set()

    async def close(self) -> None:
        await self._call(self._close_room)
        self._calls.put(None)

    async def _call(self, function: Callable[[], T]) -> T:
        if self._thread is None:
            loop = asyncio.get_running_loop()
            self._thread = threading.Thread(
                target=self._work, args=[loop], name="room", daemon=True
            )
            self._thread.start()
        answer: Future[T] = Future()
        self._calls.put((function, answer))
        return await asyncio.wrap_future(answer)

    def _work(self, loop: asyncio.AbstractEventLoop) -> None:
        while True:
            with suppress(queue.Empty):
                call = self._calls.get(timeout=POLL_SECONDS)
                if call is None:
                    return
                _answer(*call)
            if self._has_changed() and not loop.is_closed():
                loop.call_soon_threadsafe(self.wake_listeners)

    def _opened(self) -> Room:
        if self._room is None:
            self._room = Room(self.path, self.clock, _PATIENCE, is_checked=self._is_checked)
            self._is_checked = True
        return self._room

    def _close_room(self) -> None:
        if self._room:
            self._room.close()
            self._room = None

    def _has_changed(self) -> bool:
        before = self._version
        try:
            self._version = self._room.version() if self._room else None
        except AgentroomError:
            # Woken once, the listeners meet the fault in a call of their own, and report it.
            self._version = None
        return self._version != before


class Changes:
    """Remembers a change that comes while its owner is busy, so that none is missed."""

    def __init__(self, listeners: dict[asyncio.Event, None]) -> None:
        self._listeners = listeners
        self._changed = asyncio.Event()

    def __enter__(self) -> "Changes":
        self._listeners[self._changed] = None
        return self

    def __exit__(self, *_: object) -> None:
        del self._listeners[self._changed]

    async def wait(self, at_most: float | None = None) -> bool:
        """Waits for a change to the room. Returns False if the time ran out first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(at_most):
                await self._changed.wait()
        has_changed = self._changed.is_set()
        self._changed.clear()
        return has_changed


def _answer(function: Callable[[], T], answer: "Future[T]") -> None:
    if answer.set_running_or_notify_cancel():
        try:
            answer.set_result(function())
        except Exception as error:  # noqa: BLE001 - the caller gets it
            answer.set_exception(error)
