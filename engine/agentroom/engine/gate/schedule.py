"""When a gate is due."""

import math
import os
from contextlib import suppress
from datetime import datetime, tzinfo

from agentroom.engine.config.gate_schema import GateConfig
from agentroom.engine.store import gate_schedules
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.zones import zone


def take_tick(tx: Transaction, gate: GateConfig) -> tuple[bool, float]:
    """Whether the gate is due now, and when it is next. However many were missed, that is one."""
    due_at = gate_schedules.due_at(tx, gate)
    is_due = bool(gate.every) if due_at is None else due_at <= tx.now
    # For one that is not due, this differs from `due_at` only if the clock was set back.
    next_at = next_tick(gate, tx.now, tx.now if due_at is None else due_at)
    if due_at is not None and not is_due and due_at - next_at < 1e-3:
        return False, due_at
    gate_schedules.set_due(tx, gate, next_at)
    return is_due, next_at


def next_tick(gate: GateConfig, after: float, any_tick: float) -> float:
    if gate.every:
        tick = any_tick + gate.every * (math.floor((after - any_tick) / gate.every) + 1)
        return tick if tick > after else tick + gate.every
    from cronsim import CronSim

    start = datetime.fromtimestamp(after, zone(gate.timezone) or _machine_zone())
    # In the hour that comes twice, cronsim's first answer may lie in the first of the two.
    ticks = (moment.timestamp() for moment in CronSim(gate.cron, start))
    return next(tick for tick in ticks if tick > after)


def _machine_zone() -> tzinfo | None:
    """With its rules, which cron needs on the days that the clocks change."""
    from zoneinfo import ZoneInfo

    name = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
    with suppress(KeyError, ValueError, OSError):
        if not os.path.isabs(name):
            return ZoneInfo(name)
        with open(name, "rb") as file:
            return ZoneInfo.from_file(file)
    return None
