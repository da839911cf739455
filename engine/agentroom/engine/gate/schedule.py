"""When a gate is due, and what its rules of time would decide at each tick."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

from cronsim import CronSim

from agentroom.engine.config.schema import GateConfig, Rule
from agentroom.engine.gate import decision
from agentroom.engine.gate.rules import clock
from agentroom.engine.gate.state import GateState
from agentroom.engine.store import gates
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.gates import GateCheck, reading_of
from agentroom.engine.values.zones import zone


def plan(tx: Transaction, gate: GateConfig) -> tuple[bool, float]:
    """Returns whether the gate is due, and its next tick. All missed ticks make one check."""
    stored = gates.due_at(tx, gate)
    next_at = next_tick(gate, tx.now, tx.now if stored is None else stored)
    due_at = tx.now if stored is None and gate.every else stored
    # One that is due later than its next tick has seen the clock set back.
    if due_at is None or due_at > next_at + 1e-3:
        due_at = next_at
    if due_at != stored:
        gates.set_due(tx, gate, due_at)
    return due_at <= tx.now, next_at if due_at <= tx.now else due_at


def note_checked(tx: Transaction, gate: GateConfig) -> None:
    """Sets the next tick. Call it after the check, so that an interrupted check runs again."""
    if (due_at := gates.due_at(tx, gate)) is not None:
        gates.set_due(tx, gate, next_tick(gate, tx.now, due_at))


def next_tick(gate: GateConfig, after: float, any_tick: float) -> float:
    if gate.every:
        tick = any_tick + gate.every * (math.floor((after - any_tick) / gate.every) + 1)
        return tick if tick > after else tick + gate.every
    start = datetime.fromtimestamp(after, zone(gate.timezone) or _machine_zone())
    # In the hour that comes twice, cronsim's first answer may lie in the first of the two.
    ticks = (moment.timestamp() for moment in CronSim(gate.cron, start))
    return next(tick for tick in ticks if tick > after)


def _machine_zone() -> tzinfo | None:
    """Returns the machine's zone with its daylight saving rules, which cron needs."""
    name = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
    with suppress(KeyError, ValueError, OSError):
        if not os.path.isabs(name):
            return ZoneInfo(name)
        with open(name, "rb") as file:
            return ZoneInfo.from_file(file)
    return None


def left_out(gate: GateConfig) -> list[Rule]:
    """Returns the rules that a simulation cannot foresee, since they look outside."""
    rules = (*gate.triggers, *gate.suppressors)
    return [rule for rule in rules if rule.type not in clock.BY_TYPE]


def simulate(
    gate: GateConfig, state: GateState, until: float, *, is_busy: bool
) -> Iterator[GateCheck]:
    """Yields the checks to come. A rule that is left out is taken to be quiet.

    With `is_busy`, those of them that are suppressible triggers are taken to fire.
    """
    looked = {}
    for rule in left_out(gate):
        is_trigger = rule in gate.triggers
        is_on = is_busy and is_trigger and rule.suppressible
        reason = f"{rule.key} is taken to fire" if is_on else "taken to be quiet"
        looked[rule.key] = reading_of(rule.key, is_on, reason, is_trigger=is_trigger)
    start = state.now
    at = start if gate.every else next_tick(gate, start, start)
    while at < until:
        state = GateState(state.to_store(), at)
        check = decision.decide(gate, state, looked)
        yield check
        state = GateState(state.to_store(decision.state_changes(state, check)), at)
        at = next_tick(gate, at, start)
