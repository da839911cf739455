"""A job's parent, and the requests to stop. A stop reaches all the jobs below the one it names."""

from agentroom.engine.store.transaction import Transaction

# These define `line`: the job ?1 and then its ancestors, or the job and its descendants.
UPWARD = (
    "WITH RECURSIVE line AS (SELECT id, parent, budget FROM jobs WHERE id = ?1 UNION ALL"
    " SELECT jobs.id, jobs.parent, jobs.budget FROM jobs JOIN line ON jobs.id = line.parent)"
)
_DOWNWARD = (
    "WITH RECURSIVE line AS (SELECT ?1 AS id UNION ALL"
    " SELECT jobs.id FROM jobs JOIN line ON jobs.parent = line.id)"
)


def set_parent(tx: Transaction, job: int, parent: int | None) -> None:
    """Makes the job's further turns paid from its parent's budget, in place of its own."""
    tx.update("jobs", {"id": job}, parent=parent, budget=None)


def children(tx: Transaction, job: int) -> list[int]:
    return [each for (each,) in tx.execute("SELECT id FROM jobs WHERE parent = ? ORDER BY 1", job)]


def with_descendants(tx: Transaction, job: int) -> list[int]:
    return [each for (each,) in tx.execute(f"{_DOWNWARD} SELECT id FROM line", job)]


def mark_to_stop(tx: Transaction, job: int, part: str = "") -> None:
    """Leaves a mark at which the job starts nothing more. `part` names one of a run's children."""
    tx.execute("INSERT OR IGNORE INTO stops VALUES (?, ?)", job, part)


def is_to_stop(tx: Transaction, job: int, part: str = "") -> bool:
    sql = f"{UPWARD} SELECT 1 FROM line JOIN stops ON job = id WHERE part IN ('', ?2)"
    return bool(tx.value(sql, job, part))


def clear_stop(tx: Transaction, job: int, part: str | None = None) -> None:
    """Removes the mark of a part that has ended, or with no part, all the job's marks."""
    tx.execute("DELETE FROM stops WHERE job = ? AND part = coalesce(?, part)", job, part)
