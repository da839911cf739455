"""The machine sleeps: the room's clock runs on, and the event loop's does not."""

import asyncio

import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.times import HOUR
from agentroom.engine.values.turns import FailureKind


@pytest.fixture
def close_lid(room):
    """Returns a function that lets the machine sleep for an hour."""
    sleeps, awake = [], room.clock
    room.clock = lambda: awake() + sum(sleeps)
    return lambda: sleeps.append(HOUR)


def add_agent(room, halfway, then, takes=10):
    async def script(*_):
        await asyncio.sleep(1.5)
        halfway()
        await asyncio.sleep(takes)
        if isinstance(then, Exception):
            raise then
        return then

    room.add_scripted_agent("ann", script, timeout=60)


def test_neither_sleep_nor_suspension_counts_toward_the_time_limit(room, close_lid):
    def halfway():
        close_lid()
        room.loop.elapsed += 600

    add_agent(room, halfway, "Done.", takes=50)
    room.send("ann")
    room.run_for(minutes=20)
    [turn] = room.turns
    assert (turn.outcome, turn.time_limit) == ("ok", pytest.approx(60 + HOUR + 600, abs=1))


@pytest.mark.parametrize(
    ("then", "takes", "outcome", "error"),
    [
        (AgentError("The connection was reset."), 1, "failed", "The connection was reset."),
        ("Too late.", 999, "timeout", "It ran past its limit of 1m"),
    ],
)
def test_turns_that_a_sleep_cut_short_say_so_and_pause_no_agent(
    room, close_lid, then, takes, outcome, error
):
    add_agent(room, close_lid, then, takes)
    for number in range(4):
        room.send("ann", f"Try {number}.")
    room.run_for(minutes=10)
    assert [(turn.outcome, turn.failure) for turn in room.turns] == [(outcome, "sleep")] * 4
    assert room.turns[0].error.startswith(f"The machine slept for 1h during this turn. {error}")
    assert room.status.agents[0].pause is None


def test_a_turn_that_fails_after_a_suspension_says_so(room):
    def suspend():
        room.loop.elapsed += 600.5

    add_agent(room, suspend, AgentError("No connection.", FailureKind.UNAVAILABLE))
    room.send("ann")
    room.run_for(minutes=20)
    [turn] = room.turns
    assert turn.failure == "sleep"
    assert turn.error.startswith("agentroom was suspended for 10m")


def test_a_sleep_hides_no_refused_login(room, close_lid):
    add_agent(room, close_lid, AgentError("Log in.", FailureKind.LOGIN))
    room.send("ann")
    room.run_for(minutes=1)
    assert room.turns[0].failure == "login"
    assert room.status.agents[0].pause


def test_a_sleep_before_the_turn_or_a_loaded_machine_excuses_no_failure(room, close_lid):
    def lag():
        room.loop.elapsed += 3

    add_agent(room, lag, AgentError("No."))
    room.run_for(seconds=1)
    close_lid()
    room.send("ann")
    room.run_for(minutes=1)
    assert room.turns[0].failure == "crash"


@pytest.mark.parametrize(
    ("runs", "passes"),
    [
        (["sleeps and fails", "passes"], True),
        (["sleeps and fails", "fails"], False),
        (["sleeps and passes"], True),
        (["sleeps and fails"] * 5 + ["passes"], True),
        (["holds us up and fails"] * 3, False),
    ],
)
def test_a_check_that_fails_across_a_sleep_is_run_again(room, close_lid, monkeypatch, runs, passes):
    left = list(runs)

    async def run_check(*_):
        run = left.pop(0)
        if "sleeps" in run:
            close_lid()
        room.loop.elapsed += 60 * ("holds us up" in run)
        return CheckResult("make test", "exited 1" if "fails" in run else None, 1, "")

    monkeypatch.setattr("agentroom.engine.checks.run_check", run_check)
    room.run_for(seconds=1)
    check = room.engine._runner.check("make test", None, 60, lambda _: False)
    assert (room.loop.run_until_complete(check).passed, left) == (passes, [])
