"""Runs a vendor's CLI that writes one JSON event a line. A kind adds its argv and its parser."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from agentroom.engine.agents.failures import diagnose, is_limit_notice
from agentroom.engine.agents.interface import (
    AgentError,
    AgentEvent,
    Caution,
    Emit,
    Setback,
    Stderr,
    Step,
    Text,
    ToolStarted,
    TurnRequest,
)
from agentroom.engine.agents.process import Exit, run_process
from agentroom.engine.agents.streams import Json, LineSplitter
from agentroom.engine.config.kinds import SHELL_TOOLS, WRITING_TOOLS
from agentroom.engine.config.remote import route_of
from agentroom.engine.processes.supervised import OpenInput
from agentroom.engine.values.approvals import Permission
from agentroom.engine.values.turns import Allowance, Cost, Failure, FailureKind, ModelCall, Session

_SUBJECT_KEYS = (
    "command",
    "pattern",
    "file_path",
    "filePath",
    "path",
    "url",
    "query",
    "description",
)

# The CLIs take up to 4 s to end their tools and save their session.
_GRACE_SECONDS = 5
# A CLI sometimes writes its last event and never exits.
LINGER_SECONDS = 10.0
_POLL_SECONDS = 0.05
# A model is called again only for a tool's result or after an error, so this many is a loop.
STEPS_WITHOUT_A_TOOL = 10
_BACKGROUND_ENDED = (
    "Its work in the background outlasted the turn and was ended, so this reply is from before "
    "that work's result. To allow more, set agents.{}.timeout."
)


class CliRefusal(NamedTuple):
    said: str
    status: int | None = None
    # Evidence that is not for a human to read.
    unshown: str = ""


class CliParser:
    def __init__(self, request: TurnRequest) -> None:
        self.agent = request.agent
        self.totals_before = request.session.totals if request.session else {}
        self.now = request.clock()
        self.session_id = request.session.id if request.session else ""
        # Whether its log has told of a call of this turn.
        self.has_logged = False
        # One of these is set once the CLI has said how its turn ended.
        self.reply: str | None = None
        self.refusal: CliRefusal | None = None
        # Whether more is to come after the reply, which it may then replace.
        self.is_still_working = False
        # Since the model last answered.
        self.refused_logins = 0

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        raise NotImplementedError

    def feed_stderr(self, line: str) -> Iterator[AgentEvent]:
        return iter(())

    def at_clean_exit(self) -> None:
        pass

    def read_log(self) -> Iterator[ModelCall | Allowance]:
        """Yields what is new in the files that the CLI keeps of its session."""
        return iter(())

    def last_figures(self) -> Iterator[AgentEvent]:
        """Yields the figures that are known only once the CLI has ended and its log is read."""
        return iter(())

    def status_of_exit(self, code: int) -> int | None:
        """Returns the HTTP status that an exit code stands for."""
        return None

    def end_if_hopeless(self, said: str, status: int | None = None, unshown: str = "") -> Failure:
        """Raises for a refused login or a used-up quota, which a CLI would retry for minutes."""
        error = diagnose(self.agent, said, self.now, status, unshown)
        if error.failure.kind is FailureKind.LOGIN:
            self.refused_logins += 1
            # A token that has just expired is refused once, and then renewed.
            if self.refused_logins == 1:
                return Failure(FailureKind.CRASH, said)
        if error.failure.kind in (FailureKind.LOGIN, FailureKind.QUOTA):
            raise error
        return error.failure

    def retrying(
        self, said: str, status: int | None = None, unshown: str = ""
    ) -> Iterator[AgentEvent]:
        yield Setback(self.end_if_hopeless(said, status, unshown))
        yield Stderr(f"agentroom: {self.agent.kind} tries again after: {said}\n")

    def before(self, figure: str) -> float:
        return self.totals_before.get(figure, 0)

    def own_share(self, figure: str, running_total: float | None) -> float | None:
        """Returns this turn's part of a figure that the CLI sums over its whole session."""
        if running_total is None or running_total < self.before(figure):
            return running_total
        return round(running_total - self.before(figure), 9)

    def session_tokens(self, totals: Mapping[str, int | None]) -> tuple[Cost, Session]:
        """Works out this turn's tokens from the session's running totals."""
        known = {name: count for name, count in totals.items() if count is not None}
        own = {name: int(self.own_share(name, count) or 0) for name, count in known.items()}
        # A session from before cached tokens were counted has no sum of them.
        cached = (
            own.get("cached")
            if "cached" in self.totals_before or not self.before("input")
            else None
        )
        cost = Cost(own.get("input"), own.get("output"), cached_tokens=cached)
        return cost, Session(self.session_id, known or self.totals_before)


def tool_started(call: str, name: str, arguments: Json) -> ToolStarted:
    subject = next(filter(None, (arguments[key].text for key in _SUBJECT_KEYS)), "")
    paths = filter(None, (arguments[key].text for key in ("file_path", "filePath", "path")))
    return ToolStarted(call, name, subject, need_of(name), tuple(paths))


def need_of(tool: str) -> Permission:
    if tool.lower() in SHELL_TOOLS:
        return Permission.SHELL
    return Permission.WRITE if tool.lower() in WRITING_TOOLS else Permission.OTHER


def is_checkout_temporary(request: TurnRequest) -> bool:
    """Says whether a worktree's checkout lies in a temporary folder, where some CLIs may write."""
    worktree, folders = request.agent.worktree, ["/tmp", request.env.get("TMPDIR") or "/tmp"]
    return worktree is not None and any(
        Path(worktree.project).resolve().is_relative_to(Path(each).resolve()) for each in folders
    )


async def run_cli(
    request: TurnRequest,
    emit: Emit,
    parser: CliParser,
    args: Sequence[str],
    variables: Mapping[str, str] = {},
    more_input: OpenInput | None = None,
) -> str:
    stream = _Stream(request, emit, parser)
    argv = route_of(request.agent).argv(args, variables)
    request = request.with_variables(variables)
    async with stream.following_log():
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
                    more_input=more_input,
                )
        except TimeoutError:
            if stream.error:
                raise stream.error from None
            if parser.reply is None and parser.refusal is None:
                raise
            ended = Exit(0, "")
            if parser.is_still_working:
                emit(Caution(_BACKGROUND_ENDED.format(request.agent.name)))
        stream.finish(ended.code)
    return _reply(request, parser, ended, stream)


def _reply(request: TurnRequest, parser: CliParser, ended: Exit, stream: "_Stream") -> str:
    agent, now = request.agent, request.clock()
    if parser.refusal:
        said, status, unshown = parser.refusal
        raise diagnose(agent, said, now, status or parser.status_of_exit(ended.code), unshown)
    if ended.is_missing_program:
        raise ended.error(agent)
    if ended.code != 0:
        raise diagnose(
            agent, ended.text, now, parser.status_of_exit(ended.code), stderr=ended.stderr
        )
    if parser.reply is None and request.session and not stream.has_events:
        raise diagnose(agent, "Session not found: it exited without a word", now)
    if parser.reply is None:
        raise diagnose(agent, "It exited before its turn ended", now)
    if not stream.model_wrote and is_limit_notice(parser.reply):
        raise diagnose(agent, parser.reply, now, status=402)
    return parser.reply


class _Stream:
    """Feeds a CLI's output to its parser, and watches for what all CLIs can do wrong."""

    def __init__(self, request: TurnRequest, emit: Emit, parser: CliParser) -> None:
        self.lingering = asyncio.timeout(None)
        self.has_events = self.model_wrote = False
        # What its log showed that it must be ended for.
        self.error: AgentError | None = None
        self._earlier_calls: set[str] = set()
        self._subagent_calls: set[str] = set()
        self._request = request
        self._emit = emit
        self._parser = parser
        self._stdout, self._stderr = LineSplitter(), LineSplitter()
        self._steps = self._steps_without_a_tool = self._tools = 0
        self._was_last_seen = (False, False)
        # Early enough to end the CLI before the turn's own clock does, which would lose the reply.
        spare = min(_GRACE_SECONDS + 1, request.agent.timeout / 4)
        self._last_moment = asyncio.get_running_loop().time() + request.agent.timeout - spare

    @asynccontextmanager
    async def following_log(self) -> AsyncIterator[None]:
        if self._request.session:
            history = await asyncio.to_thread(self._logged)
            self._earlier_calls = {each.id for each in history if isinstance(each, ModelCall)}
            self._parser.has_logged = False
        polling = asyncio.create_task(self._poll())
        try:
            yield
        finally:
            polling.cancel()
            for event in chain(self._logged(), self._parser.last_figures()):
                self._tell(event)

    async def _poll(self) -> None:
        loop, took = asyncio.get_running_loop(), 0.0
        while not self.error:
            await asyncio.sleep(max(_POLL_SECONDS, 20 * took))
            # OpenCode exits if a reader has its database locked at the moment when it starts.
            if not self.has_events:
                continue
            # By the processor's clock: a suspension must not put the next look far off.
            began = time.thread_time()
            try:
                self._pass_on(self._logged())
            except AgentError as error:
                self.error = error
                if not self.lingering.expired():
                    self.lingering.reschedule(loop.time())
            took = time.thread_time() - began

    def _logged(self) -> list[ModelCall | Allowance]:
        found: list[ModelCall | Allowance] = []
        # What stays unreadable shows in the end, as a turn that is partly measured.
        with suppress(OSError, ValueError):
            for each in self._parser.read_log():
                if isinstance(each, Allowance) or each.id not in self._earlier_calls:
                    found.append(each)
                    self._parser.has_logged |= isinstance(each, ModelCall)
        return found

    def on_stdout(self, text: str) -> None:
        tools_before = self._tools
        self._parse(self._stdout.feed(text))
        if self._tools > tools_before:
            # A quick tool is over before the next poll.
            self._pass_on(self._logged())
        parser = self._parser
        has_ended = parser.reply is not None or parser.refusal is not None
        seen = has_ended, parser.is_still_working and parser.refusal is None
        if seen != self._was_last_seen and not (self.lingering.expired() or self.error):
            self._was_last_seen = seen
            soon = asyncio.get_running_loop().time() + LINGER_SECONDS
            last = self._last_moment + self._request.talk.seconds_waited
            self.lingering.reschedule((last if seen[1] else soon) if has_ended else None)

    def on_stderr(self, text: str) -> None:
        for line in self._stderr.feed(text):
            self._pass_on(self._parser.feed_stderr(line))

    def finish(self, exit_code: int) -> None:
        self._parse(self._stdout.finish())
        if exit_code == 0:
            self._parser.at_clean_exit()

    def _parse(self, lines: list[str]) -> None:
        for event in map(Json.parse, lines):
            self.has_events |= bool(event["type"])
            self._pass_on(self._parser.feed(event))

    def _pass_on(self, events: Iterable[AgentEvent]) -> None:
        resumed, steps = self._request.session, self._steps
        for event in events:
            if isinstance(event, Session) and resumed and event.id != resumed.id:
                said = "Session not found: it began another, without the thread's history"
                raise diagnose(self._request.agent, said, self._request.clock())
            self._tell(event)
        # Only now, so that every call that was read is on the ledger.
        if self._steps > steps:
            self._check_steps()

    def _tell(self, event: AgentEvent) -> None:
        self._emit(event)
        if isinstance(event, Text | ToolStarted):
            self._parser.refused_logins = 0
        if isinstance(event, Cost | ModelCall):
            self.model_wrote |= bool(event.output_tokens)
        match event:
            case Session():
                self._parser.session_id = event.id
            case ToolStarted():
                self._tools += 1
                self._steps_without_a_tool = 0
            case Step():
                self._steps += 1
                self._steps_without_a_tool += 1
            case ModelCall(is_of_subagent=True) if event.id not in self._subagent_calls:
                self._subagent_calls.add(event.id)
                self._steps += 1

    def _check_steps(self) -> None:
        agent = self._request.agent
        if self._steps_without_a_tool > STEPS_WITHOUT_A_TOOL:
            raise AgentError(
                f"It called its model {STEPS_WITHOUT_A_TOOL} times in a row and did nothing, so "
                "it was ended. Check its model's server.",
                FailureKind.STEP_LIMIT,
            )
        if self._steps > agent.max_steps:
            raise AgentError(
                f"It took more than {agent.max_steps} steps, and was ended. "
                f"To allow more, set agents.{agent.name}.max_steps.",
                FailureKind.STEP_LIMIT,
            )
