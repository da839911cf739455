"""The queue in which jobs wait for the window."""

from typing import NamedTuple

from agentroom.engine.store import budgets, job_tree
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import name_key


class WaitingJob(NamedTuple):
    id: int
    kind: str
    agent: str
    # When the window has room for it, if that is what it waits for.
    frees_at: float | None


def enqueue_job(
    tx: Transaction, kind: str, agent: str, runner: str, usd: float | None = None
) -> int:
    budget = budgets.add(tx, usd)
    return tx.insert("jobs", kind=kind, agent=agent, runner=runner, at=tx.now, budget=budget)


def open_job(tx: Transaction, kind: str, runner: str, usd: float | None = None) -> int:
    """Gives a new job its id. It joins the queue only when a turn of it must wait."""
    dequeue_job(tx, job := enqueue_job(tx, kind, "", runner, usd))
    return job


def end_job(tx: Transaction, job: int) -> None:
    dequeue_job(tx, job)
    job_tree.clear_stop(tx, job)


def requeue_job(tx: Transaction, job: int, kind: str, agent: str, runner: str) -> None:
    """Queues a job for its next turn. It keeps its place, so what has begun ends first.

    The process that opened it may have died since, and that must not take it out of the queue.
    """
    sql = "UPDATE jobs SET is_waiting = 1, kind = ?, agent = ?, runner = ? WHERE id = ?"
    tx.execute(f"{sql} AND NOT is_waiting", kind, agent, runner, job)


def dequeue_job(tx: Transaction, job: int | None) -> None:
    tx.execute("UPDATE jobs SET is_waiting = 0 WHERE id = ?", job)


def dequeue_jobs_of(tx: Transaction, runner: str) -> None:
    tx.execute("UPDATE jobs SET is_waiting = 0 WHERE is_waiting AND runner = ?", runner)


def waiting_jobs(tx: Transaction) -> list[WaitingJob]:
    rows = tx.execute("SELECT id, kind, agent, frees_at FROM jobs WHERE is_waiting ORDER BY id")
    return [WaitingJob(**row) for row in rows]


def jobs_ahead(tx: Transaction, job: int | None) -> int:
    """Counts the jobs ahead of this one, or of a new one, but none that waits only for an agent."""
    sql = (
        "SELECT count(*) FROM jobs"
        " WHERE is_waiting AND id < coalesce(?, id + 1) AND busy_agent_key IS NULL"
    )
    return int(tx.value(sql, job))


def note_wait(tx: Transaction, job: int, busy_agent: str | None, frees_at: float | None) -> None:
    """Stores what a job waits for. If that is only an agent, its later messages wait behind."""
    tx.execute(
        "UPDATE jobs SET busy_agent_key = ?1, frees_at = ?2"
        " WHERE id = ?3 AND (busy_agent_key IS NOT ?1 OR frees_at IS NOT ?2)",
        busy_agent and name_key(busy_agent),
        frees_at,
        job,
    )
