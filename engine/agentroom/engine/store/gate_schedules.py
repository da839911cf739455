"""When each gate is next due. It is stored, so that a restart adds no check and loses none."""

from agentroom.engine.config.gate_schema import GateConfig
from agentroom.engine.store.transaction import Transaction


def due_at(tx: Transaction, gate: GateConfig) -> float | None:
    """None until the gate has been served on the schedule that it has now."""
    sql = "SELECT due_at FROM gate_schedules WHERE gate_key = ? AND schedule = ?"
    at: float | None = tx.value(sql, gate.key, gate.schedule)
    return at


def set_due(tx: Transaction, gate: GateConfig, at: float) -> None:
    sql = "INSERT OR REPLACE INTO gate_schedules VALUES (?, ?, ?)"
    tx.execute(sql, gate.key, gate.schedule, at)
