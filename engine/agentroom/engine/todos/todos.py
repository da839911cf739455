"""The todos in an engine: what a front end can do with them."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from functools import partial

from agentroom.engine.background import Background
from agentroom.engine.branches import summary, trial, worktrees
from agentroom.engine.branches.land import Landing
from agentroom.engine.branches.trial import Tell
from agentroom.engine.branches.worktrees import Checkout
from agentroom.engine.jobs.job import Job
from agentroom.engine.jobs.queue import OnWait
from agentroom.engine.processes import awake
from agentroom.engine.processes.git import Git
from agentroom.engine.store import todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.todos import controls, landing, planning, pull_requests
from agentroom.engine.todos.landing import NO_CONSENT, Consent, Merged
from agentroom.engine.todos.night import (
    NightPlan,
    NightRequest,
    NightResult,
    NightRun,
    Suppressor,
    open_night,
    plan_night,
)
from agentroom.engine.todos.pull_requests import Synced, TodoPullRequest
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.todos import startable

_RUN = "todo run"
# It is on record, and goes on by itself.
StartedNight = tuple[NightPlan, "asyncio.Task[NightResult]"]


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
                raise trial.refusal(found, _RUN)
            if not found.refuses and (warning := trial.warning(found)):
                tell(f"! {warning}")
        refused = (plan := plan._replace(trials=trials)).refused()
        if refused.keys() == plan.checks.keys():
            raise trial.refusal(next(iter(refused.values())), _RUN)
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
        # No turn is spent on a pull request that has been merged since the last sync.
        for note in (await pull_requests.sync(self._runner, told.checks)).notes:
            tell(note)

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

    async def propose(
        self, agent: str, goal: str, on_wait: OnWait, usd: float | None = None
    ) -> planning.TodoPlan:
        runner = self._runner
        return await planning.propose(runner, runner.config.agent(agent), goal, on_wait, usd)

    async def reply(self, todo: int, text: str) -> None:
        async with landing.locked(self._runner, todo):
            await self._runner.room.write(controls.reply, self._runner.config, todo, text)

    async def retry(self, *ids: int) -> None:
        """Gives those todos new turns: all of them, or if one cannot have them, none."""
        async with AsyncExitStack() as locks:
            for todo in dict.fromkeys(ids):
                await locks.enter_async_context(landing.locked(self._runner, todo))
            await self._runner.room.write(controls.retry, *ids)

    async def mend(self, todo: int) -> None:
        git = Git(self._runner.config.project)
        if not (branch := await self._runner.room.in_thread(lambda: git.branch)):
            raise AgentroomError(
                "Your checkout is on no branch. Switch to the branch that the todo should fit."
            )
        async with landing.locked(self._runner, todo):
            await self._runner.room.write(controls.mend, todo, branch)

    async def merge(self, todo: int, how: Landing, consent: Consent = NO_CONSENT) -> str:
        merged = await self.merge_several({todo: consent}, how)
        if merged.left:
            raise merged.left[todo]
        return merged.text

    async def merge_several(
        self, consents: Mapping[int, Consent], how: Landing, tell: Tell = lambda _: None
    ) -> Merged:
        return await self._background.finish(landing.merge(self._runner, consents, how, tell))

    async def publish(
        self, todo: int, remote: str, tell: Callable[[str], None], consent: Consent = NO_CONSENT
    ) -> None:
        opening = TodoPullRequest(self._runner, todo).publish(remote, consent)
        tell(await self._background.finish(opening))

    async def sync(self) -> Synced:
        return await self._background.finish(pull_requests.sync(self._runner))

    async def discard(self, todo: int, tell: Callable[[str], None]) -> None:
        for work in await self._background.finish(landing.discard(self._runner, todo)):
            for note in summary.notes(work):
                tell(f"{work.name}: {note}")

    def _plan(self, tx: Transaction, request: NightRequest, checkout: Checkout) -> NightPlan | None:
        recovery.recover(tx, self._runner.locks)
        return plan_night(tx, self._runner.config, request, checkout)
