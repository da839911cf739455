"""When a thread or the room has come to rest, and what a sender who waited is told."""

from typing import NamedTuple

from agentroom.engine import guards
from agentroom.engine.bridge.mail import hand_over
from agentroom.engine.config.schema import Config
from agentroom.engine.store import door, jobs, listings, mailboxes, messages, pauses, threads, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.members import Role
from agentroom.engine.values.messages import Message, MessageState
from agentroom.engine.values.text import joined
from agentroom.engine.values.times import duration_text


class ThreadEnd(NamedTuple):
    # The sender's own message, if nobody said anything after it.
    last_word: Message
    # The thread's drops since the message was sent.
    drops: list[Message]
    # Those of the thread's turns since then.
    warnings: list[str]
    # The pauses that keep the thread from going quiet, in words.
    holds: list[str]


def room_is_idle(tx: Transaction) -> bool:
    return not (jobs.has_agents_work(tx) or door.has_arrivals(tx) or mailboxes.next_to_dispatch(tx))


def thread_is_at_rest(tx: Transaction, thread: int) -> bool:
    """Tells whether nothing runs in the thread, and only paused agents have mail there."""
    return not threads.is_running(tx, thread) and all(
        pauses.holding(tx, agent) for agent in mailboxes.queue_lengths(tx, thread)
    )


def collect_end(tx: Transaction, config: Config, sent: Message) -> ThreadEnd:
    """Reads how the thread ended. If the last word is for the sender, it counts as delivered."""
    word = tx.one(threads.last_word(sent.thread))
    sender = sent.sender
    if sender.role is Role.HUMAN:
        mailboxes.mark_read(tx, sender, word.id)
    elif (
        sender.role is Role.GUEST
        and word.recipient == sender
        and word.state is MessageState.WAITING
    ):
        word = hand_over(tx, config, word)
    drops = messages.drops_since(sent)
    turns = tx.all(listings.TURNS.in_thread(sent.thread).since(sent.at).oldest_first())
    warnings = [f"{turn.agent}: {warning}" for turn in turns for warning in turn.warnings]
    return ThreadEnd(word, tx.all(drops), warnings, holds(tx, config, sent.thread))


def holds(tx: Transaction, config: Config, thread: int) -> list[str]:
    texts = (
        pauses.hold_text(tx, config.agents[key].name if key in config.agents else key)
        for key in mailboxes.queue_lengths(tx, thread)
    )
    return list(dict.fromkeys(filter(None, texts)))


def window_text(tx: Transaction, config: Config, sent: Message) -> str | None:
    """Says that a human's message must wait for the window, if that is so."""
    if not config.limits.humans_wait or sent.sender.is_bot or sent.recipient.role is not Role.AGENT:
        return None
    pacing, frees_at = admission.pacing(tx, config.limits)
    if not pacing.turns_are_full or not frees_at:
        return None
    return joined(
        " ",
        [
            f"The window of turns is full, so it waits {duration_text(frees_at - tx.now)} or more.",
            guards.clock_problem(usage.current(tx, config.limits)),
        ],
    )
