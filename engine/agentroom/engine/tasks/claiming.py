"""The transaction that starts a task: the guards, the agent's lock and the turn's row."""

from typing import NamedTuple

from agentroom.engine import guards
from agentroom.engine.config.gate_schema import GateConfig
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.conversation.prompts import Scene, context_problem, message_prompt
from agentroom.engine.store import claims, ledger, mailboxes, messages, sessions, threads, usage
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.messages import Drop, DropReason, Message
from agentroom.engine.values.turns import Cause


class Task(NamedTuple):
    message: Message
    turn: int
    order: Order
    # How much of the thread's memory the agent has once it has read its prompt.
    seen_delivery: int
    # If it was asked for a conclusion: the guard that left no hop.
    no_hop_left: Drop | None


def claim(
    tx: Transaction,
    config: Config,
    message: Message,
    runner: str,
    *,
    job: int | None = None,
    gate: GateConfig | None = None,
) -> Task | None:
    """Starts the task for a message whose agent is free, or else drops the message."""
    agent = config.agents.get(message.recipient.key)
    drop = _refusal(tx, config, agent, message) if agent else _no_such_agent(message)
    if drop:
        threads.drop_waiting(tx, message, drop)
    if drop or not agent:
        return None
    claims.lock_agent(tx, message, runner)
    messages.deliver(tx, message)
    return open_turn(tx, config, agent, message, runner, job=job, gate=gate)


def open_turn(
    tx: Transaction,
    config: Config,
    agent: AgentConfig,
    message: Message,
    runner: str,
    *,
    job: int | None = None,
    gate: GateConfig | None = None,
) -> Task:
    """For a message that has been delivered, and a turn that the guards have admitted."""
    thread = tx.one(threads.by_id(message.thread))
    used = usage.current(tx, config.limits).with_one_more_turn()
    roster = mailboxes.roster(tx, config)
    scene = Scene(
        roster,
        roster.thread_human(thread.human_key),
        guards.hops_left(thread.hops, used, config.limits),
    )
    saved = sessions.find(tx, agent, message.thread)
    earlier = (
        threads.unseen(message.thread, agent.member, saved.seen_delivery)
        if saved
        else threads.memory(message.thread)
    )
    order = Order(
        agent,
        Cause.GATE if gate else Cause.MESSAGE,
        message.sender.name,
        message_prompt(agent, message, scene, tx.each(earlier)),
        thread=message.thread,
        job=job,
        session=saved.session if saved else None,
    )
    if gate and gate.timeout:
        timed = agent._replace(timeout=gate.timeout)
        order = order._replace(agent=timed, timed_by=f"gates.{gate.name}")
    turn = ledger.open_turn(tx, order, runner)
    messages.assign(tx, message.id, turn)
    return Task(
        message,
        turn,
        order,
        thread.deliveries,
        guards.no_hop_left(thread.hops, used, config.limits),
    )


def _refusal(tx: Transaction, config: Config, agent: AgentConfig, message: Message) -> Drop | None:
    if agent.context:
        roster = mailboxes.roster(tx, config)
        shortest = message_prompt(agent, message, Scene(roster, roster.thread_human(None), 1), [])
        if problem := context_problem(agent, shortest):
            return Drop(DropReason.TOO_LARGE, problem)
    return admission.refusal(tx, config.limits, message)


def _no_such_agent(message: Message) -> Drop:
    return Drop(
        DropReason.UNKNOWN_RECIPIENT,
        f'The config that is being served has no agent called "{message.recipient.name}". '
        "Add it there, and resend.",
    )
