import os
import subprocess
import sys
from collections import Counter

import pytest

from agentroom.engine import guards
from agentroom.engine.store import budgets, messages, pauses, tasks, usage
from agentroom.engine.todos import policy
from agentroom.engine.turns.execution import Execution
from agentroom.engine.turns.running import RunningTurn
from tests.simulation.outages import play_outages
from tests.simulation.spending import LIMITS, play_night
from tests.simulation.story import play
from tests.support.samples import ROOT

pytestmark = pytest.mark.slow

# In 113 and 198 a question's wait ends on a rounding error. In 352 a job waits for the window
# after the process that opened it has died. In 515 a third failure in a row comes of a sleep.
SEEDS = (*range(75), 113, 198, 352, 515)


def test_the_promise_holds_through_everything_that_can_happen():
    seen = sum((play(seed)[1] for seed in SEEDS), Counter())
    causes = "message nudge ask gate panel judge synthesis coordinator child review fix recheck"
    endings = "ok failed timeout cancelled interrupted"
    reasons = "daily_limit dispatch_window hop_window thread_budget echo unknown_recipient"
    talk = "allowed refused expired handed_over restarted todo_ready todo_failed todo_waiting"
    assert [each for each in f"{causes} {endings} {reasons} {talk}".split() if not seen[each]] == []


@pytest.mark.parametrize("seed", [0, 7])
def test_a_seed_replays_exactly_in_another_process(seed):
    argv = [sys.executable, "-m", "tests.simulation", "1", str(seed)]
    env = {**os.environ, "PYTHONHASHSEED": "12345"}
    assert subprocess.check_output(argv, cwd=ROOT, env=env, text=True).strip() == play(seed)[0]


def without(**loosened):
    def switch_off(patch):
        refusal = guards.refusal
        patch(guards, "refusal", lambda r, u, limits: refusal(r, u, limits._replace(**loosened)))

    return switch_off


def without_the_clock(patch):
    supervise = Execution._supervise

    def for_ever(execution, kinds, request, sleep):
        object.__setattr__(request, "agent", request.agent._replace(timeout=1e6))
        return supervise(execution, kinds, request, sleep)

    patch(Execution, "_supervise", for_ever)


def without_the_lock(patch):
    patch(tasks, "lock_agent", lambda *_: None)


def without_the_claim(patch):
    """A message stays waiting while it runs."""
    patch(messages, "deliver", lambda *_: None)
    patch(messages, "complete", lambda *_, **__: None)


def without_pauses(patch):
    patch(pauses, "current", lambda *_: None)


SWITCHES = {
    "daily_limit": without(daily_turns=999),
    "dispatch_window": without(dispatches=999),
    "hop_window": without(hops=999),
    "thread_budget": without(thread_hops=999),
    "echo": without(echo=False),
    "quiet": without_the_clock,
    "breaker": lambda patch: patch(pauses, "failure_streak", lambda *_: 0),
    "pause": without_pauses,
    "lock": without_the_lock,
    "run twice": without_the_claim,
}


@pytest.mark.parametrize("caught", SWITCHES)
def test_each_guard_is_missed_when_it_is_switched_off(monkeypatch, caught):
    def complaint(seed):
        try:
            play(seed)
        except (AssertionError, KeyError, ValueError) as fault:
            return str(fault)
        return ""

    SWITCHES[caught](monkeypatch.setattr)
    assert any(caught in complaint(seed) for seed in range(1, 300))


def test_sound_todos_end_ready_through_outages_sleeps_and_crashes():
    assert set(sum(map(play_outages, range(8)), Counter())) == {"unavailable", "sleep"}


def test_a_setup_outlasts_a_machine_that_keeps_falling_asleep():
    assert play_outages(1645)["sleep"] == 3


def test_an_outage_burns_todos_if_it_is_taken_for_their_own_fault(monkeypatch):
    monkeypatch.setattr(policy, "_after_an_outage", lambda *_: None)
    with pytest.raises(AssertionError, match="outage"):
        sum(map(play_outages, range(8)), Counter())


def test_dollar_limits_hold_over_two_rooms():
    ended = sum(map(play_night, range(40)), Counter())
    assert set(ended) == set(LIMITS)


SPENDING_SWITCHES = [
    ("all_rooms.daily_usd", usage, "other_rooms", lambda *_: []),
    ("limits.turn_usd", guards, "turn_caps", lambda _: []),
    ("the default", guards, "default_caps", lambda *_: []),
    ("--usd", budgets, "caps", lambda *_: []),
    ("did not fit", guards, "known_price", lambda *_: 0),
    # Limits are then looked at only before a turn.
    ("daily_usd: a turn made", RunningTurn, "hold_to", lambda *_: None),
]


@pytest.mark.parametrize(("caught", "owner", "name", "stand_in"), SPENDING_SWITCHES)
def test_each_dollar_limit_is_missed_when_it_is_off(monkeypatch, caught, owner, name, stand_in):
    monkeypatch.setattr(owner, name, stand_in)
    with pytest.raises(AssertionError, match=caught):
        sum(map(play_night, range(40)), Counter())
