"""The transaction that starts a task: the guards, the agent's lock and the turn's row."""

from functools import reduce
from typing import NamedTuple

from agentroom.engine import guards
from agentroom.engine.changes.prompts import changes_text
from agentroom.engine.config.files import read_rules
from agentroom.engine.config.permissions import with_permit
from agentroom.engine.config.schema import AgentConfig, Config, GateConfig
from agentroom.engine.conversation.prompts import (
    Situation,
    context_problem,
    message_prompt,
    paragraphs,
)
from agentroom.engine.nudge import prompts, turn_end
from agentroom.engine.nudge.policy import Standing, Terms
from agentroom.engine.store import (
    approvals,
    changes,
    mailboxes,
    messages,
    pauses,
    sessions,
    tasks,
    threads,
    usage,
)
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.messages import Drop, DropReason, Message, MessageState
from agentroom.engine.values.turns import Cause


class Task(NamedTuple):
    """One agent's handling of one message: the facts that hold for all of its turns."""

    message: Message
    runner: str
    job: int | None = None
    gate: GateConfig | None = None
    # None where nudging does not apply.
    terms: Terms | None = None
    check: Command = ()
    # The rules file as it was when the task began.
    rules: str = ""


class TaskTurn(NamedTuple):
    task: Task
    order: Order
    # How much of the thread's memory the agent has once it has read its prompt.
    seen_delivery: int
    # If it was asked for a conclusion: the guard that left no hop.
    no_hop_left: Drop | None
    # Once it is on the ledger.
    id: int = 0
    # After the task's earlier turns, with the name and the subject of each of their tool calls.
    standing: Standing = Standing()
    calls: frozenset[tuple[str, str]] = frozenset()
    # Its first answer, or the last that came with a change to the files.
    answer: str = ""


def claim(tx: Transaction, config: Config, task: Task) -> TaskTurn | None:
    """Starts the task for a message whose agent is free, or else drops the message."""
    message = task.message
    agent = config.agents.get(message.recipient.key)
    try:
        task = _with_terms(tx, config, agent, task) if agent else task
    except UsageError as bad_rules:
        threads.drop_waiting(tx, message, Drop(DropReason.FAILED, str(bad_rules)))
        return None
    drop = _refusal(tx, config, agent, task) if agent else _no_such_agent(message)
    if drop:
        threads.drop_waiting(tx, message, drop)
    if drop or not agent:
        return None
    tasks.forget_outdated_switch(tx, config)
    approvals.expire_denials(tx, agent.key, message.thread)
    tasks.lock_agent(tx, message, task.runner)
    messages.deliver(tx, message)
    return open_turn(tx, prepare_turn(tx, config, agent, task))


def claim_redirect(tx: Transaction, config: Config, ended: Task) -> TaskTurn | None:
    """Starts a correction of the ended task before any other mail, unless it has to wait."""
    message = tx.first(messages.redirects_of(ended.message.id, MessageState.WAITING))
    if message is None or pauses.holding(tx, message.recipient.name):
        return None
    must_wait = config.limits.humans_wait and admission.pacing(tx, config.limits)[0].turns_are_full
    is_taken = tasks.is_locked(tx, message.recipient.name)
    return None if must_wait or is_taken else claim(tx, config, Task(message, ended.runner))


def prepare_turn(tx: Transaction, config: Config, agent: AgentConfig, task: Task) -> TaskTurn:
    """Builds the task's first turn, for a message that has been delivered."""
    message, gate = task.message, task.gate
    thread = tx.one(threads.by_id(message.thread))
    used = usage.current(tx, config.limits).with_one_more_turn()
    roster = mailboxes.roster(tx, config)
    saved = sessions.find(tx, agent, message.thread)
    unseen = changes.unseen(message.thread, agent.key, saved.seen_delivery if saved else None)
    scene = Situation(
        roster,
        roster.thread_human(thread.human_key),
        guards.hops_left(thread.hops, used, config.limits),
        _notes(tx, task),
        lambda room: changes_text(tx.each(unseen), room),
        tx.first(messages.by_id(message.redirects)) if message.redirects else None,
    )
    earlier = (
        threads.unseen(message.thread, agent.member, saved.seen_delivery)
        if saved
        else threads.memory(message.thread, agent.member)
    )
    order = Order(
        reduce(with_permit, approvals.granted_to(tx, message.id), agent),
        Cause.GATE if gate else Cause.MESSAGE,
        message.sender.name,
        message_prompt(agent, message, scene, tx.each(earlier)),
        thread=message.thread,
        job=task.job,
        message=message.id,
        session=saved.session if saved else None,
    )
    if gate and gate.timeout:
        timed = order.agent._replace(timeout=gate.timeout)
        order = order._replace(agent=timed, timed_by=f"gates.{gate.name}")
    no_hop_left = guards.no_hop_left(thread.hops, used, config.limits)
    return TaskTurn(task, order, thread.deliveries, no_hop_left)


def open_turn(tx: Transaction, turn: TaskTurn) -> TaskTurn:
    """Puts a turn that the guards have admitted on the ledger."""
    turn_id = admission.open_turn(tx, turn.order, turn.task.runner)
    if turn.order.cause is not Cause.NUDGE:
        messages.assign(tx, turn.task.message.id, turn_id)
    return turn._replace(id=turn_id)


def obstacle_to(tx: Transaction, config: Config, turn: TaskTurn) -> str | None:
    """Says why a task may take no further turn. That is no hop, but meets the other guards."""
    agent, limits = turn.order.agent, config.limits
    if agent.key not in config.agents:
        return f"the config no longer has {agent.name}"
    if pauses.holding(tx, agent.name) or tasks.task_states(tx)[agent.key].is_to_stop:
        return f"{agent.name} is paused"
    if turn.task.gate and (reserve := admission.reserve_refusal(tx, agent)):
        return reserve
    if turn.task.job:
        limits = limits._replace(dispatches=guards.slots_for_jobs(limits))
    agent = config.agents[agent.key]
    billed_usd = admission.billed_price(tx, limits, [agent])
    request = guards.Delivery(usd=guards.known_price(agent), billed_usd=billed_usd)
    refusal = guards.refusal(request, usage.current(tx, limits), limits)
    return refusal and f"a guard allows no further turn: {refusal.detail}"


def _with_terms(tx: Transaction, config: Config, agent: AgentConfig, task: Task) -> Task:
    if not turn_end.has_tools(agent) or not tasks.nudging_is_on(tx, config):
        return task
    nudge, is_top_level = config.nudge, not task.message.is_hop
    check = turn_end.check_for(agent, task.gate, nudge)
    if not is_top_level and not check:
        return task
    terms = Terms(is_top_level, bool(check), nudge.max_nudges, nudge.max_total)
    rules = read_rules(config.rules_file) if is_top_level else ""
    return task._replace(terms=terms, check=check, rules=rules)


def _notes(tx: Transaction, task: Task) -> str:
    message = task.message
    steps = tx.all(tasks.steps_behind(message)) if message.verdict else []
    check = tasks.last_check(steps)
    return paragraphs(
        task.terms and task.terms.is_top_level and prompts.ground_rules(task.rules),
        check and prompts.check_note(check, message.sender.name),
    )


def _refusal(tx: Transaction, config: Config, agent: AgentConfig, task: Task) -> Drop | None:
    message = task.message
    if agent.context:
        roster = mailboxes.roster(tx, config)
        notes = _notes(tx, task)
        shortest = message_prompt(
            agent, message, Situation(roster, roster.thread_human(None), 1, notes), []
        )
        if problem := context_problem(agent, shortest):
            return Drop(DropReason.TOO_LARGE, problem)
    return admission.refusal(tx, config, message)


def _no_such_agent(message: Message) -> Drop:
    return Drop(
        DropReason.UNKNOWN_RECIPIENT,
        f'The config that is being served has no agent called "{message.recipient.name}". '
        "Add it there, and resend.",
    )
