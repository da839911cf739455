"""What the room has used, counted from the ledger, so that no restart refills anything."""

from agentroom.engine.config.schema import Limits
from agentroom.engine.store.transaction import Query, Transaction
from agentroom.engine.values.times import DAY, HOUR
from agentroom.engine.values.turns import Totals
from agentroom.engine.values.usage import Usage, Window

_TURNS = "turns WHERE started_at > ?", "started_at"
_HOPS = "messages WHERE hop IS NOT NULL AND delivered_at > ?", "delivered_at"
TOTALS = (
    "count(*), total(ended_at - started_at),"
    " sum(coalesce(input_tokens + output_tokens, input_tokens, output_tokens)), sum(cost_usd),"
    " count(ended_at) - count(cost_usd + ended_at),"
    " count(ended_at) - count(coalesce(input_tokens, output_tokens) + ended_at),"
    " total(cost_basis = 'list') > 0"
)


def current(tx: Transaction, limits: Limits) -> Usage:
    return Usage(
        tx.now,
        total(tx, tx.now - DAY),
        dispatches=dispatch_window(tx, limits.window, limits.dispatches),
        hops=_window(tx, *_HOPS, limits.window, limits.hops),
    )


def total(tx: Transaction, since: float) -> Totals:
    return Totals(*tx.execute(f"SELECT {TOTALS} FROM turns WHERE started_at > ?", since).fetchone())


def dispatch_window(tx: Transaction, length: float, slots: int) -> Window:
    return _window(tx, *_TURNS, length, slots)


def _window(tx: Transaction, rows: str, time: str, length: float, slots: int) -> Window:
    opened = tx.now - length
    used, oldest = tx.execute(f"SELECT count(*), min({time}) FROM {rows}", opened).fetchone()
    if used > slots:
        # As after the limit was lowered: several must leave before a slot is free.
        sql = f"SELECT {time} FROM {rows} ORDER BY {time} LIMIT 1 OFFSET ?"
        oldest = tx.value(sql, opened, used - slots)
    return Window(used, None if oldest is None else oldest + length)


def turns_by_hour(tx: Transaction) -> list[int]:
    """Over the last day, oldest first."""
    hours = [0] * 24
    for age, turns in tx.execute(
        "SELECT CAST((?1 - started_at) / ?2 AS INTEGER), count(*) FROM turns"
        " WHERE started_at > ?1 - ?3 AND started_at <= ?1 GROUP BY 1",
        tx.now,
        HOUR,
        DAY,
    ):
        hours[max(0, 23 - age)] += turns
    return hours


def totals_by_agent(since: float) -> Query[tuple[str, Totals]]:
    return Query(
        lambda row: (row[0], Totals(*row[1:])),
        f"SELECT agent, {TOTALS} FROM turns WHERE started_at > ?"
        " GROUP BY agent_key ORDER BY count(*) DESC, agent_key",
        [since],
    )
