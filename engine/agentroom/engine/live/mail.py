"""A live session's mail: handed over under the guards, in words for its model."""

from typing import NamedTuple

from agentroom.engine import guards
from agentroom.engine.bridge.mail import hand_over, held_back_text, next_for
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.prompts import TRANSCRIPT_BYTES, paragraphs, quoted_block
from agentroom.engine.store import messages, threads, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import Member
from agentroom.engine.values.messages import Drop, DropReason, Message, MessageState
from agentroom.engine.values.tasks import Verdict
from agentroom.engine.values.text import joined

DO_NOT_RETRY = "Do not retry, and do not send it in other words. Tell your human if it matters."
# The CLIs cut a long result, so the rest waits for the next time.
_CHARACTERS_AT_ONCE = 8000


class Mail(NamedTuple):
    given: list[Message]
    dropped: list[Message]
    # Of those that were given.
    text: str


def take(tx: Transaction, config: Config, guest: Member, thread: int | None = None) -> Mail:
    given: list[Message] = []
    dropped: list[Message] = []
    room_left = _CHARACTERS_AT_ONCE
    while waiting := next_for(tx, config, guest, thread):
        if given and len(waiting.body) > room_left:
            break
        message = hand_over(tx, config, waiting)
        (dropped if message.drop else given).append(message)
        room_left -= 0 if message.drop else len(message.body) + 100
    blocks = [message_block(message, _hops_note(tx, config, message)) for message in given]
    more = "More mail waits." if waiting else held_back_text(tx, config, guest.name)
    return Mail(given, dropped, paragraphs(*blocks, more))


def lose(tx: Transaction, given: list[Message]) -> None:
    """Drops messages that were handed to a session, but cannot have reached it."""
    why = Drop(DropReason.INTERRUPTED, "The session stopped listening before it had all of it.")
    for message in given:
        threads.drop_waiting(tx, message, why)


def message_block(message: Message, note: str = "") -> str:
    verdict = message.verdict and Verdict(message.verdict).label
    route = f"{message.sender.name} to {message.recipient.name}"
    return quoted_block(
        joined(", ", [route, f"thread {message.thread}", verdict, note]), message.body
    )


def drop_text(message: Message) -> str:
    """Describes a dropped message without its body, which must not be delivered."""
    assert message.drop
    return (
        f"Message {message.id}, {message.sender.name} to {message.recipient.name}, "
        f"was dropped ({message.drop.reason}). {message.drop.detail}"
    )


def thread_text(tx: Transaction, reader: Member, thread: int) -> str:
    """Writes out a thread, but for any text that the guards have not let through."""
    entries: list[str] = []
    for message in tx.each(messages.in_thread_newest_first(thread)):
        entry = _entry(message, reader)
        if entries and sum(map(len, entries)) + len(entry) > TRANSCRIPT_BYTES:
            entries.append("[Older messages are left out.]")
            break
        entries.append(entry)
    return paragraphs(*reversed(entries))


def _entry(message: Message, reader: Member) -> str:
    if message.drop:
        return drop_text(message)
    if message.state is MessageState.WAITING and message.sender.key != reader.key:
        sender, recipient = message.sender.name, message.recipient.name
        return f"Message {message.id} from {sender} waits for {recipient}."
    return message_block(message, "" if message.state is MessageState.DONE else message.state)


def _hops_note(tx: Transaction, config: Config, message: Message) -> str:
    if not message.sender.is_bot:
        return "from a human"
    hops, used = tx.one(threads.by_id(message.thread)).hops, usage.current(tx, config.limits)
    left = guards.hops_left(hops, used, config.limits)
    return f"hops left: {left}" if left else "no hop is left, so do not answer"
