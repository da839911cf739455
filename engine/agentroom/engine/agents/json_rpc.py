"""JSON-RPC over a process's stdin and stdout, a message a line."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from agentroom.engine.agents.duplex import Duplex
from agentroom.engine.agents.failures import diagnose
from agentroom.engine.agents.interface import Emit, TurnRequest
from agentroom.engine.agents.process import Exit, run_process
from agentroom.engine.agents.streams import Json, LineSplitter

NO_SUCH_METHOD = -32601
_GRACE_SECONDS = 3


class RpcError(Exception):
    def __init__(self, error: Json) -> None:
        data = error["data"]
        said = [error["message"].text, data.text or data["details"].text or data["message"].text]
        super().__init__(": ".join(filter(None, said)) or "It answered with an error")
        self.code = error["code"].value


class Rpc:
    process: "asyncio.Task[Exit]"

    def __init__(self, request: TurnRequest, duplex: Duplex) -> None:
        self.duplex = duplex
        # It gets each request and each notification.
        self.on_call: Callable[[Json], None] = lambda _: None
        self.on_stderr_line: Callable[[str], None] = lambda _: None
        self._request = request
        self._lines, self._stderr_lines = LineSplitter(), LineSplitter()
        self._numbers = itertools.count(1)
        self._answers: dict[int, asyncio.Future[Json]] = {}

    def send(self, **fields: object) -> None:
        self.duplex.send({"jsonrpc": "2.0", **fields})

    def begin(self, method: str, params: Mapping[str, object]) -> "asyncio.Future[Json]":
        self._answers[number := next(self._numbers)] = answer = asyncio.Future[Json]()
        self.send(id=number, method=method, params=params)
        return answer

    async def result_of(self, answer: "asyncio.Future[Json]") -> Json:
        either: list[asyncio.Future[Any]] = [answer, self.process]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            ended, agent = self.process.result(), self._request.agent
            if ended.is_missing_program:
                raise ended.error(agent)
            said = f"{ended.text.rstrip('.')}, before it had answered"
            raise diagnose(agent, said, self._request.clock(), stderr=ended.stderr)
        if error := answer.result()["error"]:
            raise RpcError(error)
        return answer.result()["result"]

    async def call(self, method: str, **params: object) -> Json:
        return await self.result_of(self.begin(method, params))

    async def pause(self, seconds: float) -> None:
        """Goes on reading for so long, or until the process ends."""
        if (await asyncio.wait([self.process], timeout=seconds))[0]:
            self.process.result()

    def feed(self, text: str) -> None:
        """Reads more of the output. A line that is no message, such as a banner, is skipped."""
        for message in map(Json.parse, self._lines.feed(text)):
            if message["method"].text:
                self.on_call(message)
            elif answer := self._answers.pop(message["id"].count or 0, None):
                answer.set_result(message)

    def feed_stderr(self, text: str) -> None:
        for line in self._stderr_lines.feed(text):
            self.on_stderr_line(line)


@asynccontextmanager
async def connected(request: TurnRequest, emit: Emit, argv: Sequence[str]) -> AsyncIterator[Rpc]:
    """Runs the agent's process and yields a connection to it. The process ends with the block."""
    async with Duplex(request) as duplex:
        rpc = Rpc(request, duplex)
        rpc.process = asyncio.create_task(
            run_process(
                request,
                emit,
                argv,
                stdin="",
                on_stdout=rpc.feed,
                on_stderr=rpc.feed_stderr,
                grace=_GRACE_SECONDS,
                more_input=duplex.input,
            )
        )
        try:
            yield rpc
            duplex.input.close()
            await asyncio.wait([rpc.process], timeout=_GRACE_SECONDS)
        finally:
            rpc.process.cancel()
            await asyncio.gather(rpc.process, return_exceptions=True)
