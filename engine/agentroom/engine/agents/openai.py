"""Kind `openai`: any server that speaks OpenAI's chat completions."""

from collections.abc import Iterator

from agentroom.engine.agents.http_model import run_http
from agentroom.engine.agents.interface import (
    CUT_SHORT,
    AgentError,
    AgentEvent,
    Caution,
    Emit,
    Text,
    TurnRequest,
)
from agentroom.engine.agents.streams import Json
from agentroom.engine.values.text import GrowingText, estimated_tokens
from agentroom.engine.values.turns import Basis, Cost

_REASONING_KEYS = ("reasoning", "reasoning_content", "reasoning_details")

_OPEN, _CLOSE = "<think>", "</think>"


async def run(request: TurnRequest, emit: Emit) -> str:
    # No max_tokens: reasoning models refuse it, and Ollama ignores its successor.
    body = {
        "model": request.agent.model,
        "messages": [{"role": "user", "content": request.prompt}],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    sent_tokens = estimated_tokens(request.prompt)
    schema = {"name": "reply", "strict": True, "schema": request.schema}
    held = request.schema and {"response_format": {"type": "json_schema", "json_schema": schema}}
    return await run_http(
        request, emit, "/chat/completions", body, lambda: ChatParser(sent_tokens), held
    )


class ChatParser:
    """Reads the chunks of a stream, or the one body of a server that does not stream."""

    def __init__(self, sent_tokens: int) -> None:
        self._sent_tokens = sent_tokens
        self.has_output = False
        self._text = GrowingText()
        self._reasoning = ReasoningFilter()
        self._finish_reason = ""

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        choice, usage = event["choices"][0], event["usage"]
        part = choice["delta"] or choice["message"]
        content = part["content"].text or part["refusal"].text
        self.has_output |= bool(content) or any(part[key] for key in _REASONING_KEYS)
        if text := self._reasoning.feed(content):
            self._text.append(text)
            yield Text(text)
        if usage:
            yield from self._usage(usage)
        if reason := choice["finish_reason"].text:
            self._finish_reason = reason
            if reason == "length":
                yield CUT_SHORT

    def _usage(self, usage: Json) -> Iterator[AgentEvent]:
        read = usage["prompt_tokens"].count
        written, in_all = usage["completion_tokens"].count, usage["total_tokens"].count
        # Gemini's thinking is billed as output, and shows only in the total.
        if read and in_all:
            written = max(written or 0, in_all - read)
        yield Cost(read, written, usage["cost"].number, Basis.CHARGED)
        # Ollama cuts a long prompt in silence.
        if read and self._sent_tokens > 2000 and read < 0.6 * self._sent_tokens:
            yield Caution(
                f"The server read {read:,} tokens of a prompt of about {self._sent_tokens:,}, "
                "so it may have cut it. Enlarge the model's context, and set the agent's `context`."
            )

    def reply(self) -> str | None:
        text = str(self._text) + self._reasoning.rest()
        # Some models' templates open the block in the prompt, so that only its end is streamed.
        thought, closed, answer = text.partition("\n</think>\n")
        text = answer if closed and "<think>" not in thought else text
        if self._finish_reason in ("error", "content_filter"):
            raise AgentError(f'The server ended the answer with "{self._finish_reason}".')
        if self._finish_reason == "length" and not text.strip():
            raise AgentError("The model used up its tokens before it answered. Raise its limit.")
        return text if self._finish_reason else None


class ReasoningFilter:
    """Only a block at the very start counts: further on, the tag is something that is said."""

    def __init__(self) -> None:
        self._held = ""
        self._is_inside = False
        self._is_past = False

    def feed(self, text: str) -> str:
        """The part that belongs to the reply."""
        if self._is_past:
            return text
        text = self._held + text
        if not self._is_inside and text.lstrip().startswith(_OPEN):
            self._is_inside = True
        if self._is_inside:
            _, closed, after = text.partition(_CLOSE)
            self._held = "" if closed else text[-len(_CLOSE) :]
            self._is_past = bool(closed)
            return after
        if _OPEN.startswith(text.lstrip()) and len(text) < 100:
            self._held = text
            return ""
        self._held, self._is_past = "", True
        return text

    def rest(self) -> str:
        """What was held back as the possible start of a tag."""
        return "" if self._is_inside else self._held
