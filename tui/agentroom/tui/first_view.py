"""Chooses the view on which the control room opens."""

from typing import NamedTuple

from agentroom.engine.status import Status
from agentroom.engine.store import bookmarks, messages, reviews
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.needs import Need, NeedKind
from agentroom.engine.values.times import DAY
from agentroom.tui.keys import Place
from agentroom.tui.needs import place_of

_KINDS = (NeedKind.PLAN, NeedKind.QUESTION, NeedKind.TODO)


class FirstView(NamedTuple):
    place: Place = Place.ROOM
    # What is to be selected there.
    need: Need | None = None


def first_view(tx: Transaction, status: Status) -> FirstView:
    """Returns the place of the most pressing need that the user has not moved on from.

    The user has moved on from a need if the inbox has shown them a later message.
    """
    # Its question is not opened, since a letter that is typed at once would answer it.
    if any(need.kind is NeedKind.APPROVAL and need.thread for need in status.needs):
        return FirstView()
    shown = tx.first(messages.by_id(bookmarks.read(tx, bookmarks.SHOWN) or 0))
    since = shown.at if shown else 0
    for kind in _KINDS:
        own = [need for need in status.needs if need.kind is kind]
        if any((need.at or 0) >= since for need in own):
            return FirstView(place_of(own[0]), own[0])
    latest = status.latest_fusion
    # After a day, the code has probably changed. A branch's review is dealt with at its branch.
    if latest and latest.objects and latest.at >= max(since, tx.now - DAY):
        review = reviews.read(tx, latest.id)
        if review.blocking and review.run is None:
            return FirstView(Place.REVIEWS)
    return FirstView()
