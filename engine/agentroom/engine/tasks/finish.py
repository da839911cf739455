"""The transaction after a turn: its result, and then the reply, a check or a nudge."""

from typing import NamedTuple

from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.prompts import context_problem, paragraphs, quoted_block
from agentroom.engine.nudge import policy, prompts, turn_end
from agentroom.engine.nudge.policy import Action, NextStep, Standing, Stop
from agentroom.engine.store import sessions, tasks
from agentroom.engine.store.sessions import SavedSession
from agentroom.engine.store.tasks import Reply
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks.claim import TaskTurn, obstacle_to, open_turn, prepare_turn
from agentroom.engine.tasks.reply import end_after_turn, hold_reply, is_redirected, route_reply
from agentroom.engine.turns import admission
from agentroom.engine.values.messages import Drop, DropReason
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.tasks import CheckResult, StepKind, TaskStep, Verdict
from agentroom.engine.values.text import joined
from agentroom.engine.values.turns import Cause, TurnResult


class Ended(NamedTuple):
    """A turn that is on record, in a task that is not over."""

    turn: TaskTurn
    result: TurnResult
    standing: Standing


def after_turn(
    tx: Transaction, config: Config, turn: TaskTurn, result: TurnResult, *, changed_tree: bool
) -> TaskTurn | Ended | None:
    """Returns the task's next turn if it goes on, or `Ended` if its check is due."""
    if turn.order.cause is Cause.NUDGE and result.outcome in (Outcome.FAILED, Outcome.TIMEOUT):
        text = f"turn {turn.id} ({result.outcome}), so any reply is from before it: {result.error}"
        _add_step(tx, config, turn, TaskStep(tx.now, StepKind.ERROR, text, turn.id))
    made_new_call = turn_end.made_new_call(result.trace.tools, turn.calls)
    stop, turn = hold_reply(
        tx, config, turn, result, changed_tree=changed_tree, made_new_call=made_new_call
    )
    standing = turn.standing.after_turn(
        stop, changed_tree=changed_tree, made_new_call=made_new_call
    )
    return _go_on(tx, config, Ended(turn, result, standing), None)


def after_check(
    tx: Transaction, config: Config, ended: Ended, check: CheckResult | None
) -> TaskTurn | None:
    """Records a check, and returns the next turn if there is one. No result means a stop."""
    standing = ended.standing._replace(stop=Stop.CANCEL)
    if check:
        kind = StepKind.CHECK_PASSED if check.passed else StepKind.CHECK_FAILED
        _add_step(
            tx,
            config,
            ended.turn,
            TaskStep(tx.now, kind, f"check {check.text}", output=check.output),
        )
        standing = ended.standing.after_check(check)
    following = _go_on(tx, config, ended._replace(standing=standing), check)
    assert not isinstance(following, Ended)
    return following


def _go_on(
    tx: Transaction, config: Config, ended: Ended, check: CheckResult | None
) -> TaskTurn | Ended | None:
    turn, result, standing = ended
    message, terms = turn.task.message, turn.task.terms
    assert terms
    reply = tasks.held(tx, message)
    if tasks.task_states(tx)[message.recipient.key].is_to_stop:
        standing, reply = standing._replace(stop=Stop.CANCEL), reply and _not_handed_over(reply)
    step = policy.next_step(terms, standing)
    if step.action is Action.CHECK:
        tasks.update_task(tx, message, nudge=None, checking_since=tx.now)
        return ended
    if step.action is Action.NUDGE:
        obstacle = obstacle_to(tx, config, turn)
        if not (
            obstacle := obstacle if tasks.nudging_is_on(tx, config) else "nudging was switched off"
        ):
            nudge = _prepare_nudge(tx, config, ended, check, reply)
            if not (obstacle := context_problem(nudge.order.agent, nudge.order.prompt)):
                return _open_nudge(tx, config, nudge, step, terms.max_nudges)
        step = policy.next_step(terms, standing._replace(obstacle=obstacle))
    if step.verdict or standing.turns > 1:
        kind = StepKind.STOPPED if standing.stop is Stop.CANCEL else StepKind.END
        text = joined(": ", [step.verdict and step.verdict.label, step.why])
        if step.verdict not in (None, Verdict.NEEDS_INPUT) and not standing.has_changed_tree:
            text += "; the task changed no file"
        _add_step(tx, config, turn, TaskStep(tx.now, kind, text))
    end_after_turn(tx, config, turn, result, reply, step.verdict)
    return None


def _not_handed_over(reply: Reply) -> Reply:
    """Keeps a reply from other agents: after a human's stop, none starts on it."""
    stopped = Drop(DropReason.CANCELLED, "A human stopped the task that wrote it.")
    return reply._replace(
        recipients=[
            to._replace(drop=stopped) if to.member.is_bot else to for to in reply.recipients
        ]
    )


def _prepare_nudge(
    tx: Transaction, config: Config, ended: Ended, check: CheckResult | None, reply: Reply | None
) -> TaskTurn:
    turn, result, standing = ended
    fresh = prepare_turn(tx, config, config.agents[turn.order.agent.key], turn.task)
    text = prompts.nudge_text(
        config.nudge.message,
        turn.task.message,
        check,
        result.error,
        has_reply=bool(reply and reply.body),
    )
    # A turn that broke off may have begun a session, which is saved only once a turn ends well.
    session = None if result.has_lost_session else result.trace.session
    if not session and not fresh.order.agent.raw:
        said = reply and reply.body and quoted_block("Your reply so far", reply.body)
        text = paragraphs(fresh.order.prompt, said, text)
    order = fresh.order._replace(
        cause=Cause.NUDGE, prompt=text, session=session or fresh.order.session
    )
    calls = turn.calls | {(tool.name, tool.subject) for tool in result.trace.tools}
    # A resumed session is told nothing of what the thread has gained meanwhile.
    seen = turn.seen_delivery if session else fresh.seen_delivery
    return fresh._replace(
        order=order,
        seen_delivery=seen,
        standing=standing.after_nudge(),
        calls=calls,
        answer=turn.answer,
    )


def _open_nudge(
    tx: Transaction, config: Config, nudge: TaskTurn, step: NextStep, most: int
) -> TaskTurn:
    opened, count = open_turn(tx, nudge), f"{nudge.standing.in_a_row + 1}/{most}"
    tasks.update_task(tx, nudge.task.message, nudge=count, checking_since=None)
    _add_step(
        tx, config, nudge, TaskStep(tx.now, StepKind.NUDGE, f"nudge {count}: {step.why}", opened.id)
    )
    return opened


def _add_step(tx: Transaction, config: Config, turn: TaskTurn, step: TaskStep) -> None:
    tasks.add_step(tx, turn.task.message, step, is_logged=config.nudge.verbose)


def finish_turn(
    tx: Transaction, config: Config, turn: TaskTurn, result: TurnResult, *, changed_tree: bool
) -> TaskTurn | Ended | None:
    """Closes a turn. Returns the task's next if it goes on, or `Ended` if its check is due."""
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
        return after_turn(tx, config, turn, result, changed_tree=changed_tree)
    reply = route_reply(tx, config, turn, result) if result.outcome is Outcome.OK else None
    end_after_turn(tx, config, turn, result, reply)
    return None


def _keep_session(tx: Transaction, turn: TaskTurn, result: TurnResult) -> None:
    agent, thread, session = turn.order.agent, turn.task.message.thread, result.trace.session
    if result.has_lost_session:
        sessions.forget(tx, agent, thread)
    elif session and (result.outcome is Outcome.OK or result.is_over_budget):
        sessions.save(tx, agent, thread, SavedSession(session, turn.seen_delivery))
    elif session and (saved := sessions.find(tx, agent, thread)) and saved.session.id == session.id:
        # It may not have read its prompt, but what it spent is in its running totals.
        sessions.save(tx, agent, thread, saved._replace(session=session))
    elif session and is_redirected(tx, turn, result):
        sessions.save(tx, agent, thread, SavedSession(session, 0))
