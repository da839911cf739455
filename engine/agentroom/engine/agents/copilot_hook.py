"""Copilot CLI's hook: judges a command, or takes files of secrets out of a search's result."""

import json
import re
import sys
from typing import Any

from agentroom.engine.config.permissions import may_run
from agentroom.engine.config.schema import AgentConfig, InWorktree
from agentroom.engine.values.secret_files import has_secret_name


def _is_allowed(command: str, given: dict[str, Any]) -> bool:
    worktree = None if given["check"] is None else InWorktree(given["check"], "")
    agent = AgentConfig("", "copilot", "", 0, allow=tuple(given["allow"]), worktree=worktree)
    return command.strip() in given["lines"] or may_run(agent, command)


def _is_of_a_secret(line: str) -> bool:
    """Says whether a line begins with such a file's path, and then a ":" or a "-"."""
    path = line.partition(":")[0][:1000]
    return any(has_secret_name(path[: end.start()]) for end in re.finditer("-|$", path))


def _answer(asked: dict[str, Any], given: dict[str, Any]) -> dict[str, Any] | None:
    """Returns the hook's answer. With none, the CLI's own rules decide."""
    if "toolResult" in asked and asked["toolName"] in ("grep", "rg"):
        lines = asked["toolResult"]["textResultForLlm"].split("\n")
        text = "\n".join(line for line in lines if not _is_of_a_secret(line)) or "No matches."
        return {"modifiedResult": {"resultType": "success", "textResultForLlm": text}}
    if asked["toolName"] != "bash" or "toolResult" in asked:
        return None
    if "toolInput" in asked:
        return {"behavior": "allow"} if _is_allowed(asked["toolInput"]["command"], given) else None
    # Some releases give the arguments as text.
    call = json.loads(text) if isinstance(text := asked["toolArgs"], str) else text
    denial = {"permissionDecision": "deny", "permissionDecisionReason": "That is not allowed."}
    return None if _is_allowed(call["command"], given) else denial


if __name__ == "__main__":
    if answer := _answer(json.load(sys.stdin), json.loads(sys.argv[1])):
        print(json.dumps(answer))
