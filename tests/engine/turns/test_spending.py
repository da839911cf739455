import asyncio
import itertools

import pytest

from agentroom.engine.agents.interface import AgentError, Step, Text, ToolStarted
from agentroom.engine.attention import needs
from agentroom.engine.config.schema import Access, AllRooms, NudgeConfig, Price, Rule
from agentroom.engine.store import ledger, usage
from agentroom.engine.store.locks import Locks
from agentroom.engine.turns import admission, spending
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.turns import Allowance, Billing, Cost, ModelCall, Session
from tests.support.simulation import NOON

# A thousand tokens cost a dollar.
PRICE = Price(1000, 1000)


def add_spender(room, name="ann", calls=None, **settings):
    """Each call takes a second and costs a dollar. All but the last use a tool."""

    async def script(_, emit):
        emit(Session("s1", {}))
        for number in itertools.count(1):
            emit(Step())
            await asyncio.sleep(1)
            emit(Text(f"Step {number}. "))
            emit(ModelCall(str(number), input_tokens=1000))
            if number == calls:
                break
            emit(ToolStarted(str(number), "read", "cart.py"))
        await asyncio.sleep(1)
        return "Done."

    room.add_scripted_agent(name, script, **{"kind": "openai", "price": PRICE, **settings})


def needs_of(room, kind):
    return [need.text for need in room.status.needs if need.kind == kind]


@pytest.mark.parametrize(
    "limit", [{"daily_usd": 2.5}, {"turn_usd": 2.5}, {"daily_tokens": 2500}, {"turn_tokens": 2500}]
)
def test_the_call_that_crosses_a_limit_is_the_last_and_the_turns_work_is_kept(room, limit):
    room.limit(**limit)
    add_spender(room)
    room.send("ann")
    room.run_for(minutes=1)
    [turn] = room.turns
    assert (turn.failure, turn.cost.usd, turn.session_id) == ("budget", 3, "s1")
    assert f"(limits.{next(iter(limit))})" in turn.error
    assert room.turn(turn.id).output == "Step 1. Step 2. Step 3. "


def test_a_turn_whose_crossing_call_is_its_answer_ends_well(room):
    room.limit(turn_usd=2.5)
    add_spender(room, calls=3)
    room.send("ann")
    room.run_for(minutes=1)
    assert (room.turns[0].outcome, room.messages[-1].body) == ("ok", "Done.")


@pytest.mark.parametrize(("is_new", "failure"), [(True, "budget"), (False, None)])
def test_a_subagents_call_is_never_the_answer_but_its_figures_may_come_late(room, is_new, failure):
    async def script(_, emit):
        emit(ModelCall("1", input_tokens=1000, is_of_subagent=True))
        emit(Text("A helper is at it."))
        emit(ModelCall("2" if is_new else "1", input_tokens=3000, is_of_subagent=True))
        await asyncio.sleep(1)
        return "Done."

    room.limit(turn_usd=2.5)
    room.add_scripted_agent("ann", script, kind="openai", price=PRICE)
    room.send("ann")
    room.run_for(minutes=1)
    assert room.turns[0].failure == failure


def test_running_turns_count_for_each_other(room):
    room.limit(daily_usd=9)
    for name in ("ann", "bob", "cy"):
        add_spender(room, name)
    room.send("all")
    room.run_for(minutes=1)
    assert [(turn.failure, turn.cost.usd) for turn in room.turns] == [("budget", 3)] * 3


def test_it_is_not_nudged_and_is_no_strike_for_the_breaker(room):
    room.limit(turn_tokens=1500)
    room.configure(nudge=NudgeConfig(enabled=True))
    add_spender(room, kind="command", nudge=True, access=Access.EDIT)
    for number in range(4):
        room.send("ann", f"Try {number}.")
    room.run_for(minutes=5)
    assert [(turn.cause, turn.failure) for turn in room.turns] == [("message", "budget")] * 4
    assert room.status.agents[0].pause is None


def test_a_human_is_told_at_four_fifths_while_the_turn_runs(room):
    room.limit(daily_usd=10)
    add_spender(room)
    room.send("ann")
    room.run_for(seconds=7.5)
    assert needs_of(room, "limit") == []
    room.run_for(seconds=1)
    assert needs_of(room, "limit") == ["$8.00 of $10.00 used in the last 24h (limits.daily_usd)."]
    room.write(needs.see_all)
    room.run_for(minutes=1)
    assert needs_of(room, "limit") == []
    assert room.turns[0].warnings[0].startswith("A limit is near: $8.00 of $10.00")


def test_a_jobs_cap_is_shared_by_its_turns_and_starts_no_more_of_them(room):
    room.add_panel()
    for name in room.config.fusion.panel:
        add_spender(room, name, calls=1)
    fusion = room.fuse(usd=2)
    assert [turn.cause for turn in room.turns] == ["panel"] * 3
    assert "(--usd)" in fusion.error
    assert len(fusion.answered) == 3


def test_by_default_a_key_is_held_to_ten_dollars_and_a_subscriber_goes_on(room):
    room.limit(has_default_usd=True)
    add_spender(room, "sub", calls=12, kind="claude")
    add_spender(room, "api")
    for name in ("sub", "api", "api", "sub"):
        room.send(name)
        room.run_for(minutes=1)
    assert [(turn.agent, turn.failure, turn.cost.usd) for turn in room.turns] == [
        ("sub", None, 12),
        ("api", "budget", 10),
        ("sub", None, 12),
    ]
    assert room.drop_reasons == ["failed", "daily_limit"]
    [text] = needs_of(room, "limit")
    assert text.startswith("$10.00 of $10.00 used by API keys in the last 24h (limits.daily_usd).")
    with pytest.raises(AgentroomError, match=r"config set limits\.daily_usd"):
        room.loop.run_until_complete(room.start_asking("api"))


def test_a_jobs_own_cap_replaces_the_default_and_does_not_use_it_up(room):
    room.limit(has_default_usd=True)
    add_spender(room)
    for usd in (15, None, 2):
        room.loop.run_until_complete(room.start_asking("ann", usd=usd))
    assert [turn.cost.usd for turn in room.turns] == [15, 10, 2]


@pytest.mark.parametrize("told", [Billing.REPORTED, Billing.OVERAGE])
def test_a_subscriber_whose_turn_shows_a_bill_is_held_too(room, told):
    async def script(_, emit):
        if room.turn_count == 1:
            emit(told)
        if room.turn_count == 1 and told is Billing.OVERAGE:
            emit(Allowance(5 * 3600, 1, NOON + 3600))
        for number in range(12):
            await asyncio.sleep(1)
            emit(ModelCall(str(number), input_tokens=1000))
            emit(Step())
        await asyncio.sleep(1)
        return "Done."

    room.limit(has_default_usd=True)
    room.add_scripted_agent("ann", script, kind="claude", price=PRICE)
    for _ in range(3):
        room.send("ann")
        room.run_for(minutes=40)
    after_the_reset = [12] if told is Billing.OVERAGE else []
    assert [turn.cost.usd for turn in room.turns] == [10, *after_the_reset]


def test_a_model_with_no_price_cannot_run_on_under_a_jobs_cap(room):
    add_spender(room, kind="codex", price=None, model="house-model")
    room.loop.run_until_complete(room.start_asking("ann", usd=0.01))
    [turn] = room.turns
    assert (turn.failure, *turn.cost[2:4]) == ("budget", 0.015, "assumed")


def test_a_reserve_looks_only_at_the_windows_of_the_agents_model(room):
    week = Allowance(7 * 86400, 0.9, NOON + 3600, model="opus")
    room.add_agent("ann", lambda _, emit: emit(week) or emit(week._replace(used=0, model="")) or "")
    room.send("ann")
    room.run_for(minutes=1)

    def refusal(model):
        agent = room.config.agent("ann")._replace(model=model, reserve=0.2)
        return room.store.read(admission.reserve_refusal, agent)

    assert "90% of its opus week allowance" in refusal("claude-opus-5")
    assert refusal("sonnet") is None


def test_an_agent_with_no_price_is_a_need_once(room):
    room.limit(daily_usd=5)
    add_spender(room, calls=1, price=None, model="house-model")
    room.send("ann")
    room.run_for(minutes=1)
    [text] = needs_of(room, "unpriced")
    assert "house-model" in text
    assert "agents.ann.price" in text
    room.write(needs.see_all)
    room.send("ann", "Again.")
    room.run_for(hours=1)
    assert needs_of(room, "unpriced") == []


def test_a_price_for_each_turn_makes_a_command_count(room):
    room.limit(daily_usd=1)
    room.add_agent("ann", price=Price(turn=0.5))
    for number in range(3):
        room.send("ann", f"Try {number}.")
    room.run_for(minutes=1)
    assert [turn.cost.usd for turn in room.turns] == [0.5, 0.5]
    assert room.drop_reasons == ["daily_limit"]


def add_dollar_agent(room, name="ann"):
    """Each turn costs a dollar, known beforehand. It tells of its calls, as a CLI does."""
    add_spender(room, name, calls=3, price=Price(turn=1))


@pytest.mark.parametrize(
    ("limit", "key"), [(4.5, "limits.daily_usd"), (4, "limits.daily_usd"), (4.5, "all_rooms")]
)
def test_jobs_side_by_side_start_only_the_turns_whose_price_fits(room, tmp_path, limit, key):
    if key == "all_rooms":
        room.limit(all_rooms=AllRooms(str(tmp_path), room.config.db, daily_usd=limit))
    else:
        room.limit(daily_usd=limit)
    add_dollar_agent(room)
    asks = [room.start_asking("ann") for _ in range(7)]
    room.run_for(minutes=1)
    assert [(turn.outcome, turn.cost.usd) for turn in room.turns] == [("ok", 1)] * 4
    assert [key in str(ask.exception()) for ask in asks] == [False] * 4 + [True] * 3


@pytest.mark.parametrize(
    ("limit", "turns", "reason"),
    [({"daily_usd": 2.5}, 2, "daily_limit"), ({"turn_usd": 0.5}, 0, "failed")],
)
def test_a_message_whose_price_does_not_fit_is_dropped(room, limit, turns, reason):
    room.limit(**limit)
    for name in ("ann", "bob", "cy"):
        add_dollar_agent(room, name)
    room.send("all")
    room.run_for(minutes=1)
    assert [turn.outcome for turn in room.turns] == ["ok"] * turns
    assert room.drop_reasons == [reason] * (3 - turns)


@pytest.mark.parametrize(("usd", "turns"), [(2.5, 0), (3, 3), (4.5, 4), (5, 5)])
def test_a_panel_starts_only_if_the_prices_of_all_its_seats_fit(room, usd, turns):
    room.add_panel()
    priced = {key: each._replace(price=Price(turn=1)) for key, each in room.config.agents.items()}
    room.configure(agents=priced)
    fusion = room.fuse(usd=usd)
    assert [(turn.outcome, turn.cost.usd) for turn in room.turns] == [("ok", 1)] * turns
    assert ("(--usd)" in (fusion.error or "")) == (turns < 5)


def test_a_price_above_the_limit_for_one_turn_starts_nothing(room):
    room.limit(turn_usd=0.5)
    add_dollar_agent(room)
    with pytest.raises(AgentroomError, match=r"costs \$1.00, and limits.turn_usd allows \$0.50"):
        room.loop.run_until_complete(room.start_asking("ann"))
    assert room.turns == []


def test_a_price_counts_from_the_turns_start_and_outlives_its_process(room):
    room.add_agent("ann", turn_takes=60, price=Price(turn=1))
    room.send("ann")
    room.run_for(seconds=1)
    assert room.status.usage.day.usd == 1
    room.write(lambda tx, _: ledger.interrupt_turns(tx, room.engine._runner.name, "It died."))
    assert [(turn.outcome, *turn.cost[2:4]) for turn in room.turns] == [("interrupted", 1, "price")]


def test_a_turn_that_is_paid_for_runs_on_when_others_spend_the_rest_but_not_past_its_tokens(room):
    room.limit(daily_usd=2, turn_tokens=4500)
    add_spender(room, "ann", price=Price(turn=1))
    add_spender(room, "bob")
    room.send("all")
    room.run_for(minutes=1)
    ann, bob = room.turns
    assert (ann.cost.usd, ann.cost.tokens, bob.cost.usd) == (1, 5000, 1)
    assert ("turn_tokens" in ann.error, "daily_usd" in bob.error) == (True, True)


def test_asks_that_keep_failing_trip_the_breaker(room):
    room.add_agent("ann", AgentError("No."))
    for _ in range(3):
        room.start_asking("ann")
        room.run_for(seconds=5)
    with pytest.raises(AgentroomError, match="paused"):
        room.loop.run_until_complete(room.start_asking("ann"))
    assert room.turn_count == 3


def test_a_reserve_holds_a_gate_until_the_window_resets_and_never_a_human(room):
    def says(_, emit):
        emit(Allowance(5 * 3600, 0.85, NOON + 3600))
        return "ok"

    room.add_agent("ann", says, reserve=0.2)
    room.send("ann")
    room.run_for(minutes=1)
    room.stop_engine()
    room.add_gate("night", Rule("interval", "interval", every=60), agent="ann", every=600)
    room.send("ann", "And this.")
    room.run_for(minutes=50)
    assert [turn.cause for turn in room.turns] == ["message", "message"]
    assert [each.used for each in room.status.agents[0].allowances] == [0.85]
    room.run_for(minutes=20)
    assert room.turns[-1].cause == "gate"
    assert not room.status.agents[0].allowances


def test_the_bound_names_the_tightest_limit_and_whom_it_does_not_hold_for(room):
    room.limit(daily_usd=10, turn_usd=2)
    room.add_agent("ann", lambda _, emit: emit(Cost(4000, 0)) or "ok", price=PRICE)
    room.add_agent("far", kind="codex", command=("ssh", "box", "codex"))
    room.add_agent("script")
    room.send("ann")
    room.run_for(minutes=1)

    def bound(turns, usd=None):
        return room.store.read(spending.bound_text, room.config, room.config.agents, turns, usd)

    assert bound(9) == (
        "Spending stops after $6.00 (limits.daily_usd), or a turn later for far, "
        "not counting script (no price)."
    )
    assert bound(2).startswith("Spending stops after $4.00 (limits.turn_usd)")
    assert bound(2, 0.5).startswith("Spending stops after $0.50 (--usd)")


@pytest.mark.parametrize("limit", [{"daily_turns": 5}, {"daily_usd": 5}])
def test_no_other_room_can_count_between_this_rooms_count_and_its_commit(room, tmp_path, limit):
    room.limit(all_rooms=AllRooms(str(tmp_path / "rooms"), room.config.db, **limit))
    (tmp_path / "rooms").mkdir()
    others = Locks(str(tmp_path / "rooms"))

    def count(tx, config):
        usage.current(tx, config.limits)
        return others.is_held("turns")

    assert (room.write(count), others.is_held("turns")) == (True, False)
