"""A human sends a dropped message anew."""

from typing import NamedTuple

from agentroom.engine.bridge.send import find_recipients, identify
from agentroom.engine.config.schema import Config
from agentroom.engine.store import mailboxes, messages, threads
from agentroom.engine.store.messages import Draft
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import Role
from agentroom.engine.values.messages import Message


class Resent(NamedTuple):
    message: Message
    warning: str | None


def resend_message(tx: Transaction, config: Config, message_id: int) -> Resent:
    """A human's decision, so it renews the thread's budget and is no echo."""
    dropped = tx.first(messages.by_id(message_id))
    # A prune takes a long thread's row first, and then its messages.
    if dropped is None or not tx.first(threads.by_id(dropped.thread)):
        raise UsageError(f"There is no message {message_id}. See the drops with: agentroom drops")
    if dropped.drop is None:
        raise UsageError(f"Message {message_id} is {dropped.state}. Only a drop can be resent.")
    if dropped.resent_as:
        raise UsageError(f"Message {message_id} was already resent, as {dropped.resent_as}.")
    if dropped.sender.role is Role.GATE:
        name = dropped.sender.name.partition(":")[2]
        raise UsageError(
            f"Message {message_id} began a gate's session. "
            f"Start another with: agentroom gate run {name} --force"
        )
    if not dropped.can_be_resent:
        raise UsageError(f"Message {message_id} cannot be resent. {dropped.drop.detail}")
    roster = mailboxes.roster(tx, config)
    sender = identify(tx, roster, dropped.sender.name)
    recipients = find_recipients(roster, sender, [dropped.recipient.name])
    threads.renew_budget(tx, dropped.thread)
    draft = Draft(
        dropped.thread,
        sender,
        dropped.body,
        dropped.written_by,
        resend_of=dropped.id,
        verdict=dropped.verdict,
    )
    sent = messages.post(tx, draft, [(recipient, None) for recipient in recipients])[0]
    drop = admission.refusal(tx, config.limits, sent)
    return Resent(sent, drop and f"As the guards stand, it will be dropped too: {drop.detail}")
