"""The transactions around a message to one of the team. It is sent at most once."""

from typing import NamedTuple

from agentroom.engine.agmsg.installation import Team
from agentroom.engine.agmsg.names import TeamNames
from agentroom.engine.agmsg.scripts import MAX_BODY_BYTES, ScriptFailure, wire_text
from agentroom.engine.bridge.mail import hand_over
from agentroom.engine.config.schema import Config
from agentroom.engine.store import agmsg, mailboxes, messages, pauses, threads
from agentroom.engine.store.agmsg import Link, Sending
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import Member, Role
from agentroom.engine.values.messages import Drop, DropReason, Message

_ATTEMPTS = 3


class Parcel(NamedTuple):
    message: Message
    # As the team knows them.
    sender: str
    recipient: str


def has_work(tx: Transaction, config: Config, link: Link, team: Team) -> bool:
    if pauses.current(tx, pauses.ROOM):
        return False
    theirs = TeamNames(tx, config, link.id, team).theirs()
    return bool(agmsg.outgoing(tx, link.id, Sending.DUE) or _oldest_waiting(tx, theirs))


def begin(tx: Transaction, config: Config, link: Link, team: Team, runner: str) -> Parcel | None:
    """Returns the next message to send, which has passed the guards."""
    names = TeamNames(tx, config, link.id, team)
    while not (due := agmsg.outgoing(tx, link.id, Sending.DUE)):
        if not (waiting := _oldest_waiting(tx, names.theirs())):
            return None
        if drop := _unsendable(link, waiting):
            threads.drop_waiting(tx, waiting, drop)
        elif not hand_over(tx, config, waiting).drop:
            fingerprint = messages.fingerprint(wire_text(waiting.body))
            agmsg.queue_outgoing(tx, link.id, waiting.id, fingerprint)
    message = tx.one(messages.by_id(due[0].message))
    if drop := _unsendable(link, message):
        _give_up(tx, message.id, drop)
        return None
    attempts = due[0].attempts + 1
    agmsg.update_outgoing(tx, message.id, state=Sending.BEGUN, runner=runner, attempts=attempts)
    if not names.has_joined(message.sender):
        names.claim(message.sender)
    return Parcel(message, names.name_of(message.sender), names.name_of(message.recipient))


def end(tx: Transaction, link: Link, message: int, failure: ScriptFailure | None) -> None:
    """Records a send's result. Read the store again first: a failed send may have arrived."""
    begun = (each for each in agmsg.outgoing(tx, link.id, Sending.BEGUN) if each.message == message)
    if (outgoing := next(begun, None)) is None:
        return
    if failure is None:
        agmsg.update_outgoing(tx, message, state=Sending.ENDED)
    elif failure.was_cut_short:
        _give_up(tx, message, Drop(DropReason.INTERRUPTED, failure.text))
    elif failure.may_pass and outgoing.attempts < _ATTEMPTS:
        agmsg.update_outgoing(tx, message, state=Sending.DUE)
    else:
        _give_up(tx, message, Drop(DropReason.FAILED, failure.text))


def orphans(tx: Transaction, link: Link, locks: Locks) -> list[int]:
    """Sends that a process began, and died."""
    begun = agmsg.outgoing(tx, link.id, Sending.BEGUN)
    return [each.message for each in begun if not locks.is_held(each.runner or "")]


def _give_up(tx: Transaction, message: int, drop: Drop) -> None:
    agmsg.update_outgoing(tx, message, state=Sending.ENDED)
    threads.drop_waiting(tx, tx.one(messages.by_id(message)), drop)


def _oldest_waiting(tx: Transaction, members: list[Member]) -> Message | None:
    awaited = mailboxes.queue_lengths(tx, role=Role.GUEST)
    firsts = (tx.first(mailboxes.waiting_for(each)) for each in members if each.key in awaited)
    return min(filter(None, firsts), key=lambda message: message.id, default=None)


def _unsendable(link: Link, message: Message) -> Drop | None:
    if link.why_read_only:
        return Drop(DropReason.FAILED, f"The link to agmsg is read-only: {link.why_read_only}.")
    if (size := len(wire_text(message.body).encode())) > MAX_BODY_BYTES:
        return Drop(
            DropReason.TOO_LARGE,
            f"The message has {size:,} bytes, and agmsg can deliver {MAX_BODY_BYTES:,}. "
            "Put the text in a file and send its path.",
        )
    return None
