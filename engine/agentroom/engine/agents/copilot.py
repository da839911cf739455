"""Kind `copilot`: GitHub's Copilot CLI, run headlessly."""

import asyncio
import json
import re
import shlex
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentroom.engine.agents.call_log import Tail, folder_of
from agentroom.engine.agents.cli_settings import settings_in
from agentroom.engine.agents.interface import (
    AgentEvent,
    Emit,
    NewPassage,
    PartlyMeasured,
    Step,
    Text,
    ToolEnded,
    TurnRequest,
)
from agentroom.engine.agents.reader_secrets import copilot_denials, secret_files
from agentroom.engine.agents.streams import Json, most_used, total
from agentroom.engine.agents.vendor_cli import (
    CliParser,
    CliRefusal,
    is_checkout_temporary,
    run_cli,
    tool_started,
)
from agentroom.engine.config.permissions import granted_files, granted_lines
from agentroom.engine.config.remote import route_of, words_of
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.values.turns import ModelCall, Session, ToolState

_PERMISSIONS = {
    Access.READ: "--deny-tool=write",
    Access.EDIT: "--allow-tool=write",
    Access.FULL: "--allow-all",
}
_NOT_WITH_SESSION_ID = {
    "--trust-folder",
    "--resume",
    "-r",
    "--continue",
    "--connect",
    "--session-id",
}
_TRUST_VARIABLES = (
    "COPILOT_ALLOW_ALL",
    "GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS",
    "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS",
    "GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP",
)
_SPANS = "COPILOT_OTEL_FILE_EXPORTER_PATH"
_OWN_TELEMETRY = (_SPANS, "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


async def run(request: TurnRequest, emit: Emit) -> str:
    agent = request.agent
    args = arguments(agent, request.session)
    secrets = await asyncio.to_thread(secret_files, agent)
    args += copilot_denials(secrets)
    # No event has the tokens. On another machine they stay unknown.
    with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
        parser = CopilotParser(request)
        flags = {
            word.partition("=")[0]
            for word in (*request.agent.args, *words_of(request.agent.command))
        }
        if not request.session and not flags & _NOT_WITH_SESSION_ID:
            # It tells its session's id only at the end, which a stopped turn never reaches.
            parser.session_id = str(uuid.uuid4())
            args.insert(0, f"--session-id={parser.session_id}")
        needs_hooks = agent.worktree or agent.allow or agent.granted or secrets
        if needs_hooks and agent.access is not Access.FULL and not route_of(agent).is_remote:
            _write_plugin(Path(folder, "plugin"), agent, secrets)
            args.append(f"--plugin-dir={folder}/plugin")
            args += ["--disallow-temp-dir"] if is_checkout_temporary(request) else []
        variables = {}
        if request.is_read_only:
            args += ["--available-tools=view,grep,rg,glob", "--disable-builtin-mcps"]
            variables = dict.fromkeys(_TRUST_VARIABLES, "false")
            if (home := folder_of(request, "copilot")) and home.is_dir():
                _write_home_without_trust(Path(folder, "home"), home)
                request = request.with_variables({"COPILOT_HOME": f"{folder}/home"})
        if not route_of(request.agent).is_remote:
            parser.usage_file = Path(folder, "usage.json")
            args.append(f"--usage-output-file={parser.usage_file}")
            # Spans that the user has it send elsewhere are left alone.
            if not any(map(request.env.get, _OWN_TELEMETRY)):
                parser.spans_file = Path(folder, "spans.jsonl")
                request = request.with_variables({_SPANS: str(parser.spans_file)})
        return await run_cli(request, emit, parser, args, variables)


def _write_home_without_trust(folder: Path, home: Path) -> None:
    """Mirrors the CLI's home with no trusted folder and no MCP server, as no option can undo those.

    The rest is linked, so the login works and the session is kept.
    """
    folder.mkdir()
    (home / "session-state").mkdir(exist_ok=True)
    for entry in home.iterdir():
        if entry.name in ("config.json", "settings.json"):
            pairs = settings_in(entry).pairs
            kept = {key: each.value for key, each in pairs if not key.startswith("trusted")}
            (folder / entry.name).write_text(json.dumps(kept))
        elif entry.name != "mcp-config.json":
            (folder / entry.name).symlink_to(entry)


def _write_plugin(folder: Path, agent: AgentConfig, secrets: list[str]) -> None:
    """Writes hooks for what no rule can do: to allow an exact command, and to narrow a search."""
    check = agent.worktree and agent.worktree.check
    given = json.dumps({"check": check, "allow": agent.allow, "lines": granted_lines(agent)})
    # Isolated, so that it imports nothing from the agent's folder.
    hook = {
        "type": "command",
        "bash": shlex.join([sys.executable, "-I", "-m", f"{__name__}_hook", given]),
    }
    hooks = {
        "permissionRequest": [] if agent.only_reads else [hook],
        # It would run the commands that it takes for harmless, such as `cat .env`, unasked.
        "preToolUse": [{**hook, "matcher": "bash"}] if agent.access is Access.READ else [],
        "postToolUse": [{**hook, "matcher": "grep|rg"}] if secrets else [],
    }
    folder.mkdir()
    (folder / "plugin.json").write_text(json.dumps({"name": "agentroom", "hooks": "hooks.json"}))
    (folder / "hooks.json").write_text(json.dumps({"version": 1, "hooks": hooks}))


def arguments(agent: AgentConfig, session: Session | None) -> list[str]:
    args = ["--output-format", "json", "--no-ask-user"]
    # A denial would beat any `allow`, and a human's yes. What is not allowed is denied anyway.
    if agent.access is not Access.READ or not agent.granted:
        args.append(_PERMISSIONS[agent.access])
    if agent.only_reads:
        args.append("--deny-tool=shell")
    args += [f"--allow-tool=write({path})" for path in granted_files(agent)]
    # On this machine, the plugin has the exact commands.
    is_remote = route_of(agent).is_remote
    for command in (each for each in agent.allow if each.endswith("*") or is_remote):
        stem = command.removesuffix("*").strip()
        args.append(f"--allow-tool=shell{stem and f'({stem})'}")
        if stem and stem != command:
            args.append(f"--allow-tool=shell({stem}:*)")
    if agent.model:
        args.append(f"--model={agent.model}")
    # Not --session-id, which would start afresh in silence if the session is gone.
    if session:
        args.append(f"--resume={session.id}")
    return [*args, *agent.args]


class CopilotParser(CliParser):
    def __init__(self, request: TurnRequest) -> None:
        super().__init__(request)
        self._is_read_only = request.is_read_only
        self.usage_file: Path | None = None
        self.spans_file: Path | None = None
        self._tail = Tail(b"gen_ai.usage.")
        self._answered = self._logged = self._logged_input = 0
        self._last_message = ""
        self._error: CliRefusal | None = None

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        kind, data = event["type"].text, event["data"]
        self._answered += kind == "assistant.message"
        if kind.startswith("tool."):
            yield from _tool(kind, data, is_read_only=self._is_read_only)
        elif kind == "result":
            yield from self._result(event)
        elif not event["agentId"] and not data["parentToolCallId"]:
            yield from self._of_main_agent(kind, data)

    def read_log(self) -> Iterator[ModelCall]:
        """Yields a call for each span, which is written once the call's tools have run."""
        for span in self._tail.lines(self.spans_file) if self.spans_file else ():
            said = span["attributes"]
            if said["gen_ai.operation.name"].text == "chat":
                keys = (
                    "input_tokens",
                    "output_tokens",
                    "cache_read.input_tokens",
                    "cache_creation.input_tokens",
                )
                read, written, cached, kept = (
                    said[f"gen_ai.usage.{key}"].count or 0 for key in keys
                )
                is_of_subagent = said["github.copilot.initiator"].text == "sub-agent"
                self._logged += 1
                self._logged_input += read
                model = said["gen_ai.response.model"].text
                yield ModelCall(
                    span["spanId"].text, model, read, written, cached, kept, None, is_of_subagent
                )

    def last_figures(self) -> Iterator[AgentEvent]:
        usage = Json()
        with suppress(OSError):
            if self.usage_file:
                usage = Json.parse(self.usage_file.read_text(errors="replace"))
        models = {name: each["usage"] for name, each in usage["modelMetrics"].pairs}
        keys = {"input": "inputTokens", "output": "outputTokens", "cached": "cacheReadTokens"}
        sum_has_more = False
        if models:
            totals = {name: total(*(m[key] for m in models.values())) for name, key in keys.items()}
            cost, session = self.session_tokens(totals)
            yield cost._replace(model=most_used({n: m["inputTokens"] for n, m in models.items()}))
            yield session
            sum_has_more = (cost.input_tokens or 0) > self._logged_input
        # As it is ended, it may take one more answer that neither file gets.
        if self._answered > self._logged and not (self.has_logged and sum_has_more):
            yield PartlyMeasured()

    def _of_main_agent(self, kind: str, data: Json) -> Iterator[AgentEvent]:
        match kind:
            case "model.call_start":
                yield Session(self.session_id, self.totals_before)
                yield Step()
            case "assistant.message_start":
                yield NewPassage()
            case "assistant.message_delta":
                yield Text(data["deltaContent"].text)
            case "assistant.message":
                self._last_message = data["content"].text
            case "model.call_failure":
                status, body = data["statusCode"].count, data["errorMessage"].text
                words = Json.parse(body)["message"].text or body
                yield from self.retrying(
                    f"The API answered {status or 'nothing'}: {words}", status, body
                )
            case "session.error":
                statuses = {"authentication": 401, "quota": 402, "rate_limit": 429}
                status = statuses.get(data["errorType"].text, data["statusCode"].count)
                self._error = CliRefusal(data["message"].text, status)

    def _result(self, event: Json) -> Iterator[AgentEvent]:
        if session_id := event["sessionId"].text:
            yield Session(session_id, self.totals_before)
        if event["exitCode"].count == 0:
            self.reply = self._last_message
        else:
            self.refusal = self._error or CliRefusal("The turn failed")


def _tool(kind: str, data: Json, *, is_read_only: bool) -> Iterator[AgentEvent]:
    call = data["toolCallId"].text
    if kind == "tool.execution_start":
        yield tool_started(call, data["toolName"].text, data["arguments"])
    elif kind == "tool.execution_complete":
        error = data["error"]
        is_withheld = is_read_only and re.match("Tool .* does not exist", error["message"].text)
        is_denied = is_withheld or error["code"].text == "denied"
        failed = ToolState.DENIED if is_denied else ToolState.FAILED
        yield ToolEnded(call, ToolState.OK if data["success"] else failed)
