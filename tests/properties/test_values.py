"""Durations, gate state, a search and the sanitiser take any input."""

import json
import math
import unicodedata
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom.engine.gate.state import GateState
from agentroom.engine.store import listings, search
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import one_line, printable, quoted, without_escapes
from agentroom.engine.values.times import DAY, duration_text, parse_duration
from tests.support.near_misses import is_harmless, made_of, mutated, with_each_part_replaced
from tests.support.simulation import NOON

STATE = {
    "last_session_ts": "2026-01-01T09:00:00Z",
    "last_allowed_at": 1_700_000_000,
    "first_check_ts": "1700000000000",
    "blocked_until": "2099-01-01 00:00+02:00",
    "last_reasons": ["inbox:new", {"key": "git", "reason": "new commits"}],
    "skips_in_a_row": 3,
    "trigger_marks": {"git": "abc"},
    "pending_changes": {"git": "new commits"},
    "rule_failures": {"feed": 2},
    "theirs": {"kept": [1]},
}


@given(made_of("1", "999999999999", "0.5", " ", "1s", "2ms", "3 Weeks", "h", "1e9", "-", "٣"))
def test_any_text_is_a_duration_that_can_be_shown_or_is_none(text):
    if (seconds := parse_duration(text)) is not None:
        assert 0 <= seconds < math.inf
        assert duration_text(seconds)


@settings(max_examples=50)
@given(st.floats(0, 1000 * DAY) | st.integers(0, DAY))
def test_a_duration_as_shown_reads_back_near_enough(seconds):
    assert parse_duration(duration_text(seconds)) == pytest.approx(seconds, rel=0.05, abs=0.5)


def written_back(state):
    return GateState(json.loads(json.dumps(state.to_store())), NOON)


def assert_state_makes_sense(stored):
    state = GateState(stored if isinstance(stored, dict) else {}, NOON)
    assert all(map(is_harmless, state.problems))
    assert (state.last_session or 0) <= NOON
    assert min([state.skips, *state.failures.values()]) >= 0
    # Twice, since gptme's time is read only once ours is gone.
    again = written_back(written_back(state))
    assert (again.problems, again.skips, again.pending) == ([], state.skips, state.pending)
    assert json.dumps(dict(state)) == json.dumps(state.to_store({"now": state["now"]}))


@settings(max_examples=50)
@given(mutated(STATE), made_of("0001", "9999", "-12-31", "T23:59", "+23:59", "-23:59", ".", "²"))
def test_a_mutated_gate_state_makes_sense_and_is_written_back_sound(stored, time):
    assert_state_makes_sense(stored)
    assert_state_makes_sense({"last_session_ts": time, "blocked_until": time})


def test_each_field_of_a_gate_state_may_be_of_any_type():
    for changed in with_each_part_replaced(STATE):
        assert_state_makes_sense(changed)


def test_a_bad_time_under_gptmes_name_is_a_problem_only_once():
    state = GateState({"last_allowed_at": "soon"}, NOON)
    assert (len(state.problems), written_back(state).problems) == (1, [])


def test_any_query_is_one_that_sqlite_runs_or_is_refused(tmp_path):
    @given(
        made_of("from:", "is:", "is:d", "#", "9" * 18, '"', " ", "%", "\\", "[", "]", "ß", "\ud800")
    )
    def search_for(query):
        with suppress(UsageError):
            listing = search.parse(query).narrow(listings.MESSAGES)
            assert room.read(Transaction.all, listing.oldest_first()) == []

    with closing(Room(str(tmp_path / "room.db"))) as room:
        search_for()


@given(made_of("\x1b", "[", "31m", "\x9b", "\r", "\n", "\t", "\0", "\u202e", "\ud800", "x" * 30))
def test_sanitised_text_does_nothing_to_a_terminal(text):
    for line in [one_line(text, 20), quoted(text).replace("\t", ""), *printable(text).split("\n")]:
        assert not {"Cc", "Cs", "Zl", "Zp"} & set(map(unicodedata.category, line))
        assert "\u202e" not in line
    assert len(one_line(text, 20)) <= 20
    assert printable(printable(text)) == printable(text)
    assert "\0" not in without_escapes(text)
