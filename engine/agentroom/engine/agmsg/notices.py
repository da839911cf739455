"""What a human should know of the link, in words."""

from agentroom.engine.config.schema import Config
from agentroom.engine.store import agmsg, events
from agentroom.engine.store.agmsg import Link
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import duration_text


def current(tx: Transaction, config: Config) -> list[str]:
    link = config.agmsg and agmsg.link_for(tx, config.agmsg)
    return [f"agmsg: {text}" for text in of(link, config, tx.now)] if link else []


def of(link: Link, config: Config, now: float) -> list[str]:
    limits = config.limits
    recent = sum(now - limits.window < at <= now + 1 for at in link.traffic)
    texts = [
        link.problem or link.hindrance,
        link.why_read_only and f"The link is read-only: {link.why_read_only}.",
        link.team != link.asked
        and f"The team {quoted(link.asked)} is now {quoted(link.team)}. The link follows it.",
        *link.warnings,
        recent > limits.hops
        and f"Other members have sent each other over {limits.hops} messages in "
        f"{duration_text(limits.window)}. It may be a loop, which agentroom cannot stop.",
    ]
    return [text for text in texts if text]


def announce(tx: Transaction, config: Config, before: Link, after: Link) -> None:
    """Logs what has come to hold."""
    known = of(before, config, tx.now)
    for text in of(after, config, tx.now):
        if text not in known:
            events.record(tx, EventKind.AGMSG, text=text)
    if (before.problem or before.hindrance) and not (after.problem or after.hindrance):
        events.record(tx, EventKind.AGMSG, text="The link works again.")
