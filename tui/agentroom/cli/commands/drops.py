"""`drops`: shows dropped messages."""

from agentroom.cli.invocation import Invocation
from agentroom.cli.listings import filtered, say_empty, show_all, show_message
from agentroom.engine.store import listings


def drops(call: Invocation) -> int:
    with call.room() as room:
        listing = filtered(call, listings.DROPS)
        if not show_all(
            room, listing, call.args.limit, lambda message: show_message(call, message)
        ):
            say_empty(call, "No drops.")
    return 0
