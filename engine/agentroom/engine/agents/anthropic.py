"""Kind `anthropic`: Anthropic's Messages API."""

from collections.abc import Iterator

from agentroom.engine.agents.http_model import BadRequestError, run_http
from agentroom.engine.agents.interface import (
    CUT_SHORT,
    ONLY_REASONING,
    AgentError,
    AgentEvent,
    Caution,
    Emit,
    PartlyMeasured,
    Text,
    TurnRequest,
)
from agentroom.engine.agents.streams import Json, anthropic_call
from agentroom.engine.values.text import GrowingText, quoted

_COUNTS = {"input_tokens", "output_tokens"}
_CUT = ("max_tokens", "model_context_window_exceeded")
_WHOLE = ("end_turn", "stop_sequence")
_FAILURES = {
    "refusal": "The model refused to answer. Rephrase it, or ask another agent.",
    "schema_enforcement_failed": "The server could not hold the reply to its schema. Try again.",
}
# Thinking counts toward it, and is on by default in newer models.
_MAX_TOKENS, _MAX_TOKENS_OF_OLDER_MODELS = 32_000, 8192


async def run(request: TurnRequest, emit: Emit) -> str:
    try:
        return await _answer(request, emit, request.agent.max_tokens or _MAX_TOKENS)
    except BadRequestError as error:
        if request.agent.max_tokens or "max_tokens" not in str(error):
            raise
    return await _answer(request, emit, _MAX_TOKENS_OF_OLDER_MODELS)


async def _answer(request: TurnRequest, emit: Emit, max_tokens: int) -> str:
    body = {
        "model": request.agent.model,
        "max_tokens": max_tokens,
        "messages": [{"role": "user", "content": request.prompt}],
        "stream": True,
    }
    schema = {"type": "json_schema", "schema": request.schema}
    held = request.schema and {"output_config": {"format": schema}}
    return await run_http(request, emit, "/messages", body, MessagesParser, held)


class MessagesParser:
    def __init__(self) -> None:
        self.has_output = self._has_thought = False
        self._text = GrowingText()
        self._message = Json()
        self._stop_reason = ""
        self._counted: set[str] = set()

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        delta = event["delta"]
        # The content of a whole message is for a server that does not stream.
        texts = [block["text"].text for block in [delta, *event["content"].items]]
        kinds = {block["type"].text for block in [event["content_block"], *event["content"].items]}
        # Thinking is paid for even where its text is hidden.
        self._has_thought |= bool(delta["thinking"] or kinds & {"thinking", "redacted_thinking"})
        self.has_output |= any(texts) or self._has_thought
        for text in filter(None, texts):
            self._text.append(text)
            yield Text(text)
        self._message = self._message or event["message"] or (event if event["model"] else Json())
        if usage := event["message"]["usage"] or event["usage"]:
            self._counted |= {key for key in _COUNTS if usage[key].count is not None}
            yield anthropic_call(self._message, usage)
        if reason := delta["stop_reason"].text or event["stop_reason"].text:
            self._stop_reason = reason
            if self._counted and self._counted != _COUNTS:
                yield PartlyMeasured()
            if reason in _CUT:
                yield CUT_SHORT
            elif reason not in (*_WHOLE, *_FAILURES):
                yield Caution(f"It stopped with {quoted(reason)}, so the reply may not be whole.")

    def reply(self) -> str | None:
        text = str(self._text)
        if self._stop_reason in _FAILURES:
            raise AgentError(_FAILURES[self._stop_reason])
        if self._stop_reason in _CUT and not text.strip():
            raise AgentError("The model used up its tokens before it answered. Raise max_tokens.")
        if self._stop_reason and self._has_thought and not text.strip():
            raise AgentError(ONLY_REASONING)
        return text if self._stop_reason else None
