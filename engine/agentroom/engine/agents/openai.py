"""Kind `openai`: any server that speaks OpenAI's chat completions."""

from collections.abc import Iterator

from agentroom.engine.agents.http_model import run_http
from agentroom.engine.agents.interface import (
    CUT_SHORT,
    ONLY_REASONING,
    AgentError,
    AgentEvent,
    Caution,
    Emit,
    Text,
    TurnRequest,
)
from agentroom.engine.agents.streams import Json
from agentroom.engine.values.text import GrowingText
from agentroom.engine.values.turns import Basis, Billing, Cost

_REASONING_KEYS = ("reasoning", "reasoning_content", "reasoning_details")
_REASONING_PARTS = ("thinking", "reasoning", "thought")
_UNREADABLE = "Part of the reply came in a shape that agentroom cannot read, and is left out."


async def run(request: TurnRequest, emit: Emit) -> str:
    # No max_tokens: reasoning models refuse it, and Ollama ignores its successor.
    body = {
        "model": request.agent.model,
        "messages": [{"role": "user", "content": request.prompt}],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    schema = {"name": "reply", "strict": True, "schema": request.schema}
    held = request.schema and {"response_format": {"type": "json_schema", "json_schema": schema}}
    return await run_http(request, emit, "/chat/completions", body, ChatParser, held)


class ChatParser:
    """Reads the chunks of a stream, or the one body of a server that does not stream."""

    def __init__(self) -> None:
        self.has_output = False
        self._text = GrowingText()
        self._has_reasoning = self._has_unreadable = False
        self._finish_reason = self._model = ""

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        choice, usage = event["choices"][0], event["usage"]
        part = choice["delta"] or choice["message"]
        content = part["content"] or part["refusal"] or choice["text"]
        self._has_reasoning |= any(part[key] for key in _REASONING_KEYS)
        for piece in filter(None, [*(content.items or [content]), part["tool_calls"]]):
            yield from self._piece(piece)
        self.has_output |= bool(content) or self._has_reasoning
        self._model = event["model"].text or self._model
        if event["system_fingerprint"].text == "fp_ollama":
            yield Billing.LOCAL
        if usage:
            yield from self._usage(usage)
        if reason := choice["finish_reason"].text:
            self._finish_reason = reason
            if reason == "length":
                yield CUT_SHORT

    def _piece(self, piece: Json) -> Iterator[AgentEvent]:
        if piece["type"].text in _REASONING_PARTS or piece["thought"]:
            self._has_reasoning = True
        elif text := piece.text or piece["text"].text or piece["refusal"].text:
            self._text.append(text)
            yield Text(text)
        elif piece["text"].value != "":
            self._has_unreadable = True
            yield Caution(_UNREADABLE)

    def _usage(self, usage: Json) -> Iterator[AgentEvent]:
        read = usage["prompt_tokens"].count
        written, in_all = usage["completion_tokens"].count, usage["total_tokens"].count
        # Gemini's thinking is billed as output, and shows only in the total.
        if read and in_all:
            written = max(written or 0, in_all - read)
        usd = usage["cost"].number
        # On the user's own provider key, OpenRouter's `cost` is only its fee.
        if usage["is_byok"]:
            upstream = usage["cost_details"]["upstream_inference_cost"].number
            usd = None if upstream is None else (usd or 0) + upstream
        cached = usage["prompt_tokens_details"]["cached_tokens"].count
        yield Cost(read, written, usd, Basis.CHARGED, cached, self._model or None)

    def reply(self) -> str | None:
        text = str(self._text)
        if self._finish_reason in ("error", "content_filter"):
            raise AgentError(f'The server ended the answer with "{self._finish_reason}".')
        if self._finish_reason == "length" and not text.strip():
            raise AgentError("The model used up its tokens before it answered. Raise its limit.")
        if self._finish_reason and not text.strip() and self._has_unreadable:
            raise AgentError(f"{_UNREADABLE} Nothing else came. Try another model or server.")
        if self._finish_reason and not text.strip() and self._has_reasoning:
            raise AgentError(ONLY_REASONING)
        return text if self._finish_reason else None
