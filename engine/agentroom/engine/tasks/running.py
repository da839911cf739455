"""Carries a claimed task to its end."""

from collections.abc import Callable

from agentroom.engine.config.schema import Config
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks.claiming import Task
from agentroom.engine.tasks.finishing import finish
from agentroom.engine.turns.runner import Runner


async def carry_out(
    runner: Runner, task: Task, admit_mail: Callable[[Transaction, Config], None]
) -> None:
    result = await runner.run(task.turn, task.order)

    def end(tx: Transaction) -> None:
        # First, so that what the agent left at the door still finds the thread of its turn.
        admit_mail(tx, runner.config)
        finish(tx, runner.config, task, result)

    await runner.record(end)
