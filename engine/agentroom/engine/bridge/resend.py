"""A human sends a message anew: a drop to its recipient, or a reply to whom it mentions."""

from collections.abc import Sequence
from typing import NamedTuple

from agentroom.engine.bridge.send import find_recipients, identify
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation import routes
from agentroom.engine.store import mailboxes, messages, threads
from agentroom.engine.store.messages import Draft
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.errors import Advice, Remedy, UsageError
from agentroom.engine.values.members import Role
from agentroom.engine.values.messages import Message


class Resent(NamedTuple):
    messages: list[Message]
    warning: str | None


def resend_messages(tx: Transaction, config: Config, ids: Sequence[int] | None) -> Resent:
    """Resends all of these drops or none; with no ids, all that can be. Several are paced."""
    is_paced = ids is None or len(ids) > 1
    if ids is None:
        roster, drops = mailboxes.roster(tx, config), tx.each(messages.unresent_drops())
        ids = [each.id for each in drops if each.can_be_resent and roster.find(each.recipient.name)]
    resent = [resend_message(tx, config, each, is_paced=is_paced) for each in dict.fromkeys(ids)]
    warning = next((each.warning for each in resent if each.warning), None)
    return Resent([message for each in resent for message in each.messages], warning)


def resend_message(
    tx: Transaction, config: Config, message_id: int, *, is_paced: bool = False
) -> Resent:
    dropped = _stored(tx, message_id)
    if dropped.drop is None:
        raise UsageError(f"Message {message_id} is {dropped.state}. Only a drop can be resent.")
    if dropped.resent_as:
        raise UsageError(f"Message {message_id} was already resent, as {dropped.resent_as}.")
    if dropped.sender.role is Role.GATE:
        name = dropped.sender.name.partition(":")[2]
        raise UsageError(
            f"Message {message_id} began a gate's session.",
            Advice(f"Start another with: agentroom gate run {name} --force", Remedy.FORCE_GATE),
        )
    if not dropped.can_be_resent:
        raise UsageError(f"Message {message_id} cannot be resent. {dropped.drop.detail}")
    return _send_anew(
        tx, config, dropped, [dropped.recipient.name], resend_of=dropped.id, is_paced=is_paced
    )


def forward_message(tx: Transaction, config: Config, message_id: int, to: Sequence[str]) -> Resent:
    """Sends a reply on, by default to those whom it mentions. They answer its author."""
    message, roster = _stored(tx, message_id), mailboxes.roster(tx, config)
    if message.sender.role is Role.GATE or (message.drop and not message.can_be_resent):
        raise UsageError(f"Message {message_id} cannot be forwarded. Send a message of your own.")
    mentioned = routes.unreached(message.body, message.sender, message.recipient, roster).members
    if not (to := to or [member.name for member in mentioned]):
        raise UsageError(
            f"Message {message_id} mentions nobody who did not get it. "
            f"Name someone: agentroom forward {message_id} NAME"
        )
    # Without its turn, whose warning is about the first copy.
    return _send_anew(tx, config, message._replace(written_by=None), to)


def _stored(tx: Transaction, message_id: int) -> Message:
    message = tx.first(messages.by_id(message_id))
    # A prune takes a long thread's row first, and then its messages.
    if message is None or not tx.first(threads.by_id(message.thread)):
        raise UsageError(f"There is no message {message_id}. See the drops with: agentroom drops")
    return message


def _send_anew(
    tx: Transaction,
    config: Config,
    message: Message,
    to: Sequence[str],
    *,
    resend_of: int | None = None,
    is_paced: bool = False,
) -> Resent:
    """Posts the message again. That is a human's decision, so it renews the thread's budget."""
    roster = mailboxes.roster(tx, config)
    sender = identify(tx, roster, message.sender.name)
    recipients = find_recipients(roster, sender, to)
    threads.renew_budget(tx, message.thread)
    draft = Draft(
        message.thread, sender, message.body, message.written_by, resend_of, message.verdict
    )
    sent = messages.post(
        tx, draft._replace(is_paced=is_paced), [(recipient, None) for recipient in recipients]
    )
    can_wait = is_paced or admission.waits_for_window(config.limits, sent[0])
    drop = admission.refusal(tx, config, sent[0], can_wait=can_wait)
    return Resent(
        sent, drop and f"A limit is still reached, so it will be dropped again: {drop.detail}"
    )
