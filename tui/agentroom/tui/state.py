"""What the screens share: the engine, a reader for their lists, and the latest status."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress

from agentroom.engine.config.schema import Config
from agentroom.engine.engine import Engine
from agentroom.engine.status import Status, read_status
from agentroom.engine.store import bookmarks
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.reader import ScreenReader
from agentroom.engine.values.errors import AgentroomError, RoomUnavailableError
from agentroom.engine.values.times import MINUTE

_BATCH_SECONDS = 0.05
_IDLE_SECONDS = 60


class AppState:
    status: Status

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.room = engine.room
        self.reader = ScreenReader(engine.config.db)
        # Set by the demo: what is on show.
        self.caption: str | None = None
        # Set by the demo while it plays: it goes on to the next scene.
        self.skip: Callable[[], None] | None = None
        # Set by the app, for the demo: it acts as a key would, unless the user has taken over.
        self.perform: Callable[[str], None] = lambda _: None
        # The name keys of the selected "agent", "gate" and "run".
        self.selected: dict[str, str] = {}
        # What was typed into a dialog and not sent, by its title.
        self.drafts: dict[str, str] = {}
        # Why the config's keys do not apply.
        self.keys_problem: str | None = None
        # The unread mark is after the one message, and next time will be after the other.
        self.read_up_to = self.shown_up_to = 0
        # Whether something off the screen waits for the clock.
        self.has_timer = False
        # Not on the first screen, which would wait a tenth of a second for a lexer.
        self.highlights_code = False
        self._search_reader: ScreenReader | None = None
        self._opening = asyncio.Lock()
        self._opened = AsyncExitStack()
        self._running = AsyncExitStack()
        self._read_at = 0.0

    @property
    def config(self) -> Config:
        return self.engine.config

    @property
    def now(self) -> float:
        return self.status.usage.now

    @property
    def member_keys(self) -> list[str]:
        """Humans first, so that a new agent takes nobody's colour."""
        return [each.key for each in sorted(self.config.members, key=lambda m: m.is_bot)]

    async def open(self) -> None:
        await self._running.enter_async_context(self.engine)
        await self.reader.open()
        self._opened.push_async_callback(self.reader.close)
        (locks := Locks(self.config.db)).take_screen_lock()
        self._opened.callback(locks.release_all)
        self.engine.try_to_serve()
        await self.read_status()
        shown = await self.room.read(bookmarks.read, bookmarks.SHOWN)
        self.read_up_to = self.shown_up_to = self.status.newest_message if shown is None else shown
        self._opened.push_async_callback(self._keep_place)

    async def _keep_place(self) -> None:
        with suppress(AgentroomError):
            await self.room.write(bookmarks.put, bookmarks.SHOWN, self.shown_up_to)

    async def search_reader(self) -> ScreenReader:
        """Returns a connection for searches alone, so that no key waits behind one."""
        async with self._opening:
            if self._search_reader is None:
                await (reader := ScreenReader(self.config.db)).open()
                self._opened.push_async_callback(reader.close)
                self._search_reader = reader
        return self._search_reader

    async def try_to_write(self, change: Callable[..., object], *args: object) -> None:
        """Writes a change that can wait, and drops it if the room is unavailable."""
        with suppress(RoomUnavailableError):
            await self.room.write(change, *args)

    async def close_screen(self) -> None:
        await self._opened.aclose()

    async def close_engine(self) -> None:
        await self._running.aclose()

    async def read_status(self) -> None:
        self.status = await self.room.read(read_status, self.config)
        self._read_at = self.now

    async def follow(self, show: Callable[[bool], Awaitable[None]]) -> None:
        """Calls `show` after each batch of changes (with True), and as the clocks tick."""
        has_changed = True
        with self.room.listen() as changes:
            while True:
                # The engine reports a room that is unavailable; the screen keeps what it has.
                with suppress(RoomUnavailableError):
                    if has_changed := has_changed or not self._move_clock():
                        await self.read_status()
                    await show(has_changed)
                if has_changed:
                    await asyncio.sleep(_BATCH_SECONDS)
                has_changed = await changes.wait(self._until_next_tick())

    def _move_clock(self) -> bool:
        """Spares a tick the read, unless time alone may have changed the status."""
        now, usage = self.room.clock(), self.status.usage
        stale_at = [self._read_at + _IDLE_SECONDS, usage.dispatches.frees_at, usage.hops.frees_at]
        stale_at += [gate.blocked_until for gate in self.status.gates]
        self.status = self.status._replace(usage=usage._replace(now=now))
        return now < min(filter(None, stale_at))

    def _until_next_tick(self) -> float:
        usage = self.status.usage
        waits = [gate.due_at - self.now for gate in self.status.gates if gate.due_at]
        # The time to a gate's check is shown in minutes, and to the second in the last one.
        counts_down = any(wait <= MINUTE for wait in waits)
        if (
            self.status.is_busy
            or usage.dispatches.used
            or usage.hops.used
            or counts_down
            or self.has_timer
        ):
            return 1 - self.room.clock() % 1
        return min([_IDLE_SECONDS, *(wait % MINUTE or MINUTE for wait in waits)])
