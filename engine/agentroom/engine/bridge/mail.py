"""Guests and humans: the members that fetch their own mail."""

from agentroom.engine.config.schema import Config
from agentroom.engine.store import mailboxes, messages, threads
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import Member, Role, Roster, name_key, name_problem
from agentroom.engine.values.messages import Message
from agentroom.engine.values.text import counted
from agentroom.engine.values.times import duration_text


def fetch_one(tx: Transaction, config: Config, name: str) -> Message | None:
    """Takes the oldest new message. With one at a time, a reader who leaves loses no others.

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
    waiting = next_for(tx, config, member)
    return waiting and hand_over(tx, config, waiting)


def next_for(
    tx: Transaction, config: Config, guest: Member, thread: int | None = None
) -> Message | None:
    """Returns a guest's next message. A hop waits if only the full window of hops refuses it."""
    oldest = tx.first(mailboxes.waiting_for(guest, thread))
    if (
        oldest
        and oldest.is_hop
        and admission.hops_full_until(tx, config.limits)
        and not admission.refusal(tx, config, oldest, can_wait=True)
    ):
        return tx.first(mailboxes.waiting_for(guest, thread, sender_role=Role.HUMAN))
    return oldest


def held_back_text(tx: Transaction, config: Config, name: str) -> str | None:
    """Tells a guest how much mail still waits for the window of hops, if any."""
    count = mailboxes.queue_lengths(tx, role=Role.GUEST).get(name_key(name))
    if not count or not (frees_at := admission.hops_full_until(tx, config.limits)):
        return None
    return (
        f"The window of hops is full, so more mail waits: {counted(count, 'message')}. "
        f"The next can be fetched in {duration_text(frees_at - tx.now)}."
    )


def hand_over(tx: Transaction, config: Config, message: Message) -> Message:
    """Gives a guest a waiting message. From a bot that is a hop, so the guards may drop it."""
    if drop := admission.refusal(tx, config, message):
        threads.drop_waiting(tx, message, drop)
    else:
        messages.deliver(tx, message)
    return tx.one(messages.by_id(message.id))


def require_guest_name(config: Config, name: str) -> None:
    if problem := name_problem(name):
        raise UsageError(f"--as: {problem}")
    member = Roster(config.members).find(name)
    if member and member.role is not Role.GUEST:
        raise UsageError(
            f'--as: "{member.name}" is the name of the {member.role}, and a guest needs its own. '
            f"Use one such as {member.name[:59]}-live."
        )


def invite(tx: Transaction, config: Config, name: str) -> Member:
    """Returns the guest of this name, who joins if need be."""
    require_guest_name(config, name)
    guest = mailboxes.roster(tx, config).find(name) or Member(name, Role.GUEST)
    mailboxes.join(tx, guest)
    return guest


def arrive(tx: Transaction, config: Config, name: str) -> Member:
    guest = invite(tx, config, name)
    mailboxes.note_seen(tx, guest)
    return guest
