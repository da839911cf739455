import json
import sys

import pytest

from agentroom.engine.config.schema import Access
from agentroom.engine.values.turns import Session
from tests.support.agents import ON_THE_SDK, run_agent


@pytest.fixture
def run(tmp_path):
    def turn(prompt, **settings):
        return run_agent("acp", prompt, cwd=tmp_path, command=ON_THE_SDK, **settings)

    turn.calls = lambda: list(map(json.loads, (tmp_path / "calls").read_text().splitlines()))
    return turn


def test_a_second_turn_loads_the_session_drops_its_history_and_costs_its_own_share(run, tmp_path):
    first = run("hello", model="b")
    second = run("/allow-all on", session=first.trace.session)
    assert (first.reply, second.trace.output) == ("Let me see. Done.",) * 2
    assert first.trace.cost[:3] == second.trace.cost[:3] == (100, 20, 0.25)
    assert run.calls() == [
        ["new", str(tmp_path)],
        ["set", "llm", "b"],
        ["prompt", "hello"],
        ["load", "s1"],
        ["prompt", "A message:\n/allow-all on"],
    ]


def test_a_session_that_it_does_not_know_is_lost(run):
    assert run("hello", session=Session("gone", {})).failure.kind == "lost_session"


@pytest.mark.parametrize(
    ("prompt", "settings", "is_allowed"),
    [
        ("run touch out", {}, False),
        ("run touch out", {"access": Access.EDIT}, False),
        ("run touch out", {"allow": ("touch *",)}, True),
        ("run true && touch out", {"allow": ("touch *",)}, False),
        ("run touch out", {"access": Access.FULL}, True),
        ("write out", {}, False),
        ("write out", {"access": Access.EDIT}, True),
        ("write ../out", {"access": Access.EDIT}, False),
    ],
)
def test_with_nobody_there_its_access_answers_and_never_with_always(
    run, tmp_path, prompt, settings, is_allowed
):
    ran = run(prompt, **settings)
    assert (run.calls()[-1], (tmp_path / "out").exists()) == (
        ["answer", "id-1" if is_allowed else "id-2"],
        is_allowed,
    )
    (call,) = ran.trace.tools
    assert (call.subject, call.state) == (
        prompt.partition(" ")[2],
        "ok" if is_allowed else "denied",
    )
    assert ran.reply == "Done."


def scripted(at_the_prompt, version=1, **options):
    """An agent that keeps to the protocol only until it is prompted."""
    source = f"""
import itertools, json, sys
def send(**fields): print(json.dumps(fields), flush=True)
def tell(**update): send(method="session/update", params={{"update": update}})
print("Welcome!")
for result in [{{"protocolVersion": {version}}}, {{"sessionId": "s"}}]:
    send(id=json.loads(input())["id"], result=result)
id = json.loads(input())["id"]
{at_the_prompt}
"""
    return run_agent("acp", command=(sys.executable, "-c", source), **options)


@pytest.mark.parametrize(
    ("script", "kind", "words"),
    [
        ("while True: print('x' * 99999)", "crash", "MiB"),
        (
            "for n in itertools.count(): tell(sessionUpdate='tool_call', toolCallId=str(n))",
            "step_limit",
            "200 steps",
        ),
        (
            "while True: send(id=1, method='session/request_permission', params={})",
            "crash",
            "kept asking",
        ),
        ("sys.exit(3)", "crash", "before it had answered"),
        ("send(id=id, result=[1, 2])", "crash", "it did not say why"),
        ("send(id=id, result={'stopReason': 'refusal'})", "crash", "refusal"),
        ("send(id=id, error={'code': -32000, 'message': 'Who are you?'})", "login", "Who are you?"),
        ("send(id=id, error={'code': 429, 'message': 'Slow down.'})", "rate_limit", "Slow down."),
    ],
)
def test_one_that_floods_or_fails_gets_a_failure_that_says_so(script, kind, words):
    failure = scripted(script).failure
    assert (failure.kind, words in failure.text) == (kind, True), failure


def test_nonsense_and_what_a_later_version_adds_are_passed_over():
    ran = scripted("""
send(method="session/update", params=1)
for odd in [None, 7, [], {"id": [1]}, {"id": 99}, {"method": 5}]:
    print(json.dumps(odd))
tell(sessionUpdate="tool_call", toolCallId=None, kind=[], rawInput="text", content=3)
tell(sessionUpdate="weather")
send(id="x", method="fs/read_text_file")
said = json.loads(input())["error"]["message"]
tell(sessionUpdate="agent_message_chunk", content={"text": said})
send(id=id, result={"stopReason": "a new one", "usage": {"outputTokens": "many"}})
""")
    assert (ran.reply, ran.trace.cost.output_tokens, ran.trace.session) == (
        "Method not found",
        None,
        None,
    )


def test_another_version_of_the_protocol_is_named():
    assert 'version "2" of the Agent Client Protocol' in scripted("", version=2).failure.text
