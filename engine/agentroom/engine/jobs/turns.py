"""A job's turns, from the queue to the ledger: admit, open, run and close."""

import asyncio
import os
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from agentroom.engine.config.permissions import with_permit
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.prompts import context_problem
from agentroom.engine.jobs.queue import Demand, Wait, admitted
from agentroom.engine.store import approvals, ledger
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.admission import close_turn
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.turns import TurnResult


class JobTurn(NamedTuple):
    order: Order
    # What the job records in the transaction that opens the turn, and in the one that closes it.
    on_open: Callable[[Transaction, int], object] = lambda tx, turn: None
    on_close: Callable[[Transaction, TurnResult], object] = lambda tx, result: None


async def run_turn(
    runner: Runner,
    demand: Demand,
    prepare: Callable[[Transaction, Config], JobTurn],
    on_wait: Callable[[Wait], None],
) -> tuple[int, TurnResult]:
    (ended,) = await run_turns(runner, demand, lambda tx, config: [prepare(tx, config)], on_wait)
    return ended


async def run_turns(
    runner: Runner,
    demand: Demand,
    prepare: Callable[[Transaction, Config], Sequence[JobTurn]],
    on_wait: Callable[[Wait], None],
) -> list[tuple[int, TurnResult]]:
    """Runs them side by side, and gives each one's id and result.

    `prepare` is called once the guards allow, so that its prompts are up to date. If it raises,
    nothing is spent.
    """

    def open_all(tx: Transaction, config: Config, job: int) -> dict[int, JobTurn]:
        opened = {}
        for each in prepare(tx, config):
            if problem := context_problem(each.order.agent, each.order.prompt):
                raise AgentroomError(problem)
            agent = each.order.agent
            if not each.order.cause.is_read_only:
                grants = approvals.take_grants(tx, job, agent.key, os.fsencode(agent.cwd))
                agent = reduce(with_permit, grants, agent)
            order = each.order._replace(job=job, agent=agent)
            turn = ledger.open_turn(tx, order, runner.name)
            each.on_open(tx, turn)
            opened[turn] = each._replace(order=order)
        return opened

    async def run_and_close(turn: int, each: JobTurn) -> tuple[int, TurnResult]:
        result = await runner.run(turn, each.order)

        def close(tx: Transaction) -> None:
            close_turn(tx, each.order.agent, turn, result)
            each.on_close(tx, result)

        await runner.write_retrying(close)
        return turn, result

    opened = await admitted(runner, demand, open_all, on_wait)
    return await asyncio.gather(*(run_and_close(turn, each) for turn, each in opened.items()))
