"""The trigger of a gate that runs the todos, if it names none of its own."""

from agentroom.engine.gate.rules.context import RuleContext
from agentroom.engine.gate.state import GateState
from agentroom.engine.store.todos import open_ones
from agentroom.engine.values.text import counted
from agentroom.engine.values.todos import startable


def todos(context: RuleContext, _: GateState) -> tuple[bool, str]:
    context.site.catch_up()
    count = len(startable(context.site.room.read(open_ones)))
    return bool(count), f"{counted(count, 'todo') if count else 'no todo'} can start"
