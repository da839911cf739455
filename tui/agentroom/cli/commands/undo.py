"""`undo`: takes a change back."""

from agentroom.cli.commands.diff import selection_of
from agentroom.cli.input import answer_to
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.engine.changes.undo import undo as carry_out
from agentroom.engine.values.errors import AgentroomError


def undo(call: Invocation, *, redo: bool = False) -> int:
    selection = selection_of(call)
    with call.room() as room:
        if not call.args.yes:
            plan = carry_out(room, call.config, selection, redo=redo, dry_run=True)
            if answer_to(f"{plan.question}\ny: yes, n: no") not in ("y", "yes"):
                raise AgentroomError("Nothing was changed. --yes goes ahead without asking.")
        done = carry_out(room, call.config, selection, redo=redo)
    show(done.text, flush=True)
    for gap in done.gaps if call.args.yes else ():
        note(gap)
    note(f"To take that back: agentroom {'undo' if redo else 'redo'} {selection.words}")
    return 0
