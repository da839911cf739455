"""A job's own cap of dollars, and what is left of each agent's allowance."""

from collections.abc import Iterable

from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import name_key
from agentroom.engine.values.turns import Allowance, Cap


def add(tx: Transaction, usd: float | None) -> int | None:
    return None if usd is None else tx.insert("budgets", usd=usd)


def give(tx: Transaction, job: int, budget: int | None) -> None:
    """The job's further turns are paid from it. Several jobs may share one."""
    if budget:
        tx.update("jobs", {"id": job}, budget=budget)


def share(tx: Transaction, job: int, payer: int) -> None:
    """The job's further turns are paid as the payer's are, even if that is from no budget."""
    tx.update("jobs", {"id": job}, budget=of_job(tx, payer))


def of_job(tx: Transaction, job: int | None) -> int | None:
    budget: int | None = job and tx.value("SELECT budget FROM jobs WHERE id = ?", job)
    return budget


def caps(tx: Transaction, budget: int | None) -> list[Cap]:
    """Empty for no budget."""
    if budget is None:
        return []
    limit, used, unpriced = tx.execute(
        "SELECT (SELECT usd FROM budgets WHERE id = ?1), total(cost_usd),"
        " count(ended_at) - count(cost_usd + ended_at) FROM turns WHERE budget = ?1",
        budget,
    ).fetchone()
    return [Cap("--usd", "usd", limit, used, "by this job", unpriced)]


def usd_left(tx: Transaction, job: int) -> float | None:
    return next((cap.left for cap in caps(tx, of_job(tx, job))), None)


def note_allowances(tx: Transaction, turn: int, told: Iterable[Allowance]) -> None:
    for each in told:
        tx.execute(
            "INSERT INTO allowances SELECT agent_key, ?, ?, ?, ? FROM turns WHERE id = ?"
            " ON CONFLICT DO UPDATE SET used = excluded.used, resets_at = excluded.resets_at,"
            " told_at = excluded.told_at WHERE excluded.told_at >= told_at",
            *(each.seconds, each.used, each.resets_at, each.told_at, turn),
        )


def allowances(tx: Transaction, agent: str) -> list[Allowance]:
    """The shortest window first. Nothing is known of one that has reset since."""
    rows = tx.execute(
        "SELECT seconds, used, coalesce(resets_at, told_at + seconds) AS resets_at, told_at"
        " FROM allowances WHERE agent_key = ? ORDER BY seconds",
        name_key(agent),
    )
    return [Allowance(**row) for row in rows if row["resets_at"] > tx.now]
