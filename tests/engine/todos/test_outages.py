"""Nights in which the network, a provider, the setup or the disk fails for a while."""

import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.config.schema import TodoConfig
from agentroom.engine.store import todos
from agentroom.engine.todos import controls
from agentroom.engine.todos.outages import MOST_TRIES, Retries
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.times import HOUR, MINUTE
from agentroom.engine.values.todos import Night, Todo
from agentroom.engine.values.turns import FailureKind
from tests.support.simulation import NOON

OFFLINE = AgentError("No connection.", FailureKind.UNAVAILABLE)
ODD = AgentError("Gateway 7f3a says no.", FailureKind.CRASH)


def fails(shift, name, error=OFFLINE, *, until, since=0, when=lambda request: True):
    """The agent fails at once between those times, which are counted from noon."""

    async def turn(request, emit):
        if NOON + since <= shift.room.clock() < NOON + until and when(request):
            raise error
        return await shift._turn(request, emit)

    shift.add_agent(name, turn)


def statuses(shift):
    return sorted(shift.room.store.read(todos.statuses, 0))


@pytest.mark.parametrize(("error", "parallel"), [(OFFLINE, 3), (ODD, 1)])
def test_an_outage_of_an_hour_costs_no_todo_a_turn_and_is_one_need(shift, room, error, parallel):
    room.configure(todo=TodoConfig(parallel=parallel))
    fails(shift, "ann", error, until=HOUR)
    shift.add(3, agents=["ann"])
    night, needs = shift.start(until=NOON + 8 * HOUR), set()
    for _ in range(5):
        room.run_for(minutes=10)
        needs |= {need.key for need in room.status.needs}
    assert (shift.states, len(needs)) == (["waiting"] * 3, 1)

    assert room.loop.run_until_complete(night).is_success
    assert [status.turns_used for status in statuses(shift)] == [2] * 3
    tries = [turn.started_at for turn in room.turns if turn.error]
    assert len(tries) < 15
    assert max(after - before for before, after in pairwise(tries)) == pytest.approx(15 * MINUTE)


@pytest.mark.parametrize(("until", "lasts"), [(None, 30 * MINUTE), (NOON + HOUR, HOUR)])
def test_the_night_tries_until_its_end_or_for_half_an_hour(shift, room, until, lasts):
    fails(shift, "ann", until=99 * HOUR)
    shift.add(3, agents=["ann"])
    assert not shift.run(until=until).is_success
    assert shift.states == ["waiting"] * 3
    assert room.clock() - NOON == pytest.approx(lasts, abs=10)
    assert {status.turns_used for status in statuses(shift)} == {0}


@pytest.mark.parametrize("hours", [8, 100])
def test_the_tries_last_until_the_nights_end_and_are_bounded(hours):
    retries, now = Retries(Night(9, 0, [1], 12, until=hours * HOUR)), 0
    while not (retries := retries.after_start(1, now).after_outage(1, now)).is_over:
        now = retries.backoff.retry_at
    assert (now, retries.tries < MOST_TRIES) == (hours * HOUR - 5, True)
    todos = [Todo(1, 0, "Put off."), Todo(2, 0, "New.")]
    assert retries.order(todos) == todos[::-1]
    assert retries._replace(tries=MOST_TRIES).order(todos) == todos[1:]


@pytest.mark.parametrize("error", [OFFLINE, ODD])
def test_a_reviewers_outage_is_waited_out_too(shift, error):
    fails(shift, "bob", error, until=25 * MINUTE)
    shift.add(2, agents=["ann"])
    assert shift.run(until=NOON + 4 * HOUR).is_success
    assert [status.turns_used for status in statuses(shift)] == [2, 2]


def test_an_instant_failure_of_one_todo_alone_is_its_own(shift):
    fails(shift, "ann", ODD, until=9 * HOUR, when=lambda request: "/1/" in request.agent.cwd)
    shift.add(2, agents=["ann"])
    shift.run()
    assert shift.states == ["failed", "ready"]


def test_an_agent_that_stays_down_gives_way_to_one_that_is_up(shift, room):
    room.configure(todo=TodoConfig(review=False))
    fails(shift, "ann", until=9 * HOUR)
    shift.add(2)
    shift.run()
    assert [status.attempt.agent for status in statuses(shift)] == ["bob", "bob"]
    assert [status.turns_used for status in statuses(shift)] == [1, 1]


def test_a_reply_that_an_outage_kept_from_the_agent_is_sent_again(shift, room):
    shift.surprises["ann"] = ["Blue or red?\nNEEDS_INPUT", OFFLINE]
    shift.add()
    shift.run()
    room.write(controls.reply, 1, "Red.")
    assert shift.run().is_success
    assert room.requests[2].prompt == room.requests[1].prompt


NO_NETWORK = {"output": "Could not resolve host: example.com"}


@pytest.mark.parametrize(
    ("broken", "since", "result"),
    [
        ("setup", MINUTE, NO_NETWORK),
        ("setup", 15 * MINUTE, NO_NETWORK),
        ("check", MINUTE, NO_NETWORK),
        ("check", -1, NO_NETWORK),
        ("check", MINUTE, {"output": "Is the docker daemon running?"}),
        ("check", MINUTE, {"output": "1 failed in 0.01s\nConnection refused", "failing": ["db"]}),
    ],
)
def test_a_setup_or_a_check_with_no_network_is_run_again_and_nobody_is_nudged(
    shift, room, monkeypatch, broken, since, result
):
    async def check(command, place, *_):
        if command == broken and NOON + since < room.clock() < NOON + since + 15 * MINUTE:
            return CheckResult(command, "exited 1", 1, **result)
        is_whole = command == "setup" or "BROKEN" not in Path(place.folder, "cart.py").read_text()
        return CheckResult(command, None if is_whole else "exited 1", 1, "")

    monkeypatch.setattr("agentroom.engine.checks.run_check", check)
    room.configure(
        todo=TodoConfig(check="check"), orchestrate=room.config.orchestrate._replace(setup="setup")
    )
    shift.add(2)
    assert shift.run(until=NOON + 4 * HOUR).is_success
    assert sorted(shift.causes) == ["ann child"] * 2 + ["bob review"] * 2


@pytest.mark.parametrize(("outages", "nudges"), [(3, 0), (4, 1)])
def test_a_network_that_comes_and_goes_is_not_at_once_blamed_on_the_work(
    shift, room, monkeypatch, outages, nudges
):
    failures = [CheckResult("check", "exited 1", 1, **NO_NETWORK)] * outages

    async def check(command, place, *_):
        if failures and Path(place.folder, "new.txt").exists():
            return failures.pop()
        is_whole = "BROKEN" not in Path(place.folder, "cart.py").read_text()
        return CheckResult(command, None if is_whole else "exited 1", 1, "")

    monkeypatch.setattr("agentroom.engine.checks.run_check", check)
    room.configure(todo=TodoConfig(check="check"))
    shift.add()
    assert shift.run().is_success
    assert shift.causes == ["ann child"] * (1 + nudges) + ["bob review"]


def test_no_turn_starts_while_the_disk_is_full(shift, room, monkeypatch):
    usage = shutil.disk_usage("/")
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _: usage._replace(free=(room.clock() > NOON + 600) * 10**9)
    )
    shift.add(2)
    assert shift.run().is_success
    assert (room.turns[0].started_at > NOON + 600, room.turn_count) == (True, 4)
