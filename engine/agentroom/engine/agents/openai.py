"""Kind `openai`: any server that speaks OpenAI's chat completions."""

from collections.abc import Iterator

from agentroom.engine.agents.http_model import Call, api_key, run_http
from agentroom.engine.agents.interface import AgentError, Emit, Event, Request, Stderr, Text
from agentroom.engine.agents.loose_json import Json
from agentroom.engine.agents.reasoning import ReasoningFilter
from agentroom.engine.values.turns import Cost

_REASONING_KEYS = ("reasoning", "reasoning_content", "reasoning_details")


async def run(request: Request, emit: Emit) -> str:
    key = api_key(request)
    call = Call(
        "/chat/completions",
        {"authorization": f"Bearer {key}"} if key else {},
        # No max_tokens: reasoning models refuse it.
        {
            "model": request.agent.model,
            "messages": [{"role": "user", "content": request.prompt}],
            "stream": True,
            "stream_options": {"include_usage": True},
        },
    )
    return await run_http(request, emit, call, ChatParser)


class ChatParser:
    """Reads the chunks of a stream, or the one body of a server that does not stream."""

    def __init__(self) -> None:
        self.has_output = False
        self._pieces: list[str] = []
        self._reasoning = ReasoningFilter()
        self._finish_reason = ""

    def feed(self, event: Json) -> Iterator[Event]:
        choice, usage = event["choices"][0], event["usage"]
        part = choice["delta"] or choice["message"]
        content = part["content"].text or part["refusal"].text
        self.has_output |= bool(content) or any(part[key] for key in _REASONING_KEYS)
        if text := self._reasoning.feed(content):
            self._pieces.append(text)
            yield Text(text)
        if usage:
            yield Cost(
                usage["prompt_tokens"].count, usage["completion_tokens"].count, usage["cost"].number
            )
        if reason := choice["finish_reason"].text:
            self._finish_reason = reason
            if reason == "length":
                yield Stderr("agentroom: the server cut the reply at its limit of tokens.\n")

    def reply(self) -> str | None:
        text = "".join(self._pieces) + self._reasoning.rest()
        if self._finish_reason in ("error", "content_filter"):
            raise AgentError(f'The server ended the answer with "{self._finish_reason}".')
        if self._finish_reason == "length" and not text.strip():
            raise AgentError("The model used up its tokens before it answered. Raise its limit.")
        return text if self._finish_reason else None
