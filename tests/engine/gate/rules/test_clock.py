from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agentroom.engine.config.schema import GateConfig, Rule
from agentroom.engine.gate.rules import clock
from agentroom.engine.gate.state import GateState

GATE = GateConfig("g", timezone="Europe/Berlin")
FRIDAY_NIGHT = Rule("blocked_window", start=23 * 3600, end=7 * 3600, days=(4,))
WEEKEND = Rule("blocked_window", days=(5, 6))


@pytest.mark.parametrize(
    ("rule", "moment", "reason"),
    [
        (FRIDAY_NIGHT, "2027-01-01 06:00", None),
        (FRIDAY_NIGHT, "2027-01-01 22:59", None),
        (FRIDAY_NIGHT, "2027-01-01 23:00", "quiet hours, to 07:00 CET"),
        (FRIDAY_NIGHT, "2027-01-02 06:59", "quiet hours, to 07:00 CET"),
        (FRIDAY_NIGHT, "2027-01-02 07:00", None),
        (FRIDAY_NIGHT, "2027-01-02 23:30", None),
        (WEEKEND, "2027-03-27 00:00", "quiet on Saturdays"),
        (WEEKEND, "2027-03-29 00:00", None),
        (WEEKEND, "2027-10-31 23:59", "quiet on Sundays"),
    ],
)
def test_quiet_hours_follow_the_clock_on_the_wall(rule, moment, reason):
    now = datetime.fromisoformat(moment).replace(tzinfo=ZoneInfo(GATE.timezone)).timestamp()
    assert clock.blocked_window(GATE, rule, GateState({}, now)) == (
        (True, reason) if reason else (False, "outside the quiet hours")
    )


@pytest.mark.parametrize(("early", "fires"), [(1.5, True), (2.5, False)])
def test_a_daily_tick_that_is_a_moment_early_does_not_cost_a_day(early, fires):
    state = GateState({"last_session_ts": 1000}, 1000 + 86400 - early)
    assert clock.interval(GATE, Rule("interval", every=86400), state)[0] == fires
