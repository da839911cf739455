"""Shows a listing a page at a time, so that a pager left open holds no transaction."""

import time
from collections.abc import Callable
from typing import TypeVar

from agentroom.cli.formats.json import message_fields, step_fields
from agentroom.cli.formats.text import (
    message_text,
    steps_text,
)
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_json
from agentroom.engine.store.listings import END, Listing
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.messages import Message
from agentroom.engine.values.tasks import TaskStep

T = TypeVar("T")

_PAGE = 500


def show_all(room: Room, listing: Listing[T], newest: int | None, show: Callable[[T], None]) -> int:
    """Shows the rows oldest first, or only the `newest` so many. Returns how many it showed."""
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


def filtered(call: Invocation, listing: Listing[T]) -> Listing[T]:
    if call.args.since is not None:
        listing = listing.since(call.args.since)
    return listing if call.args.thread is None else listing.in_thread(call.args.thread)


def show_message(call: Invocation, message: Message, steps: list[TaskStep] | None = None) -> None:
    if call.args.json:
        more = {} if steps is None else {"steps": [step_fields(step) for step in steps]}
        show_json(message_fields(message) | more)
    else:
        text = message_text(message, time.time())
        show(f"{text}\n{steps_text(steps)}" if steps else text)


def say_empty(call: Invocation, text: str) -> None:
    if not call.args.json:
        note(text)
