"""Kind `copilot`: GitHub's Copilot CLI, run headlessly."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentroom.engine.agents.interface import (
    AgentEvent,
    Emit,
    NewPassage,
    Step,
    Text,
    ToolEnded,
    TurnRequest,
)
from agentroom.engine.agents.streams import Json, total
from agentroom.engine.agents.vendor_cli import CliParser, CliRefusal, run_cli, tool_started
from agentroom.engine.config.remote import route_of
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.values.turns import Session, ToolState

_PERMISSIONS = {
    Access.READ: "--deny-tool=write",
    Access.EDIT: "--allow-tool=write",
    Access.FULL: "--allow-all",
}


async def run(request: TurnRequest, emit: Emit) -> str:
    parser = CopilotParser(request)
    args = arguments(request.agent, request.session)
    if not request.session:
        # It tells its session's id only at the end, which a turn that is stopped never reaches.
        parser.session_id = str(uuid.uuid4())
        args.insert(0, f"--session-id={parser.session_id}")
    with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
        # No event has the tokens. On another machine they stay unknown.
        usage_file = Path(folder, "usage.json")
        if not route_of(request.agent).is_remote:
            args.append(f"--usage-output-file={usage_file}")
        try:
            return await run_cli(request, emit, parser, args)
        finally:
            with suppress(OSError):
                for event in parser.feed_usage(Json.parse(usage_file.read_text(errors="replace"))):
                    emit(event)


def arguments(agent: AgentConfig, session: Session | None) -> list[str]:
    args = ["--output-format", "json", "--no-ask-user", _PERMISSIONS[agent.access]]
    # A denial would beat any `allow`.
    if agent.access is Access.READ and not agent.allow:
        args.append("--deny-tool=shell")
    for command in agent.allow:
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
        self.session_id = request.session.id if request.session else ""
        self._last_message = ""
        self._error: CliRefusal | None = None

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        kind, data = event["type"].text, event["data"]
        if kind.startswith("tool."):
            yield from _tool(kind, data)
        elif kind == "result":
            yield from self._result(event)
        elif not event["agentId"] and not data["parentToolCallId"]:
            yield from self._of_main_agent(kind, data)

    def feed_usage(self, usage: Json) -> Iterator[AgentEvent]:
        models = [model["usage"] for model in usage["modelMetrics"].values]
        tokens = (
            total(*(model[key] for model in models)) for key in ("inputTokens", "outputTokens")
        )
        return self.session_tokens(self.session_id, *tokens)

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
                said = f"The API answered {status}: {Json.parse(body)['message'].text or body}"
                yield from self.retrying(said, status, body)
            case "session.error":
                statuses = {"authentication": 401, "quota": 402, "rate_limit": 429}
                status = statuses.get(data["errorType"].text, data["statusCode"].count)
                self._error = CliRefusal(data["message"].text, status)

    def _result(self, event: Json) -> Iterator[AgentEvent]:
        if session_id := event["sessionId"].text:
            self.session_id = session_id
            yield Session(session_id, self.totals_before)
        if event["exitCode"].count == 0:
            self.reply = self._last_message
        else:
            self.refusal = self._error or CliRefusal("The turn failed")


def _tool(kind: str, data: Json) -> Iterator[AgentEvent]:
    call = data["toolCallId"].text
    if kind == "tool.execution_start":
        yield tool_started(call, data["toolName"].text, data["arguments"])
    elif kind == "tool.execution_complete":
        failed = ToolState.DENIED if data["error"]["code"].text == "denied" else ToolState.FAILED
        yield ToolEnded(call, ToolState.OK if data["success"] else failed)
