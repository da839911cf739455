"""The runs in an engine: starting and steering them, and landing or discarding their branches."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial

from agentroom.engine.background import Background
from agentroom.engine.branches import publish, summary, trial, worktrees
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.description import describe
from agentroom.engine.branches.land import Landing, land
from agentroom.engine.branches.owner import alone
from agentroom.engine.branches.remove import remove
from agentroom.engine.branches.trial import Tell
from agentroom.engine.jobs.job import Job
from agentroom.engine.jobs.queue import OnWait
from agentroom.engine.orchestrate import controls
from agentroom.engine.orchestrate.controls import RunRequest
from agentroom.engine.orchestrate.coordinator import Orchestration
from agentroom.engine.store import budgets, orchestrations
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.branches import Work, WorkState
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.orchestrations import Run, RunState
from agentroom.engine.values.text import joined

Started = tuple[Run, "asyncio.Task[Run]"]


class Runs:
    def __init__(self, runner: Runner, background: Background) -> None:
        self._runner = runner
        self._background = background

    async def start(
        self, request: RunRequest, on_wait: OnWait = lambda _: None, tell: Tell = lambda _: None
    ) -> Started:
        """Tries the check, and puts the run on record. It then goes on by itself."""
        runner = self._runner
        runner.begin_job()
        checkout = await runner.room.in_thread(partial(worktrees.survey, runner.config, "child"))
        run = await runner.room.read(controls.plan_run, runner.config, request, checkout)
        if check := runner.config.orchestrate.check:
            found = await trial.try_check(
                runner, run.base, check, tell, is_accepted=request.is_anyway
            )
            if found.refuses:
                raise trial.refusal(found, "orchestrate start")
            warnings = [*run.warnings, *filter(None, [trial.warning(found)])]
            run = run._replace(baseline=found.result, warnings=warnings)
        run = await runner.room.write(controls.open_run, run, request.usd, runner.name)
        return run, self._background.start(Orchestration(Job(run.id, runner, on_wait)).run())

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
        """Starts an ended run again. `first` happens in the transaction that reopens it."""
        runner = self._runner
        runner.begin_job()

        def reopen(tx: Transaction) -> Run:
            budgets.give(tx, run_id, usd)
            run = controls.reopen_run(
                tx, runner.config, run_id, text, runner.name, is_approved=is_approved
            )
            first(tx)
            return run

        async with self._alone(run_id):
            run = await runner.room.write(reopen)
        return run, self._background.start(Orchestration(Job(run_id, runner, on_wait)).run())

    async def steer(
        self, run_id: int, child: str, text: str, merge: str = "", on_wait: OnWait = lambda _: None
    ) -> tuple[str, Started | None]:
        """Gives a child more to do, and says when it will. A run that has ended is resumed."""
        give = partial(controls.steer_by_hand, run_id=run_id, name=child, text=text, merge=merge)
        await self._runner.room.write(recovery.recover, self._runner.locks)
        if (await self._read(run_id)).state.is_active:
            return await self._runner.room.write(give), None
        return f"Run {run_id} is resumed.", await self.resume(run_id, "", on_wait, first=give)

    async def merge(self, run_id: int, child: str | None = None) -> str:
        return await self._background.finish(self._merge(run_id, child))

    async def publish(
        self,
        run_id: int,
        child: str | None,
        remote: str,
        tell: Callable[[str], None],
        *,
        is_forced: bool = False,
    ) -> None:
        await self._background.finish(self._publish(run_id, child, remote, tell, is_forced))

    async def discard(self, run_id: int, tell: Callable[[str], None]) -> None:
        for child in await self._background.finish(self._discard(run_id)):
            for note in summary.notes(child):
                tell(f"{child.name}: {note}")

    async def _merge(self, run_id: int, name: str | None) -> str:
        def record(tx: Transaction) -> None:
            if not orchestrations.read(tx, run_id).has_work_to_land:
                orchestrations.change(tx, run_id, state=RunState.MERGED, error=None)

        async with self._alone(run_id):
            chosen, left_out = await self._with_work(run_id, name)
            landed = await land(chosen, Landing())
            await self._runner.write_retrying(record)
        tidy = f"The worktrees stay until: agentroom orchestrate discard {run_id}"
        return joined(" ", [landed.text, *left_out, tidy])

    async def _publish(
        self,
        run_id: int,
        name: str | None,
        remote: str,
        tell: Callable[[str], None],
        is_forced: bool,
    ) -> None:
        async with self._alone(run_id):
            destination = await publish.destination_of(Job(run_id, self._runner), remote)
            chosen, left_out = await self._with_work(run_id, name)
            # All of them first, so that none is pushed if one is refused.
            for branch in chosen:
                await _prepare_to_push(branch, remote)
            for branch in () if is_forced else chosen:
                await _require_passing(branch)
            for branch in chosen:
                run, child = await self._read(run_id), await branch.read()
                text = await branch.job.in_thread(describe, branch.job.config, branch.owner, child)
                if address := child.pull_request:
                    await publish.update_pull_request(branch, text)
                else:
                    parent = run.find(child.parent) if child.parent else None
                    address = await publish.open_pull_request(
                        branch, destination, remote, text, parent
                    )
                tell(f"{child.name}: {address}")
        for line in left_out:
            tell(line)

    async def _discard(self, run_id: int) -> list[Work]:
        runner = self._runner
        async with self._alone(run_id):
            run = await self._read(run_id)
            removed = await remove(
                Job(run_id, runner), [self._branch(run, c) for c in run.children]
            )
            await runner.write_retrying(orchestrations.change, run_id, state=RunState.DISCARDED)
        return removed

    async def _with_work(self, run_id: int, name: str | None) -> tuple[list[Branch], list[str]]:
        """Returns the branches with work to land, all committed, and why each other is left out."""
        run, chosen, left_out = await self._read(run_id), [], []
        for child in [run.child(name)] if name else run.children:
            branch = self._branch(run, child)
            if not name and child.state not in (WorkState.DONE, WorkState.MERGED):
                left_out.append(
                    f"{child.name} is {child.state}, so it is left out unless you name it."
                )
            elif child.branch and (await branch.save("Keep changes made by hand")).diffstat.files:
                chosen.append(branch)
            else:
                left_out.append(f"{child.name} has no changes.")
        if not chosen:
            raise AgentroomError(joined(" ", [f"Run {run_id} has nothing to land.", *left_out]))
        return chosen, left_out

    def _branch(self, run: Run, child: Work) -> Branch:
        return Branch(Job(run.id, self._runner), controls.owner_of(self._runner.config, run, child))

    def _alone(self, run_id: int) -> AbstractAsyncContextManager[None]:
        return alone(self._runner, run_id, partial(controls.require_at_rest, run_id=run_id))

    async def _read(self, run_id: int) -> Run:
        return await self._runner.read_retrying(orchestrations.read, run_id)


async def _prepare_to_push(branch: Branch, remote: str) -> None:
    """Takes in what others have pushed to a child's pull request, and refuses unfit work."""
    if (work := await branch.read()).pull_request:
        remote = work.remote
        try:
            await publish.take_in(branch)
        except publish.RemoteConflictError as error:
            advice = branch.owner.hand_back("Resolve the conflicts", error.commit)
            raise AgentroomError(f"{work.name}: {error}. Nothing was pushed.", advice) from None
    await publish.require_fit_to_push(branch, remote)


async def _require_passing(branch: Branch) -> None:
    """Refuses work whose check fails. One that has not run on its tip is run now."""
    work = await branch.read()
    try:
        check = work.check or await branch.check()
    finally:
        await branch.change(state=work.state)
    if check and not check.passed:
        hand_back = branch.owner.hand_back("Make the check pass", "")
        raise AgentroomError(
            f"On the work of {work.name}, the check {check.text}. Nothing was pushed. "
            "To push it as it is, add --force.",
            hand_back,
        )
