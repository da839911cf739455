"""`diff`: prints a change as a patch."""

import os

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show_bytes
from agentroom.engine.changes.selection import Selection, patch_lines, select
from agentroom.engine.values.errors import UsageError


def diff(call: Invocation) -> int:
    selection, is_empty = selection_of(call), True
    # What goes into a pipe, or to an agent, may well end up in a prompt.
    is_for_human = os.isatty(1) and not os.environ.get("AGENTROOM_TURN")
    with call.room() as room:
        for gap in room.read(select, selection).gaps:
            note(gap)
        for piece in patch_lines(room, selection, is_for_human=is_for_human):
            show_bytes(piece)
            is_empty = False
    if is_empty:
        note(f"{selection.name.capitalize()} has changed no file.")
    return 0


def selection_of(call: Invocation) -> Selection:
    turn, thread = call.args.turn, call.args.thread
    if (turn is None) == (thread is None):
        raise UsageError("Give either a turn's id or --thread N. See them with: agentroom turns")
    return Selection(thread=thread) if turn is None else Selection((turn,))
