"""A turn's two transactions: through the guards onto the ledger, and off it with its result."""

from agentroom.engine import guards
from agentroom.engine.config.schema import AgentConfig, Limits
from agentroom.engine.store import ledger, messages, pauses, threads, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import Role
from agentroom.engine.values.messages import Drop, DropReason, Message
from agentroom.engine.values.turns import TurnResult


def refusal(tx: Transaction, limits: Limits, message: Message) -> Drop | None:
    """Why the guards refuse to deliver this message now, to an agent or to a guest."""
    request = guards.Delivery(
        starts_turn=message.recipient.role is Role.AGENT,
        is_hop=message.is_hop,
        thread_hops=tx.one(threads.by_id(message.thread)).hops,
        is_echo=message.is_hop and not message.resend_of and messages.is_echo(tx, message),
    )
    drop = guards.refusal(request, usage.current(tx, limits), limits)
    is_about_thread = drop and drop.reason in (DropReason.THREAD_BUDGET, DropReason.ECHO)
    if drop and is_about_thread and message.sender.role is Role.GUEST:
        return drop._replace(detail=f"{drop.detail} For an unrelated question, use: agentroom ask")
    return drop


def daily_refusal(tx: Transaction, limits: Limits) -> str | None:
    """Why no job can start today, in words."""
    spent = guards.daily_limit_reached(usage.current(tx, limits), limits)
    return spent and f"The daily limit is reached: {spent}"


def close_turn(tx: Transaction, agent: AgentConfig, turn: int, result: TurnResult) -> bool:
    """Records the result and lets the breaker see it. False if the turn was found interrupted."""
    if not ledger.close_turn(tx, turn, result):
        return False
    _trip_breaker(tx, agent, result, streak=0)
    return True


def count_task(tx: Transaction, agent: AgentConfig, result: TurnResult) -> None:
    """Tells the breaker how a whole task has ended."""
    streak = guards.failure_streak(pauses.failure_streak(tx, agent.name), result.outcome)
    pauses.set_failure_streak(tx, agent.name, streak)
    # A refused login or quota has had its pause as the turn closed.
    if streak and not pauses.current(tx, agent.name):
        _trip_breaker(tx, agent, result, streak)


def _trip_breaker(tx: Transaction, agent: AgentConfig, result: TurnResult, streak: int) -> None:
    pause = guards.breaker(result, streak, tx.now)
    # A pause that lifts by itself must not replace one that a human has to lift.
    if pause and not (pause.until and pauses.current(tx, agent.name)):
        pauses.put(tx, agent.name, pause)
