"""`turns`: shows the ledger."""

import time

from agentroom.cli.formats.json import turn_detail_fields, turn_fields
from agentroom.cli.formats.text import TURN_HEADINGS, turn_cells, turn_detail_text, turn_row
from agentroom.cli.invocation import Invocation
from agentroom.cli.listings import filtered, say_empty, show_all
from agentroom.cli.output import show, show_json
from agentroom.engine.store import ledger, listings
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import one_line
from agentroom.engine.values.turns import Turn


def turns(call: Invocation) -> int:
    if call.args.id is not None:
        return _one_turn(call)
    name_width = max([5, *(len(agent.name) for agent in call.config.agents.values())])
    headings = [turn_row(TURN_HEADINGS, name_width)]

    def show_turn(turn: Turn) -> None:
        if call.args.json:
            show_json(turn_fields(turn))
            return
        if headings:
            show(headings.pop())
        show(turn_row(turn_cells(turn, time.time()), name_width))
        for remark in filter(
            None, [turn.change.text if turn.change.has_files else "", turn.error, *turn.warnings]
        ):
            show(f"       {one_line(remark, 500)}")

    with call.room() as room:
        if not show_all(room, filtered(call, listings.TURNS), call.args.limit, show_turn):
            say_empty(call, "No turns.")
    return 0


def _one_turn(call: Invocation) -> int:
    with call.room() as room:
        detail = room.read(Transaction.first, ledger.detail(call.args.id))
    if detail is None:
        raise UsageError(f"There is no turn {call.args.id}. See the ledger with: agentroom turns")
    if call.args.json:
        show_json(turn_detail_fields(detail))
    else:
        show(turn_detail_text(detail, time.time()))
    return 0
