"""The kinds of job: how each is found alive, stopped, recovered and pruned."""

from agentroom.engine.store.transaction import Transaction

_WITH_AGENTS_WORK = (
    "SELECT runner FROM tasks UNION ALL SELECT runner FROM turns WHERE outcome = 'running'"
    " UNION ALL SELECT runner FROM jobs WHERE is_waiting"
    " UNION ALL SELECT runner FROM fusions WHERE ended_at IS NULL"
)


def has_agents_work(tx: Transaction) -> bool:
    return tx.value(_WITH_AGENTS_WORK) is not None


def busy_runners(tx: Transaction) -> list[str]:
    sql = (
        f"{_WITH_AGENTS_WORK} UNION ALL SELECT runner FROM gate_checks WHERE session = 'running'"
        " UNION ALL SELECT runner FROM orchestrations WHERE state IN ('planning', 'running')"
    )
    return sorted({runner for (runner,) in tx.execute(sql)})
