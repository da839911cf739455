"""What known ACP agents must be told at their start, so that they ask first and spend in sight."""

import asyncio
import json
import os
import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from agentroom.engine.agents.interface import TurnRequest
from agentroom.engine.agents.reader_secrets import (
    copilot_denials,
    opencode_read_rules,
    read_denials,
    secret_files,
)
from agentroom.engine.config.remote import cli_in, route_of, words_of
from agentroom.engine.config.schema import Access

# Left to themselves, these write without asking. An OpenCode sub-agent's question never arrives.
_ASKED = dict.fromkeys(["edit", "bash", "webfetch", "external_directory"], "ask")
_VARIABLES = {
    "codex": {"INITIAL_AGENT_MODE": "read-only"},
}
_QWEN_SETTINGS = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
_QWEN_ADMIN_FOLDERS = ("/etc/qwen-code", "/Library/Application Support/QwenCode")
# The events of Claude Code that tell of its calls, its retries, its allowance and who pays.
_CLAUDE_EVENTS = [
    *({"type": each} for each in ("stream_event", "assistant", "rate_limit_event")),
    *({"type": "system", "subtype": each} for each in ("init", "api_retry")),
]


@asynccontextmanager
async def launch(request: TurnRequest) -> AsyncIterator[tuple[TurnRequest, list[str]]]:
    """Yields the request with the agent's variables, and the agent's argv."""
    agent, cli = request.agent, cli_in(request.agent.command)
    variables = dict(_VARIABLES.get(cli, {}))
    args = list(agent.args)
    files = await asyncio.to_thread(secret_files, agent) if cli in ("copilot", "opencode") else []
    if cli == "copilot":
        args += copilot_denials(files)
    if cli == "opencode":
        reading = {"read": opencode_read_rules(files)}
        rules = {**_ASKED, "task": "deny", **(reading if agent.access is Access.READ else {})}
        variables["OPENCODE_PERMISSION"] = json.dumps(rules)
        # It also opens a port, through which any local program could otherwise drive it.
        variables["OPENCODE_SERVER_PASSWORD"] = secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
        if _takes_qwen_settings(request):
            file = Path(folder, "settings.json")
            file.write_text(json.dumps(await _qwen_settings(request)))
            variables[_QWEN_SETTINGS] = str(file)
        yield request.with_variables(variables), route_of(agent).argv(args, variables)


async def claude_meta(request: TurnRequest) -> dict[str, object]:
    """Returns what claude-agent-acp takes with a session."""
    options: dict[str, object] = {
        # With a title, it spends no call of the model on making one.
        "title": f"agentroom: {request.agent.name}",
        "disallowedTools": await asyncio.to_thread(read_denials, request.agent),
    }
    if request.agent.access is Access.READ:
        # It gets these only in order to ask, so no rule in its own settings may let them pass.
        asked = [] if request.is_read_only else ["Edit", "Write", "NotebookEdit", "Bash"]
        options["tools"] = ["Read", "Glob", "Grep", *asked]
        options["settings"] = {"permissions": {"ask": asked}}
    if request.is_read_only:
        options |= {
            "settingSources": ["user"],
            "strictMcpConfig": True,
            # The folder's CLAUDE.md goes with its settings, and comes back if the folder is added.
            "additionalDirectories": [request.agent.cwd],
            "env": {"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1"},
        }
    return {"claudeCode": {"options": options, "emitRawSDKMessages": _CLAUDE_EVENTS}}


def _takes_qwen_settings(request: TurnRequest) -> bool:
    """Says whether it is a local Qwen Code, with no administrator's settings for ours to hide."""
    names = map(os.path.basename, words_of(request.agent.command))
    is_managed = _QWEN_SETTINGS in request.env or any(map(os.path.exists, _QWEN_ADMIN_FOLDERS))
    is_qwen = any(name.startswith("qwen") for name in names)
    return is_qwen and not is_managed and not route_of(request.agent).is_remote


async def _qwen_settings(request: TurnRequest) -> dict[str, object]:
    denied = await asyncio.to_thread(read_denials, request.agent)
    asked = ["Edit", "Bash", "WebFetch"] if request.agent.access is Access.READ else []
    return {
        # For these two, it sends the conversation to the model again, and does not report that.
        "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        "ui": {"enableFollowupSuggestions": False},
        "permissions": {"ask": asked, "deny": denied + asked if request.is_read_only else denied},
        **({"disableAllHooks": True, "mcp": {"excluded": ["*"]}} if request.is_read_only else {}),
    }
