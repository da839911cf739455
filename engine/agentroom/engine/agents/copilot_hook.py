"""Answers Copilot CLI's question about a command. Its arguments are the check, and `allow`."""

import json
import sys

from agentroom.engine.config.permissions import may_run
from agentroom.engine.config.schema import AgentConfig, InWorktree

if __name__ == "__main__":
    asked, (check, *allow) = json.load(sys.stdin), sys.argv[1:]
    agent = AgentConfig("", "copilot", "", 0, allow=tuple(allow), worktree=InWorktree(check, ""))
    # With no answer, the CLI's own rules decide.
    if asked["toolName"] == "bash" and may_run(agent, asked["toolInput"]["command"]):
        print(json.dumps({"behavior": "allow"}))
