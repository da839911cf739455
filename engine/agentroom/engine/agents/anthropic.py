"""Kind `anthropic`: Anthropic's Messages API."""

from collections.abc import Iterator

from agentroom.engine.agents.http_model import run_http
from agentroom.engine.agents.interface import (
    CUT_SHORT,
    AgentError,
    AgentEvent,
    Emit,
    Text,
    TurnRequest,
)
from agentroom.engine.agents.streams import Json, anthropic_input_tokens
from agentroom.engine.values.text import GrowingText
from agentroom.engine.values.turns import Cost

_CUT = ("max_tokens", "model_context_window_exceeded")


async def run(request: TurnRequest, emit: Emit) -> str:
    body = {
        "model": request.agent.model,
        "max_tokens": request.agent.max_tokens,
        "messages": [{"role": "user", "content": request.prompt}],
        "stream": True,
    }
    schema = {"type": "json_schema", "schema": request.schema}
    held = request.schema and {"output_config": {"format": schema}}
    return await run_http(request, emit, "/messages", body, MessagesParser, held)


class MessagesParser:
    def __init__(self) -> None:
        self.has_output = False
        self._text = GrowingText()
        self._cost = Cost()
        self._stop_reason = ""

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        delta = event["delta"]
        # The content of a whole message is for a server that does not stream.
        texts = [block["text"].text for block in [delta, *event["content"].items]]
        self.has_output |= any(texts) or bool(delta["thinking"])
        for text in filter(None, texts):
            self._text.append(text)
            yield Text(text)
        # Each report replaces the one before, but may leave out the input.
        if usage := event["message"]["usage"] or event["usage"]:
            tokens_in = max(anthropic_input_tokens(usage) or 0, self._cost.input_tokens or 0)
            self._cost = Cost(tokens_in or None, usage["output_tokens"].count)
            yield self._cost
        if reason := delta["stop_reason"].text or event["stop_reason"].text:
            self._stop_reason = reason
            if reason in _CUT:
                yield CUT_SHORT

    def reply(self) -> str | None:
        text = str(self._text)
        if self._stop_reason == "refusal":
            raise AgentError(
                "The model refused to answer. Put it another way, or to another agent."
            )
        if self._stop_reason in _CUT and not text.strip():
            raise AgentError("The model used up its tokens before it answered. Raise max_tokens.")
        return text if self._stop_reason else None
