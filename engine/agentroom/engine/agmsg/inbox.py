"""Brings the team's messages into the room, each once."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from agentroom.engine.agmsg.database import Letter
from agentroom.engine.agmsg.installation import Team
from agentroom.engine.agmsg.names import TeamNames
from agentroom.engine.bridge import send
from agentroom.engine.bridge.door import unusable
from agentroom.engine.config.schema import Config
from agentroom.engine.store import agmsg, mailboxes, messages, threads
from agentroom.engine.store.agmsg import Link
from agentroom.engine.store.messages import Draft
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import Member, Role
from agentroom.engine.values.messages import MAX_BODY_BYTES, Drop, DropReason, too_large

_TRAFFIC_KEPT = 200


class Scan(NamedTuple):
    link: Link
    team: Team
    # The names that a live session serves through agmsg itself.
    held: Collection[str]
    # Whether it reads the store from its start, as it does at first and after the store has moved.
    is_whole: bool = True


def admit(tx: Transaction, config: Config, scan: Scan, letters: Sequence[Letter]) -> int:
    """Returns how many were new to the room."""
    link, count = agmsg.link_by_id(tx, scan.link.id), 0
    names, traffic = TeamNames(tx, config, link.id, scan.team), list(link.traffic)
    for letter in letters:
        if not agmsg.is_new(tx, letter.identities):
            continue
        route = names.member(letter.sender), names.member(letter.recipient)
        if agmsg.is_our_own(tx, link.id, *route, messages.fingerprint(letter.body)):
            continue
        _admit(tx, config, scan, names, letter)
        if not names.is_ours(letter.sender) and not names.is_ours(letter.recipient):
            traffic.append(letter.time(tx.now))
        count += 1
    agmsg.save_link(tx, link._replace(traffic=tuple(traffic[-_TRAFFIC_KEPT:])))
    return count


def _admit(tx: Transaction, config: Config, scan: Scan, names: TeamNames, letter: Letter) -> None:
    sender, recipient = names.member(letter.sender), names.member(letter.recipient)
    at, made_at = letter.time(tx.now), scan.link.made_at
    if names.is_in_the_room(sender):
        mailboxes.note_seen(tx, sender, min(at, tx.now))
    is_old = made_at is None or (scan.is_whole and at < made_at - 1)
    is_to_deliver = (
        names.is_ours(letter.recipient)
        and (letter.is_unread or (letter.is_swept and not is_old))
        and scan.team.present_name(letter.recipient) not in scan.held
        and sender != recipient
    )
    held_back = _held_back(scan.link, is_old) if is_to_deliver and recipient.is_bot else None
    if is_to_deliver and not is_old and not held_back:
        draft = Draft(send.usual_thread(tx, config, sender), sender, letter.body, at=at)
        drop = unusable(letter.body, letter.size) or _gone(names, recipient)
        message = messages.post(tx, draft, [(recipient, drop)])[0].id
        if drop:
            threads.settle(tx, draft.thread)
        agmsg.owe_mark(tx, scan.link.id, message, letter.address, is_due=not drop)
        return
    draft = Draft(_thread_of(tx, config, sender, recipient, at), sender, letter.body, at=at)
    oversize = too_large(letter.size) if letter.size > MAX_BODY_BYTES else None
    message = messages.record(tx, draft, recipient, oversize or held_back, is_news=not is_old)
    if held_back:
        agmsg.owe_mark(tx, scan.link.id, message, letter.address, is_due=False)


def _held_back(link: Link, is_old: bool) -> Drop | None:
    if is_old:
        why = "It was already waiting on agmsg before the team was linked"
    elif link.why_read_only:
        why = f"No answer could reach agmsg, since {link.why_read_only}"
    else:
        return None
    return Drop(DropReason.BACKLOG, f"{why}. It is left unread there.")


def _gone(names: TeamNames, recipient: Member) -> Drop | None:
    if recipient.role is not Role.GUEST or names.is_in_the_room(recipient):
        return None
    return Drop(DropReason.UNKNOWN_RECIPIENT, f"The config no longer has {recipient.name}.")


def _thread_of(tx: Transaction, config: Config, one: Member, other: Member, at: float) -> int:
    """Returns the pair's thread. agmsg has none, so they share one while they keep writing."""
    pair = " ".join(sorted([one.key, other.key]))
    thread = agmsg.thread_of_pair(tx, pair, at - config.limits.thread_idle) or threads.start(tx)
    agmsg.note_pair(tx, pair, thread, at)
    return thread
