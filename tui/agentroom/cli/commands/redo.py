"""`redo`: takes an undo back."""

from agentroom.cli.commands.undo import undo
from agentroom.cli.invocation import Invocation


def redo(call: Invocation) -> int:
    return undo(call, redo=True)
