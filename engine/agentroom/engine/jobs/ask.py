"""`ask`: one turn, fresh and read-only, whose reply goes to the caller and nowhere else."""

from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.conversation.prompts import context_problem, question_prompt
from agentroom.engine.jobs.job import Job, JobTurn
from agentroom.engine.jobs.queue import Demand, OnWait
from agentroom.engine.store import queue
from agentroom.engine.store.ledger import Order
from agentroom.engine.turns.admission import count_task
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.turns import Cause, TurnResult


async def ask(
    runner: Runner,
    agent: AgentConfig,
    asker: str,
    question: str,
    on_wait: OnWait,
    usd: float | None = None,
) -> tuple[int, TurnResult]:
    order = Order(agent.as_reader(), Cause.ASK, asker, question_prompt(agent, asker, question))
    if problem := context_problem(agent, order.prompt):
        raise UsageError(problem)
    job = await runner.room.write(queue.enqueue_job, Cause.ASK, agent.name, runner.name, usd)
    turn = JobTurn(order, on_close=lambda tx, result: count_task(tx, agent, result))
    return await Job(job, runner, on_wait).turn(Demand(Cause.ASK, agent.name), lambda *_: turn)
