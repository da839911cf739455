"""Streams one answer from a model's HTTP API. A kind adds its request and its parser."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing
from typing import NamedTuple, Protocol

import httpx

from agentroom.engine.agents.http_errors import BadRequestError, PassingError, key_advice, refusal
from agentroom.engine.agents.interface import AgentError, Emit, Event, OutputMeter, Request, Stderr
from agentroom.engine.agents.loose_json import Json
from agentroom.engine.agents.sse import EventStream
from agentroom.engine.config.kinds import http_headers
from agentroom.engine.http import client_for
from agentroom.engine.values.times import duration_text
from agentroom.engine.values.turns import FailureKind

MAX_RETRIES = 2
FIRST_RETRY_SECONDS = 0.5
# A read has no timeout: keep-alive comments would defeat it. The turn's clock is the deadline.
_TIMEOUT = httpx.Timeout(None, connect=15)


class _Call(NamedTuple):
    path: str
    headers: Mapping[str, str]
    body: Mapping[str, object]


class Parser(Protocol):
    """Turns an API's events into ours, with no I/O."""

    # Once the model has written anything, reasoning included, a retry would be paid for twice.
    has_output: bool

    def feed(self, event: Json) -> Iterator[Event]: ...

    def reply(self) -> str | None:
        """None unless the API has said that the answer is complete."""


def _api_key(request: Request) -> str | None:
    variable = request.agent.api_key_env
    if not variable:
        return None
    key = request.env.get(variable, "").strip()
    if not re.fullmatch("[!-~]+", key):
        problem = "holds characters that no key has" if key else "is not set"
        raise AgentError(f"{variable} {problem}. {key_advice(request.agent)}", FailureKind.LOGIN)
    return key


async def run_http(
    request: Request,
    emit: Emit,
    path: str,
    body: Mapping[str, object],
    new_parser: Callable[[], Parser],
    schema_fields: Mapping[str, object] | None = None,
) -> str:
    """`schema_fields` go in the body too, unless the server turns out not to know them."""
    headers = http_headers(request.agent.kind, _api_key(request))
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
            await asyncio.sleep(delay)
            retries += 1
            # Some servers fail on a schema, where others would refuse it.
            if retries == MAX_RETRIES and error.failure.kind is FailureKind.CRASH:
                call = call._replace(body=body)


async def _attempt(
    request: Request, emit: Emit, call: _Call, parser: Parser, meter: OutputMeter
) -> str:
    agent = request.agent
    try:
        url = httpx.URL(agent.base_url + call.path)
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
    except httpx.InvalidURL as error:
        raise AgentError(f"{error}. Correct agents.{agent.name}.base_url.") from None
    except httpx.ConnectError as error:
        raise PassingError(
            f"Cannot connect to {url.netloc.decode()}: {error}. "
            f"Start the server, or correct agents.{agent.name}.base_url."
        ) from None
    except httpx.RequestError as error:
        if parser.reply() is None:
            raise PassingError(f"The connection broke: {str(error) or repr(error)}.") from None
    reply = parser.reply()
    if reply is None:
        raise PassingError("The server stopped before the answer was complete.")
    return reply


async def _documents(response: httpx.Response, meter: OutputMeter) -> AsyncGenerator[str, None]:
    """The data of each event; or the whole body, if it turns out to be no stream."""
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
