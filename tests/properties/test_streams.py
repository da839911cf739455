"""Whatever a CLI or a server writes gives a turn that can be stored, or an AgentError."""

import json
import math
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom.engine.agents.anthropic import MessagesParser
from agentroom.engine.agents.claude import ClaudeParser
from agentroom.engine.agents.codex import CodexParser
from agentroom.engine.agents.copilot import CopilotParser
from agentroom.engine.agents.failures import diagnose
from agentroom.engine.agents.gemini import GeminiParser
from agentroom.engine.agents.http_model import refusal
from agentroom.engine.agents.interface import AgentError, TurnRequest
from agentroom.engine.agents.openai import ChatParser
from agentroom.engine.agents.opencode import OpenCodeParser
from agentroom.engine.agents.streams import EventStream, Json
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.turns.progress import TurnProgress
from agentroom.engine.values.turns import Cost, Session
from tests.support import model_apis
from tests.support.near_misses import (
    damaged,
    is_harmless,
    made_of,
    mutated,
    with_each_part_replaced,
)
from tests.support.samples import DATA
from tests.support.simulation import NOON

CLI_PARSERS = {
    "claude": ClaudeParser,
    "codex": CodexParser,
    "gemini": GeminiParser,
    "copilot": CopilotParser,
    "opencode": OpenCodeParser,
}
HTTP_PARSERS = {"openai": ChatParser, "anthropic": MessagesParser}
CALL = model_apis.Call("read", {"path": "a"})
BODIES = {
    "openai": [
        (DATA / "llama-server.sse").read_bytes(),
        b"".join(model_apis.chat_completions("<think>", "Hm.</think>", "Yes.", cost=0.1)),
    ],
    "anthropic": [b"".join(model_apis.messages("Yes", ".", call=CALL))],
}


def agent_of(kind):
    return AgentConfig("ann", kind, "/", 90)


def events_in(*chunks):
    stream = EventStream()
    return [data for chunk in chunks for data in stream.feed(chunk)] + stream.finish()


def recordings(kind):
    if kind in BODIES:
        streams = map(events_in, BODIES[kind])
    else:
        streams = (path.read_text().splitlines() for path in sorted(DATA.glob(f"{kind}/*.jsonl")))
    return [[Json.parse(line).value for line in lines] for lines in streams if lines]


def read_cli(kind, events, apply):
    request = TurnRequest(
        agent_of(kind), "", Session("s", {"usd": 1, "input": 9}), Workplace("/", {}), lambda: NOON
    )
    parser = CLI_PARSERS[kind](request)
    for event in events:
        for ours in parser.feed(event):
            apply(ours)
    if parser.refusal:
        raise diagnose(request.agent, parser.refusal.said, NOON, parser.refusal.status)
    return parser.reply


def read_http(kind, events, apply):
    parser = HTTP_PARSERS[kind]()
    for event in events:
        for ours in parser.feed(event):
            apply(ours)
    return parser.reply()


def assert_is_clear(error):
    assert is_harmless(str(error))
    assert str(error).strip(". ")
    assert error.failure.resets_at is None or math.isfinite(error.failure.resets_at)


def assert_is_read(kind, events):
    progress = TurnProgress(agent_of(kind), [])
    read = read_cli if kind in CLI_PARSERS else read_http
    try:
        assert isinstance(read(kind, events, progress.apply), str | None)
    except AgentError as error:
        assert_is_clear(error)
    trace = progress.final()
    json.dumps(trace, ensure_ascii=False, allow_nan=False).encode()
    assert all(0 <= figure < 2**63 for figure in trace.cost[:3] if figure is not None)


each_kind = pytest.mark.parametrize("kind", [*CLI_PARSERS, *HTTP_PARSERS])
RECORDINGS = {kind: recordings(kind) for kind in [*CLI_PARSERS, *HTTP_PARSERS]}


@each_kind
@settings(max_examples=30)
@given(st.data())
def test_a_mutated_recording_is_read(kind, data):
    recording = data.draw(st.sampled_from(RECORDINGS[kind]))
    assert_is_read(kind, Json(data.draw(mutated(recording))).items)


@each_kind
def test_each_field_of_each_kind_of_event_may_be_of_any_type(kind):
    events = [event for each in RECORDINGS[kind] for event in each if isinstance(event, dict)]
    for event in {str([*e, e.get("type"), e.get("subtype")]): e for e in events}.values():
        for changed in with_each_part_replaced(event):
            assert_is_read(kind, [Json(changed)])


@pytest.mark.parametrize("kind", HTTP_PARSERS)
@settings(max_examples=30)
@given(st.data())
def test_a_damaged_body_is_read(kind, data):
    body = data.draw(st.sampled_from(BODIES[kind]).flatmap(damaged))
    assert_is_read(kind, map(Json.parse, events_in(body)))


@settings(max_examples=30)
@given(mutated(json.loads((DATA / "copilot" / "usage_file.usage.json").read_text())))
def test_a_mutated_usage_file_gives_counts_or_nothing(usage):
    parser = CopilotParser(
        TurnRequest(agent_of("copilot"), "", None, Workplace("/", {}), lambda: NOON)
    )
    with tempfile.TemporaryDirectory() as folder:
        parser.usage_file = Path(folder, "usage.json")
        parser.usage_file.write_text(json.dumps(usage))
        costs = [each for each in parser.last_figures() if isinstance(each, Cost)]
    assert all((cost.tokens or 0) >= 0 for cost in costs)


@pytest.mark.parametrize("line", ["[" * 100_000, "9" * 100_000, '{"type": "\\u12', "\ufeff{}"])
def test_a_line_that_python_cannot_read_is_no_event(line):
    assert Json.parse(line).value is None


SSE_PIECES = [b"data:", b"data: ", b"\r", b"\n", b"\n\n", b":", b"\xef\xbb\xbf", "日".encode()]


@given(st.lists(st.sampled_from(SSE_PIECES) | st.binary(max_size=2)), st.integers(1, 4))
def test_any_bytes_give_the_same_events_wherever_they_are_split(pieces, size):
    body = b"data:" + b"".join(pieces)
    chunks = [body[start : start + size] for start in range(0, len(body), size)]
    assert events_in(*chunks) == events_in(body)


times = made_of("0", "9", "31", "999999999999", ":", " ", "pm", "w", "Feb ", " (UTC)", " (Europe)")


@given(st.sampled_from(["resets ", "try again in ", "try again at ", "reached|"]), times)
def test_any_notice_of_a_limit_gives_a_time_or_none(opening, time):
    assert_is_clear(diagnose(agent_of("claude"), f"usage limit {opening}{time}", NOON))


@settings(max_examples=50)
@given(
    st.sampled_from([200, 302, 400, 429, 500]),
    mutated([{"error": {"code": 429, "type": "x", "message": "No.", "retryDelay": "2s"}}]),
    made_of("1", ".", "e9", "-", "nan", "Fri, ", "31 Dec ", "99999 ", "23:59:59 ", "+9999"),
)
def test_any_refusal_of_a_server_is_a_clear_error(status, body, wait):
    error = refusal(agent_of("openai"), status, json.dumps(body), {"retry-after": wait}, NOON)
    assert_is_clear(error)
