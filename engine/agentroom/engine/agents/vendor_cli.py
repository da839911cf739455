"""Runs a vendor's CLI that writes one JSON event a line. A kind adds its argv and its parser."""

import asyncio
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from agentroom.engine.agents.cli_failures import diagnose, is_limit_notice
from agentroom.engine.agents.cli_parser import CliParser
from agentroom.engine.agents.interface import AgentError, Emit, Event, Request, Step, ToolStarted
from agentroom.engine.agents.lines import LineSplitter
from agentroom.engine.agents.loose_json import Json
from agentroom.engine.agents.process import Exit, run_process
from agentroom.engine.config.commands import route_of
from agentroom.engine.values.turns import Cost, FailureKind, Session

# The CLIs take up to 4 s to end their tools and save their session.
_GRACE_SECONDS = 5
# A CLI sometimes writes its last event and never exits.
LINGER_SECONDS = 10.0
# A model is called again only for a tool's result or after an error, so this many is a loop.
STEPS_WITHOUT_A_TOOL = 10


def without_file_mentions(prompt: str) -> str:
    """For a CLI that would put the file into the prompt for each @path."""
    escaped = re.sub(r"(?<!\\)@", r"\\@", prompt)
    return f"Below, \\@ stands for a plain at sign: write it without the backslash.\n{escaped}"


async def run_cli(
    request: Request,
    emit: Emit,
    parser: CliParser,
    args: Sequence[str],
    variables: Mapping[str, str] = {},
) -> str:
    stream = _Stream(request, emit, parser)
    argv = route_of(request.agent).argv(args, variables)
    request = replace(request, env={**request.env, **variables})
    try:
        async with stream.lingering:
            ended = await run_process(
                request,
                emit,
                argv,
                stdin=request.prompt,
                on_stdout=stream.on_stdout,
                on_stderr=stream.on_stderr,
                grace=_GRACE_SECONDS,
            )
    except TimeoutError:
        if parser.reply is None and parser.refusal is None:
            raise
        ended = Exit(0, "")
    stream.finish()
    return _reply(request, parser, ended, stream)


def _reply(request: Request, parser: CliParser, ended: Exit, stream: "_Stream") -> str:
    agent, now = request.agent, request.clock()
    if parser.refusal:
        said, status = parser.refusal
        raise diagnose(agent, said, now, status or parser.status_of_exit(ended.code))
    if ended.is_missing_program:
        raise ended.error(agent)
    if ended.code != 0:
        raise diagnose(agent, ended.text, now, parser.status_of_exit(ended.code), ended.stderr)
    if parser.reply is None and request.session and not stream.has_events:
        raise diagnose(agent, "Session not found: it exited without a word", now)
    if parser.reply is None:
        raise diagnose(agent, "It exited before its turn ended", now)
    if not stream.model_wrote and is_limit_notice(parser.reply):
        raise diagnose(agent, parser.reply, now, status=402)
    return parser.reply


class _Stream:
    """Feeds a CLI's output to its parser, and watches for what all CLIs can do wrong."""

    def __init__(self, request: Request, emit: Emit, parser: CliParser) -> None:
        self.lingering = asyncio.timeout(None)
        self.has_events = self.model_wrote = False
        self._request = request
        self._emit = emit
        self._parser = parser
        self._stdout, self._stderr = LineSplitter(), LineSplitter()
        self._steps = self._steps_without_a_tool = 0

    def on_stdout(self, text: str) -> None:
        self._parse(self._stdout.feed(text))
        has_ended = self._parser.reply is not None or self._parser.refusal is not None
        if has_ended != (self.lingering.when() is not None) and not self.lingering.expired():
            until = asyncio.get_running_loop().time() + LINGER_SECONDS
            self.lingering.reschedule(until if has_ended else None)

    def on_stderr(self, text: str) -> None:
        for line in self._stderr.feed(text):
            self._pass_on(self._parser.feed_stderr(line))

    def finish(self) -> None:
        self._parse(self._stdout.finish())

    def _parse(self, lines: list[str]) -> None:
        for event in map(Json.parse, lines):
            self.has_events |= bool(event["type"])
            self._pass_on(self._parser.feed(event))

    def _pass_on(self, events: Iterable[Event]) -> None:
        resumed = self._request.session
        for event in events:
            if isinstance(event, Session) and resumed and event.id != resumed.id:
                said = "Session not found: it began another, without the thread's history"
                raise diagnose(self._request.agent, said, self._request.clock())
            self._emit(event)
            if isinstance(event, ToolStarted):
                self._steps_without_a_tool = 0
            elif isinstance(event, Cost):
                self.model_wrote = bool(event.output_tokens)
            elif isinstance(event, Step):
                self._count_step()

    def _count_step(self) -> None:
        agent = self._request.agent
        self._steps += 1
        self._steps_without_a_tool += 1
        if self._steps_without_a_tool > STEPS_WITHOUT_A_TOOL:
            raise AgentError(
                f"It called its model {STEPS_WITHOUT_A_TOOL} times in a row and did nothing, so "
                "it was ended. Check its model's server.",
                FailureKind.STEP_LIMIT,
            )
        if self._steps > agent.max_steps:
            raise AgentError(
                f"It passed {agent.max_steps} steps, and was ended. "
                f"To allow more, set agents.{agent.name}.max_steps.",
                FailureKind.STEP_LIMIT,
            )
