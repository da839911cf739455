"""The setting that would have allowed a tool call."""

import json

from agentroom.engine.agents.interface import Permission, ToolStarted
from agentroom.engine.config.schema import Access, AgentConfig


def remedy(agent: AgentConfig, call: ToolStarted) -> str | None:
    """None where the CLI's own config, and no setting of ours, stands in the way."""
    table = f"agents.{agent.name}"
    if agent.access is Access.FULL:
        return None
    if call.need is Permission.SHELL:
        program = call.subject.split(None, 1)[:1] or ["COMMAND"]
        entry = f"{program[0][:80]} *"
        # Where that is allowed already, something else in the line was not.
        if entry not in agent.allow:
            return f"{table}.allow = {json.dumps([*agent.allow, entry])}"
    needed = (
        Access.EDIT
        if call.need is Permission.WRITE and agent.access is Access.READ
        else Access.FULL
    )
    return f'{table}.access = "{needed}"'
