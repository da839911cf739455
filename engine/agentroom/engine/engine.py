"""The engine: one process's part in running a room.

Each of its features is imported at its first use, since the first screen needs none of them.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from agentroom.engine.agmsg.link import TeamLink
from agentroom.engine.attention.notify import Notifier
from agentroom.engine.background import Background
from agentroom.engine.config.places import Places
from agentroom.engine.config.reload import LiveConfig
from agentroom.engine.config.schema import Config
from agentroom.engine.store import orchestrations, todos
from agentroom.engine.store.locks import SERVE
from agentroom.engine.store.room_thread import RETRY_SECONDS, WATCH_SECONDS, RoomThread
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.turns.runner import OUTDATED, Runner
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError, RoomUnavailableError
from agentroom.engine.values.fusions import Fusion
from agentroom.engine.values.tasks import RunningCheck
from agentroom.engine.values.turns import TurnResult

if TYPE_CHECKING:
    from agentroom.engine.branches.owner import Owner
    from agentroom.engine.bridge.dispatch import Dispatcher
    from agentroom.engine.fusion.plan import FusionPlan, FusionRequest
    from agentroom.engine.gate.scheduler import GateScheduler
    from agentroom.engine.jobs.queue import OnWait
    from agentroom.engine.orchestrate.runs import Runs
    from agentroom.engine.review.reviews import Reviews
    from agentroom.engine.todos.night import Suppressor
    from agentroom.engine.todos.todos import Todos
    from agentroom.engine.turns.execution import Kinds
    from agentroom.engine.values.trials import Trial

T = TypeVar("T")


class Engine:
    """An async context manager. Leaving it cancels its turns and records them so."""

    def __init__(
        self,
        config: Config,
        room: RoomThread | None = None,
        kinds: "Kinds | None" = None,
        *,
        places: Places | None = None,
    ) -> None:
        """Makes an engine. With `places`, a changed config file applies from the next turn."""
        self.live_config = LiveConfig(config, places)
        self.room = room or RoomThread(config.db)
        self.is_serving = False
        self._trouble: str | None = None
        self._runner = Runner(self.live_config, self.room, kinds)
        self._locks = self._runner.locks
        self._tasks = Background(self._note_end)
        self._sessions = Background(self._note_end)
        self._jobs = Background(self._note_end)
        self._link = TeamLink(self._runner, lambda: self.is_serving)
        self._linking = Background(self._note_end)
        self._notifier = Notifier(self._runner, self._is_to_notify)
        self._is_unwatched = False
        self._chores: list[asyncio.Task[None]] = []
        self._fault: BaseException | None = None

    async def __aenter__(self) -> "Engine":
        try:
            # First, so that a room that is refused gets no lock files either.
            await self.room.read(lambda _: None)
            self._runner.name = self._locks.take_runner_lock()
            self._locks.remove_files_of_dead_runners()
        except AgentroomError:
            await self.room.close()
            raise
        chores = (
            self._runner.obey_stops(),
            self._runner.publish_progress(),
            self._runner.watch_config(),
            self._runner.watch_installation(),
            self._notifier.follow(),
        )
        self._chores = [asyncio.create_task(chore) for chore in chores]
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.shut_down()
        await self._linking.wait()
        await self._link.close()
        await self._jobs.wait()
        await self._sessions.wait()
        await self._tasks.wait()
        for chore in self._chores:
            chore.cancel()
        await asyncio.wait(self._chores)
        self._locks.release(self._runner.name)
        # Whoever opens the room next does the same, if this fails.
        with suppress(AgentroomError):
            if await self.room.read(recovery.dead_runners, self._locks):
                await self.room.write(recovery.recover, self._locks)
        self._locks.release(SERVE)
        self.is_serving = False
        await self.room.close()
        if self._fault and not error:
            raise self._fault

    @property
    def config(self) -> Config:
        return self.live_config.current

    @cached_property
    def _dispatcher(self) -> "Dispatcher":
        from agentroom.engine.bridge.dispatch import Dispatcher

        return Dispatcher(self._runner, self._tasks)

    @cached_property
    def gates(self) -> "GateScheduler":
        from agentroom.engine.gate.scheduler import GateScheduler

        return GateScheduler(
            self._runner, self._sessions, self._bring_to_rest, self._run_todos, self._sync_todos
        )

    @cached_property
    def reviews(self) -> "Reviews":
        from agentroom.engine.review.reviews import Reviews

        return Reviews(self._runner, self._jobs, _owner_of_branch)

    @cached_property
    def runs(self) -> "Runs":
        from agentroom.engine.orchestrate.runs import Runs

        return Runs(self._runner, self._jobs)

    @cached_property
    def todos(self) -> "Todos":
        from agentroom.engine.todos.todos import Todos

        return Todos(self._runner, self._jobs)

    @property
    def trouble(self) -> str | None:
        """Why no work starts: the room cannot be written, or this process is outdated."""
        return self._trouble or self.room.trouble or (OUTDATED if self.is_outdated else None)

    @property
    def is_outdated(self) -> bool:
        """Whether agentroom's files have been found replaced since this process started."""
        return self._runner.is_outdated

    @property
    def turn_count(self) -> int:
        """The turns that run in this process, and would end with it."""
        return self._runner.turn_count

    @property
    def checks(self) -> list[RunningCheck]:
        """The checks and setups that run in this process, the oldest first."""
        return list(self._runner.checks)

    @property
    def has_jobs(self) -> bool:
        """Whether a job or a task that is between two turns would end with this process."""
        return self._jobs.is_busy or self._tasks.is_busy

    @property
    def is_shutting_down(self) -> bool:
        return self._runner.is_shutting_down

    def refresh_config(self) -> None:
        self._runner.refresh_config()

    def shut_down(self) -> None:
        """Cancels this process's turns, and makes the methods below return."""
        self._runner.shut_down()

    def try_to_serve(self) -> bool:
        if not self.is_serving and self._locks.take(SERVE):
            self.is_serving = True
            self.room.wake_listeners()
        return self.is_serving

    async def serve(self, *, until_idle: bool = False, until_outdated: bool = False) -> None:
        """Runs the bridge and the gates, or stands by until the process that runs them exits.

        With `until_idle`, only the gates that are due at the start are checked. Once
        agentroom's files are replaced it starts nothing more, and with `until_outdated` it returns
        when its work has ended.
        """
        from agentroom.engine.bridge.wait import room_is_idle

        self._runner.outlive_upgrades()
        minds_gates = True

        async def step() -> float | None:
            nonlocal minds_gates
            if self.is_outdated:
                self._stop_serving()
                if until_outdated and not self._is_busy:
                    self.shut_down()
                return None
            if not self.try_to_serve():
                return WATCH_SECONDS
            waits = [await self._dispatcher.dispatch()]
            if minds_gates:
                waits.append(await self.gates.tick())
                minds_gates = not until_idle
            return min((wait for wait in waits if wait is not None), default=None)

        def is_idle(tx: Transaction) -> bool:
            return not self._sessions.is_busy and room_is_idle(tx)

        if not self._linking.is_busy:
            self._linking.start(self._link.follow())
        moves = None
        # An idle room may have left mail for the team, and the team may have written meanwhile.
        while moves != self._link.moves and not self.is_shutting_down:
            moves = self._link.moves
            await self._repeat(step, is_idle if until_idle else None)
            await self._link.flush()
        if until_idle:
            await self._notifier.tell()

    async def catch_up(self) -> None:
        """Lets a process that does not serve see the room as it truly is."""
        from agentroom.engine.bridge import upkeep

        minds_door = upkeep.door_is_unminded(self.config, self._locks)
        while await self.room.read(upkeep.is_due, self._locks, minds_door=minds_door):
            await self.room.write(upkeep.perform, self.config, self._locks, minds_door=minds_door)

    async def run_thread(self, thread: int) -> None:
        """Waits until a thread is at rest, and runs it alone for as long as nothing serves."""
        await self._bring_to_rest(thread)
        await self._tasks.wait()

    async def ask(
        self,
        agent: str,
        question: str,
        on_wait: "OnWait" = lambda _: None,
        asker: str = "",
        usd: float | None = None,
    ) -> tuple[int, TurnResult]:
        """Runs one read-only turn, and returns its id and its result."""
        from agentroom.engine.jobs.ask import ask

        asker = asker or self.config.humans[0]
        return await ask(self._runner, self.config.agent(agent), asker, question, on_wait, usd)

    async def fuse(
        self, request: "FusionRequest", on_wait: "OnWait" = lambda _: None
    ) -> tuple["FusionPlan", asyncio.Task[Fusion]]:
        """Puts a fusion on record. It then goes on by itself, and gives the ended fusion."""
        from agentroom.engine.fusion.plan import open_fusion
        from agentroom.engine.fusion.run import FusionRun
        from agentroom.engine.jobs.job import Job

        self._runner.begin_job()
        plan = await self.room.write(open_fusion, self.config, request, self._runner.name)
        return plan, self._jobs.start(
            FusionRun(Job(plan.fusion.id, self._runner, on_wait), plan).run()
        )

    async def try_check(self, check: Command, tell: Callable[[str], None]) -> "Trial":
        """Tries the check on the commit that is checked out, as a night would."""
        from agentroom.engine.branches import trial, worktrees

        checkout = await self.room.in_thread(partial(worktrees.survey, self.config, "todo"))
        return await trial.try_check(self._runner, checkout.commit, check, tell, repeats_red=True)

    async def with_notifications(self, work: Awaitable[T]) -> T:
        """Awaits long work, and meanwhile runs the notify command if no process serves."""
        self._is_unwatched = True
        result = await work
        await self._notifier.tell()
        return result

    async def finish_work(self) -> None:
        """Returns once nothing would be cancelled with this process, or left unanswered."""

        from agentroom.engine.bridge.wait import room_is_idle

        async def step() -> float:
            return WATCH_SECONDS

        def is_done(tx: Transaction) -> bool:
            return not self._is_busy and (not self.is_serving or room_is_idle(tx))

        await self._repeat(step, is_done)
        await self._notifier.tell()

    @property
    def _is_busy(self) -> bool:
        return self.has_jobs or self._sessions.is_busy

    def _stop_serving(self) -> None:
        """Lets another process serve the room, while this one finishes what it has begun."""
        if self.is_serving:
            self._locks.release(SERVE)
            self.is_serving, self._is_unwatched = False, True
            self.room.wake_listeners()

    def _is_to_notify(self) -> bool:
        return self.is_serving or (self._is_unwatched and not self._locks.is_held(SERVE))

    async def _run_todos(self, until: float | None, suppressor: "Suppressor | None") -> None:
        from agentroom.engine.todos.night import NightRequest

        if started := await self.todos.start(NightRequest(until=until), suppressor=suppressor):
            await started[1]

    async def _sync_todos(self) -> None:
        if await self.room.read(todos.with_pull_requests):
            await self.todos.sync()

    async def _bring_to_rest(self, thread: int) -> None:
        from agentroom.engine.bridge.wait import thread_is_at_rest

        async def step() -> float:
            if not self._locks.is_held(SERVE):
                await self._dispatcher.dispatch(only_thread=thread)
            return WATCH_SECONDS

        def is_done(tx: Transaction) -> bool:
            is_left_to_others = self.is_outdated and not self._tasks.is_busy
            return is_left_to_others or thread_is_at_rest(tx, thread)

        await self._repeat(step, is_done)

    async def _repeat(
        self,
        step: Callable[[], Awaitable[float | None]],
        is_done: Callable[[Transaction], bool] | None,
    ) -> None:
        with self.room.listen() as changes:
            while not self.is_shutting_down:
                try:
                    look_again_in = await step()
                    has_finished = await self.room.read(is_done) if is_done else False
                    if has_finished:
                        return
                    self._note_trouble(None)
                except RoomUnavailableError as error:
                    self._note_trouble(str(error))
                    await asyncio.sleep(RETRY_SECONDS)
                else:
                    await changes.wait(look_again_in)

    def _note_trouble(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self.room.wake_listeners()

    def _note_end(self, error: BaseException | None) -> None:
        """Ends the engine if a result could not be recorded: it must not spend off the ledger."""
        if error:
            self._fault = self._fault or error
            self.shut_down()
        elif not self._sessions.is_busy:
            self.room.wake_listeners()


def _owner_of_branch(tx: Transaction, config: Config, job: int, name: str) -> "Owner":
    """Finds the todo or the run that a branch belongs to."""
    if todos.find(tx, job):
        from agentroom.engine.todos.controls import owner_of

        return owner_of(config, todos.read(tx, job), todos.status(tx, job).attempt_named(name))
    from agentroom.engine.orchestrate import controls as run_controls

    run = orchestrations.read(tx, job)
    return run_controls.owner_of(config, run, run.child(name))
