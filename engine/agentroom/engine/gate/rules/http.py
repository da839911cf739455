"""The `http` trigger: fires when a page changes."""

from agentroom.engine.gate.rules.context import (
    RuleContext,
    RuleError,
    compare_marks,
)
from agentroom.engine.gate.state import GateState


def http(context: RuleContext, state: GateState) -> tuple[bool, str]:
    rule = context.rule
    request = {"url": rule.url, "token_env": rule.token_env}
    is_fetched, answer = context.call("agentroom.engine.gate.rules.http_script:fetch", request)
    if not is_fetched:
        raise RuleError(answer)
    context.mark = answer
    # An address may carry a login or a key, in front of its host or behind its path.
    host, slash, path = rule.url.partition("//")[2].partition("?")[0].partition("/")
    page = host.rpartition("@")[2] + slash + path
    return compare_marks(context, state, f"new content at {page}", f"the same content at {page}")
