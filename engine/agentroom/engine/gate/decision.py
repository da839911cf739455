"""From what the rules say to a decision and the next state, as functions of values."""

from collections.abc import Mapping, Sequence
from typing import Any

from agentroom.engine.config.schema import GateConfig, Rule
from agentroom.engine.gate.rules import clock
from agentroom.engine.gate.state import GateState
from agentroom.engine.values.gates import Decision, GateCheck, Reading, Result, reading_of
from agentroom.engine.values.times import iso_time


def decide(
    gate: GateConfig,
    state: GateState,
    looked: Mapping[str, Reading],
    *,
    forced_by: str | None = None,
    stop: Reading | None = None,
    open_question: int | None = None,
) -> GateCheck:
    """`looked` has the rules that look outside, by key. Nothing passes a `stop`.

    `open_question` is the thread in which an earlier session still waits for a human.
    """
    suppressors = [
        _read(gate, rule, state, looked, is_trigger=False) for rule in _suppressors(gate)
    ]
    if open_question:
        why = f"its question in #{open_question} is not yet answered or dismissed"
        suppressors.append(Reading("needs_input", Result.ACTIVE, why, is_trigger=False))
    is_suppressed = not forced_by and any(each.holds for each in suppressors)
    triggers = [
        (_read(gate, rule, state, looked, is_trigger=True), rule.suppressible)
        for rule in _triggers(gate, state)
    ]
    if forced_by:
        triggers.insert(0, (Reading("forced", Result.FIRED, f"forced by {forced_by}"), False))
    readings = [
        reading._replace(result=Result.HELD)
        if reading.result is Result.FIRED and (stop or (is_suppressed and suppressible))
        else reading
        for reading, suppressible in triggers
    ]
    runs = any(reading.result is Result.FIRED for reading in readings)
    return GateCheck(
        gate.name,
        state.now,
        Decision.RUN if runs else Decision.SKIP,
        (*readings, *([stop] if stop else []), *suppressors),
        skips=0 if runs else state.skips + 1,
    )


def state_changes(state: GateState, check: GateCheck) -> dict[str, Any]:
    failed = check.with_result(Result.FAILED)
    changes = {
        "first_check_ts": iso_time(check.at if state.first_check is None else state.first_check),
        "skips_in_a_row": check.skips,
        "rule_failures": {reading.key: reading.failures_in_a_row for reading in failed},
    }
    if check.decision is Decision.RUN:
        changes["last_session_ts"] = iso_time(check.at)
        changes["last_reasons"] = [{"key": r.key, "reason": r.reason} for r in check.causes]
    return changes


def _triggers(gate: GateConfig, state: GateState) -> Sequence[Rule]:
    # An empty list of todos earns many skips, and those must not open its quiet hours.
    rules = [*gate.triggers, Rule("max_skip", "max_skip", suppressible=bool(gate.work))]
    if gate.max_idle:
        rules.append(Rule("max_idle", "max_idle", bool(gate.work), every=gate.max_idle))
    return [Rule("first_run", "first_run"), *rules] if state.last_session is None else rules


def _suppressors(gate: GateConfig) -> Sequence[Rule]:
    rules = [Rule("blocked_until", "blocked_until")]
    if gate.min_interval:
        rules.append(Rule("min_interval", "min_interval", every=gate.min_interval))
    return [*rules, *gate.suppressors]


def _read(
    gate: GateConfig,
    rule: Rule,
    state: GateState,
    looked: Mapping[str, Reading],
    *,
    is_trigger: bool,
) -> Reading:
    if by_clock := clock.BY_TYPE.get(rule.type):
        return reading_of(rule.key, *by_clock(gate, rule, state), is_trigger=is_trigger)
    reading = looked[rule.key]
    if reading.result is Result.FAILED:
        return reading._replace(failures_in_a_row=state.failures.get(rule.key, 0) + 1)
    return reading
