"""The transaction that ends a task: the turn's result, the reply and the agent's lock."""

from agentroom.engine import guards
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.conversation import routing
from agentroom.engine.conversation.silence import spoken
from agentroom.engine.store import claims, mailboxes, messages, pauses, sessions, threads, usage
from agentroom.engine.store.messages import Draft
from agentroom.engine.store.sessions import SavedSession
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks.claiming import Task, open_turn
from agentroom.engine.turns import admission
from agentroom.engine.values.messages import MAX_BODY_BYTES, Drop, DropReason, too_large
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import first_bytes
from agentroom.engine.values.turns import FailureKind, TurnResult


def finish(
    tx: Transaction, config: Config, task: Task, result: TurnResult, runner: str
) -> Task | None:
    """The same task with its next turn, if it goes on."""
    agent, message = task.order.agent, task.message
    goes_on = (
        _is_lost_session(result) and bool(task.order.session) and _may_go_on(tx, config, agent)
    )
    if not admission.close_turn(tx, agent, task.turn, result, ends_task=not goes_on):
        return None
    _keep_session(tx, task, result)
    if goes_on:
        # With no session to resume this time, so it happens once.
        return open_turn(tx, config, config.agents[agent.key], message, runner)
    if result.outcome is Outcome.OK:
        reply = spoken(result.reply)
        messages.complete(tx, message.id, has_reply=bool(reply))
        if reply:
            _post_reply(tx, config, task, reply)
    else:
        detail = f"Turn {task.turn} of {agent.name}: {result.error}"
        messages.drop(tx, message.id, Drop(DropReason(result.outcome), detail))
    claims.unlock_agent(tx, agent.member)
    threads.settle(tx, message.thread)
    return None


def _is_lost_session(result: TurnResult) -> bool:
    return result.failure is not None and result.failure.kind is FailureKind.LOST_SESSION


def _may_go_on(tx: Transaction, config: Config, agent: AgentConfig) -> bool:
    """A further turn of a task is no hop, but meets the other guards."""
    refusal = guards.refusal(guards.Request(), usage.current(tx, config.limits), config.limits)
    return agent.key in config.agents and not refusal and not pauses.holding(tx, agent.name)


def _keep_session(tx: Transaction, task: Task, result: TurnResult) -> None:
    agent, thread, session = task.order.agent, task.message.thread, result.trace.session
    if _is_lost_session(result):
        sessions.forget(tx, agent, thread)
    elif session and result.outcome is Outcome.OK:
        sessions.save(tx, agent, thread, SavedSession(session, task.seen_delivery))
    elif session and (saved := sessions.find(tx, agent, thread)) and saved.session.id == session.id:
        # It may not have read its prompt, but what it spent is in its running totals.
        sessions.save(tx, agent, thread, saved._replace(session=session))


def _post_reply(tx: Transaction, config: Config, task: Task, reply: str) -> None:
    author, message = task.order.agent.member, task.message
    body = first_bytes(reply, MAX_BODY_BYTES)
    roster = mailboxes.roster(tx, config)
    recipients = routing.addressed(body, author, roster)
    if not recipients:
        thread = tx.one(threads.by_id(message.thread))
        hops_left = guards.hops_left(thread.hops, usage.current(tx, config.limits), config.limits)
        recipients = [
            routing.default_recipient(
                roster.find(message.sender.name) or message.sender,
                roster.thread_human(thread.human_key),
                hop_is_left=hops_left > 0 and not task.no_hop_left,
            )
        ]
    oversize = too_large(len(reply.encode())) if len(body) < len(reply) else None
    messages.post(
        tx,
        Draft(message.thread, author, body, written_by=task.turn),
        [(to, oversize or (task.no_hop_left if to.is_bot else None)) for to in recipients],
    )
