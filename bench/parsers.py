"""How each parser's time grows with the size of its worst inputs."""

import gc
import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from agentroom.engine.agents.anthropic import MessagesParser
from agentroom.engine.agents.claude import ClaudeParser
from agentroom.engine.agents.codex import CodexParser
from agentroom.engine.agents.copilot import CopilotParser
from agentroom.engine.agents.gemini import GeminiParser
from agentroom.engine.agents.http_model import HttpParser, refusal
from agentroom.engine.agents.interface import AgentError, TurnRequest
from agentroom.engine.agents.openai import ChatParser
from agentroom.engine.agents.opencode import OpenCodeParser
from agentroom.engine.agents.streams import EventStream, Json, LineSplitter
from agentroom.engine.agents.vendor_cli import CliParser
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.conversation.control_words import spoken, spoken_so_far
from agentroom.engine.conversation.routes import unreached
from agentroom.engine.fusion.judge import InvalidReportError, read_report, with_names
from agentroom.engine.gate.state import GateState
from agentroom.engine.orchestrate.actions import ChildLimits, read_actions
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.review.replies import read_answer
from agentroom.engine.store import search
from agentroom.engine.todos.lists import read_list
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import Member, Role, Roster
from agentroom.engine.values.orchestrations import Run, RunState
from agentroom.engine.values.text import one_line, printable, without_escapes
from agentroom.engine.values.times import parse_duration
from bench.scratch import Figure, Project

METHOD = """
Each parser reads its worst shapes of input at two sizes, one 8 times the other; the CPU time is the
least of 3 runs. Linear time grows 8 times, and quadratic 64. The row is the shape that grew most.
"""
RUNS = 3
REPEATS = 2000
GROWTH = 8
MOST_GROWTH = 2 * GROWTH
# Below this, the processor's caches decide more than the parser does.
LEAST_SECONDS = 0.0005

# An input in which something comes so many times.
Shape = Callable[[int], str]

_AGENT = AgentConfig("ann", "claude", "/", 90)
_MEMBERS = [Member("a", Role.AGENT), Member("b", Role.AGENT)]
_WORDS = "word " * 20


def _repeated(*pieces: str, before: str = "", after: str = "") -> Shape:
    return lambda times: before + "".join(piece * times for piece in pieces) + after


def _runs_of(*pieces: str, before: str = "", after: str = "") -> list[Shape]:
    return [_repeated(piece * 10, before=before, after=after) for piece in pieces]


def _line(**event: object) -> str:
    return json.dumps(event) + "\n"


def _long(**event: object) -> Shape:
    """One event, whose text "*" grows."""
    before, after = _line(**event).split("*")
    return _repeated(_WORDS, before=before, after=after)


def _in_turn(*shapes: Shape) -> Shape:
    return lambda times: "".join(shape(times) for shape in shapes)


def _pieces(text: str) -> Iterator[str]:
    return (text[start : start + 64] for start in range(0, len(text), 64))


def _feed(parser: CliParser | HttpParser, text: str) -> None:
    lines = LineSplitter()
    for piece in _pieces(text):
        for line in lines.feed(piece):
            list(parser.feed(Json.parse(line)))


def _cli(parser: type[CliParser], text: str) -> None:
    _feed(parser(TurnRequest(_AGENT, "", None, Workplace("/", {}), time.time)), text)


def _http(new_parser: Callable[[], HttpParser], text: str) -> None:
    _feed(parser := new_parser(), text)
    parser.reply()


def _sse(text: str) -> None:
    stream = EventStream()
    for piece in _pieces(text):
        stream.feed(piece.encode())
    stream.finish()


def _report(text: str) -> None:
    with_names(read_report(text, {"A": text[: len(text) // 2]}), {"A": "ann"})


def _actions(text: str) -> None:
    """The first half stands for a child's report."""
    child = Work("api", "ann", "", report=text[: len(text) // 2])
    run = Run(1, 0, RunState.RUNNING, "", "ann", "", "", [child], most_turns=9)
    read_actions(text, run, ChildLimits(["ann"], 4))


def _numbered(piece: str, before: str = "", after: str = "") -> Shape:
    return lambda times: before + "".join(piece % number for number in range(times)) + after


_BROKEN_JSON = [*_runs_of('{"', '{"a":', '{"a":[', "{ ", '{"a":1}'), _repeated('{"a":"', "x" * 50)]
_CLAIM = '{"contradictions": [], "agreements": [{"by": "A", "claim": "'
_GEMINI_END = _line(type="result", status="success")

PARSERS: dict[str, tuple[Callable[[str], object], list[Shape]]] = {
    "Claude Code's events": (
        partial(_cli, ClaudeParser),
        [
            _long(type="result", subtype="success", result="*"),
            _repeated(_line(type="stream_event", event={"usage": {"output_tokens": 1}})),
            _long(type="system", subtype="api_retry", error="*"),
        ],
    ),
    "Codex's events": (
        partial(_cli, CodexParser),
        [
            _long(type="item.started", item={"type": "command_execution", "command": "sh -c '*"}),
            _in_turn(
                _long(type="item.completed", item={"type": "agent_message", "text": "*"}),
                _repeated(_line(type="turn.completed")),
            ),
        ],
    ),
    "Gemini CLI's events": (
        partial(_cli, GeminiParser),
        [
            _repeated(_line(type="message", role="assistant", content=_WORDS), _GEMINI_END),
            _repeated(_line(type="message", role="assistant", content=_WORDS) + _GEMINI_END),
            _in_turn(_long(type="error", message="*"), _repeated(_GEMINI_END)),
        ],
    ),
    "Copilot CLI's events": (
        partial(_cli, CopilotParser),
        [
            _long(type="model.call_failure", data={"errorMessage": "*"}),
            _in_turn(
                _long(type="assistant.message", data={"content": "*"}),
                _repeated(_line(type="result", exitCode=0)),
            ),
        ],
    ),
    "OpenCode's events": (
        partial(_cli, OpenCodeParser),
        [
            _long(type="tool_use", part={"state": {"error": "*"}}),
            _repeated(
                _line(type="text", part={"text": _WORDS})
                + _line(type="step_finish", part={"reason": "stop"})
            ),
        ],
    ),
    "Server-sent events": (_sse, _runs_of("data: x\n", "data: x\n\n", "data:", "\r", ": ping\n")),
    "OpenAI's chunks": (
        partial(_http, ChatParser),
        [
            _repeated(_line(choices=[{"delta": {"content": text}}]))
            for text in (_WORDS, " ", "<think>", "\n</think>\n")
        ],
    ),
    "Anthropic's events": (
        partial(_http, MessagesParser),
        [_repeated(_line(delta={"text": _WORDS})), _long(content=[{"text": "*"}])],
    ),
    "A server's refusal": (
        lambda body: refusal(_AGENT, 429, body, {}, 0),
        _runs_of("<", "<a", "[", '"retryDelay" ', '"retryDelay":"1'),
    ),
    "The judge's report": (
        _report,
        [
            *_BROKEN_JSON,
            _numbered('{"risks": ["%d"]}'),
            *_runs_of("Answer A/", "Answers A and ", before=_CLAIM, after='"}]}'),
        ],
    ),
    "The coordinator's actions": (
        _actions,
        [
            *_BROKEN_JSON,
            _numbered('{"actions": [{"do": "%d"}]}'),
            _repeated(
                '{"do":"steer","name":"api","text":"x"},', before='{"actions":[', after="0]}"
            ),
        ],
    ),
    "A reviewer's findings": (
        lambda text: read_answer(text, "", "ann"),
        [*_BROKEN_JSON, _numbered('{"file": "a", "title": "%d"},', '{"findings": [', "0]}")],
    ),
    "A list of todos": (
        lambda text: read_list(text, "TODO.md"),
        [
            *map(_numbered, ("- [x] %d\n", "# %d\n", "<!-- %d\n", " ```%d\n")),
            _numbered("## Task %d\n- [ ] a\n"),
            _numbered("  detail %d\n", before="- a\n"),
            *_runs_of(" ", "#", "*", "~", "- ", before="# a", after="x"),
            *_runs_of(" ", "~", "~~ ", before="- ~~a", after="x"),
            *_runs_of(" ", before="- [", after="a"),
            *_runs_of(" ", "~", before=" ~~~", after="a`"),
        ],
    ),
    "Mentions": (
        lambda text: unreached(text, _MEMBERS[1], _MEMBERS[0], Roster(_MEMBERS)),
        [
            *_runs_of("@a ", "@a\n", "@", "`", "```\n", "1", " ", "~", after="x`"),
            *_runs_of(", ", "a", "*", before="@a"),
        ],
    ),
    "`NO_REPLY`": (
        lambda text: (spoken(text), spoken_so_far(text)),
        [
            *_runs_of("NO_REPLY", "NO_REPLY ", "*", " ", "\n", "NO_", after="x"),
            *_runs_of("_-", "_", ".", before="NO_REPLY", after="x"),
        ],
    ),
    "Durations": (parse_duration, _runs_of("1", "1s", "1 ", "1.1s ", "s", before="1", after="!")),
    "Gate state": (
        lambda text: dict(GateState(json.loads(text), 0)),
        [
            _numbered('"%d": 0,', "{", '"": 0}'),
            _numbered('"%d": 0,', '{"rule_failures": {', '"": 0}}'),
            _repeated('"a:b",', before='{"last_reasons": [', after="0]}"),
            *_runs_of("1", " ", before='{"blocked_until": "', after='"}'),
        ],
    ),
    "A search": (search.parse, _runs_of('"', "a ", "é", "is:")),
    "The sanitiser": (
        lambda text: (printable(text), one_line(text), without_escapes(text)),
        _runs_of("\x1b[", "\x1b[1;1 ", "\t", "\r\n", "\ud800", "\u202e"),
    ),
}


def _seconds(parse: Callable[[str], object], text: str) -> float:
    def once() -> float:
        started = time.process_time()
        with suppress(AgentError, InvalidReportError, UsageError):
            parse(text)
        return time.process_time() - started

    # A collection costs by all that the process holds.
    gc.disable()
    try:
        return min(once() for _ in range(RUNS))
    finally:
        gc.enable()


def _growth(parse: Callable[[str], object], shape: Shape) -> tuple[float, float, int]:
    """With the larger input's seconds and length."""
    small, large = shape(REPEATS), shape(REPEATS * GROWTH)
    seconds = _seconds(parse, large)
    return seconds / max(_seconds(parse, small), LEAST_SECONDS), seconds, len(large)


def measure(project: Project) -> Iterator[Figure]:
    for name, (parse, shapes) in PARSERS.items():
        growth, seconds, length = max(_growth(parse, shape) for shape in shapes)
        yield Figure(
            f"{name}, {GROWTH} times the input",
            f"{growth:.1f} times the time: {1000 * seconds:,.0f} ms for {length / 1000:,.0f} kB",
            f"{GROWTH} times, if linear",
            f"{MOST_GROWTH} times",
            growth <= MOST_GROWTH,
        )
