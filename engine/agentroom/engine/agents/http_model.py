"""Streams one answer from a model's HTTP API. A kind adds its request and its parser."""

import asyncio
import math
import re
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing, suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple, Protocol

import httpx

from agentroom.engine.agents.failures import TOO_LONG, reset_time, sign_in
from agentroom.engine.agents.interface import (
    AgentError,
    AgentEvent,
    Caution,
    Emit,
    OutputMeter,
    Setback,
    Stderr,
    Text,
    TurnRequest,
)
from agentroom.engine.agents.streams import EventStream, Json
from agentroom.engine.config.kinds import http_headers
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.http import CONNECTION_ERRORS, client_for, connection_advice, endpoint
from agentroom.engine.values.text import BYTES_A_TOKEN, estimated_tokens, one_line
from agentroom.engine.values.times import duration_text
from agentroom.engine.values.turns import Cost, FailureKind, ModelCall

MAX_RETRIES = 2
FIRST_RETRY_SECONDS = 0.5
# A read has no timeout: keep-alive comments would defeat it. The turn's clock is the deadline.
_TIMEOUT = httpx.Timeout(None, connect=15)
# A lower count of a prompt's tokens says that the server counts badly, not that it cut the prompt.
_SMALLEST_CONTEXT = 1024

_PASSING = (FailureKind.RATE_LIMIT, FailureKind.UNAVAILABLE)
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


class _Call(NamedTuple):
    path: str
    headers: Mapping[str, str]
    body: Mapping[str, object]


class HttpParser(Protocol):
    """Turns an API's events into ours, with no I/O."""

    # Once the model has written anything, reasoning included, a retry would be paid for twice.
    has_output: bool

    def feed(self, event: Json) -> Iterator[AgentEvent]: ...

    def reply(self) -> str | None:
        """Returns None unless the API has said that the answer is complete."""


def _api_key(request: TurnRequest) -> str | None:
    variable = request.agent.api_key_env
    if not variable:
        return None
    key = request.env.get(variable, "").strip()
    if not re.fullmatch("[!-~]+", key):
        problem = "holds characters that no key has" if key else "is not set"
        raise AgentError(f"{variable} {problem}. {key_advice(request.agent)}", FailureKind.LOGIN)
    return key


async def run_http(
    request: TurnRequest,
    emit: Emit,
    path: str,
    body: Mapping[str, object],
    new_parser: Callable[[], HttpParser],
    schema_fields: Mapping[str, object] | None = None,
) -> str:
    """Returns the reply, with retries. `schema_fields` are sent unless the server refuses them."""
    headers = http_headers(request.agent, _api_key(request))
    call = _Call(path, headers, {**body, **(schema_fields or {})})
    deadline = request.clock() + request.agent.timeout
    meter = OutputMeter()
    retries = 0
    while True:
        parser = new_parser()
        try:
            return await _attempt(request, emit, call, parser, meter)
        except BadRequestError as error:
            if parser.has_output or call.body == body:
                raise
            emit(Stderr(f"agentroom: trying again with no schema, after: {error}\n"))
            call = call._replace(body=body)
        except PassingError as error:
            if parser.has_output or retries == MAX_RETRIES:
                raise
            delay = FIRST_RETRY_SECONDS * 2**retries if error.delay is None else error.delay
            if request.clock() + delay >= deadline:
                raise AgentError(
                    f"{error} The wait of {duration_text(delay)} before another try is longer "
                    "than the turn has left.",
                    error.failure.kind,
                ) from None
            emit(Stderr(f"agentroom: trying again in {duration_text(delay)}, after: {error}\n"))
            emit(Setback(error.failure))
            await asyncio.sleep(delay)
            retries += 1
            # Some servers fail on a schema, where others would refuse it.
            if retries == MAX_RETRIES and error.failure.kind is not FailureKind.RATE_LIMIT:
                call = call._replace(body=body)


class _Tally:
    """What the server says that it read, and how much it has written."""

    def __init__(self) -> None:
        self.read = self.cached = self._bytes_written = 0

    def note(self, event: AgentEvent) -> None:
        if isinstance(event, Cost | ModelCall) and event.input_tokens:
            self.read, self.cached = event.input_tokens, event.cached_tokens or 0
        elif isinstance(event, Text):
            self._bytes_written += len(event.text.encode(errors="replace"))

    def estimate(self, prompt: str) -> ModelCall:
        written = math.ceil(self._bytes_written / BYTES_A_TOKEN)
        return ModelCall("", "", estimated_tokens(prompt), written, is_estimate=True)


async def _attempt(
    request: TurnRequest, emit: Emit, call: _Call, parser: HttpParser, meter: OutputMeter
) -> str:
    agent, count = request.agent, _Tally()
    try:
        url = endpoint(agent.base_url, call.path)
        async with (
            await asyncio.to_thread(client_for, url, _TIMEOUT) as client,
            client.stream("POST", url, headers=call.headers, json=call.body) as response,
            aclosing(_documents(response, meter)) as documents,
        ):
            async for data in documents:
                event = Json.parse(data)
                if not response.is_success or (event[0] or event)["error"]:
                    status, now = response.status_code, request.clock()
                    raise refusal(agent, status, data, response.headers, now)
                for ours in parser.feed(event):
                    emit(ours)
                    count.note(ours)
    except httpx.InvalidURL as error:
        raise AgentError(f"{error}. Correct agents.{agent.name}.base_url.") from None
    except CONNECTION_ERRORS as error:
        advice = connection_advice(url, f"agents.{agent.name}.base_url")
        why = str(error).rstrip(".") or "no answer"
        raise PassingError(f"Cannot connect to {url.netloc.decode()}: {why}. {advice}") from None
    except httpx.RequestError as error:
        if parser.reply() is None:
            raise PassingError(f"The connection broke: {str(error) or repr(error)}.") from None
    finally:
        # Some servers count nothing, and others only at the end of an answer that came whole.
        if parser.has_output and not count.read:
            emit(count.estimate(request.prompt))
    reply = parser.reply()
    if reply is None:
        raise PassingError("The server stopped before the answer was complete.")
    read, cached = count.read, count.cached
    # A few servers leave the cached tokens out of their count.
    _report_cut_prompt(request, emit, read + cached if cached > read else read, cached)
    return reply


def _report_cut_prompt(request: TurnRequest, emit: Emit, read: int, cached: int) -> None:
    """Warns if the server may have cut the prompt, as Ollama does in silence to fit its context.

    Fails the turn if the cut is beyond doubt and the prompt is no conversation, but one whole task.
    """
    sent = estimated_tokens(request.prompt)
    said = f"The server read {read:,} tokens of a prompt of about {sent:,}"
    advice = (
        "Enlarge the model's context (for Ollama: OLLAMA_CONTEXT_LENGTH), "
        f"and set agents.{request.agent.name}.context to the same number."
    )
    fills_a_context = read > 2000 and -read % 2048 <= 16
    # A good tokenizer needs one token for an indent or a ruled line, and few for any alphabet.
    dense = len(re.sub(r"(\W)\1+", r"\1", request.prompt)) / BYTES_A_TOKEN
    is_cut = read < 0.9 * dense if fills_a_context else read + cached < 0.6 * dense
    if (request.schema or request.is_read_only) and is_cut and read >= _SMALLEST_CONTEXT:
        raise AgentError(f"{said}, so the model did not see all of it. {advice}")
    if (fills_a_context and sent > 0.9 * read) or (sent > 2000 and 0 < read < 0.6 * sent):
        emit(Caution(f"{said}, so it may have cut it. {advice}"))


async def _documents(response: httpx.Response, meter: OutputMeter) -> AsyncGenerator[str, None]:
    """Yields the data of each event, or the whole body if it turns out to be no stream."""
    stream = EventStream()
    # Content types are not to be relied on, so the body is kept until an event arrives.
    whole: bytearray | None = bytearray()
    async for chunk in response.aiter_bytes():
        meter.count(chunk)
        if whole is not None:
            whole += chunk
        for data in stream.feed(chunk):
            if data == "[DONE]":
                return
            whole = None
            yield data
    for data in stream.finish() or [(whole or b"").decode(errors="replace")]:
        yield data


class PassingError(AgentError):
    """A failure that another try may not meet. `delay` is the wait that the server asked for."""

    def __init__(
        self, text: str, kind: FailureKind = FailureKind.UNAVAILABLE, delay: float | None = None
    ) -> None:
        super().__init__(text, kind)
        self.delay = delay


class BadRequestError(AgentError):
    """The server does not take the request as it is."""


def refusal(
    agent: AgentConfig, status: int, body: str, headers: Mapping[str, str], now: float
) -> AgentError:
    """Returns the error for a refusal. Under HTTP 200, the body's code stands for the status."""
    parsed = Json.parse(body)
    error = (parsed[0] or parsed)["error"]
    if status == 200:
        code = str(error["code"].value)
        named = _STATUS_OF_TYPE.get(error["type"].text, 500)
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else named
    said = one_line(
        error["message"].text or error.text or re.sub("<[^<>]*>", " ", body), 200
    ).rstrip(".")
    text = f"HTTP {status}: {said}." if said else f"HTTP {status}."
    sign, delay = sign_in(body, status), _asked_delay(headers, body, now)
    if sign.kind is FailureKind.LOGIN:
        return AgentError(f"{text} {key_advice(agent)}", sign.kind)
    if sign.kind is FailureKind.QUOTA:
        resets_at = reset_time(error["message"].text[:4000], now)
        return AgentError(f"{text} Add credit, or raise the account's limit.", sign.kind, resets_at)
    if sign is TOO_LONG:
        return AgentError(f"{text} Start a new thread, or give the model a larger context.")
    if status in (408, 409, 429) or status >= 500:
        kind = sign.kind if sign.kind in _PASSING else FailureKind.CRASH
        if headers.get("x-should-retry", "").lower() == "false":
            return AgentError(f"{text} Resend later.", kind)
        return PassingError(f"{text} Resend later.", kind, delay)
    failure = BadRequestError if status in (400, 404, 422) else AgentError
    return failure(f"{text} Check base_url and model in agents.{agent.name}.")


def key_advice(agent: AgentConfig) -> str:
    resume = f"Then: agentroom resume {agent.name}"
    if agent.api_key_env:
        return f"Export a valid key as {agent.api_key_env} and restart agentroom. {resume}"
    return f"Name the key's variable in agents.{agent.name}.api_key_env. {resume}"


def _asked_delay(headers: Mapping[str, str], body: str, now: float) -> float | None:
    in_body = re.search(r'"retryDelay"\s*:\s*"([0-9.]+)s"', body)
    for text, unit in (
        (headers.get("retry-after-ms"), 0.001),
        (headers.get("retry-after"), 1),
        (in_body and in_body[1], 1),
    ):
        with suppress(ValueError):
            if text and 0 <= float(text) < math.inf:
                return float(text) * unit
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - now)
    return None
