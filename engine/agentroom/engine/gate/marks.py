"""What the triggers that fire on a change remember. A change is news until a session has had it."""

from collections.abc import Collection, Sequence
from typing import Any

from agentroom.engine.gate.look import mark_key
from agentroom.engine.gate.rules import Finding
from agentroom.engine.gate.state import State
from agentroom.engine.values.gates import Check, Result


def after_check(state: State, check: Check, findings: Sequence[Finding]) -> dict[str, Any]:
    """With no session to tell us of its end, a run consumes what fired it."""
    spent = dealt_with(check, has_consumed=check.session is None)
    # What is remembered of rules that are gone goes too.
    marks = {k: state.marks[k] for f in findings if (k := mark_key(f.rule)) in state.marks}
    pending = {k: state.pending[k] for f in findings if (k := f.rule.key) in state.pending}
    for rule, reading, mark in findings:
        if mark is not None and rule.key not in spent and rule.type != "inbox":
            pending[rule.key] = reading.reason
    known = State({"trigger_marks": marks, "pending_changes": pending}, state.now)
    return advanced(known, [each for each in findings if each.rule.key in spent])


def dealt_with(check: Check, *, has_consumed: bool) -> Collection[str]:
    """The keys of the rules that leave no news behind."""
    results = [Result.QUIET, Result.FIRED] if has_consumed else [Result.QUIET]
    return {reading.key for reading in check.readings if reading.result in results}


def advanced(state: State, findings: Sequence[Finding]) -> dict[str, Any]:
    """The changes to the state that make these findings old news."""
    marked = [each for each in findings if each.mark is not None]
    keys = {each.rule.key for each in marked}
    return {
        "trigger_marks": state.marks | {mark_key(each.rule): each.mark for each in marked},
        "pending_changes": {key: why for key, why in state.pending.items() if key not in keys},
    }
