"""The transaction after a turn: its result, and then the reply or the nudge rules."""

from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.silence import spoken
from agentroom.engine.nudge.policy import Standing
from agentroom.engine.store import sessions
from agentroom.engine.store.sessions import SavedSession
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import replying, verifying
from agentroom.engine.tasks.claiming import TaskTurn, obstacle_to, open_turn, prepare_turn
from agentroom.engine.tasks.verifying import Ended
from agentroom.engine.turns import admission
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.turns import Cause, TurnResult


def finish_turn(
    tx: Transaction, config: Config, turn: TaskTurn, result: TurnResult, *, changed_tree: bool
) -> TaskTurn | Ended | None:
    """The task's next turn if it goes on, or `Ended` if its check is due."""
    agent, task = turn.order.agent, turn.task
    if not admission.close_turn(tx, agent, turn.id, result):
        return None
    _keep_session(tx, turn, result)
    is_first = turn.order.cause is not Cause.NUDGE
    if (
        is_first
        and result.has_lost_session
        and turn.order.session
        and not obstacle_to(tx, config, turn)
    ):
        # With no session to resume this time, so it happens once. It counts toward `max_total`.
        again = prepare_turn(tx, config, config.agents[agent.key], task)
        return open_turn(tx, again._replace(standing=Standing(turns=1)))
    if task.terms:
        return verifying.after_turn(tx, config, turn, result, changed_tree=changed_tree)
    is_ok = result.outcome is Outcome.OK
    reply = replying.route(tx, config, turn, spoken(result.reply)) if is_ok else None
    replying.end_after_turn(tx, turn, result, reply)
    return None


def _keep_session(tx: Transaction, turn: TaskTurn, result: TurnResult) -> None:
    agent, thread, session = turn.order.agent, turn.task.message.thread, result.trace.session
    if result.has_lost_session:
        sessions.forget(tx, agent, thread)
    elif session and result.outcome is Outcome.OK:
        sessions.save(tx, agent, thread, SavedSession(session, turn.seen_delivery))
    elif session and (saved := sessions.find(tx, agent, thread)) and saved.session.id == session.id:
        # It may not have read its prompt, but what it spent is in its running totals.
        sessions.save(tx, agent, thread, saved._replace(session=session))
