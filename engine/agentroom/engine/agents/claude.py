"""Kind `claude`: Claude Code, run headlessly."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agentroom.engine.agents.interface import (
    AgentError,
    Emit,
    Event,
    NewPassage,
    Request,
    Stderr,
    Text,
    ToolEnded,
    ToolStarted,
)
from agentroom.engine.agents.loose_json import Json, total
from agentroom.engine.agents.vendor_cli import run_cli
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.values.turns import Cost, FailureKind, Session, ToolState

_MODES = {Access.READ: "dontAsk", Access.EDIT: "acceptEdits", Access.FULL: "bypassPermissions"}
_SUBJECT_KEYS = ("command", "pattern", "file_path", "path", "url", "query", "description")
_QUOTA_WORDS = re.compile(r"usage limit|hit your .{0,20}limit|credit balance|spend limit", re.I)
_LOG_IN = "Run `claude` and log in, or check ANTHROPIC_API_KEY."


async def run(request: Request, emit: Emit) -> str:
    # Otherwise "@../secret" in a message puts that file into the prompt, at any access level.
    request = replace(request, env={**request.env, "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"})
    args = arguments(request.agent, request.session)
    return await run_cli(request, emit, args, ClaudeParser(request.session))


def arguments(agent: AgentConfig, session: Session | None) -> list[str]:
    args = ["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]
    # A resumed session does not remember its mode.
    args += ["--permission-mode", _MODES[agent.access]]
    if agent.access is Access.READ:
        args.append("--tools=Read,Glob,Grep" + (",Bash" if agent.allow else ""))
    args += [f"--allowedTools=Bash({command})" for command in agent.allow]
    if agent.model:
        args.append(f"--model={agent.model}")
    if session:
        args.append(f"--resume={session.id}")
    return args


class ClaudeParser:
    def __init__(self, resumed: Session | None) -> None:
        self.reply: str | None = None
        self._resumed = resumed
        self._is_streaming = False
        self._input_tokens = self._output_tokens = 0
        self._api_error = ""
        self._quota_is_used_up = False
        self._quota_resets_at: float | None = None

    def feed(self, event: Json) -> Iterator[Event]:
        match event["type"].text:
            case "system":
                yield from self._system(event)
            case "stream_event" if not event["parent_tool_use_id"]:
                yield from self._partial(event["event"])
            case "assistant":
                yield from self._assistant(event)
            case "user":
                yield from _tool_results(event)
            case "rate_limit_event":
                self._note_quota(event["rate_limit_info"])
            case "result":
                yield from self._result(event)

    def _system(self, event: Json) -> Iterator[Event]:
        match event["subtype"].text:
            case "init" if session_id := event["session_id"].text:
                yield Session(session_id, {"usd": self._spent_before(session_id)})
            case "permission_denied":
                yield ToolEnded(event["tool_use_id"].text, ToolState.DENIED)
            case "api_retry":
                status, error = event["error_status"].count, event["error"].text
                # It would go on retrying a refused login for minutes.
                if status == 401:
                    raise AgentError(f"The API refused the login. {_LOG_IN}", FailureKind.LOGIN)
                yield Stderr(
                    f"agentroom: claude is retrying after {status or 'no answer'} {error}\n"
                )

    def _partial(self, event: Json) -> Iterator[Event]:
        self._is_streaming = True
        if event["content_block"]["type"].text == "text":
            yield NewPassage()
        elif event["delta"]["type"].text == "text_delta":
            yield Text(event["delta"]["text"].text)
        # Counted as they come, so that a turn that is cut short is not free on the ledger.
        if usage := event["message"]["usage"]:
            self._input_tokens += input_tokens(usage) or 0
            yield Cost(self._input_tokens, self._output_tokens)
        elif usage := event["usage"]:
            self._output_tokens += usage["output_tokens"].count or 0
            yield Cost(self._input_tokens, self._output_tokens)

    def _assistant(self, event: Json) -> Iterator[Event]:
        if event["error"]:
            # Its text is the CLI's notice, not the model's words.
            self._api_error = event["error"].text
            return
        for block in event["message"]["content"].items:
            kind = block["type"].text
            if kind == "tool_use":
                subject = next(filter(None, (block["input"][k].text for k in _SUBJECT_KEYS)), "")
                yield ToolStarted(block["id"].text, block["name"].text, subject)
            elif kind == "text" and not self._is_streaming and not event["parent_tool_use_id"]:
                yield NewPassage()
                yield Text(block["text"].text)

    def _note_quota(self, info: Json) -> None:
        # Not yet a failure: the account may have extra usage to draw on.
        self._quota_is_used_up = info["status"].text == "rejected"
        self._quota_resets_at = info["resetsAt"].number if self._quota_is_used_up else None

    def _result(self, event: Json) -> Iterator[Event]:
        usage, session_id = event["usage"], event["session_id"].text
        # The tokens are this turn's, but the price is the session's running total.
        spent, before = event["total_cost_usd"].number, self._spent_before(session_id)
        yield Cost(
            input_tokens(usage),
            usage["output_tokens"].count,
            round(spent - before, 9) if spent is not None and spent >= before else spent,
        )
        if session_id:
            yield Session(session_id, {"usd": spent or before})
        for denial in event["permission_denials"].items:
            yield ToolEnded(denial["tool_use_id"].text, ToolState.DENIED)
        if event["is_error"] or event["subtype"].text != "success":
            raise self._failure(event)
        self.reply = event["result"].text

    def _spent_before(self, session_id: str) -> float:
        resumed = self._resumed
        return resumed.totals.get("usd", 0) if resumed and resumed.id == session_id else 0

    def _failure(self, result: Json) -> AgentError:
        errors = "; ".join(error.text for error in result["errors"].items)
        said = (result["result"].text or errors or result["subtype"].text).rstrip(". ")
        status = result["api_error_status"].count
        if status == 401 or self._api_error == "authentication_failed":
            return AgentError(f"{said}. {_LOG_IN}", FailureKind.LOGIN)
        if (
            self._quota_is_used_up
            or self._api_error == "billing_error"
            or _QUOTA_WORDS.search(said)
        ):
            return AgentError(f"{said}.", FailureKind.QUOTA, self._quota_resets_at)
        if status == 429:
            return AgentError(f"{said}. Resend later.", FailureKind.RATE_LIMIT)
        if "No conversation found" in errors:
            return AgentError(f"{said}. A resend starts a new one.", FailureKind.LOST_SESSION)
        return AgentError(f"{said}.")


def input_tokens(usage: Json) -> int | None:
    cached = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    return total(usage["input_tokens"], *cached)


def _tool_results(event: Json) -> Iterator[Event]:
    for block in event["message"]["content"].items:
        if block["type"].text == "tool_result":
            state = ToolState.FAILED if block["is_error"] else ToolState.OK
            if "is disabled for this session" in block["content"].text and block["is_error"]:
                state = ToolState.DENIED
            yield ToolEnded(block["tool_use_id"].text, state)
