"""Work that goes on by itself, and that the engine waits for before it closes."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from agentroom.engine.values.errors import AgentroomError

T = TypeVar("T")


class Background:
    def __init__(self, on_end: Callable[[BaseException | None], None]) -> None:
        """Makes an empty set of work. `on_end` gets what each piece raised, as that ends."""
        self._on_end = on_end
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    def start(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    async def finish(self, work: Coroutine[Any, Any, T]) -> T:
        """Awaits work that must not be left half done, even if its caller is cancelled."""

        async def caught() -> T | AgentroomError:
            try:
                return await work
            except AgentroomError as error:
                return error

        result = await asyncio.shield(self.start(caught()))
        if isinstance(result, AgentroomError):
            raise result
        return result

    async def wait(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _forget(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        self._on_end(None if task.cancelled() else task.exception())
