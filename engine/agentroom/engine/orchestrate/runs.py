"""The runs in an engine. Whoever works on a run, or on its branches, holds that run's lock."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from agentroom.engine.background import Background
from agentroom.engine.jobs.queue import Wait
from agentroom.engine.orchestrate import controls, discard, pull_requests, worktrees
from agentroom.engine.orchestrate.controls import RunRequest
from agentroom.engine.orchestrate.coordinator import Orchestration
from agentroom.engine.orchestrate.merge import Landing, merge_children
from agentroom.engine.orchestrate.workspace import Workspace
from agentroom.engine.store import budgets, orchestrations
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.orchestrations import Run

T = TypeVar("T")
OnWait = Callable[[Wait], None]
Started = tuple[Run, "asyncio.Task[Run]"]


class Runs:
    def __init__(self, runner: Runner, work: Background) -> None:
        self._runner = runner
        self._work = work
        self._git_lock = asyncio.Lock()

    def workspace(self, run_id: int) -> Workspace:
        return Workspace(self._runner, run_id, self._git_lock)

    async def start(self, request: RunRequest, on_wait: OnWait = lambda _: None) -> Started:
        """Returns once the run is on record. It then goes on by itself, and gives the ended run."""
        runner = self._runner
        runner.refresh_config()
        checkout = await runner.room.in_thread(partial(worktrees.survey, runner.config))
        run = await runner.room.write(
            controls.open_run, runner.config, request, checkout, runner.name
        )
        return run, self._work.start(Orchestration(self.workspace(run.id), on_wait).run())

    async def resume(
        self,
        run_id: int,
        text: str = "",
        on_wait: OnWait = lambda _: None,
        *,
        is_approved: bool = False,
        usd: float | None = None,
        first: Callable[[Transaction], object] = lambda _: None,
    ) -> Started:
        """`first` happens in the transaction that reopens it."""
        runner = self._runner
        runner.refresh_config()

        def reopen(tx: Transaction) -> Run:
            budgets.give(tx, orchestrations.read(tx, run_id).id, budgets.add(tx, usd))
            run = controls.reopen_run(
                tx, runner.config, run_id, text, runner.name, is_approved=is_approved
            )
            first(tx)
            return run

        run = await self._alone_on_run(run_id, lambda _: runner.room.write(reopen))
        return run, self._work.start(Orchestration(self.workspace(run_id), on_wait).run())

    async def steer(
        self, run_id: int, child: str, text: str, merge: str = "", on_wait: OnWait = lambda _: None
    ) -> tuple[str, Started | None]:
        """What to tell the human. A run that has ended is resumed for it."""
        give = partial(controls.steer_by_hand, run_id=run_id, name=child, text=text, merge=merge)
        if (await self._current(run_id)).state.is_active:
            return await self._runner.room.write(give), None
        return f"Run {run_id} is resumed.", await self.resume(run_id, "", on_wait, first=give)

    async def merge(self, run_id: int, child: str | None = None) -> str:
        return await self._alone_on_run(
            run_id, lambda workspace: merge_children(workspace, child, Landing())
        )

    async def publish(
        self, run_id: int, child: str | None, remote: str, tell: Callable[[str], None]
    ) -> None:
        await self._alone_on_run(
            run_id, lambda workspace: pull_requests.publish(workspace, child, remote, tell)
        )

    async def discard(self, run_id: int, tell: Callable[[str], None]) -> None:
        await self._alone_on_run(run_id, lambda workspace: discard.discard_run(workspace, tell))

    async def alone(self, run_id: int, work: Callable[[Workspace], Awaitable[T]]) -> T:
        """For a run that is at rest. The engine does not close before `work` has ended."""
        locks, lock = self._runner.locks, f"run-{run_id}"

        async def locked() -> T | AgentroomError:
            if not locks.take(lock):
                title = (await self.workspace(run_id).read()).title.capitalize()
                return AgentroomError(f"{title} is being merged, pushed or discarded. Wait.")
            try:
                controls.require_at_rest(await self._current(run_id))
                return await work(self.workspace(run_id))
            except AgentroomError as error:
                return error
            finally:
                locks.release(lock)

        result = await asyncio.shield(self._work.start(locked()))
        if isinstance(result, AgentroomError):
            raise result
        return result

    async def _alone_on_run(self, run_id: int, work: Callable[[Workspace], Awaitable[T]]) -> T:
        await self._runner.room.read(controls.require_no_todo, run_id)
        return await self.alone(run_id, work)

    async def _current(self, run_id: int) -> Run:
        def read(tx: Transaction) -> Run:
            recovery.recover(tx, self._runner.locks)
            return orchestrations.read(tx, run_id)

        return await self._runner.room.write(read)
