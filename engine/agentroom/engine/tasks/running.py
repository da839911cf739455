"""Carries a claimed task to its end."""

from agentroom.engine.tasks.claiming import Task
from agentroom.engine.tasks.finishing import finish
from agentroom.engine.turns.runner import Runner


async def carry_out(runner: Runner, task: Task) -> None:
    result = await runner.run(task.turn, task.order)
    await runner.record(lambda tx: finish(tx, runner.config, task, result))
