"""No state file and no failing trigger can hold a gate past its floor."""

import json
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agentroom.engine.config.schema import Config, GateConfig, Rule
from agentroom.engine.gate.check import CheckRequest, check_gate
from agentroom.engine.gate.rules.context import GateSite, mark_key
from agentroom.engine.store.room import Room
from tests.support.simulation import NOON

pytestmark = pytest.mark.slow

TICK = 300
TRIGGERS = [
    Rule("command", "missing", command=("no-such-program",)),
    Rule("command", "killed", command="kill -9 $$"),
    Rule("command", "hung", command="sleep 60", timeout=0.001),
    Rule("command", "same", command="echo", on="change"),
    Rule("changed", "changed", paths=("nothing",), folder="/dev/null"),
    Rule("git", "git"),
    Rule("inbox", "inbox", member="nobody"),
]
SUPPRESSORS = [Rule("blocked_window", "all_day"), Rule("pacing", "broken", command="echo x")]

times = st.datetimes().map(lambda moment: moment.isoformat()) | st.floats(NOON - 1e5, NOON + 1e5)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | times,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
by_rule = st.dictionaries(
    st.sampled_from([*map(mark_key, TRIGGERS), *(rule.key for rule in TRIGGERS)]), values
)
TIMES = ["last_session_ts", "last_allowed_at", "blocked_until", "first_check_ts", "now"]
states = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(TIMES, times | values),
        **dict.fromkeys(["trigger_marks", "pending_changes", "rule_failures"], by_rule | values),
        **dict.fromkeys(["skips_in_a_row", "last_reasons"], st.integers() | values),
    },
)
files = (states | values).map(lambda state: json.dumps(state).encode()) | st.binary()


@settings(max_examples=150)
@given(
    content=files,
    triggers=st.lists(st.sampled_from(TRIGGERS), max_size=2, unique=True),
    suppressors=st.lists(st.sampled_from(SUPPRESSORS), unique=True),
    skips=st.integers(0, 3),
    by_clock=st.booleans(),
)
@example(b'{"a": ' + b"[" * 900 + b"]" * 900 + b"}", [], SUPPRESSORS[:1], 1, False)
@example(b'{"skips_in_a_row": -99}', [], SUPPRESSORS[:1], 1, False)
@example(b'{"first_check_ts": "2099-01-01"}', [], SUPPRESSORS[:1], 1, True)
@example(json.dumps({"last_session_ts": NOON + 50}).encode(), [], SUPPRESSORS[:1], 1, True)
def test_a_gate_runs_by_its_floor(content, triggers, suppressors, skips, by_clock):
    floor = {"max_idle": (skips or 1) * TICK} if by_clock else {"max_skip": skips}
    most_skips = (skips or 1) if by_clock else skips
    with tempfile.TemporaryDirectory() as folder:
        state_file = Path(folder, "state.json")
        state_file.write_bytes(content)
        gate = GateConfig(
            "g",
            state_file=str(state_file),
            min_interval=1e6,
            triggers=tuple(triggers),
            suppressors=tuple(suppressors),
            **floor,
        )
        config, ticks = Config(folder, f"{folder}/room.db", {}), []
        with closing(Room(config.db, lambda: NOON + TICK * len(ticks))) as room:
            for _ in range(2 * most_skips + 2):
                ticks.append(check_gate(GateSite(config, gate, room), CheckRequest()).check)
    decisions = "".join(each.decision[0] for each in ticks)
    assert "e" not in decisions
    assert "s" * (most_skips + 1) not in decisions
