"""The trigger of a gate that runs the todos, if it names none of its own."""

from agentroom.engine.gate.rules.context import RuleContext
from agentroom.engine.gate.state import GateState
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.text import counted


def todos(context: RuleContext, _: GateState) -> tuple[bool, str]:
    context.site.catch_up()
    count = context.site.room.read(count_startable)
    return bool(count), f"{counted(count, 'todo') if count else 'no todo'} can start"


def count_startable(tx: Transaction) -> int:
    # Here, since the check of a gate that runs no todos has no time to load them.
    from agentroom.engine.store.todos import open_ones
    from agentroom.engine.values.todos import startable

    return len(startable(open_ones(tx)))
