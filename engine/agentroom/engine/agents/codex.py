"""Kind `codex`: OpenAI's Codex CLI, run headlessly."""

import re
from collections.abc import Iterator
from pathlib import Path

from agentroom.engine.agents.call_log import Tail, folder_of
from agentroom.engine.agents.interface import (
    AgentEvent,
    Emit,
    NewPassage,
    PartlyMeasured,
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
from agentroom.engine.values.turns import Allowance, Cost, ModelCall, Session, ToolState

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
        self._log = _Rollouts(folder_of(request, "CODEX_HOME", ".codex"))
        self._total: Cost | None = None
        self._has_called = False
        self._last_message = ""
        self._rejected_patches = 0

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        self._has_called |= event["item"]["type"].text not in ("", "error")
        match event["type"].text:
            case "thread.started":
                yield Session(event["thread_id"].text, self.totals_before)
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
                keys = {
                    "input": "input_tokens",
                    "output": "output_tokens",
                    "cached": "cached_input_tokens",
                }
                totals = {name: event["usage"][key].count for name, key in keys.items()}
                self._total, session = self.session_tokens(totals)
                yield session
                self.reply = self._last_message

    def feed_stderr(self, line: str) -> Iterator[AgentEvent]:
        """A patch that the sandbox refuses has no event."""
        if "error=patch rejected" in line:
            self._rejected_patches += 1
            call = f"rejected-{self._rejected_patches}"
            yield ToolStarted(call, "apply_patch", "", Permission.WRITE)
            yield ToolEnded(call, ToolState.DENIED)

    def read_log(self) -> Iterator[ModelCall | Allowance]:
        return self._log.read(self.session_id)

    def last_figures(self) -> Iterator[AgentEvent]:
        """Its own sum leaves out sub-agents, and takes in an earlier turn that was cut."""
        if not self.has_logged and (self._total or self._has_called):
            yield self._total or Cost()
            yield PartlyMeasured()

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


class _Rollouts:
    """A session's file, and one for each sub-agent, among those of all other sessions."""

    def __init__(self, home: Path | None) -> None:
        self._folder = home and home / "sessions"
        self._tail = Tail(b'"token_usage_record"', b'"token_count"', b'"turn_context"')
        self._seen: set[Path] = set()
        # Each of the session's files, its own first, with the model that it last named.
        self._models: dict[Path, str] = {}
        self._has_records = False

    def read(self, session: str) -> Iterator[ModelCall | Allowance]:
        self._find(session)
        for number, path in enumerate(self._models):
            for line in self._tail.lines(path):
                yield from self._figures(path, line, is_of_subagent=number > 0)

    def _find(self, session: str) -> None:
        if not (self._folder and session):
            return
        if self._models:
            today = self._folder
            for _ in ("year", "month", "day"):
                today = max(today.glob("[0-9]*"))
            later = set(today.glob("rollout-*.jsonl"))
        else:
            files = sorted(self._folder.glob("*/*/*/rollout-*.jsonl"))
            own = next((path for path in files if path.stem.endswith(session)), None)
            if not own:
                return
            self._models[own] = ""
            self._seen = {path for path in files if path <= own}
            later = set(files)
        for path in sorted(later - self._seen):
            with path.open(errors="replace") as file:
                first = file.readline()
            if first.endswith("\n"):
                self._seen.add(path)
                if Json.parse(first)["payload"]["session_id"].text == session:
                    self._models[path] = ""

    def _figures(
        self, path: Path, line: Json, *, is_of_subagent: bool
    ) -> Iterator[ModelCall | Allowance]:
        said = line["payload"]
        self._models[path] = said["model"].text or self._models[path]
        call, usage = said["response_id"].text, said["usage"]
        self._has_records |= bool(usage)
        if not self._has_records:
            # An older version tells of a call only after its tools, and may do so twice.
            so_far = said["info"]["total_token_usage"]["total_tokens"].count
            call, usage = f"{path.stem} {so_far}", said["info"]["last_token_usage"]
        if usage:
            keys = (
                "input_tokens",
                "output_tokens",
                "cached_input_tokens",
                "cache_write_input_tokens",
            )
            read, written, cached, kept = (usage[key].count or 0 for key in keys)
            yield ModelCall(
                call, self._models[path], read, written, cached, kept, is_of_subagent=is_of_subagent
            )
        for window in (said["rate_limits"][name] for name in ("primary", "secondary")):
            percent, minutes = window["used_percent"].number, window["window_minutes"].number
            if minutes and percent is not None:
                yield Allowance(minutes * 60, min(percent / 100, 1), window["resets_at"].number)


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
        case "collab_tool_call":
            yield ToolStarted(call, item["tool"].text, item["prompt"].text)
        case "web_search":
            yield ToolStarted(call, "web_search", item["query"].text)
