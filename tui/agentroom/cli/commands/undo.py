"""`undo`: takes a change back."""

from functools import partial

from agentroom.cli.commands.diff import selection_of
from agentroom.cli.input import agrees
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.engine.changes.undo import paths_named
from agentroom.engine.changes.undo import undo as carry_out
from agentroom.engine.values.errors import AgentroomError


def undo(call: Invocation, *, redo: bool = False) -> int:
    selection = selection_of(call)
    with call.room() as room:
        without = paths_named(room, call.config, selection, call.args.without or ())
        change = partial(carry_out, room, call.config, selection, redo=redo, without=without)
        if not call.args.yes:
            advice = "To leave a file out, add --without FILE."
            if not agrees(f"{change(dry_run=True).question}\n{advice} Go ahead?"):
                raise AgentroomError("Nothing was changed. --yes goes ahead without asking.")
        done = change()
    show(done.text, flush=True)
    for gap in done.gaps if call.args.yes else ():
        note(gap)
    note(f"To take that back: agentroom {'undo' if redo else 'redo'} {selection.words}")
    return 0
