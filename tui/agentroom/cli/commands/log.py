"""`log`: shows messages."""

import time
from contextlib import suppress

from agentroom.cli.invocation import Invocation
from agentroom.cli.listings import filtered, say_empty, show_all, show_message
from agentroom.cli.output import flush_output, note
from agentroom.engine.agmsg import notices
from agentroom.engine.store import events, listings, search, tasks
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.listings import Listing
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.messages import Message

_POLL_SECONDS = 0.1


def log(call: Invocation) -> int:
    listing = search.parse(call.args.search or "").narrow(filtered(call, listings.MESSAGES))
    is_verbose = call.args.verbose or (call.config.nudge.verbose and not call.args.json)
    # Whether each message that may yet change was a drop when it was shown.
    shown: dict[int, bool] = {}

    def show_once(message: Message) -> None:
        if shown.get(message.id) != bool(message.drop):
            steps = room.read(Transaction.all, tasks.steps_behind(message)) if is_verbose else None
            show_message(call, message, steps)
            if call.args.follow:
                shown[message.id] = bool(message.drop)

    with call.room() as room:
        for notice in room.read(notices.current, call.config):
            note(notice)
        seen = room.read(events.newest_id)
        if not show_all(room, listing, call.args.limit, show_once) and not call.args.follow:
            say_empty(call, "No messages.")
        with suppress(KeyboardInterrupt):
            while call.args.follow:
                seen, news = room.read(_news, listing, seen)
                for message in news:
                    show_once(message)
                shown.clear()
                flush_output()
                time.sleep(_POLL_SECONDS)
                call.catch_up(room)
    return 0


def _news(tx: Transaction, listing: Listing[Message], seen: int) -> tuple[int, list[Message]]:
    """Returns the newest event, and the messages that were posted or dropped after event `seen`."""
    news = tx.all(events.after(seen))
    ids = dict.fromkeys(e.message for e in news if e.kind in (EventKind.POSTED, EventKind.DROPPED))
    found = (tx.first(listing.with_id(message)) for message in ids if message)
    return news[-1].id if news else seen, [message for message in found if message]
