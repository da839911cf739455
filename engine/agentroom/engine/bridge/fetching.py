"""Mail for members that fetch their own: guests and humans."""

from typing import NamedTuple

from agentroom.engine.config.schema import Config
from agentroom.engine.store import mailboxes, messages, threads
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import Role
from agentroom.engine.values.messages import Message


class Mail(NamedTuple):
    delivered: list[Message]
    # A guest is told that a guard dropped these, and is not given their text.
    refused: list[Message]


def fetch(tx: Transaction, config: Config, name: str) -> Mail:
    roster = mailboxes.roster(tx, config)
    member = roster.require(name)
    if member.role is Role.AGENT:
        raise UsageError(
            f"{member.name} is an agent, so the engine delivers its mail. See: agentroom log"
        )
    if member.role is Role.HUMAN:
        is_first = member == roster.thread_human(None)
        return Mail(mailboxes.take_unread(tx, member, is_first=is_first), [])
    waiting = tx.all(mailboxes.waiting_for_guest(member))
    handled = [hand_over(tx, config, message) for message in waiting]
    return Mail([m for m in handled if not m.drop], [m for m in handled if m.drop])


def hand_over(tx: Transaction, config: Config, message: Message) -> Message:
    """Gives a guest a waiting message. From a bot that is a hop, so the guards may drop it."""
    if drop := admission.refusal(tx, config.limits, message):
        messages.drop(tx, message.id, drop)
        threads.settle(tx, message.thread)
    else:
        messages.deliver(tx, message)
    return tx.one(messages.by_id(message.id))
