"""Shows a listing a page at a time, so that a pager left open holds no transaction."""

from collections.abc import Callable
from typing import TypeVar

from agentroom.engine.store.listings import END, Listing
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction

T = TypeVar("T")

_PAGE = 500


def show_all(room: Room, listing: Listing[T], newest: int | None, show: Callable[[T], None]) -> int:
    """Oldest first, and with `newest` only so many. Returns how many it showed."""
    start, limit = 0, END
    if newest is not None:
        start, limit = room.read(Transaction.first, listing.key_before_newest(newest)) or 0, newest
    count = 0
    while page := room.read(
        Transaction.all, listing.oldest_first(start + 1, min(_PAGE, limit - count))
    ):
        for row in page:
            show(row)
        count, start = count + len(page), listing.key_of(page[-1])
    return count
