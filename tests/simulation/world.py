"""Several engines on one room and one virtual clock. Each can die between any two transactions."""

import asyncio
import contextvars
import itertools
import os
from contextlib import contextmanager

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.engine import Engine
from tests.support.simulation import NOON, InlineRoom, UnsyncedRoom, VirtualLoop

_owner = contextvars.ContextVar("process", default=None)


class World:
    def __init__(self, config, kinds, loop=None):
        self.config, self.kinds = config, kinds
        self.loop = loop or VirtualLoop()
        self.loop.set_task_factory(_owned_task)
        # How far the wall clock has jumped. Timers do not.
        self.offset = 0.0
        self.processes = []
        self.numbers = itertools.count(1)
        # The connection of every writer outside an engine.
        self.room = UnsyncedRoom(config.db, self.clock)

    def clock(self):
        return NOON + self.loop.time() + self.offset

    @property
    def living(self):
        return [process for process in self.processes if not process.is_dead]

    def write(self, change, *args, **kwargs):
        try:
            return self.room.write(change, self.config, *args, **kwargs)
        finally:
            self.wake()

    def wake(self):
        for process in self.living:
            process.engine.room.wake_listeners()

    def configure(self, **changes):
        self.config = self.config._replace(**changes)
        for process in self.living:
            process.engine.live_config.current = self.config
        self.wake()

    def start_process(self):
        self.processes.append(Process(self))

    def run_for(self, seconds):
        self.loop.run_until_complete(asyncio.sleep(seconds))
        for process in self.processes:
            process.raise_any_fault()

    def close(self, *others):
        """With the other worlds that share its loop."""
        worlds = self, *others
        processes = [process for world in worlds for process in world.processes]
        for process in (process for world in worlds for process in world.living):
            process.die()
        while tasks := asyncio.all_tasks(self.loop):
            for task in tasks:
                task.cancel()
            self.loop.run_until_complete(asyncio.sleep(0))
        for process in processes:
            process.engine.room._close_room()
            process.engine._link._thread.shutdown()
        for world in worlds:
            world.room.close()
        self.loop.close()


class Process:
    def __init__(self, world):
        self.world = world
        self.is_dead = False
        # It dies as it begins one more.
        self.transactions_left = float("inf")
        self.tasks = {}
        self._faults = []
        self.engine = Engine(world.config, _MortalRoom(self), world.kinds)
        locks, name = self.engine._locks, f"runner-{next(world.numbers)}"
        locks.take_runner_lock = lambda: locks.take(name) and name
        self.spawn(self._serve())

    @property
    def can_take_a_job(self):
        return bool(self.engine._runner.name) and not self.engine.is_shutting_down

    def spawn(self, work):
        context = contextvars.copy_context()
        context.run(_owner.set, self)
        context.run(self.world.loop.create_task, work)

    def die(self):
        """As by SIGKILL: nothing more is written, and the system frees its locks."""
        self.is_dead = True
        held = self.engine._locks._held
        while held:
            os.close(held.popitem()[1])
        for task in self.tasks:
            task.cancel()

    def note_end(self, task):
        del self.tasks[task]
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, AgentError) and not self.is_dead:
            self._faults.append(error)

    def raise_any_fault(self):
        for error in self._faults:
            raise error

    async def _serve(self):
        await self.engine.__aenter__()
        await self.engine.serve()
        # A command's engine closes only once its own job has returned.
        while any(t.get_coro().__name__ == "job" for t in self.tasks):
            await asyncio.sleep(0.01)
        await self.engine.__aexit__(None, None, None)
        self.is_dead = True


def _owned_task(loop, work, **options):
    task = asyncio.Task(work, loop=loop, **options)
    if process := _owner.get():
        process.tasks[task] = None
        task.add_done_callback(process.note_end)
        if process.is_dead:
            task.cancel()
    return task


class _MortalConnection(UnsyncedRoom):
    process = None

    @contextmanager
    def _transaction(self, begin):
        process = self.process
        process.transactions_left -= begin != "BEGIN"
        if process.transactions_left < 0 and not process.is_dead:
            process.die()
        if process.is_dead:
            raise asyncio.CancelledError
        before = self._connection.total_changes
        with super()._transaction(begin) as tx:
            yield tx
        if self._connection.total_changes != before:
            process.world.wake()


class _MortalRoom(InlineRoom):
    def __init__(self, process):
        super().__init__(process.world.config.db, process.world.clock)
        self._process = process

    def _opened(self):
        if self._room is None:
            self._room = _MortalConnection(self.path, self.clock)
            self._room.process = self._process
        return self._room

    async def _call(self, function):
        await asyncio.sleep(0)
        if self._process.is_dead:
            raise asyncio.CancelledError
        return function()
