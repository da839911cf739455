from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.gates import ALWAYS, command, iso, keys
from tests.support.project import CAT

TOKYO = ZoneInfo("Asia/Tokyo")


def in_tokyo(hours):
    return datetime.now(TOKYO) + timedelta(hours=hours)


def is_suppressed(gate, suppressor, **settings):
    gate.configure(ALWAYS, suppressors=[suppressor], **settings)
    gate.project.start("gate", "check", "g").wait()
    check = gate.log[-1]
    assert check["failures"] == []
    return keys(check["suppressed_by"]) == [suppressor["type"]]


def test_a_block_holds_until_it_is_lifted_or_over(gate):
    gate.configure(ALWAYS)
    gate.command("block", "90m")
    assert keys(gate.skips()["suppressed_by"]) == ["blocked_until"]
    gate.command("unblock")
    gate.runs()
    gate.state |= {"blocked_until": iso(-1)}
    gate.runs()


def test_min_interval(gate):
    gate.configure(ALWAYS, min_interval="2h")
    assert keys(gate.skips()["suppressed_by"]) == ["min_interval"]
    gate.state = {"last_session_ts": iso(-7200)}
    gate.runs()


@pytest.mark.parametrize(
    ("start", "end", "is_active"), [(-1, 1, True), (1, -1, False), (-22, 1, True)]
)
def test_quiet_hours_are_in_the_gates_zone_and_begin_on_their_weekday(gate, start, end, is_active):
    first, last = in_tokyo(start), in_tokyo(end)
    window = {"type": "blocked_window", "from": f"{first:%H:%M}", "to": f"{last:%H:%M}"}
    assert is_suppressed(gate, window, timezone="Asia/Tokyo") == is_active
    assert (
        is_suppressed(gate, {**window, "days": f"{first:%a}"}, timezone="Asia/Tokyo") == is_active
    )
    other_day = {**window, "days": f"{first + timedelta(days=1):%a}"}
    assert not is_suppressed(gate, other_day, timezone="Asia/Tokyo")


@pytest.mark.parametrize(
    ("start", "end", "is_active"), [(-1, 1, True), (1, 2, False), (-2, -1, False)]
)
def test_maintenance_is_in_the_gates_zone(gate, start, end, is_active):
    times = {"from": f"{in_tokyo(start):%Y-%m-%d %H:%M}", "to": f"{in_tokyo(end):%Y-%m-%d %H:%M}"}
    assert is_suppressed(gate, {"type": "maintenance", **times}, timezone="Asia/Tokyo") == is_active


def test_pacing_from_the_ledger(gate):
    half_a_day_ago = f"{datetime.now(UTC) - timedelta(hours=12):%H:%M}"
    pacing = {"type": "pacing", "budget": 3, "resets": half_a_day_ago}
    agents = CAT + CAT.replace("agents.cat", "agents.dog")
    gate.configure(beside=agents)
    gate.project.run("ask", "cat", "one")
    assert not is_suppressed(gate, pacing, beside=agents)
    gate.project.run("ask", "cat", "two")
    assert is_suppressed(gate, pacing, beside=agents)
    assert gate.log[-1]["suppressed_by"][0]["reason"] == (
        "ahead of pace: 2 of 3 turns a day, where 1.5 is even"
    )
    assert not is_suppressed(gate, {**pacing, "agent": "dog"}, beside=agents)
    assert not is_suppressed(gate, {**pacing, "measure": "usd"}, beside=agents)
    assert "2 turns could not be measured" in gate.log[-1]["rules"][-1]["reason"]
    gate.project.run("ask", "cat", "three")
    assert gate.failure().startswith("3 of 3 turns could not be measured in usd. Give their")


@pytest.mark.parametrize(("printed", "is_active"), [("48%", False), ("52.5", True)])
def test_weekly_pacing_from_a_commands_figure(gate, printed, is_active):
    half_a_week_ago = f"{datetime.now(UTC) - timedelta(days=3.5):%a %H:%M}"
    pacing = {"type": "pacing", "budget": 100, "per": "week", "resets": half_a_week_ago}
    assert is_suppressed(gate, {**pacing, "command": ["echo", printed]}) == is_active


@pytest.mark.parametrize("printed", ["nan", "lots", ""])
def test_a_figure_that_is_no_number_is_a_failure(gate, printed):
    gate.configure(suppressors=[{"type": "pacing", "budget": 1, "command": ["echo", printed]}])
    assert gate.failure() == f'its command must print one number, not "{printed}"'


def test_a_command_and_a_function_may_suppress(gate):
    gate.write(
        "mine.py", "def yes(state): return True, 'on battery'\ndef no(state): return False, ''"
    )
    assert is_suppressed(gate, command("true"))
    assert not is_suppressed(gate, command("false"))
    assert is_suppressed(gate, {"type": "python", "function": "mine:yes"})
    assert not is_suppressed(gate, {"type": "python", "function": "mine:no"})


def test_pacing_may_count_the_gates_own_sessions(gate):
    half_a_day_ago = f"{datetime.now(UTC) - timedelta(hours=12):%H:%M}"
    pacing = {"type": "pacing", "budget": 3, "measure": "sessions", "resets": half_a_day_ago}
    assert [is_suppressed(gate, pacing) for _ in range(3)] == [False, False, True]


def test_a_floor_that_comes_before_a_block_or_an_interval_ends_is_pointed_out(gate):
    gate.configure({"type": "interval", "every": "1w"}, every="5m", max_skip=11)
    assert (
        "max_skip or max_idle will force a run in about 1h." in gate.command("block", "2h").stdout
    )
    assert "The floor will run" not in gate.command("block", "30m").stdout
    assert (
        "Even with no work, it runs every 1h, before interval" in gate.project.run("doctor").stdout
    )
