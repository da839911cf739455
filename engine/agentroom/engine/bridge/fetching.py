"""Mail for members that fetch their own: guests and humans."""

from agentroom.engine.config.schema import Config
from agentroom.engine.store import mailboxes, messages, threads
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import Role
from agentroom.engine.values.messages import Message


def fetch_one(tx: Transaction, config: Config, name: str) -> Message | None:
    """The oldest new message: one at a time, so that a reader who leaves loses no others.

    A guest is to be told of one that a guard has dropped, and not to be given its text.
    """
    roster = mailboxes.roster(tx, config)
    member = roster.require(name)
    if member.role is Role.AGENT:
        raise UsageError(
            f"{member.name} is an agent, so the engine delivers its mail. See: agentroom log"
        )
    if member.role is Role.HUMAN:
        return mailboxes.take_unread(tx, member, is_first=member == roster.thread_human(None))
    mailboxes.note_seen(tx, member)
    waiting = tx.first(mailboxes.waiting_for(member))
    return waiting and hand_over(tx, config, waiting)


def hand_over(tx: Transaction, config: Config, message: Message) -> Message:
    """Gives a guest a waiting message. From a bot that is a hop, so the guards may drop it."""
    if drop := admission.refusal(tx, config.limits, message):
        threads.drop_waiting(tx, message, drop)
    else:
        messages.deliver(tx, message)
    return tx.one(messages.by_id(message.id))
