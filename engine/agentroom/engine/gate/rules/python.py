"""The `python` rule: calls a function of the user's."""

from agentroom.engine.gate.rules.context import RuleContext
from agentroom.engine.gate.state import GateState


def python(context: RuleContext, state: GateState) -> tuple[bool, str]:
    is_on, reason = context.call(context.rule.function, dict(state))
    return is_on, reason or context.rule.function
