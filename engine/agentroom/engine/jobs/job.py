"""A job in the hands of one process: its turns, its checks, and its stop."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple, ParamSpec, TypeVar

from agentroom.engine.config.permissions import with_permit
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.prompts import context_problem
from agentroom.engine.jobs.queue import Demand, OnWait, Wait, wait_for, wait_text
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.store import approvals, job_tree, queue
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.turns import admission
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError, StoppedError
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.turns import TurnResult

P = ParamSpec("P")
T = TypeVar("T")

# The id for work that comes before any job is opened, such as the trial of a check.
NO_JOB = 0
STOPPED = "It was stopped."
_LOOK_SECONDS = 0.5


class JobTurn(NamedTuple):
    order: Order
    # What the job records in the transaction that opens the turn, and in the one that closes it.
    on_open: Callable[[Transaction, int], object] = lambda tx, turn: None
    on_close: Callable[[Transaction, TurnResult], object] = lambda tx, result: None
    # What the job does once the turn is on the ledger, just before its agent starts. It gets the
    # order as it runs, with what a human has allowed.
    on_start: Callable[[Order], Awaitable[object]] | None = None


@dataclass(frozen=True)
class Job:
    id: int
    runner: Runner
    on_wait: OnWait = lambda wait: None
    # The job that runs this one, as a night runs a todo, and a todo its review.
    parent: "Job | None" = None
    # For one child of a run, which can be stopped alone.
    part: str = ""

    @property
    def config(self) -> Config:
        return self.runner.config

    def child(self, tx: Transaction, job: int) -> "Job":
        """Puts that job below this one, so that the two share a budget, a stop and pruning."""
        job_tree.set_parent(tx, job, self.id)
        return replace(self, id=job, parent=self, part="")

    def is_to_stop(self, tx: Transaction) -> bool:
        return self.runner.is_shutting_down or job_tree.is_to_stop(tx, self.id, self.part)

    async def require_not_stopped(self) -> None:
        if await self.runner.read_retrying(self.is_to_stop):
            raise StoppedError(STOPPED)

    async def check(self, command: Command, place: Workplace, timeout: float) -> CheckResult:
        """Runs a check or a setup, which a stop of the job ends."""
        if result := await self.runner.check(command, place, timeout, self.is_to_stop):
            return result
        raise StoppedError(STOPPED)

    async def in_thread(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs git or other work on files in a thread. It is never cancelled halfway."""
        try:
            return await self.runner.room.in_thread(partial(work, *args, **kwargs))
        except OSError as error:
            raise AgentroomError(f"{error.filename}: {error.strerror}.") from None

    async def turn(
        self, demand: Demand, prepare: Callable[[Transaction, Config], JobTurn]
    ) -> tuple[int, TurnResult]:
        (ended,) = await self.turns(demand, lambda tx, config: [prepare(tx, config)])
        return ended

    async def turns(
        self, demand: Demand, prepare: Callable[[Transaction, Config], Sequence[JobTurn]]
    ) -> list[tuple[int, TurnResult]]:
        """Runs turns side by side, and gives each one's id and result.

        `prepare` is called once the guards allow, so that its prompts are up to date. If it
        raises, nothing is spent.
        """

        def open_all(tx: Transaction, config: Config) -> list[tuple[int, JobTurn]]:
            planned = prepare(tx, config)
            agents = [each.order.agent for each in planned]
            admission.require_price_fits(tx, config.limits, self.id, agents)
            return [self._open(tx, each) for each in planned]

        opened = await self.admitted(demand, open_all)
        return await asyncio.gather(*(self._run_and_close(turn, each) for turn, each in opened))

    async def admitted(self, demand: Demand, start: Callable[[Transaction, Config], T | None]) -> T:
        """Waits in the queue until the guards allow, and `start` has put turns on the ledger.

        `start` returns None while the agent is busy.
        """
        runner, place = self.runner, None if demand.waits_apart else self.id

        def attempt(tx: Transaction, config: Config) -> tuple[T | Wait, int | None]:
            recovery.recover(tx, runner.locks)
            self._require_may_spend(tx)
            answer = wait_for(tx, config, demand, place) or start(tx, config)
            if answer is None:
                answer = Wait(0, None, demand.agent)
            if not isinstance(answer, Wait):
                queue.dequeue_job(tx, place)
                return answer, place
            if not demand.may_wait:
                raise AgentroomError(f"It was told not to wait. {wait_text(answer, tx.now)}")
            queued = place or queue.enqueue_job(tx, demand.cause, demand.agent, runner.name)
            queue.requeue_job(tx, queued, demand.cause, demand.agent, runner.name)
            queue.note_wait(tx, queued, answer.busy_agent, answer.frees_at)
            return answer, queued

        shown = None
        try:
            with runner.room.listen() as changes:
                while not runner.is_shutting_down:
                    answer, place = await runner.write_retrying(attempt, runner.config)
                    if not isinstance(answer, Wait):
                        return answer
                    if answer != shown:
                        self.on_wait(shown := answer)
                    await changes.wait(_LOOK_SECONDS)
            raise StoppedError("Stopped while waiting. No turn was spent.")
        except Exception:
            await runner.write_retrying(queue.dequeue_job, place)
            raise

    def _require_may_spend(self, tx: Transaction) -> None:
        if job_tree.is_to_stop(tx, self.id, self.part):
            raise StoppedError("It was stopped before its turn.")
        if spent := admission.budget_refusal(tx, self.id):
            raise AgentroomError(spent)

    def _open(self, tx: Transaction, planned: JobTurn) -> tuple[int, JobTurn]:
        order, agent = planned.order, planned.order.agent
        if problem := context_problem(agent, order.prompt):
            raise AgentroomError(problem)
        if not order.cause.is_read_only:
            grants = approvals.take_grants(tx, self.id, agent.key, os.fsencode(agent.cwd))
            agent = reduce(with_permit, grants, agent)
        order = order._replace(job=self.id, agent=agent)
        turn = admission.open_turn(tx, order, self.runner.name)
        planned.on_open(tx, turn)
        return turn, planned._replace(order=order)

    async def _run_and_close(self, turn: int, opened: JobTurn) -> tuple[int, TurnResult]:
        if opened.on_start:
            await opened.on_start(opened.order)
        result = await self.runner.run(turn, opened.order)

        def close(tx: Transaction) -> None:
            admission.close_turn(tx, opened.order.agent, turn, result)
            opened.on_close(tx, result)

        await self.runner.write_retrying(close)
        return turn, result
