"""The kinds of job: how each is found alive, stopped, recovered and pruned."""

from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from agentroom.engine.store import job_tree, ledger, queue
from agentroom.engine.store.transaction import Transaction

_STORE = "agentroom.engine.store"
RUN_IS_ACTIVE = "state IN ('planning', 'running')"
TODO_IS_OPEN = "state NOT IN ('merged', 'discarded')"


class JobTable(NamedTuple):
    """A table whose rows are pruned with their job."""

    name: str
    # The column with the job's id, and those that hold long text.
    job: str
    texts: tuple[str, ...]


class JobKind(NamedTuple):
    """A job that keeps rows of its own. One that has only its turns, as `ask` has, needs none."""

    # As `prune` counts them.
    plural: str
    # It has a row for each, with the columns `id` and `runner`.
    table: str
    # The condition on that row while the job has not ended.
    is_alive: str
    # The function that ends one whose runner has died, given the id and the reason.
    # It is only named, since every command asks who is busy, and few have anything to end.
    interrupt: str
    # Selects the ids of those that have changed since ?1, which a prune keeps.
    changed_since: str = ""
    tables: tuple[JobTable, ...] = ()
    # Whether `serve --until-idle` waits for it between its turns.
    is_awaited: bool = False

    @property
    def alive(self) -> str:
        return f"{self.table} WHERE ({self.is_alive})"


KINDS = (
    JobKind(
        "fusions",
        "fusions",
        is_alive="ended_at IS NULL",
        interrupt=f"{_STORE}.fusions.interrupt",
        changed_since="SELECT id FROM fusions WHERE ended_at >= ?1",
        tables=(
            JobTable("fusions", "id", ("report", "answer")),
            JobTable("fusion_tasks", "fusion", ("task", "material")),
            JobTable("seats", "fusion", ("answer",)),
        ),
        is_awaited=True,
    ),
    JobKind(
        "reviews",
        "reviews",
        is_alive="ended_at IS NULL",
        interrupt=f"{_STORE}.todos.interrupt_review",
        changed_since="SELECT id FROM reviews WHERE ended_at >= ?1",
        tables=(JobTable("reviews", "id", ("record",)),),
        is_awaited=True,
    ),
    JobKind(
        "nights",
        "nights",
        is_alive="ended_at IS NULL",
        interrupt=f"{_STORE}.todos.interrupt_night",
        changed_since="SELECT id FROM nights WHERE ended_at >= ?1",
        tables=(JobTable("nights", "id", ("record",)),),
    ),
    JobKind(
        "todos",
        "todos",
        is_alive="state = 'running'",
        interrupt=f"{_STORE}.todos.interrupt",
        # An open todo is kept, and so is the one that it follows.
        changed_since=f"SELECT id FROM todos WHERE since >= ?1 OR {TODO_IS_OPEN}"
        f" UNION SELECT json_extract(record, '$.after') FROM todos WHERE {TODO_IS_OPEN}",
        tables=(JobTable("todos", "id", ("record",)),),
    ),
    JobKind(
        "runs",
        "orchestrations",
        is_alive=RUN_IS_ACTIVE,
        interrupt=f"{_STORE}.orchestrations.interrupt",
        changed_since="SELECT job FROM branches WHERE json_extract(record, '$.since') >= ?1",
        tables=(
            JobTable("orchestrations", "id", ("record",)),
            # With the attempts of todos.
            JobTable("branches", "job", ("record",)),
        ),
    ),
    # Its id is its check's, and not a job's. It is stopped as a task, and pruned with its thread.
    JobKind("gate sessions", "gate_checks", "session = 'running'", f"{_STORE}.gates.interrupt"),
)

# What a runner can have in hand whatever the kind.
_IN_HAND = ("tasks", "turns WHERE outcome = 'running'", "jobs WHERE is_waiting")


def has_agents_work(tx: Transaction) -> bool:
    return bool(_runners(tx, [kind for kind in KINDS if kind.is_awaited]))


def busy_runners(tx: Transaction) -> list[str]:
    return _runners(tx, KINDS)


def live_budgets(tx: Transaction) -> list[int]:
    """Returns the budgets of the jobs that have not ended."""
    alive = " UNION ".join(f"SELECT id FROM {kind.alive}" for kind in KINDS if kind.tables)
    sql = f"SELECT DISTINCT budget FROM jobs WHERE id IN ({alive}) AND budget IS NOT NULL"
    return [budget for (budget,) in tx.execute(sql)]


def request_stop(tx: Transaction, job: int) -> bool:
    """Asks whichever process runs the job to cancel it and all below it. False if it is over."""
    for kind in KINDS:
        if kind.tables and tx.value(f"SELECT 1 FROM {kind.alive} AND id = ?", job):
            job_tree.mark_to_stop(tx, job)
            for each in job_tree.with_descendants(tx, job):
                ledger.request_stop_of_job(tx, each)
            return True
    return False


def interrupt(tx: Transaction, runner: str, error: str) -> None:
    """Ends every job of a runner that has died."""
    queue.dequeue_jobs_of(tx, runner)
    for kind in KINDS:
        for (job,) in tx.execute(f"SELECT id FROM {kind.alive} AND runner = ?", runner).fetchall():
            module, _, function = kind.interrupt.rpartition(".")
            getattr(import_module(module), function)(tx, job, error)


def _runners(tx: Transaction, kinds: Sequence[JobKind]) -> list[str]:
    sources = [*_IN_HAND, *(kind.alive for kind in kinds)]
    sql = " UNION ALL ".join(f"SELECT runner FROM {rows}" for rows in sources)
    return sorted({runner for (runner,) in tx.execute(sql)})
