"""The todos in an engine: running them, and landing or discarding their branches."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import partial
from typing import NamedTuple

from agentroom.engine.background import Background
from agentroom.engine.branches import summary, trial, worktrees
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.land import Landing, MisfitError, land
from agentroom.engine.branches.owner import alone
from agentroom.engine.branches.publish import publish, require_remote
from agentroom.engine.branches.remove import jobs_with_remains, remove
from agentroom.engine.branches.trial import Tell
from agentroom.engine.branches.worktrees import Checkout
from agentroom.engine.jobs.job import Job
from agentroom.engine.jobs.queue import OnWait
from agentroom.engine.processes import awake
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
    Suppressor,
    open_night,
    plan_night,
)
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import joined
from agentroom.engine.values.todos import Doubt, Reason, ReasonKind, Todo, TodoState, startable

# It is on record, and goes on by itself.
StartedNight = tuple[NightPlan, "asyncio.Task[NightResult]"]


class Consent(NamedTuple):
    """What a human lets land although it is not ready."""

    # The doubts that they were shown, and have accepted.
    doubts: Sequence[Doubt] = ()
    # The work as it is, whatever its state.
    is_forced: bool = False


_NO_CONSENT = Consent()


class Todos:
    def __init__(self, runner: Runner, background: Background) -> None:
        self._runner = runner
        self._background = background

    async def prepare(self, request: NightRequest) -> NightPlan | None:
        """Says what `start` would do, without trying the checks. None if no todo waits."""
        runner = self._runner
        runner.refresh_config()
        checkout = await runner.room.in_thread(partial(worktrees.survey, runner.config, "todo"))
        plan = await runner.room.write(self._plan, request, checkout)
        if plan and (why := await runner.room.in_thread(awake.obstacle)):
            warning = f"Nothing keeps this machine awake: {why}."
            return plan._replace(warnings=[*plan.warnings, warning])
        return plan

    async def rehearse(self, request: NightRequest, tell: Tell) -> NightPlan | None:
        """Tells the night's bounds, and tries its checks. Raises if nothing may start."""
        if (plan := await self.prepare(request)) is None:
            return None
        for line in [plan.text, *(f"! {warning}" for warning in plan.warnings)]:
            tell(line)
        usual, trials = self._runner.config.todo.check, {}
        for check in sorted(
            set(filter(None, plan.checks.values())), key=lambda c: (c != usual, repr(c))
        ):
            trials[check] = found = await trial.try_check(
                self._runner, plan.checkout.commit, check, tell, is_accepted=request.is_anyway
            )
            if found.refuses and check == usual:
                raise trial.refusal(found)
            if not found.refuses and (warning := trial.warning(found)):
                tell(f"! {warning}")
        refused = (plan := plan._replace(trials=trials)).refused()
        if refused.keys() == plan.checks.keys():
            raise trial.refusal(next(iter(refused.values())))
        for todo, found in refused.items():
            tell(f"! Todo {todo} does not start. {found.text}")
        return plan

    async def start(
        self,
        request: NightRequest,
        on_wait: OnWait = lambda _: None,
        suppressor: Suppressor | None = None,
        tell: Tell = lambda _: None,
    ) -> StartedNight | None:
        """Rehearses the night, and then opens it, with those of its todos that still wait."""
        if (told := await self.rehearse(request, tell)) is None:
            return None

        def begin(tx: Transaction) -> NightPlan | None:
            waiting = [t.id for t in startable(todos.open_ones(tx)) if t.id in told.checks]
            if not waiting or not self._plan(tx, request._replace(only=waiting), told.checkout):
                return None
            night = told.night._replace(todos=waiting)
            return open_night(tx, told._replace(night=night), self._runner.name)

        if (plan := await self._runner.room.write(begin)) is None:
            return None
        job = Job(plan.night.id, self._runner, on_wait)
        return plan, self._background.start(NightRun(job, self._background, plan, suppressor).run())

    async def reply(self, todo: int, text: str) -> None:
        async with self._alone(todo):
            await self._runner.room.write(controls.reply, self._runner.config, todo, text)

    async def retry(self, *ids: int) -> None:
        """Gives those todos new turns: all of them, or if one cannot have them, none."""
        async with AsyncExitStack() as locks:
            for todo in dict.fromkeys(ids):
                await locks.enter_async_context(self._alone(todo))
            await self._runner.room.write(controls.retry, *ids)

    async def mend(self, todo: int) -> None:
        git = Git(self._runner.config.project)
        if not (branch := await self._runner.room.in_thread(lambda: git.branch)):
            raise AgentroomError(
                "Your checkout is on no branch. Switch to the branch that the todo should fit."
            )
        async with self._alone(todo):
            await self._runner.room.write(controls.mend, todo, branch)

    async def merge(self, todo: int, landing: Landing, consent: Consent = _NO_CONSENT) -> str:
        return await self._background.finish(self._merge(todo, landing, consent))

    async def publish(
        self, todo: int, remote: str, tell: Callable[[str], None], consent: Consent = _NO_CONSENT
    ) -> None:
        tell(await self._background.finish(self._publish(todo, remote, consent)))

    async def discard(self, todo: int, tell: Callable[[str], None]) -> None:
        for work in await self._background.finish(self._discard(todo)):
            for note in summary.notes(work):
                tell(f"{work.name}: {note}")

    async def _merge(self, todo_id: int, landing: Landing, consent: Consent) -> str:
        runner = self._runner
        async with self._alone(todo_id):
            todo = await runner.room.read(todos.read, todo_id)
            await runner.room.read(controls.require_parent_closed, todo)
            branch, _ = await self._fit_to_land(todo_id, consent)
            # Its history holds work that the user's branch has only as a squash.
            is_squashed = landing.is_squashed or todo.is_apart
            try:
                landed = await land([branch], landing._replace(is_squashed=is_squashed))
            except MisfitError as error:
                await runner.write_retrying(
                    todos.change, todo_id, conflict=error.why, conflict_output=error.output
                )
                raise
            await runner.write_retrying(controls.close, todo_id, TodoState.MERGED)
            try:
                notes = [
                    f"{w.name}: {n}"
                    for w in await self._remove(todo_id)
                    for n in summary.remarks(w)
                ]
            except AgentroomError as error:
                notes = [f"Its worktrees stay. {error}"]
        return joined(" ", [landed.text, *notes])

    async def _publish(self, todo: int, remote: str, consent: Consent) -> str:
        async with self._alone(todo):
            branch, work = await self._fit_to_land(todo, consent)
            await require_remote(branch.job, remote)
            return f"{work.name}: {await publish(branch, remote)}"

    async def _discard(self, todo_id: int) -> list[Work]:
        """Discards an open todo, or finishes the removal of a closed one's branches."""
        runner = self._runner
        status = await runner.room.read(todos.status, todo_id)
        works = [(todo_id, work) for work in status.attempts if not work.stays]
        has_remains = False
        if status.todo.state.is_closed:
            looking = partial(jobs_with_remains, runner.config.project, works)
            has_remains = todo_id in await runner.room.in_thread(looking)
        require = todos.read if has_remains else controls.require_open
        async with alone(runner, todo_id, lambda tx: require(tx, todo_id)):
            removed = await self._remove(todo_id)
            if not status.todo.state.is_closed:
                await runner.write_retrying(controls.close, todo_id, TodoState.DISCARDED)
        return removed

    async def _remove(self, todo_id: int) -> list[Work]:
        status = await self._runner.read_retrying(todos.status, todo_id)
        branches = [self._branch(status.todo, attempt) for attempt in status.attempts]
        return await remove(Job(todo_id, self._runner), branches)

    async def _fit_to_land(self, todo_id: int, consent: Consent) -> tuple[Branch, Work]:
        """Commits edits made by hand, and returns the branch if it is ready with them."""
        runner = self._runner
        status = await runner.room.read(todos.status, todo_id)
        todo, branch = status.todo, self._branch(status.todo, controls.require_work(status))
        is_forced = consent.is_forced
        if (unseen := [d.text for d in todo.doubts if d not in consent.doubts]) and not is_forced:
            advice = "To take its work as it is, add --force."
            raise AgentroomError("\n".join([f"Todo {todo.id} needs a look.", *unseen, advice]))
        if not todo.state.is_finished and not is_forced:
            raise AgentroomError(
                f"Todo {todo.id} is not ready: its state is {todo.state.label}. "
                "To take its work as it is, add --force."
            )
        await branch.save("Keep changes made by hand")
        status = await runner.room.read(todos.status, todo_id)
        if todo.review and not status.verdict and not is_forced:
            reason = Reason(ReasonKind.WAIT, "It has changed since its review.")
            await runner.write_retrying(
                todos.change, todo.id, state=TodoState.WAITING, reason=reason
            )
            raise AgentroomError(
                f"Todo {todo.id} has changed since its review. Have it checked and reviewed again "
                "with: agentroom todo run. To take it as it is, add --force."
            )
        return branch, controls.require_work(status)

    def _plan(self, tx: Transaction, request: NightRequest, checkout: Checkout) -> NightPlan | None:
        recovery.recover(tx, self._runner.locks)
        return plan_night(tx, self._runner.config, request, checkout)

    def _branch(self, todo: Todo, attempt: Work) -> Branch:
        owner = controls.owner_of(self._runner.config, todo, attempt)
        return Branch(Job(todo.id, self._runner), owner)

    def _alone(self, todo: int) -> AbstractAsyncContextManager[None]:
        """Takes an open todo's lock, so that no merge and no night gets to it meanwhile."""
        return alone(self._runner, todo, partial(controls.require_open, todo_id=todo))
