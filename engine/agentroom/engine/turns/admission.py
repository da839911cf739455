"""A turn's two transactions: through the guards onto the ledger, and off it with its result."""

from collections.abc import Sequence

from agentroom.engine import guards
from agentroom.engine.agents.billing import billing_of
from agentroom.engine.config.kinds import KINDS
from agentroom.engine.config.permissions import lasting_permit, passing_permit
from agentroom.engine.config.schema import AgentConfig, Config, Limits
from agentroom.engine.store import approvals, budgets, ledger, messages, pauses, threads, usage
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.mailboxes import Pacing
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.spending import bills_a_key
from agentroom.engine.values.approvals import ApprovalState
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.figures import allowance_text
from agentroom.engine.values.members import Role
from agentroom.engine.values.messages import Drop, DropReason, Message
from agentroom.engine.values.turns import Allowance, Cost, TurnResult, Window


def refusal(
    tx: Transaction, config: Config, message: Message, *, can_wait: bool = False
) -> Drop | None:
    """Says why the guards refuse to deliver this message now, to an agent or to a guest.

    For one that can wait, a window that is only full for now is no reason.
    """
    limits, agent = config.limits, config.agents.get(message.recipient.key)
    agents = [agent] if agent and message.recipient.role is Role.AGENT else []
    used = usage.current(tx, limits)
    if can_wait:
        used = used._replace(dispatches=Window(), hops=Window())
    request = guards.Delivery(
        starts_turn=message.recipient.role is Role.AGENT,
        is_hop=message.is_hop,
        thread_hops=tx.one(threads.by_id(message.thread)).hops,
        is_echo=message.is_hop and not message.resend_of and messages.is_echo(tx, message),
        usd=guards.known_price(*agents),
        billed_usd=billed_price(tx, limits, agents),
    )
    drop = guards.refusal(request, used, limits)
    is_about_thread = drop and drop.reason in (DropReason.THREAD_BUDGET, DropReason.ECHO)
    if drop and is_about_thread and message.sender.role is Role.GUEST:
        return drop._replace(detail=f"{drop.detail} For an unrelated question, use: agentroom ask")
    return drop


def pacing(tx: Transaction, limits: Limits) -> tuple[Pacing, float | None]:
    """Says which windows are full, and when a full one next has room."""
    window = usage.dispatch_window(tx, limits.window, limits.dispatches)
    turns, hops = guards.full_until(window, limits.dispatches), hops_full_until(tx, limits)
    frees_at = min(filter(None, [turns, hops]), default=None)
    return Pacing(bool(turns), bool(hops), limits.humans_wait), frees_at


def hops_full_until(tx: Transaction, limits: Limits) -> float | None:
    return guards.full_until(usage.hop_window(tx, limits), limits.hops)


def waits_for_window(limits: Limits, message: Message) -> bool:
    is_a_humans = message.sender.role is Role.HUMAN and limits.humans_wait
    return is_a_humans or message.recipient.role is Role.GUEST


def billed_price(tx: Transaction, limits: Limits, agents: Sequence[AgentConfig]) -> float | None:
    """Returns the known price of those that the default limit holds. None if it holds none."""
    billed = [agent for agent in agents if limits.default_usd and bills_a_key(tx, agent)]
    return guards.known_price(*billed) if billed else None


def daily_refusal(
    tx: Transaction, limits: Limits, agents: Sequence[AgentConfig] = (), job: int | None = None
) -> str | None:
    """Says why no job can start today, or not a turn of each of those agents in that job."""
    billed_usd = None if budgets.of_job(tx, job) else billed_price(tx, limits, agents)
    usd = guards.known_price(*agents)
    spent = guards.daily_limit_reached(usage.current(tx, limits), limits, usd, billed_usd)
    return spent and f"The daily limit is reached: {spent}"


def require_turn(tx: Transaction, limits: Limits, agent: str) -> None:
    """Refuses a job's turn while the agent or the room is paused, or the day's limit is reached."""
    pauses.require_free(tx, agent)
    if spent := daily_refusal(tx, limits):
        raise AgentroomError(spent)


def budget_refusal(tx: Transaction, job: int, usd: float = 0) -> str | None:
    """Says why the job's budget allows no more turns, or none of that known price."""
    spent = guards.shortfall(budgets.caps(tx, budgets.of_job(tx, job)), usd)
    return spent and f"Its budget is spent: {spent} To go on, give it a new --usd."


def price_refusal(
    tx: Transaction, limits: Limits, job: int, agents: Sequence[AgentConfig]
) -> str | None:
    """Says why what is left to spend does not pay for a turn of each of those agents."""
    usd = guards.known_price(*agents)
    if not usd and billed_price(tx, limits, agents) is None:
        return None
    return budget_refusal(tx, job, usd) or daily_refusal(tx, limits, agents, job)


def require_price_fits(
    tx: Transaction, limits: Limits, job: int, agents: Sequence[AgentConfig]
) -> None:
    """Refuses turns that would start together, unless they fit every cap of dollars."""
    too_much = guards.price_over_limit(max(map(guards.known_price, agents), default=0), limits)
    if refusal := too_much or price_refusal(tx, limits, job, agents):
        raise AgentroomError(refusal)


def low_allowance(tx: Transaction, agent: AgentConfig) -> Allowance | None:
    """Returns the allowance of which the agent has less left than its reserve."""
    if not agent.reserve:
        return None
    model = agent.model or (usage.last_cost(tx, agent.name) or Cost()).model or ""
    return guards.under_reserve(budgets.allowances(tx, agent.name), agent.reserve, model)


def reserve_refusal(tx: Transaction, agent: AgentConfig) -> str | None:
    """Says why unattended work must leave this agent alone."""
    low = low_allowance(tx, agent)
    return low and (
        f"{agent.name} has {allowance_text(low, tx.now)}, and keeps {agent.reserve:.0%} "
        f"(agents.{agent.name}.reserve)."
    )


def open_turn(tx: Transaction, order: Order, runner: str) -> int:
    return ledger.open_turn(tx, order, runner, billing_of(order.agent))


def close_turn(tx: Transaction, agent: AgentConfig, turn: int, result: TurnResult) -> bool:
    """Records the result and lets the breaker see it. False if the turn was found interrupted."""
    if not ledger.close_turn(tx, turn, result):
        return False
    # An agent that could have asked was refused, for want of anyone to ask.
    state = ApprovalState.REFUSED if KINDS[agent.kind].can_ask else ApprovalState.WAITING
    for call in result.denied:
        once, always = passing_permit(agent, call), lasting_permit(agent, call)
        approvals.note_denied(tx, turn, call, state, once, always)
    _trip_breaker(tx, agent, result, streak=0)
    return True


def count_task(tx: Transaction, agent: AgentConfig, result: TurnResult) -> None:
    """Tells the breaker how a whole task has ended."""
    streak = guards.failure_streak(pauses.failure_streak(tx, agent.name), result)
    pauses.set_failure_streak(tx, agent.name, streak)
    # A refused login or quota has had its pause as the turn closed.
    if streak and not pauses.current(tx, agent.name):
        _trip_breaker(tx, agent, result, streak)


def _trip_breaker(tx: Transaction, agent: AgentConfig, result: TurnResult, streak: int) -> None:
    pause = guards.breaker(result, streak, tx.now)
    # A pause that lifts by itself must not replace one that a human has to lift.
    if pause and not (pause.until and pauses.current(tx, agent.name)):
        pauses.put(tx, agent.name, pause)
