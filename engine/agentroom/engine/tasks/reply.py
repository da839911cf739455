"""A task's one reply: what it holds, who gets it, and its posting."""

from agentroom.engine import guards
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation import routes
from agentroom.engine.conversation.control_words import spoken, wants_no_answer
from agentroom.engine.nudge import turn_end
from agentroom.engine.nudge.policy import Stop
from agentroom.engine.store import ledger, mailboxes, messages, tasks, threads, usage
from agentroom.engine.store.tasks import Recipient, Reply
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks.claim import TaskTurn
from agentroom.engine.turns import admission
from agentroom.engine.values.messages import (
    MAX_BODY_BYTES,
    Drop,
    DropReason,
    Message,
    MessageState,
    too_large,
)
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.tasks import Verdict
from agentroom.engine.values.text import first_bytes, joined, listed, one_line
from agentroom.engine.values.turns import REPLY_CUT_OFF, Cause, TurnResult

_BEFORE_A_NUDGE, _AFTER_A_NUDGE = "\n\nBefore a nudge:\n\n", "\n\nAfter a nudge:\n\n"
# More than this beside DONE or NO_REPLY is an answer, and not only "all of it holds".
_LONGEST_REMARK = 400


def route_reply(
    tx: Transaction, config: Config, turn: TaskTurn, result: TurnResult, text: str = ""
) -> Reply:
    """Addresses the turn's reply, or `text` in its place."""
    text, wakes_bots = text or spoken(result.reply), not wants_no_answer(result.reply)
    message, no_hop_left = turn.task.message, turn.no_hop_left
    if not text:
        return Reply(turn.id, "", [])
    body = first_bytes(text, MAX_BODY_BYTES)
    roster = mailboxes.roster(tx, config)
    addressed = routes.addressed(body, message.recipient, roster)
    recipients = [member for member in addressed if wakes_bots or not member.is_bot]
    if not recipients:
        thread = tx.one(threads.by_id(message.thread))
        sender, limits = roster.find(message.sender.name) or message.sender, config.limits
        may_hop = wakes_bots and sender.is_bot and not no_hop_left
        hop_is_left = (
            may_hop and guards.hops_left(thread.hops, usage.current(tx, limits), limits) > 0
        )
        human = roster.thread_human(thread.human_key)
        recipients = [routes.default_recipient(sender, human, hop_is_left=hop_is_left)]
    # A human sees the turn's warning, and a bot has only the text.
    if REPLY_CUT_OFF in result.trace.warnings and any(to.is_bot for to in recipients):
        body = first_bytes(text := f"{text}\n\n[{REPLY_CUT_OFF}]", MAX_BODY_BYTES)
    oversize = too_large(len(text.encode())) if len(body) < len(text) else None
    drops = {to: oversize or (no_hop_left if to.is_bot else None) for to in recipients}
    return Reply(turn.id, body, [Recipient(to.name, to.role, drop) for to, drop in drops.items()])


def hold_reply(
    tx: Transaction,
    config: Config,
    turn: TaskTurn,
    result: TurnResult,
    *,
    changed_tree: bool,
    made_new_call: bool,
) -> tuple[Stop, TaskTurn]:
    """Keeps a turn's reply. Only new work replaces an earlier answer; other words are added."""
    # After a failed check and a mend, even "Done." is newer than the answer that failed.
    may_confirm = turn.order.cause is Cause.NUDGE and not (turn.task.check and changed_tree)
    stop, text = turn_end.read_stop(result, may_confirm=may_confirm)
    if result.outcome is not Outcome.OK:
        return stop, turn
    message, wakes_bots = turn.task.message, not wants_no_answer(result.reply)
    reply = route_reply(tx, config, turn, result, text)
    if any(to.member.is_bot for to in reply.recipients) and stop is not Stop.QUESTION:
        stop = Stop.HANDOVER
    before, is_remark = tasks.held(tx, message), stop is Stop.DONE or not wakes_bots
    is_news = not is_remark or changed_tree or made_new_call or len(text) > _LONGEST_REMARK
    if before and (not text or (before.body and not is_news)):
        return stop, turn
    replaces = not turn.answer or (changed_tree and not is_remark) or turn.answer in text
    if not replaces:
        reply = reply._replace(body=_together(turn.answer, reply.body, stop))
    if before and before.body not in reply.body:
        tasks.keep_replaced(tx, message, turn.id, before.body)
    tasks.hold(tx, message, reply)
    return stop, turn._replace(answer=reply.body) if replaces or changed_tree else turn


def _together(answer: str, later: str, stop: Stop) -> str:
    answer = first_bytes(
        answer, max(0, MAX_BODY_BYTES - len(later.encode()) - len(_BEFORE_A_NUDGE))
    )
    # A list of needs shows only how a question begins.
    if stop is Stop.QUESTION:
        return joined(_BEFORE_A_NUDGE, [later, answer])
    return joined(_AFTER_A_NUDGE, [answer, later])


def end_after_turn(
    tx: Transaction,
    config: Config,
    turn: TaskTurn,
    result: TurnResult,
    reply: Reply | None,
    verdict: Verdict | None = None,
) -> None:
    agent = turn.order.agent
    admission.count_task(tx, agent, TurnResult(Outcome.OK) if reply else result)
    detail = f"Turn {turn.id} of {agent.name}: {result.error}"
    ending = reply or (
        None if is_redirected(tx, turn, result) else Drop(DropReason(result.outcome), detail)
    )
    posted = tasks.end_task(tx, turn.task.message, ending, verdict)
    if reply and posted and (warning := _unreached_warning(tx, config, posted[0])):
        ledger.add_warning(tx, reply.turn, warning)


def is_redirected(tx: Transaction, turn: TaskTurn, result: TurnResult) -> bool:
    waiting = messages.redirects_of(turn.task.message.id, MessageState.WAITING)
    return result.outcome is Outcome.CANCELLED and tx.first(waiting) is not None


def _unreached_warning(tx: Transaction, config: Config, reply: Message) -> str:
    """Warns of a mention inside a line.

    That is not delivered, since a summary names members too.
    """
    roster = mailboxes.roster(tx, config)
    members, unknown = routes.unreached(reply.body, reply.sender, reply.recipient, roster)
    names = one_line(listed([member.name for member in members]), 200) if members else ""
    return joined(
        " ",
        [
            unknown and f"No member is called @{one_line(', @'.join(unknown), 200)}.",
            names and f"It mentions {names}, who did not get it.",
            names and f"To pass it on: agentroom forward {reply.id}",
        ],
    )
