"""The todos in an engine: running them, and landing or discarding their branches."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from agentroom.engine.background import Background
from agentroom.engine.jobs.queue import Wait
from agentroom.engine.orchestrate import discard, pull_requests, worktrees
from agentroom.engine.orchestrate.merge import Landing, MisfitError, merge_children
from agentroom.engine.orchestrate.runs import Runs
from agentroom.engine.orchestrate.workspace import Workspace
from agentroom.engine.processes.git import Git
from agentroom.engine.store import todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.todos import controls
from agentroom.engine.todos.night import (
    NightPlan,
    NightRequest,
    NightResult,
    NightRun,
    Objection,
    open_night,
    plan_night,
)
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.orchestrations import Child, RunState
from agentroom.engine.values.text import joined
from agentroom.engine.values.todos import Todo, TodoState, TodoStatus

T = TypeVar("T")
# It is on record, and goes on by itself.
StartedNight = tuple[NightPlan, "asyncio.Task[NightResult]"]


class Todos:
    def __init__(self, runner: Runner, runs: Runs, work: Background) -> None:
        self._runner = runner
        self._runs = runs
        self._work = work

    async def prepare(self, request: NightRequest) -> NightPlan | None:
        """What `start` would do. None if nothing waits."""
        return await self._plan(request, lambda _, plan: plan)

    async def start(
        self,
        request: NightRequest,
        on_wait: Callable[[Wait], None] = lambda _: None,
        objection: Objection | None = None,
    ) -> StartedNight | None:
        runner = self._runner
        plan = await self._plan(request, partial(open_night, runner=runner.name))
        if plan is None:
            return None
        night = NightRun(runner, self._runs, self._work, plan, on_wait, objection)
        return plan, self._work.start(night.run())

    async def reply(self, todo: int, text: str) -> None:
        await self._change(todo, lambda tx: controls.reply(tx, self._runner.config, todo, text))

    async def retry(self, todo: int) -> None:
        await self._change(todo, lambda tx: controls.retry(tx, todo))

    async def mend(self, todo: int) -> None:
        git = Git(self._runner.config.project)
        if not (branch := await self._runner.room.in_thread(lambda: git.branch)):
            raise AgentroomError(
                "Your checkout is on no branch. Switch to the branch that the todo should fit."
            )
        await self._change(todo, lambda tx: controls.mend(tx, todo, branch))

    async def merge(self, todo: int, landing: Landing, *, is_forced: bool = False) -> str:
        async def land(workspace: Workspace) -> str:
            current, attempt = await self._as_it_stands(workspace, is_forced)
            git = Git(self._runner.config.project)
            # Its history holds work that the user's branch lacks, or has only as a squash.
            is_apart = current.is_apart or not await workspace.git(
                lambda: git.contains("HEAD", attempt.start)
            )
            how = landing._replace(is_squashed=landing.is_squashed or is_apart)
            try:
                said = await merge_children(workspace, attempt.name, how)
            except MisfitError as error:
                await self._record(todo, conflict=error.why)
                raise
            await self._runner.write_retrying(partial(_close, todo, TodoState.MERGED))
            return joined(" ", [said, *await _tidy(workspace)])

        status = await self._runner.room.write(self._open, todo)
        await self._runner.room.read(controls.require_parent_closed, status.todo)
        _require_fit(status, is_forced)
        return await self._runs.alone(todo, land)

    async def publish(
        self, todo: int, remote: str, tell: Callable[[str], None], *, is_forced: bool = False
    ) -> None:
        async def push(workspace: Workspace) -> None:
            _, attempt = await self._as_it_stands(workspace, is_forced)
            await pull_requests.publish(workspace, attempt.name, remote, tell)

        _require_fit(await self._runner.room.write(self._open, todo), is_forced)
        await self._runs.alone(todo, push)

    async def discard(self, todo: int, tell: Callable[[str], None]) -> None:
        def close(tx: Transaction) -> None:
            controls.require_open(tx, todo)
            _close(todo, TodoState.DISCARDED, tx)

        async def remove(workspace: Workspace) -> None:
            await discard.discard_run(workspace, tell)
            await self._runner.write_retrying(partial(_close, todo, TodoState.DISCARDED))

        status = await self._runner.room.write(self._current, todo)
        if not status.run or status.run.state is RunState.DISCARDED:
            await self._runner.room.write(close)
        elif status.todo.state is TodoState.MERGED:
            await self._runs.alone(todo, partial(discard.discard_run, tell=tell))
        else:
            await self._runs.alone(todo, remove)

    async def _as_it_stands(self, workspace: Workspace, is_forced: bool) -> tuple[Todo, Child]:
        """With what a human has changed in its worktree, which no review has seen."""
        status = await self._runner.room.read(controls.require_open, workspace.run)
        todo = status.todo
        attempt = await workspace.save(_require_fit(status, is_forced), "Keep changes made by hand")
        if status.review and not todo.reason and todo.reviewed != attempt.tip and not is_forced:
            why = "It has changed since its review."
            await self._record(todo.id, state=TodoState.WAITING, reason=why)
            raise AgentroomError(
                f"Todo {todo.id} has changed since its review. Have it checked and reviewed again "
                "with: agentroom todo run. To take it as it is, add --force."
            )
        return todo, attempt

    async def _plan(
        self, request: NightRequest, then: Callable[[Transaction, NightPlan], NightPlan]
    ) -> NightPlan | None:
        runner = self._runner
        runner.refresh_config()
        checkout = await runner.room.in_thread(partial(worktrees.survey, runner.config, "todo"))

        def plan(tx: Transaction) -> NightPlan | None:
            recovery.recover(tx, runner.locks)
            found = plan_night(tx, runner.config, request, checkout)
            return found and then(tx, found)

        return await runner.room.write(plan)

    async def _change(self, todo: int, change: Callable[[Transaction], None]) -> None:
        """Not while it is being merged."""
        room = self._runner.room
        if (await room.write(self._open, todo)).run:
            await self._runs.alone(todo, lambda _: room.write(change))
        else:
            await room.write(change)

    async def _record(self, todo: int, **changes: Any) -> None:
        await self._runner.write_retrying(lambda tx: todos.change(tx, todo, **changes))

    def _current(self, tx: Transaction, todo: int) -> TodoStatus:
        recovery.recover(tx, self._runner.locks)
        return todos.status(tx, todo)

    def _open(self, tx: Transaction, todo: int) -> TodoStatus:
        recovery.recover(tx, self._runner.locks)
        return controls.require_open(tx, todo)


def _close(todo: int, state: TodoState, tx: Transaction) -> None:
    todos.change(tx, todo, state=state, conflict="", reason="", night=None)


def _require_fit(status: TodoStatus, is_forced: bool) -> Child:
    todo, attempt = status.todo, controls.require_work(status)
    if todo.state is not TodoState.READY and not is_forced:
        raise AgentroomError(
            f"Todo {todo.id} is not ready: its state is {todo.state.label}. "
            "To take its work as it is, add --force."
        )
    return attempt


async def _tidy(workspace: Workspace) -> list[str]:
    """Removes a merged todo's worktrees and branches. Returns what a human must know of that."""
    notes: list[str] = []
    try:
        await discard.discard_run(workspace, notes.append)
    except AgentroomError as error:
        return [f"Its worktrees stay. {error}"]
    return [note for note in notes if discard.HOW_TO_RESTORE not in note]
