"""What a gate's rules of time would decide, tick after tick. Nothing is looked at or changed."""

from collections.abc import Iterator

from agentroom.engine.config.gate_schema import GateConfig, Rule
from agentroom.engine.gate import clock_rules, verdict
from agentroom.engine.gate.schedule import next_tick
from agentroom.engine.gate.state import State
from agentroom.engine.values.gates import Check


def left_out(gate: GateConfig) -> list[Rule]:
    """The rules that look outside, which cannot be foreseen."""
    rules = (*gate.triggers, *gate.suppressors)
    return [rule for rule in rules if rule.type not in clock_rules.BY_TYPE]


def simulate(gate: GateConfig, state: State, until: float, *, is_busy: bool) -> Iterator[Check]:
    """The rules that are left out are quiet; if `is_busy`, the suppressible triggers fire."""
    looked = {}
    for rule in left_out(gate):
        is_trigger = rule in gate.triggers
        is_on = is_busy and is_trigger and rule.suppressible
        reason = f"{rule.key} is taken to fire" if is_on else "taken to be quiet"
        looked[rule.key] = verdict.reading_of(rule, is_on, reason, is_trigger=is_trigger)
    start = state.now
    at = start if gate.every else next_tick(gate, start, start)
    while at < until:
        state = State(state.to_store(), at)
        check = verdict.decide(gate, state, looked)
        yield check
        state = State(state.to_store(**verdict.state_changes(state, check)), at)
        at = next_tick(gate, at, start)
