"""Carries a claimed task to its end."""

from collections.abc import Callable
from functools import partial

from agentroom.engine.config.schema import Config
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks.claiming import Task
from agentroom.engine.tasks.finishing import finish
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.turns import TurnResult


async def carry_out(
    runner: Runner, task: Task, admit_mail: Callable[[Transaction, Config], None]
) -> None:
    def end_turn(task: Task, result: TurnResult, tx: Transaction) -> Task | None:
        # First, so that what the agent left at the door still finds the thread of its turn.
        admit_mail(tx, runner.config)
        return finish(tx, runner.config, task, result, runner.name)

    current: Task | None = task
    while current:
        result = await runner.run(current.turn, current.order)
        runner.refresh_config()
        current = await runner.record(partial(end_turn, current, result))
