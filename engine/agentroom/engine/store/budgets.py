"""A job's own cap of dollars, and what is left of each agent's allowance."""

from collections.abc import Iterable

from agentroom.engine.store import job_tree
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import name_key
from agentroom.engine.values.turns import Allowance, Cap


def add(tx: Transaction, usd: float | None) -> int | None:
    return None if usd is None else tx.insert("budgets", usd=usd)


def give(tx: Transaction, job: int, usd: float | None) -> None:
    """Gives the job's further turns a new budget, if `usd` is set."""
    if usd is not None:
        tx.update("jobs", {"id": job}, budget=add(tx, usd))


def of_job(tx: Transaction, job: int | None) -> int | None:
    """Returns the job's own budget, or else that of its nearest ancestor that has one."""
    sql = f"{job_tree.UPWARD} SELECT budget FROM line WHERE budget IS NOT NULL"
    budget: int | None = job and tx.value(sql, job)
    return budget


def caps(tx: Transaction, budget: int | None) -> list[Cap]:
    """Returns the budget as a list of one cap, or of none."""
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
            "INSERT INTO allowances SELECT agent_key, ?, ?, ?, ?, ? FROM turns WHERE id = ?"
            " ON CONFLICT DO UPDATE SET used = excluded.used, resets_at = excluded.resets_at,"
            " told_at = excluded.told_at WHERE excluded.told_at >= told_at",
            *(each.seconds, each.used, each.resets_at, each.told_at, each.model, turn),
        )


def allowances(tx: Transaction, agent: str) -> list[Allowance]:
    """Returns the agent's allowances, the shortest first, without those that have reset since."""
    rows = tx.execute(
        "SELECT seconds, used, coalesce(resets_at, told_at + seconds) AS resets_at, told_at, model"
        " FROM allowances WHERE agent_key = ? ORDER BY seconds, model",
        name_key(agent),
    )
    return [Allowance(**row) for row in rows if row["resets_at"] > tx.now]
