import pytest

from agentroom.engine import guards
from agentroom.engine.agents.interface import AgentError
from agentroom.engine.config.schema import Limits, Price
from agentroom.engine.values.turns import Cost, FailureKind, Totals, Usage, Window
from tests.support.simulation import NOON


def test_a_fast_loop_ends_at_the_hop_window(room):
    room.add_agents_who_keep_asking_each_other("ann", "bob")
    room.send("ann")
    room.run_for(hours=24)
    assert room.turn_count == 7
    assert room.drop_reasons == ["hop_window"]


def test_a_slow_loop_ends_at_the_thread_budget(room):
    room.add_agents_who_keep_asking_each_other("ann", "bob", turn_takes=60)
    room.send("ann")
    room.run_for(hours=24)
    assert room.turn_count == 9
    assert room.drop_reasons == ["thread_budget"]


@pytest.mark.parametrize(("turn_takes", "turns"), [(1, 7), (60, 9)])
def test_a_ring_of_three_stops_too(room, turn_takes, turns):
    room.add_agents_who_keep_asking_each_other("ann", "bob", "cat", turn_takes=turn_takes)
    room.send("ann")
    room.run_for(hours=24)
    assert (room.turn_count, len(room.drops)) == (turns, 1)


def test_agents_who_all_answer_everyone_stop(room):
    for name in ("ann", "bob", "cat", "dan"):
        room.add_agent(name, lambda request, _: f"@all turn {request.env['AGENTROOM_TURN']}", 100)
    room.send("ann")
    room.run_for(hours=24)
    assert (room.turn_count, set(room.drop_reasons)) == (7, {"hop_window"})
    assert {message.state for message in room.messages} == {"done", "dropped"}


def test_restarting_the_engine_refills_no_window(room):
    room.add_agents_who_keep_asking_each_other("ann", "bob")
    room.send("ann")
    room.run_for(seconds=30)
    room.stop_engine()
    room.send("ann")
    room.run_for(seconds=30)
    assert room.turn_count == 8
    assert room.drop_reasons == ["hop_window", "hop_window"]


def test_without_humans_wait_a_full_window_drops_a_humans_message_for_good(room):
    room.limit(humans_wait=False)
    room.add_agent("ann")
    for _ in range(13):
        room.send("ann")
    room.run_for(hours=1)
    (dropped,) = room.drops
    assert room.turn_count == 12
    assert dropped.drop.reason == "dispatch_window"
    assert dropped.drop.detail == "12 of 12 turns used in the last 5m. Next slot in 4m48s."
    assert dropped.drop.counts == ((12, 300), (12, 12), (0, 6), (0, 8))


def test_the_window_slides_and_a_drop_uses_no_slot(room):
    room.limit(dispatches=1, humans_wait=False)
    room.add_agent("ann")
    for wait in (299, 2, 1):
        room.send("ann")
        room.run_for(seconds=wait)
    assert [m.state for m in room.messages if m.recipient.is_bot] == ["done", "dropped", "done"]


def test_a_message_meets_the_guards_only_when_its_agent_is_free(room):
    room.limit(dispatches=1, window=60)
    room.add_agent("ann", turn_takes=100)
    room.send("ann")
    room.send("ann")
    room.run_for(minutes=10)
    assert (room.turn_count, room.drops) == (2, [])


def test_the_daily_limit_bounds_whatever_keeps_starting_threads(room):
    room.limit(daily_turns=5)
    room.add_agent("ann")
    for _ in range(7):
        room.send("ann")
        room.run_for(hours=1)
    assert room.drop_reasons == ["daily_limit"] * 2
    room.run_for(hours=17.5)
    room.send("ann")
    room.run_for(minutes=1)
    assert room.turn_count == 6


@pytest.mark.parametrize(
    ("limit", "detail"),
    [
        (
            {"daily_tokens": 2000},
            "2,200 of 2,000 tokens used in the last 24h (limits.daily_tokens).",
        ),
        ({"daily_usd": 0.5}, "$0.60 of $0.50 used in the last 24h (limits.daily_usd)."),
    ],
)
def test_tokens_and_dollars_are_daily_limits_too(room, limit, detail):
    room.limit(**limit)
    room.add_agent("ann", lambda _, emit: emit(Cost(1000, 100)) or "ok", price=Price(200, 1000))
    for _ in range(3):
        room.send("ann")
    room.run_for(minutes=1)
    assert [message.drop[:2] for message in room.drops] == [("daily_limit", detail)]


def test_a_human_who_writes_in_a_thread_renews_its_budget(room):
    room.limit(thread_hops=2)
    room.add_agents_who_keep_asking_each_other("ann", "bob")
    room.send("ann")
    room.run_for(minutes=1)
    room.send("ann", thread=1)
    room.run_for(minutes=1)
    assert [message.hop for message in room.messages if message.hop] == [1, 2, 1, 2]


@pytest.mark.parametrize(("echo", "turns", "reasons"), [(True, 3, ["echo"]), (False, 4, [])])
def test_a_repeated_hop_is_an_echo_whatever_its_case_and_spacing(room, echo, turns, reasons):
    room.limit(echo=echo)
    room.add_agent("ann", ["@bob Thank you", "@BOB  thank\nYOU"])
    room.add_agent("bob", ["welcome"])
    room.send("ann")
    room.run_for(minutes=1)
    assert (room.turn_count, room.drop_reasons) == (turns, reasons)


def test_the_same_text_from_a_human_or_in_another_thread_is_no_echo(room):
    room.add_agent("ann", "@bob look")
    room.add_agent("bob", "NO_REPLY")
    room.send("bob", "again")
    room.send("bob", "again", thread=1)
    room.send("ann")
    room.send("ann")
    room.run_for(minutes=1)
    assert (room.turn_count, room.drops) == (6, [])


def test_where_several_guards_trip_the_reason_is_the_first():
    request = guards.Delivery(is_hop=True, thread_hops=8, is_echo=True)
    usage = Usage(NOON, Totals(turns=300), Window(12, NOON + 1), Window(6, NOON + 1))
    limits, reasons = Limits(), []
    for lifted in ("daily_turns", "dispatches", "hops", "thread_hops"):
        reasons.append(guards.refusal(request, usage, limits).reason)
        limits = limits._replace(**{lifted: 999})
    reasons.append(guards.refusal(request, usage, limits).reason)
    assert reasons == ["daily_limit", "dispatch_window", "hop_window", "thread_budget", "echo"]


def test_a_hung_turn_is_ended_by_its_clock(room):
    room.add_agent("ann", turn_takes=9999)
    room.send("ann")
    room.run_for(hours=1)
    (turn,) = room.turns
    assert (turn.outcome, turn.elapsed(0)) == ("timeout", pytest.approx(150))
    assert room.drop_reasons == ["timeout"]


def test_an_agent_does_one_task_at_a_time_in_order_while_others_run_beside_it(room):
    room.add_agent("ann", turn_takes=10, raw=True)
    room.add_agent("bob", turn_takes=10, raw=True)
    for to, body in [("ann", "1"), ("ann", "2"), ("bob", "3"), ("ann", "4")]:
        room.send(to, body)
    room.run_for(minutes=1)
    assert room.prompts == ["1", "3", "2", "4"]
    assert [round(turn.started_at - NOON) for turn in room.turns] == [0, 0, 10, 20]


def test_three_failures_in_a_row_pause_an_agent_and_its_messages_wait(room):
    crash = AgentError("It crashed.")
    room.add_agent("ann", [crash, crash, "fine", crash, TimeoutError(), crash, crash, "fine"])
    for _ in range(8):
        room.send("ann")
    room.run_for(hours=5)
    (ann,) = room.status.agents
    assert (room.turn_count, ann.waiting) == (6, 2)
    assert ann.pause.reason == "3 failures in a row: It crashed."

    room.resume("ann")
    room.run_for(minutes=1)
    assert (room.turn_count, room.status.agents[0].state) == (8, "idle")


def test_stopping_an_agent_does_not_trip_its_breaker(room):
    room.add_agent("ann", AgentError("It crashed."), turn_takes=100)
    for _ in range(3):
        room.send("ann")
        room.run_for(seconds=1)
        room.stop("ann")
        room.run_for(seconds=1)
    room.send("ann")
    room.run_for(minutes=5)
    assert room.drop_reasons == [*["cancelled"] * 3, "failed"]
    assert room.status.agents[0].state == "idle"


def test_one_refused_login_pauses_an_agent_until_a_human_resumes_it(room):
    room.add_agent("ann", AgentError("Log in.", FailureKind.LOGIN))
    room.send("ann")
    room.send("ann")
    room.run_for(hours=48)
    assert room.turn_count == 1
    assert room.status.agents[0].pause == ("login refused: Log in.", None, False)


@pytest.mark.parametrize(
    ("resets_at", "lifts_after"),
    [(NOON + 900, 900), (None, 3601), (NOON - 5, 3601), (NOON * 1000, 3601)],
)
def test_a_quota_pause_lifts_by_itself(room, resets_at, lifts_after):
    room.add_agent("ann", [AgentError("Used up.", FailureKind.QUOTA, resets_at), "back"])
    room.send("ann")
    room.send("ann")
    room.run_for(hours=2)
    assert [round(turn.started_at - NOON) for turn in room.turns] == [0, lifts_after]


def test_a_quota_pause_does_not_lift_a_humans_pause(room):
    room.add_agent("ann", AgentError("Used up.", FailureKind.QUOTA), turn_takes=10)
    room.send("ann")
    room.run_for(seconds=1)
    room.pause("ann")
    room.run_for(hours=2)
    assert room.status.agents[0].pause == ("paused by user", None, True)


def test_a_text_whose_turn_failed_is_no_echo_when_it_comes_again(room):
    room.add_agent("ann", [AgentError("crashed"), "fine"])
    room.send("ann", "run the tests", sender="ci")
    room.send("ann", "run the tests", sender="ci", thread=1)
    room.run_for(minutes=1)
    assert room.drop_reasons == ["failed"]


def test_a_daily_limit_says_how_many_turns_it_could_not_measure():
    usage = Usage(NOON, Totals(turns=5, tokens=100, unmeasured=2))
    assert guards.daily_limit_reached(usage, Limits(daily_tokens=100)) == (
        "100 of 100 tokens used in the last 24h, besides 2 turns that could not be measured "
        "(limits.daily_tokens)."
    )
