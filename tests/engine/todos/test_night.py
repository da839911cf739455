"""Nights on the virtual clock: quotas, reserves, the window, the bounds and a gate."""

import asyncio
import json
from pathlib import Path

import pytest

from agentroom.engine.agents.interface import AgentError, Step, ToolEnded, ToolStarted
from agentroom.engine.config.schema import (
    Access,
    OrchestrateConfig,
    Price,
    ReviewConfig,
    Rule,
    TodoConfig,
)
from agentroom.engine.review import replies
from agentroom.engine.store import attempts, prune, scores, todos
from agentroom.engine.todos import controls, prompts, summary
from agentroom.engine.todos.situation import situation
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.times import DAY, HOUR, MINUTE
from agentroom.engine.values.turns import (
    Allowance,
    FailureKind,
    ModelCall,
    ToolState,
)
from tests.support.checkout import CART
from tests.support.reviews import finding, finds
from tests.support.simulation import NOON


def out_of_quota(hours):
    return AgentError("Usage limit reached.", FailureKind.QUOTA, NOON + hours * HOUR)


def test_an_agent_out_of_quota_gives_way_and_the_review_waits_for_its_reset(shift, room):
    shift.surprises["ann"] = [out_of_quota(3)]
    shift.add()
    assert shift.run().is_success
    assert shift.causes == ["ann child", "bob child", "ann review"]
    assert room.turns[2].started_at == pytest.approx(NOON + 3 * HOUR, abs=1)
    assert [each.tried for each in room.store.read(scores.of_agents)] == [0, len(shift.todos)]


def test_with_no_other_agent_the_todo_waits_for_the_reset_while_the_others_run(shift, room):
    room.configure(todo=TodoConfig(review=False))
    shift.surprises["ann"] = [out_of_quota(3)]
    shift.add(agents=["ann"])
    shift.add()
    shift.run(until=NOON + 4 * HOUR)
    assert [(turn.job, turn.agent) for turn in room.turns] == [(1, "ann"), (2, "bob"), (1, "ann")]


def test_a_reset_after_the_nights_end_is_not_waited_for(shift, room):
    shift.surprises["ann"] = [out_of_quota(9)]
    shift.add(agents=["ann"])
    assert not shift.run(until=NOON + 4 * HOUR).is_success
    assert (shift.states, room.clock() < NOON + HOUR) == (["waiting"], True)
    assert "quota used up" in shift.todos[0].reason_text
    assert "todo 1: unfinished: Work." in [need.line for need in room.status.needs]


def test_an_agent_under_its_reserve_is_left_alone(shift, room):
    room.configure(todo=TodoConfig(review=False))
    shift.add_agent("ann", reserve=0.2)
    shift.surprises["ann"] = [Allowance(5 * HOUR, 0.9, NOON + 5 * HOUR)]
    shift.add(2)
    shift.run()
    assert shift.causes == ["ann child", "bob child"]


def test_a_todo_that_fails_names_the_tool_call_that_was_denied(shift, room):
    async def is_denied(request, emit):
        if not shift.room.turns[1:]:
            emit(ToolStarted("1", "bash", "make generate"))
            emit(ToolEnded("1", ToolState.DENIED))
        return "Done."

    shift.add_agent("ann", is_denied)
    shift.add(agents=["ann"])
    (status,) = shift.run().todos
    assert status.todo.reason_text == "It changed nothing."
    assert "make generate" in " ".join(summary.remarks(status, room.config))


def test_a_turn_that_times_out_is_not_nudged(shift):
    shift.add_agent("ann", timeout=MINUTE)
    shift.add_agent("cy", access=Access.READ)
    shift.room.configure(review=ReviewConfig(("cy",)))
    shift.add()
    shift.run()
    assert shift.causes == ["ann child", "bob child", "cy review"]


def test_the_window_is_waited_for_and_a_panel_is_cut_to_fit_it(shift, room):
    shift.add_agent("cy")
    room.limit(dispatches=1, window=12 * MINUTE)
    shift.add(2)
    assert shift.run().is_success
    assert [round((turn.started_at - NOON) / MINUTE) for turn in room.turns] == [0, 12, 24, 36]


def test_a_running_todo_names_each_of_its_steps_and_when_that_began(shift, room, monkeypatch):
    def look():
        status = room.store.read(todos.status, 1)
        if status.todo.state == "running":
            step, text, since = summary.activity(status)
            steps.setdefault(f"{step}: {text}", round((since - NOON) / MINUTE))

    async def check(command, place, *_):
        look()
        is_whole = Path(place.folder, "cart.py").read_text().strip() == CART.strip()
        return CheckResult(command, None if is_whole else "exited 1", 1, "")

    async def turn(request, _):
        look()
        await asyncio.sleep(10 * MINUTE)
        if request.env["AGENTROOM_CAUSE"] != "child":
            return '{"findings": []}'
        Path(request.agent.cwd, "test_cart.py").write_text("assert 1")
        Path(request.agent.cwd, "tax.py").write_text("RATE = 1")
        return "Done."

    steps = {}
    monkeypatch.setattr("agentroom.engine.checks.run_check", check)
    room.configure(todo=TodoConfig(check="pytest"), orchestrate=OrchestrateConfig(setup="make"))
    room.limit(dispatches=1, window=HOUR)
    shift.add_agent("ann", turn)
    shift.add_agent("bob", turn)
    shift.add()
    night = shift.start(is_anyway=True)
    room.run_for(minutes=30)
    look()
    room.loop.run_until_complete(night)
    assert steps == {
        "setup: The setup is running.": 0,
        "turn: ann is working.": 0,
        "check: The check is running.": 10,
        "proof: The proof is running: old tests on new code, and new on old.": 10,
        "waiting: Its next turn waits for the window, until 13:00.": 10,
        "review: bob is reviewing it.": 60,
    }
    done = room.store.read(todos.status, 1)
    assert summary.activity(done).text.startswith("Its last step has ended")


def test_after_until_none_starts_and_one_that_has_begun_ends(shift):
    shift.add(3)
    assert shift.run(until=NOON + 25 * MINUTE).is_success
    assert shift.states == ["ready", "ready", "waiting"]
    assert shift.todos[2].reason_text == "It was not started before 12:25."


def test_one_cap_pays_for_all_the_todos_and_their_reviews_and_the_next_night_carries_on(shift):
    shift.add(3)
    shift.run(usd=3)
    assert (shift.states, len(shift.causes)) == (["ready", "waiting", "waiting"], 3)
    assert "$3.00 of $3.00" in shift.todos[1].reason_text
    assert shift.run().is_success
    assert shift.states == ["ready"] * 3


def test_a_night_that_can_start_no_todo_is_no_success(shift):
    for name in ("ann", "bob"):
        shift.add_agent(name, price=Price(turn=1))
    shift.add()
    assert not shift.run(usd=0.5).is_success
    assert (shift.states, shift.causes) == (["waiting"], [])


@pytest.mark.parametrize("parallel", [1, 4])
def test_a_cap_with_no_room_for_a_known_price_leaves_the_rest_waiting(shift, room, parallel):
    room.configure(todo=TodoConfig(parallel=parallel))
    for name in ("ann", "bob", "cy"):
        shift.add_agent(name, price=Price(turn=1))
    shift.add(6)
    shift.run(usd=4.5)
    assert (room.turn_count, set(shift.states) - {"ready"}) == (4, {"waiting"})


def test_a_todo_that_the_default_limit_cuts_short_waits_with_the_rest(shift, room):
    async def spends(_, emit):
        emit(ModelCall("1", input_tokens=11_000))
        emit(Step())
        await asyncio.sleep(9)

    room.limit(has_default_usd=True)
    room.add_scripted_agent("ann", spends, access=Access.EDIT, price=Price(1000, 1000))
    shift.add(2)
    shift.run()
    assert ([turn.failure for turn in room.turns], shift.states) == (["budget"], ["waiting"] * 2)


def test_a_limit_that_is_raised_in_the_night_does_not_raise_the_bound_that_was_said(shift, room):
    room.configure(todo=TodoConfig(max_turns=1))
    shift.add()
    night = shift.start()
    room.run_for(minutes=5)
    later = room.config._replace(todo=TodoConfig(max_turns=9))
    seen = room.store.read(situation, later, 1, shift.todos[0].night)
    room.loop.run_until_complete(night)
    assert seen.config.todo.max_turns == 1


def test_a_fault_of_agentroom_fails_one_todo_and_not_the_night(shift, monkeypatch):
    task = prompts.task
    monkeypatch.setattr(
        prompts, "task", lambda now, *rest: task(now, *rest) if now.todo.id > 1 else 1 / 0
    )
    shift.add(2)
    shift.run()
    assert shift.states == ["failed", "ready"]
    assert "ZeroDivisionError" in shift.todos[0].reason_text


def test_a_fault_in_a_review_fails_one_todo_and_not_the_night(shift, monkeypatch):
    faults = [KeyError("file")]

    def read_answer(*_):
        if faults:
            raise faults.pop()
        return replies.ReviewAnswer()

    monkeypatch.setattr(replies, "read_answer", read_answer)
    shift.add(3)
    shift.run()
    assert shift.states == ["failed", "ready", "ready"]
    assert "KeyError" in shift.todos[0].reason_text
    assert shift.room.store.read(todos.status, 1).review.outcome == "unreviewed"


def test_the_daily_limit_ends_the_night(shift, room):
    room.limit(daily_turns=3)
    shift.add(3)
    shift.run()
    assert (shift.states, room.turn_count) == (["ready", "waiting", "waiting"], 3)


def test_a_paused_room_holds_the_night_until_it_is_resumed(shift, room):
    shift.add(2)
    night = shift.start()
    room.run_for(minutes=5)
    room.pause()
    room.run_for(hours=2)
    assert (room.turn_count, night.done()) == (1, False)
    room.resume()
    assert room.loop.run_until_complete(night).is_success


def test_a_reply_carries_on_in_the_same_session(shift, room):
    shift.surprises["ann"] = ["Blue or red?\nNEEDS_INPUT"]
    shift.add()
    shift.run()
    room.write(controls.reply, 1, "Red.")
    shift.run()
    assert room.requests[1].session.id == "session 1"
    assert room.requests[1].prompt.endswith("Red.")


def test_a_gate_runs_the_list_only_while_something_waits_and_not_in_its_quiet_hours(shift, room):
    quiet = Rule("blocked_window", "blocked_window", start=13 * HOUR, end=22 * HOUR)
    room.add_gate(
        "night",
        Rule("todos"),
        work="todos",
        prompt="",
        every=5 * MINUTE,
        max_skip=2,
        suppressors=(quiet,),
    )
    room.run_for(minutes=28)
    assert {check.decision for check in room.checks("night")} == {"skip"}

    shift.add(4)
    room.run_for(hours=9)
    assert shift.states == ["ready", "ready", "waiting", "waiting"]

    room.run_for(hours=2)
    assert shift.states == ["ready"] * 4
    assert [check.session for check in room.checks("night") if check.session] == ["ok", "ok"]


def test_a_prune_keeps_open_todos_with_their_reviews(shift, room):
    shift.add(3)
    shift.run(only=[1, 2])
    room.loop.run_until_complete(room.engine.todos.discard(2, print))
    room.run_for(hours=48)

    prune.prune_room(room.store, room.store.read(prune.plan_prune, room.clock() - DAY))

    assert [todo.id for todo in shift.todos] == [1, 3]
    assert room.store.read(todos.status, 1).review.outcome == "approved"


def test_the_record_of_attempts_says_why_each_turn_ran_and_outlives_a_prune(
    shift, room, monkeypatch
):
    async def check(command, place, *_):
        return CheckResult(command, None if Path(place.folder, "new.txt").exists() else "no", 1, "")

    monkeypatch.setattr("agentroom.engine.checks.run_check", check)
    room.configure(todo=TodoConfig(check="check"))
    shift.surprises["ann"] = ["Done."] * 3
    shift.surprises["bob"] = ["Blue or red?"]
    shift.add()
    shift.run()
    room.write(controls.reply, 1, "Red.")
    shift.run()
    room.loop.run_until_complete(room.engine.todos.discard(1, print))
    room.run_for(hours=48)

    prune.prune_room(room.store, room.store.read(prune.plan_prune, room.clock() - DAY))

    assert (shift.todos, room.turns) == ([], [])
    ann, bob = room.store.read(attempts.of_todo, 1)
    assert [each.why or each.outcome for each in ann.entries] == [
        *("first", "failed", "nudge", "failed", "nudge", "failed", "gave_way")
    ]
    assert [(each.agent, each.why or each.outcome) for each in bob.entries] == [
        *(("bob", "first"), (None, "failed"), (None, "needs_input")),
        *(("bob", "reply"), (None, "passed"), ("ann", "review"), (None, "approved")),
        *((None, "ready"), (None, "discarded")),
    ]
    assert [sum(each.cost_usd or 0 for each in a.entries) for a in (ann, bob)] == [3, 3]
    check, _, review = bob.entries[4:7]
    assert (review.findings, review.commit) == ({"ann": {}}, check.commit)
    assert [each[:5] for each in room.store.read(scores.of_agents)] == [
        ("ann", 1, 0, 0, 3),
        ("bob", 1, 0, 0, 3),
    ]


@pytest.mark.parametrize(("command", "is_named"), [("git status", False), ("./deploy.sh", True)])
def test_a_change_in_the_checkout_is_damage_only_if_the_tool_calls_allow_for_it(
    shift, room, checkout, command, is_named
):
    async def turn(request, emit):
        (checkout.folder / "notes.txt").write_text("The user works meanwhile.")
        emit(ToolStarted("1", "shell", command))
        emit(ToolEnded("1", ToolState.OK))
        return await shift._turn(request, emit)

    room.add_scripted_agent("ann", turn, access=Access.EDIT, timeout=HOUR, kind="opencode")
    shift.add()
    shift.run()
    (status,) = room.store.read(todos.statuses, 0)
    assert ["notes.txt" in note for note in status.attempt.damage] == [True] * is_named


def test_a_todo_is_no_longer_ready_if_a_fault_cuts_a_later_fix_short(shift, room, monkeypatch):
    async def fixes(request, emit):
        Path(request.agent.cwd, "new.txt").write_text("Nobody has read this.")
        return "Fixed."

    minor = finding(file="new.txt", line=1, quote="1", severity="low")
    shift.surprises["bob"] = [json.dumps(finds(minor))]
    shift.add()
    assert shift.run().is_success
    shift.add_agent("ann", fixes)
    room.run_for(seconds=0)
    monkeypatch.setattr("agentroom.engine.review.run.ReviewRun._recheck", lambda *_: 1 / 0)
    _, fixing = room.loop.run_until_complete(
        room.engine.reviews.fix(shift.todos[0].review, "ann", [1])
    )
    assert "ZeroDivisionError" in room.loop.run_until_complete(fixing).error
    assert shift.states == ["waiting"]
