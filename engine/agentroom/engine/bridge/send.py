"""Messages that come from outside a turn's reply: `send` and the composer."""

import os
from collections.abc import Sequence
from enum import Enum, auto

from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.processes.environment import withheld_keys_in
from agentroom.engine.store import ledger, mailboxes, messages, tasks, threads
from agentroom.engine.store.messages import Draft
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import EVERYONE, Member, Role, Roster, name_key, name_problem
from agentroom.engine.values.messages import MAX_BODY_BYTES, Message, too_large
from agentroom.engine.values.text import is_encodable
from agentroom.engine.values.turns import NO_TURN


class Placement(Enum):
    # A new thread for a human; for a bot, the one that it is taking part in.
    USUAL = auto()
    # The sender's latest thread with a recipient.
    CONTINUE = auto()


def send_message(
    tx: Transaction,
    config: Config,
    to: Sequence[str],
    body: str,
    *,
    sender: str | None = None,
    thread: int | Placement = Placement.USUAL,
    written_by: int | None = None,
) -> list[Message]:
    require_usable(body)
    roster = mailboxes.roster(tx, config)
    author = identify(tx, roster, sender or config.humans[0])
    recipients = find_recipients(roster, author, to)
    mailboxes.note_seen(tx, author)
    if thread is Placement.CONTINUE:
        thread = threads.last_between(tx, author, recipients) or Placement.USUAL
    if isinstance(thread, Placement):
        thread = usual_thread(tx, config, author)
    elif not tx.first(threads.by_id(thread)):
        raise UsageError(f"There is no thread {thread}. See the threads with: agentroom log")
    if author.is_bot:
        body = without(secrets_in(os.environ, config) | withheld_keys_in(body), body)
    draft = Draft(thread, author, body, written_by)
    return messages.post(tx, draft, [(recipient, None) for recipient in recipients])


def send_now(
    tx: Transaction,
    config: Config,
    to: Sequence[str],
    body: str,
    *,
    sender: str | None = None,
    thread: int | Placement = Placement.USUAL,
) -> list[Message]:
    """Redirects each recipient's running task. To one that has none, it is a message like any."""
    roster = mailboxes.roster(tx, config)
    author = roster.find(sender or config.humans[0])
    if author is None or author.is_bot:
        raise UsageError("Only a human can redirect an agent. Leave out --now, or --from.")
    sent, idle = [], []
    for recipient in find_recipients(roster, author, to):
        if (task := tasks.task_states(tx).get(recipient.key)) is None:
            idle.append(recipient.name)
            continue
        own = tasks.thread_in_hand(tx, recipient) or thread
        (message,) = send_message(tx, config, [recipient.name], body, sender=sender, thread=own)
        messages.mark_as_redirect(tx, message.id, task.message)
        sent.append(message._replace(redirects=task.message))
    return sent + (
        send_message(tx, config, idle, body, sender=sender, thread=thread) if idle else []
    )


def send_from_turn(
    tx: Transaction, config: Config, to: Sequence[str], body: str, turn_id: int
) -> list[Message]:
    """Sends as the turn's agent, in the thread that it is working on."""
    if turn_id == NO_TURN:
        raise UsageError("A check or a setup cannot send. Have it print what it has to say.")
    turn = tx.first(ledger.by_id(turn_id))
    if turn is None:
        raise UsageError(f"AGENTROOM_TURN names turn {turn_id}, which this room lacks. Unset it.")
    if not turn.cause.is_of_task or turn.thread is None:
        raise UsageError(f"This turn ({turn.cause}) cannot send messages. Put it in your reply.")
    return send_message(
        tx, config, to, body, sender=turn.agent, thread=turn.thread, written_by=turn.id
    )


def require_usable(body: str) -> None:
    if not is_encodable(body):
        raise UsageError("The text is not valid UTF-8. Convert it, as with iconv, and try again.")
    if len(body.encode()) > MAX_BODY_BYTES:
        raise UsageError(too_large(len(body.encode())).detail)
    if not body.strip():
        raise UsageError("The text is empty. Write something, and try again.")


def identify(tx: Transaction, roster: Roster, name: str) -> Member:
    """Returns the member of this name. A new name joins as a guest."""
    if member := roster.find(name):
        return member
    if problem := name_problem(name):
        raise UsageError(f"The sender {problem}")
    guest = Member(name, Role.GUEST)
    mailboxes.join(tx, guest)
    roster.add(guest)
    return guest


def find_recipients(roster: Roster, sender: Member, names: Sequence[str]) -> list[Member]:
    recipients: list[Member] = []
    for name in (name.lstrip("@＠") for name in names):
        is_everyone = name_key(name) == EVERYONE
        recipients += roster.agents_besides(sender) if is_everyone else [roster.require(name)]
    if not recipients:
        raise UsageError('"all" means every other agent, and there is none. Add one to the config.')
    if sender.is_bot and sender in recipients:
        raise UsageError(f"{sender.name} cannot send a message to itself. Name another member.")
    return list(dict.fromkeys(recipients))


def usual_thread(tx: Transaction, config: Config, sender: Member) -> int:
    """Picks a message's thread, so that no bot sheds its budget by writing from outside."""
    if not sender.is_bot:
        return threads.start(tx)
    return (
        tasks.thread_in_hand(tx, sender)
        or threads.last_delivered_to(tx, sender, since=tx.now - config.limits.thread_idle)
        or threads.start(tx)
    )
