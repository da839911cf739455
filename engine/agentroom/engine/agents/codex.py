"""Kind `codex`: OpenAI's Codex CLI, run headlessly."""

import re
from collections.abc import Iterator

from agentroom.engine.agents.interface import (
    AgentEvent,
    Emit,
    NewPassage,
    Step,
    Text,
    ToolEnded,
    ToolStarted,
    TurnRequest,
)
from agentroom.engine.agents.streams import Json
from agentroom.engine.agents.vendor_cli import CliParser, CliRefusal, run_cli
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.values.approvals import Permission
from agentroom.engine.values.turns import Session, ToolState

_SANDBOXES = {
    Access.READ: "read-only",
    Access.EDIT: "workspace-write",
    Access.FULL: "danger-full-access",
}
_BLOCKED = re.compile("Read-only file system|Operation not permitted|No usable temporary directory")


async def run(request: TurnRequest, emit: Emit) -> str:
    return await run_cli(
        request, emit, CodexParser(request), arguments(request.agent, request.session)
    )


def arguments(agent: AgentConfig, session: Session | None) -> list[str]:
    """`allow` needs no flag: any command may run, within the sandbox."""
    args = ["exec", "--json", "--skip-git-repo-check", "--sandbox", _SANDBOXES[agent.access]]
    # Otherwise the user's own config may approve a step outside the sandbox.
    args += ["-c", 'approval_policy="never"']
    if agent.model:
        args.append(f"--model={agent.model}")
    # Options after "resume" are refused.
    return [*args, *agent.args, *(["resume", session.id] if session else []), "-"]


class CodexParser(CliParser):
    def __init__(self, request: TurnRequest) -> None:
        super().__init__(request)
        self._thread_id = ""
        self._last_message = ""
        self._rejected_patches = 0

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        match event["type"].text:
            case "thread.started":
                self._thread_id = event["thread_id"].text
                yield Session(self._thread_id, self.totals_before)
            case "item.started":
                yield from _tool(event["item"])
            case "item.completed":
                yield from self._completed(event["item"])
            case "error":
                # Only a retry: the end is turn.failed.
                yield from self.retrying(event["message"].text)
            case "turn.failed":
                self.refusal = CliRefusal(event["error"]["message"].text or "The turn failed")
            case "turn.completed":
                usage = event["usage"]
                totals = usage["input_tokens"].count, usage["output_tokens"].count
                yield from self.session_tokens(self._thread_id, *totals)
                self.reply = self._last_message

    def feed_stderr(self, line: str) -> Iterator[AgentEvent]:
        """A patch that the sandbox refuses has no event."""
        if "error=patch rejected" in line:
            self._rejected_patches += 1
            call = f"rejected-{self._rejected_patches}"
            yield ToolStarted(call, "apply_patch", "", Permission.WRITE)
            yield ToolEnded(call, ToolState.DENIED)

    def _completed(self, item: Json) -> Iterator[AgentEvent]:
        if item["type"].text == "agent_message":
            self._last_message = item["text"].text
            yield NewPassage()
            yield Text(self._last_message)
        elif started := list(_tool(item)):
            yield from started
            yield ToolEnded(item["id"].text, self._state(item))
            yield Step()

    def _state(self, item: Json) -> ToolState:
        status = item["status"].text
        if status not in ("failed", "declined"):
            return ToolState.OK
        is_blocked = (
            self.agent.access is Access.READ
            if item["type"].text == "file_change"
            else self.agent.access is not Access.FULL
            and _BLOCKED.search(item["aggregated_output"].text)
        )
        return ToolState.DENIED if is_blocked or status == "declined" else ToolState.FAILED


def _tool(item: Json) -> Iterator[ToolStarted]:
    call = item["id"].text
    match item["type"].text:
        case "command_execution":
            # What the sandbox denies a command is writing, which `allow` would not mend.
            command = re.sub(r"(?s)^\S*sh -l?c (['\"]?)(.*)\1$", r"\2", item["command"].text[:2000])
            yield ToolStarted(call, "shell", command, Permission.WRITE)
        case "file_change":
            paths = " ".join(change["path"].text for change in item["changes"].items)
            yield ToolStarted(call, "apply_patch", paths, Permission.WRITE)
        case "mcp_tool_call":
            yield ToolStarted(call, item["tool"].text, item["server"].text)
        case "web_search":
            yield ToolStarted(call, "web_search", item["query"].text)
