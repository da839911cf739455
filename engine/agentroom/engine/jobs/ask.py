"""`ask`: one turn, fresh and read-only, whose reply goes to the caller and nowhere else."""

from collections.abc import Callable

from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.conversation.prompts import context_problem, question_prompt
from agentroom.engine.jobs.queue import Demand, Wait, admitted
from agentroom.engine.store import ledger
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.turns import Cause, TurnResult


async def ask(
    runner: Runner, agent: AgentConfig, asker: str, question: str, on_wait: Callable[[Wait], None]
) -> tuple[int, TurnResult]:
    order = Order(agent.as_reader(), Cause.ASK, asker, question_prompt(agent, asker, question))
    if problem := context_problem(agent, order.prompt):
        raise UsageError(problem)

    def start(tx: Transaction, _: Config, job: int) -> int:
        return ledger.open_turn(tx, order._replace(job=job), runner.name)

    turn = await admitted(runner, Demand(Cause.ASK, agent.name), start, on_wait)
    return turn, await runner.run_and_close(turn, order)
