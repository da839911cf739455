import pytest

from agentroom.engine.nudge.policy import Action, Standing, Stop, Terms, next_step

CHECKED = Terms(is_top_level=True, has_check=True, max_nudges=2, max_total=6)
UNCHECKED = CHECKED._replace(has_check=False)
HOP = CHECKED._replace(is_top_level=False)
FAILED = {"passed": False, "is_checked": True}
PASSED = {"passed": True, "is_checked": True}
CHECK, NUDGE = Action.CHECK, Action.NUDGE


@pytest.mark.parametrize(
    ("terms", "stop", "facts", "expected"),
    [
        (CHECKED, Stop.REPLY, {}, CHECK),
        (CHECKED, Stop.REPLY, PASSED, "verified"),
        (CHECKED, Stop.REPLY, FAILED, NUDGE),
        (CHECKED, Stop.REPLY, {**FAILED, "in_a_row": 1}, NUDGE),
        (CHECKED, Stop.REPLY, {**FAILED, "in_a_row": 2}, "failed"),
        (CHECKED, Stop.REPLY, {"passed": False, "in_a_row": 2}, CHECK),
        (CHECKED, Stop.REPLY, {**FAILED, "turns": 6}, NUDGE),
        (CHECKED, Stop.REPLY, {**FAILED, "turns": 7}, "failed"),
        (CHECKED, Stop.REPLY, {**FAILED, "obstacle": "full"}, "failed"),
        (CHECKED, Stop.REPLY, {"obstacle": "full"}, CHECK),
        (CHECKED, Stop.QUESTION, {"passed": False}, "needs_input"),
        (CHECKED, Stop.HANDOVER, {}, None),
        (CHECKED, Stop.HANDOVER, {"has_changed_tree": True}, CHECK),
        (CHECKED, Stop.HANDOVER, {"has_changed_tree": True, **FAILED}, "failed"),
        (CHECKED, Stop.CRASH, {"has_answered": False}, NUDGE),
        (CHECKED, Stop.CRASH, {"has_answered": False, "in_a_row": 2}, None),
        (CHECKED, Stop.CRASH, {"passed": False}, CHECK),
        (CHECKED, Stop.FAILURE, {"has_answered": False}, None),
        (CHECKED, Stop.FAILURE, FAILED, "failed"),
        (CHECKED, Stop.FAILURE, PASSED, "verified"),
        (CHECKED, Stop.CANCEL, {}, "unverified"),
        (CHECKED, Stop.CANCEL, {"passed": False}, "failed"),
        (UNCHECKED, Stop.REPLY, {}, NUDGE),
        (UNCHECKED, Stop.DONE, {"in_a_row": 2}, "confirmed"),
        (UNCHECKED, Stop.REPLY, {"in_a_row": 2}, "unverified"),
        (UNCHECKED, Stop.REPLY, {"obstacle": "full"}, "unverified"),
        (UNCHECKED, Stop.FAILURE, {}, "unverified"),
        (UNCHECKED, Stop.HANDOVER, {"has_changed_tree": True}, None),
        (UNCHECKED._replace(max_nudges=0), Stop.REPLY, {}, "unverified"),
        (HOP, Stop.REPLY, {}, None),
        (HOP, Stop.QUESTION, {}, None),
        (HOP, Stop.CRASH, {"has_answered": False, "has_changed_tree": True}, None),
        (HOP, Stop.REPLY, {"has_changed_tree": True}, CHECK),
        (HOP, Stop.REPLY, {"has_changed_tree": True, **PASSED}, "verified"),
        (HOP, Stop.REPLY, {"has_changed_tree": True, **FAILED}, "failed"),
    ],
)
def test_what_follows_a_turn(terms, stop, facts, expected):
    step = next_step(terms, Standing(**{"stop": stop, "turns": 1, "has_answered": True, **facts}))
    assert (step.verdict if step.action is Action.END else step.action) == expected
