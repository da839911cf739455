"""`log`, `drops` and `turns`."""

import time
from contextlib import suppress
from typing import TypeVar

from agentroom.cli import readable
from agentroom.cli.invocation import Invocation
from agentroom.cli.json_fields import message_fields, step_fields, turn_detail_fields, turn_fields
from agentroom.cli.output import flush_output, note, show, show_json
from agentroom.cli.paging import show_all
from agentroom.engine.agmsg import notices
from agentroom.engine.store import events, ledger, listings, nudging, search
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.listings import Listing
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.figures import LIST_PRICE_LEGEND
from agentroom.engine.values.messages import Message
from agentroom.engine.values.steps import TaskStep
from agentroom.engine.values.text import one_line
from agentroom.engine.values.turns import Turn

T = TypeVar("T", Message, Turn)

_POLL_SECONDS = 0.1


def log(call: Invocation) -> int:
    listing = search.parse(call.args.search or "").narrow(_filtered(call, listings.MESSAGES))
    is_verbose = call.args.verbose or (call.config.nudge.verbose and not call.args.json)
    # Whether each message that may yet change was a drop when it was shown.
    shown: dict[int, bool] = {}

    def show_once(message: Message) -> None:
        if shown.get(message.id) != bool(message.drop):
            steps = (
                room.read(Transaction.all, nudging.steps_behind(message)) if is_verbose else None
            )
            _show_message(call, message, steps)
            if call.args.follow:
                shown[message.id] = bool(message.drop)

    with call.room() as room:
        for notice in room.read(notices.current, call.config):
            note(notice)
        seen = room.read(events.newest_id)
        if not show_all(room, listing, call.args.limit, show_once) and not call.args.follow:
            _say_empty(call, "No messages.")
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


def drops(call: Invocation) -> int:
    with call.room() as room:
        listing = _filtered(call, listings.DROPS)
        if not show_all(
            room, listing, call.args.limit, lambda message: _show_message(call, message)
        ):
            _say_empty(call, "No drops.")
    return 0


def turns(call: Invocation) -> int:
    if call.args.id is not None:
        return _one_turn(call)
    name_width = max([5, *(len(agent.name) for agent in call.config.agents.values())])
    headings = [readable.turn_row(readable.TURN_HEADINGS, name_width)]
    legend: list[str] = []

    def show_turn(turn: Turn) -> None:
        if call.args.json:
            show_json(turn_fields(turn))
            return
        if headings:
            show(headings.pop())
        show(readable.turn_row(readable.turn_cells(turn, time.time()), name_width))
        for remark in filter(None, [turn.error, *turn.warnings]):
            show(f"       {one_line(remark, 500)}")
        if turn.cost.is_list_price:
            legend[:] = [LIST_PRICE_LEGEND]

    with call.room() as room:
        if not show_all(room, _filtered(call, listings.TURNS), call.args.limit, show_turn):
            _say_empty(call, "No turns.")
    for line in legend:
        show(line)
    return 0


def _one_turn(call: Invocation) -> int:
    with call.room() as room:
        detail = room.read(Transaction.first, ledger.detail(call.args.id))
    if detail is None:
        raise UsageError(f"There is no turn {call.args.id}. See the ledger with: agentroom turns")
    if call.args.json:
        show_json(turn_detail_fields(detail))
    else:
        show(readable.turn_detail_text(detail, time.time()))
    return 0


def _filtered(call: Invocation, listing: Listing[T]) -> Listing[T]:
    if call.args.since is not None:
        listing = listing.since(call.args.since)
    return listing if call.args.thread is None else listing.in_thread(call.args.thread)


def _news(tx: Transaction, listing: Listing[Message], seen: int) -> tuple[int, list[Message]]:
    """The messages that were posted or dropped after an event, and the newest event."""
    news = tx.all(events.after(seen))
    ids = dict.fromkeys(e.message for e in news if e.kind in (EventKind.POSTED, EventKind.DROPPED))
    found = (tx.first(listing.with_id(message)) for message in ids if message)
    return news[-1].id if news else seen, [message for message in found if message]


def _show_message(call: Invocation, message: Message, steps: list[TaskStep] | None = None) -> None:
    if call.args.json:
        more = {} if steps is None else {"steps": [step_fields(step) for step in steps]}
        show_json(message_fields(message) | more)
    else:
        text = readable.message_text(message, time.time())
        show(f"{text}\n{readable.steps_text(steps)}" if steps else text)


def _say_empty(call: Invocation, text: str) -> None:
    if not call.args.json:
        note(text)
