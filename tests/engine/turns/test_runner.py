import asyncio

from agentroom.engine.agents.interface import (
    AgentError,
    NewPassage,
    Stderr,
    Text,
    ToolEnded,
    ToolStarted,
)
from agentroom.engine.config.schema import Price
from agentroom.engine.values.figures import totals_text
from agentroom.engine.values.turns import Basis, Cost, ToolState

KEY = "sk-planted-0123456789"


def one_event_a_second(*events, reply="done"):
    async def script(_, emit):
        for event in events:
            emit(event)
            await asyncio.sleep(1)
        return reply

    return script


def seen_each_second(room, seconds):
    room.send("ann")
    room.run_for(seconds=0.5)
    for _ in range(seconds):
        yield room.turn(1)
        room.run_for(seconds=1)


def test_a_turn_is_on_the_ledger_before_its_agent_starts(room):
    room.add_agent("ann", lambda *_: f"{room.turns[0].outcome} {room.messages[0].state}", 0)
    room.send("ann")
    room.run_for(seconds=1)
    assert room.messages[1].body == "running running"


def test_output_and_the_current_tool_reach_the_store_while_the_turn_runs(room):
    events = [
        Text("Let me look."),
        ToolStarted("1", "Read", "cart.py"),
        ToolEnded("1", ToolState.OK),
        NewPassage(),
        Text("Found"),
    ]
    room.add_scripted_agent("ann", one_event_a_second(*events))
    assert [(live.output, live.turn.activity) for live in seen_each_second(room, 5)] == [
        ("Let me look.", None),
        ("Let me look.", "Read cart.py"),
        ("Let me look.", None),
        ("Let me look.", None),
        ("Let me look.\n\nFound", None),
    ]


def test_no_reply_never_reaches_a_viewer_half_streamed(room):
    room.add_scripted_agent(
        "ann", one_event_a_second(*map(Text, ["**NO", "_REP", "LY**", " Wait"]))
    )
    assert [live.output for live in seen_each_second(room, 4)] == ["", "", "", "Wait"]


def test_a_turn_that_times_out_keeps_what_it_showed_and_spent(room):
    events = [Text("half"), Stderr("warning"), Cost(10, 2, 0.5), *[Text("")] * 9]
    room.add_scripted_agent("ann", one_event_a_second(*events), timeout=5)
    room.send("ann")
    room.run_for(minutes=1)
    turn, _, output, stderr, _ = room.turn(1)
    assert (turn.outcome, turn.cost[:3], output, stderr) == (
        "timeout",
        (10, 2, 0.5),
        "half",
        "warning",
    )


def test_an_answer_that_came_in_time_counts_though_the_engine_was_suspended(room):
    async def answers_unheard(*_):
        room.loop.elapsed += 600
        await asyncio.sleep(0.1)
        return "in time"

    room.add_scripted_agent("ann", answers_unheard)
    room.send("ann")
    room.run_for(minutes=20)
    assert room.messages[-1].body == "in time"


def test_a_price_is_the_agents_own_or_else_computed_or_else_unknown(room):
    for name, cost, price in [
        ("ann", Cost(1000, 100, 0.5, Basis.LIST), Price(3, 15)),
        ("bob", Cost(1000, 100), Price(3, 15)),
        ("cat", Cost(1000, 100), None),
        ("dan", Cost(), Price(3, 15)),
    ]:
        room.add_scripted_agent(name, one_event_a_second(cost), price=price)
    room.send("all")
    room.run_for(seconds=5)
    assert [turn.cost[2:4] for turn in room.turns] == [
        (0.5, "list"),
        (0.0045, "price"),
        (None, None),
        (None, None),
    ]
    assert (
        totals_text(room.status.usage.day)
        == "4 turns, at least 3.3k tokens, $0.50 at list price, plus 2 turns with no price"
    )


def test_a_fault_in_a_kind_fails_its_own_turn_and_no_other(room):
    room.add_agent("ann", KeyError("bug"))
    room.add_agent("bob")
    room.send("all")
    room.run_for(seconds=5)
    assert [(turn.outcome, turn.error) for turn in room.turns] == [
        ("failed", "agentroom could not run it: KeyError('bug')"),
        ("ok", None),
    ]


def test_half_a_surrogate_pair_is_stored_as_a_replacement(room):
    room.add_agent("ann", "cut \ud83d")
    room.send("ann")
    room.run_for(seconds=5)
    assert room.messages[1].body == "cut \ufffd"


def test_a_key_that_an_agent_echoes_is_never_stored(room, tmp_path, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", KEY)
    events = [Text(KEY[:15]), Text(KEY[15:]), Stderr(KEY), ToolStarted("1", "Bash", KEY)]
    room.add_scripted_agent("ann", one_event_a_second(*events, reply=f"it is {KEY}"))
    room.add_agent("bob", AgentError(f"bad key {KEY}"))
    room.send("all")
    room.run_for(seconds=10)
    assert room.messages[-1].body == "it is [redacted]"
    assert KEY[:12].encode() not in b"".join(
        f.read_bytes() for f in tmp_path.glob("room.db*") if f.is_file()
    )


def test_an_agent_is_told_who_it_is_and_why_it_runs(room, monkeypatch):
    monkeypatch.setenv("UNWANTED", "1")
    room.add_agent("ann", env={"UNWANTED": None, "WANTED": "1", "AGENTROOM_TURN": None})
    room.send("ann", sender="ci")
    room.run_for(seconds=5)
    env = room.requests[0].env
    names = ["AGENTROOM_AGENT", "AGENTROOM_FROM", "AGENTROOM_TURN", "AGENTROOM_CAUSE", "WANTED"]
    assert [env[name] for name in names] == ["ann", "ci", "1", "message", "1"]
    assert "UNWANTED" not in env


def test_a_word_in_a_variable_that_is_named_like_a_key_is_left_alone(room, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "production")
    room.add_agent("ann", "deploy to production")
    room.send("ann")
    room.run_for(seconds=5)
    assert room.messages[-1].body == "deploy to production"


def test_a_key_that_an_error_cites_in_part_is_redacted_too(room, monkeypatch):
    key = KEY + "x" * 99
    monkeypatch.setenv("VENDOR_API_KEY", key)
    room.add_agent("ann", AgentError(f"bad key {key[:60]}… or {key}!"))
    room.send("ann")
    room.run_for(seconds=5)
    assert room.turns[0].error == "bad key [redacted]… or [redacted]!"
