"""`restamp`: mends the dates of turns that ran under a wrong clock."""

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import show
from agentroom.engine.store import usage
from agentroom.engine.values.text import counted


def restamp(call: Invocation) -> int:
    with call.room() as room:
        moved = room.write(usage.restamp)
    show(
        f"Moved {counted(moved, 'turn')} from the future to now. They count for the next 24 hours."
        if moved
        else "No turn is dated in the future."
    )
    return 0
