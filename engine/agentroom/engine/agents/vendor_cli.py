"""Runs a vendor's CLI that writes one JSON event a line. A kind adds its argv and its parser."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Protocol

from agentroom.engine.agents.interface import AgentError, Emit, Event, Request
from agentroom.engine.agents.lines import LineSplitter
from agentroom.engine.agents.loose_json import Json
from agentroom.engine.agents.process import argv_of, run_process

# The CLIs take up to 4 s to end their tools and save their session.
_GRACE_SECONDS = 5
# A CLI sometimes writes its last event and never exits.
LINGER_SECONDS = 10.0


class Parser(Protocol):
    """Turns a CLI's events into ours, with no I/O."""

    # Set once the CLI's own end marker has reported success.
    reply: str | None

    def feed(self, event: Json) -> Iterator[Event]:
        """Raises AgentError as soon as the stream shows that the turn has failed."""


async def run_cli(request: Request, emit: Emit, args: Sequence[str], parser: Parser) -> str:
    agent = request.agent
    lines = LineSplitter()
    lingering = asyncio.timeout(None)

    def parse(complete_lines: list[str]) -> None:
        for line in complete_lines:
            for event in parser.feed(Json.parse(line)):
                emit(event)

    def on_stdout(text: str) -> None:
        parse(lines.feed(text))
        if not lingering.expired():
            loop_time = asyncio.get_running_loop().time()
            lingering.reschedule(None if parser.reply is None else loop_time + LINGER_SECONDS)

    argv = argv_of(agent.command or (agent.kind,), [*args, *agent.args])
    try:
        async with lingering:
            ended = await run_process(
                request, emit, argv, stdin=request.prompt, on_stdout=on_stdout, grace=_GRACE_SECONDS
            )
    except TimeoutError:
        if parser.reply is None:
            raise
        return parser.reply
    parse(lines.finish())
    if ended.code != 0:
        raise ended.error
    if parser.reply is None:
        raise AgentError(f"It exited before its turn ended. Is it the {agent.kind} CLI?")
    return parser.reply
