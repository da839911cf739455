"""The SQL door: checks the rows that other programs put in `inbox`, and makes them messages."""

from agentroom.engine.bridge import send
from agentroom.engine.config.schema import Config
from agentroom.engine.store import door, mailboxes, messages, threads
from agentroom.engine.store.door import Arrival
from agentroom.engine.store.messages import Draft
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import Member, Role, Roster, name_problem
from agentroom.engine.values.messages import MAX_BODY_BYTES, Drop, DropReason, too_large
from agentroom.engine.values.text import first_bytes, one_line

# Small enough that no other writer waits long for the lock.
BATCH = 200


def admit_batch(tx: Transaction, config: Config, only_from: str | None = None) -> None:
    roster = mailboxes.roster(tx, config)
    for arrival in door.take(tx, BATCH, only_from):
        _admit(tx, config, roster, arrival)


def admit_after_turn(tx: Transaction, config: Config, agent: str) -> None:
    """Admits one batch of rows, and then the agent's own, however many others come first."""
    for only_from in (None, agent):
        if door.has_arrivals(tx):
            admit_batch(tx, config, only_from)


def _admit(tx: Transaction, config: Config, roster: Roster, arrival: Arrival) -> None:
    body = first_bytes(arrival.body, MAX_BODY_BYTES)
    if problem := name_problem(arrival.sender):
        sender = Member(one_line(arrival.sender, 64), Role.GUEST)
        drop: Drop | None = Drop(DropReason.INVALID, f"The sender {problem}")
    else:
        sender = send.identify(tx, roster, arrival.sender)
        mailboxes.note_seen(tx, sender)
        drop = unusable(arrival.body, arrival.size)
    try:
        recipients = send.find_recipients(roster, sender, [arrival.recipient])
    except UsageError as error:
        known = roster.find(arrival.recipient)
        recipients = [known or Member(one_line(arrival.recipient, 64), Role.GUEST)]
        reason = DropReason.INVALID if known else DropReason.UNKNOWN_RECIPIENT
        drop = drop or Drop(reason, str(error))
    thread = send.usual_thread(tx, config, sender)
    messages.post(tx, Draft(thread, sender, body), [(to, drop) for to in recipients])
    if drop:
        threads.settle(tx, thread)


def unusable(body: str, size: int) -> Drop | None:
    if size > MAX_BODY_BYTES:
        return too_large(size)
    if not body.strip():
        return Drop(DropReason.INVALID, "The body is empty.")
    return None
