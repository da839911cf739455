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


def scripted(at_the_prompt, version=1, about=None, opened=None, once_open="", **options):
    """An agent that keeps to the protocol only until it is prompted. `told` has its settings."""
    results = [{"protocolVersion": version, **(about or {})}, {"sessionId": "s", **(opened or {})}]
    source = f"""
import itertools, json, sys, time
def send(**fields): print(json.dumps(fields), flush=True)
def tell(**update): send(method="session/update", params={{"update": update}})
def say(text, **more): tell(sessionUpdate="agent_message_chunk", content={{"text": text}}, **more)
def end(**more): send(id=id, result={{"stopReason": "end_turn", **more}})
def ask(call, options=({{"kind": "allow_once", "optionId": "yes"}},)):
    params = {{"toolCall": {{"toolCallId": str(call), **call}}, "options": options}}
    send(id="q", method="session/request_permission", params=params)
    return json.loads(input())["result"]["outcome"].get("optionId", "no")
print("Welcome!")
for result in {results}:
    send(id=json.loads(input())["id"], result=result)
{once_open}
told = []
while (message := json.loads(input()))["method"] != "session/prompt":
    told.append(choice := list(message["params"].values())[-1])
    is_refused = choice in ("yolo", "manual", "nonsense")
    send(id=message["id"], **{{"error" if is_refused else "result": {{"message": "No"}}}})
id = message["id"]
{at_the_prompt}
"""
    return run_agent("acp", command=(sys.executable, "-c", source), **options)


TELLS_ITS_SETTINGS = "say(' '.join(told) or 'nothing'); end()"


def modes(current, *others):
    available = [{"id": each, "name": each} for each in (*others, current)]
    return {"modes": {"currentModeId": current, "availableModes": available}}


def option(category, current, **names):
    group = {"group": "all", "options": [{"value": v, "name": name} for name, v in names.items()]}
    about = {"id": "x", "category": category, "currentValue": current}
    return {"configOptions": [{**about, "options": [group]}]}


CLAUDE = modes("auto", "plan", "acceptEdits", "default", "bypassPermissions")
NAMED_CODEX = {"agentInfo": {"name": "@agentclientprotocol/codex-acp"}}
CODEX = modes("read-only", "agent", "workspace-write", "agent-full-access")


@pytest.mark.parametrize(
    ("opened", "access", "told"),
    [
        (CLAUDE, "read", "default"),
        (CLAUDE, "edit", "default"),
        (CLAUDE, "full", "bypassPermissions"),
        (CODEX, "read", "nothing"),
        (CODEX, "edit", "workspace-write"),
        (CODEX, "full", "agent-full-access"),
        (modes("auto", "default", "yolo"), "full", "yolo default"),
        (modes("yolo", "plan"), "read", "plan"),
        (option("mode", "build", Build="build", Plan="plan"), "read", "nothing"),
        (option("mode", "code", Code="code", Ask="ask"), "read", "ask"),
    ],
)
def test_its_mode_is_set_from_its_access(opened, access, told):
    assert scripted(TELLS_ITS_SETTINGS, opened=opened, access=Access(access)).reply == told


def test_one_that_will_not_leave_a_wide_mode_gets_no_prompt():
    ran = scripted(TELLS_ITS_SETTINGS, opened=modes("auto", "manual"))
    assert 'It refused the mode "manual": No.' in ran.failure.text


def test_a_model_is_found_by_its_name_and_a_refused_one_names_the_choices():
    opened = option("model", "a(openai)", A="a(openai)", Big="$runtime|openai|b-1(openai)")
    for name in ("b-1", "big"):
        ran = scripted(TELLS_ITS_SETTINGS, opened=opened, model=name)
        assert ran.reply == "$runtime|openai|b-1(openai)"
    assert "to one of: a, b-1." in scripted("", opened=opened, model="nonsense").failure.text


def test_a_yes_is_never_the_one_that_switches_its_mode():
    ran = scripted("""
ids = ["once_and_switch_mode", "once", "once_more"]
say(ask({"kind": "think"}, [{"kind": "allow_once", "optionId": each} for each in ids])); end()
""")
    assert ran.reply == "once"


def test_a_call_is_approved_only_if_all_that_it_names_is_in_the_folder(tmp_path):
    inside = [{"path": f"{tmp_path}/a.py"}]
    approved = [
        {"kind": "read", "rawInput": {"file_path": "a.py"}},
        {"kind": "read", "rawInput": {"uri": f"file://{tmp_path}/a.py"}},
        {"kind": "search", "rawInput": {"pattern": "def .*"}},
        {"kind": "edit", "rawInput": {"path": "a.py", "content": "/* A comment. */"}},
        {"kind": "execute", "rawInput": {"command": "make", "cwd": f"{tmp_path}/src"}},
    ]
    refused = [
        {"kind": "read", "rawInput": {"file_path": "../secret"}},
        {"kind": "read", "rawInput": {"what": [{"name": "/secret"}]}, "locations": inside},
        {"kind": "read", "rawInput": {"uri": "file:///secret"}},
        {"kind": "read", "rawInput": {"path": "$HOME/secret"}},
        {"kind": "read", "rawInput": {"path": "https://example.invalid/"}},
        {"kind": "read", "rawInput": {"command": "cat a.py | sh"}, "locations": inside},
        {"kind": "read", "title": "/secret"},
        {"kind": "search", "rawInput": {"pattern": "../*"}},
        {"kind": "move", "rawInput": {"destination": "../a.py"}, "locations": inside},
        {"kind": "edit", "rawInput": {"patch": "Of any file.", "cwd": "."}},
        {"kind": "edit", "rawInput": {"path": ".Git/hooks/pre-commit"}},
        {"kind": "edit", "rawInput": {"path": ".qwen/settings.json"}},
        {"kind": "execute", "rawInput": {"command": "make", "cwd": ".."}},
    ]
    script = f"say(' '.join([ask(call) for call in {approved + refused}])); end()"
    ran = scripted(script, cwd=tmp_path, access=Access.EDIT, allow=("make",))
    assert ran.reply.split() == ["yes"] * len(approved) + ["no"] * len(refused)


@pytest.mark.parametrize("before_the_rest", ["time.sleep(0.03)", "sys.stdin.read()"])
def test_words_that_come_after_the_end_belong_to_the_reply(before_the_rest):
    ran = scripted(f"say('Drop the old table'); end(); {before_the_rest}; say(' after the backup')")
    assert ran.reply == "Drop the old table after the backup"


def test_history_that_comes_after_a_load_is_not_the_reply():
    ran = scripted(
        "say('New.'); end()",
        about={"agentCapabilities": {"loadSession": True}},
        once_open="time.sleep(0.4); say('Old.'); say('Older.')",
        session=Session("s", {}),
    )
    assert (ran.reply, ran.trace.output) == ("New.", "New.")


def test_the_tokens_of_each_call_are_counted_and_a_subagents_words_are_not_the_reply():
    ran = scripted(
        """
usage = {"inputTokens": 100, "outputTokens": 20, "thoughtTokens": 5, "cachedReadTokens": 40}
say("Of a sub-agent.", _meta={"parentToolCallId": "c", "usage": {**usage, "totalTokens": 125}})
say("Done."); say("", _meta={"usage": {**usage, "totalTokens": 120}}); end()
""",
        opened=option("model", "$runtime|openai|b-1(openai)"),
    )
    cost = ran.trace.cost
    assert (ran.reply, *cost[:2], cost.cached_tokens, cost.model) == ("Done.", 200, 45, 80, "b-1")


@pytest.mark.parametrize(
    ("ending", "tokens", "is_partial"),
    [
        ("end(usage={'inputTokens': 100, 'outputTokens': 20})", (100, 20), False),
        ("sys.exit(1)", (120, 0), True),
    ],
)
def test_codex_is_estimated_until_it_gives_its_sum(ending, tokens, is_partial):
    used = "tell(sessionUpdate='usage_update', used=120)"
    ran = scripted(f"{used}; say('Done.'); {used}; {ending}", about=NAMED_CODEX)
    assert (ran.trace.cost[:2], ran.trace.cost.is_partial) == (tokens, is_partial)


def test_codexs_warning_is_no_part_of_its_reply_and_its_error_is_a_failure():
    words = "say('Warning: Unknown model.'); say('Warning: it is hot.', messageId='m')"
    assert scripted(f"{words}; end()", about=NAMED_CODEX).reply == "Warning: it is hot."
    status = {"codex": {"threadStatus": {"type": "systemError"}}}
    fails = f"tell(sessionUpdate='session_info_update', _meta={status}); say('status 429'); end()"
    assert scripted(f"{words}; {fails}", about=NAMED_CODEX).failure.kind == "rate_limit"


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
