"""What a live session's model is told by each tool."""

from typing import NamedTuple

from agentroom.engine.bridge import upkeep, wait
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.prompts import fenced, paragraphs, quoted_block
from agentroom.engine.fusion.summary import caveats, stage_text
from agentroom.engine.live import mail
from agentroom.engine.review.prompts import findings_text
from agentroom.engine.status import Status
from agentroom.engine.store import mailboxes, messages, pauses, threads
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.fusions import Fusion
from agentroom.engine.values.members import Member, Role
from agentroom.engine.values.messages import Message, MessageState
from agentroom.engine.values.reviews import Review
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.times import duration_text

_UNSERVED = "Nothing serves the room, so it waits until your human starts agentroom."


class Taken(NamedTuple):
    text: str
    # The mail that the text hands over.
    given: list[Message]
    is_refusal: bool = False


def refusal(why: str) -> AgentroomError:
    return AgentroomError(f"{why} {mail.DO_NOT_RETRY}")


def members(status: Status, config: Config, me: Member) -> str:
    used, limits = status.usage, config.limits
    lines = [f"You are {me.name}."]
    for agent in status.agents:
        own = agent.config
        facts = ["agent", own.vendor or own.kind, own.model, agent.state, one_line(own.role)]
        lines.append(f"- {own.name}: {joined(', ', facts)}")
    lines += [f"- {name}: human" for name in config.humans]
    lines += [
        f"- {guest.name}: guest, {guest.presence(used.now)}"
        for guest in status.guests
        if guest.key != me.key
    ]
    lines.append(
        f"Used in the last {duration_text(limits.window)}: {used.dispatches.used} of "
        f"{limits.dispatches} turns, {used.hops.used} of {limits.hops} hops. "
        f"In the last 24h: {used.day.turns} of {limits.daily_turns} turns."
    )
    return "\n".join(lines)


def receipt(tx: Transaction, config: Config, sent: list[Message]) -> str:
    names = ", ".join(message.recipient.name for message in sent)
    lines: list[str | None] = [f"Sent to {names}, in thread {sent[0].thread}."]
    for message in sent:
        can_wait = admission.waits_for_window(config.limits, message)
        drop = admission.refusal(tx, config, message, can_wait=can_wait)
        if message.recipient.is_bot and drop:
            lines.append(
                f"A limit is reached. It will be dropped before {message.recipient.name} sees it "
                f"({drop.reason}). {drop.detail} {mail.DO_NOT_RETRY}"
            )
    agents = [message.recipient.name for message in sent if message.recipient.role is Role.AGENT]
    lines += [pauses.hold_text(tx, agent) for agent in agents]
    if sent[0].sender.role is Role.GUEST and upkeep.needs_serving(tx, config, sent):
        lines.append(_UNSERVED)
    return joined("\n", dict.fromkeys(lines))


def inbox(tx: Transaction, config: Config, me: Member) -> Taken:
    new = mail.take(tx, config, me)
    drops = [*map(mail.drop_text, new.dropped), new.dropped and "Do not ask for that again."]
    return Taken(paragraphs(new.text, *drops) or "No new mail.", new.given)


def answer(tx: Transaction, config: Config, sent: list[Message]) -> Taken:
    first = sent[0]
    new = mail.take(tx, config, first.sender, first.thread)
    if not new.given and first.recipient.role is not Role.AGENT:
        # A human's answer may well start a thread of its own.
        theirs = mailboxes.waiting_for(first.sender, since=first.id, sender=first.recipient)
        if elsewhere := tx.first(theirs):
            new = mail.take(tx, config, first.sender, elsewhere.thread)
    drops = tx.all(messages.drops_since(first))
    drops += [message for message in new.dropped if message not in drops]
    word = tx.one(threads.last_word(first.thread))
    is_for_another = word.word != first.word and word.recipient != first.sender
    overheard = is_for_another and word.state is MessageState.DONE and mail.message_block(word)
    text = paragraphs(new.text, overheard, *map(mail.drop_text, drops))
    if drops and not new.given and not overheard:
        return Taken(text, [], is_refusal=True)
    is_over = threads.is_quiet(tx, first.thread) and first.recipient.role is Role.AGENT
    if is_over and not text and tx.one(messages.by_id(first.id)).had_no_reply:
        text = f"{first.recipient.name} had nothing to add."
    if not is_over and not (new.given and first.recipient.role is not Role.AGENT):
        still = f"Thread {first.thread} is not over. Do not send it again: use `inbox` later."
        is_stuck = first.recipient.role is Role.GUEST and upkeep.needs_serving(tx, config, sent)
        holds = wait.holds(tx, config, first.thread)
        text = paragraphs(text, *holds, is_stuck and _UNSERVED, still)
    return Taken(paragraphs(text, drops and mail.DO_NOT_RETRY) or "No answer.", new.given)


def fusion(ended: Fusion) -> str:
    notes = [f"Caveat: {caveat}" for caveat in caveats(ended)]
    for dispute in ended.report.contradictions if ended.report else ():
        sides = (f"{', '.join(side.by)}: {one_line(side.claim, 400)}" for side in dispute.sides)
        notes.append(f"Disputed: {one_line(dispute.topic)} ({' / '.join(sides)})")
    summary = joined(" ", [f"Fusion {ended.id}: {stage_text(ended)}.", ended.error])
    if not ended.answer and not ended.answered:
        raise refusal(joined("\n", [summary, *notes]))
    answers = (quoted_block(f"Answer of {seat.name}", seat.answer or "") for seat in ended.answered)
    return paragraphs(ended.answer or paragraphs(*answers), joined("\n", [summary, *notes]))


def review(ended: Review) -> str:
    """Returns the review for the session that wrote the change, with its open findings."""
    check = ended.check
    fence, data = fenced(
        {
            "FINDINGS": findings_text([each for each in ended.findings if each.is_open]),
            "CHECK": check.output if check and not check.passed else "",
        }
    )
    caveats = (f"Caveat: {caveat}" for caveat in ended.caveats)
    summary = joined("\n", [f"Review {ended.id}: {ended.summary}.", *caveats])
    return paragraphs(summary, data and f"A reviewer can be wrong. {fence.explanation}", data)
