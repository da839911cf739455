"""What each runner has in hand: agents' in-flight locks, and places in the queue of jobs."""

from typing import NamedTuple

from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import Member, name_key
from agentroom.engine.values.messages import Message
from agentroom.engine.values.turns import Cause


class WaitingJob(NamedTuple):
    id: int
    kind: str
    agent: str


def lock_agent(tx: Transaction, message: Message, runner: str) -> None:
    key = message.recipient.key
    tx.insert("tasks", agent_key=key, runner=runner, thread=message.thread, message=message.id)


def unlock_agent(tx: Transaction, agent: Member) -> None:
    tx.execute("DELETE FROM tasks WHERE agent_key = ?", agent.key)


def is_locked(tx: Transaction, agent: str) -> bool:
    return bool(tx.value("SELECT 1 FROM tasks WHERE agent_key = ?", name_key(agent)))


def thread_in_hand(tx: Transaction, agent: Member) -> int | None:
    thread: int | None = tx.value("SELECT thread FROM tasks WHERE agent_key = ?", agent.key)
    return thread


def messages_in_hand(tx: Transaction, runner: str) -> list[int]:
    return [row[0] for row in tx.execute("SELECT message FROM tasks WHERE runner = ?", runner)]


def enqueue_job(tx: Transaction, kind: str, agent: str, runner: str) -> int:
    return tx.insert("jobs", kind=kind, agent=agent, runner=runner, at=tx.now)


def dequeue_job(tx: Transaction, job: int) -> None:
    tx.execute("UPDATE jobs SET is_waiting = 0 WHERE id = ?", job)


def dequeue_jobs_of(tx: Transaction, runner: str) -> None:
    tx.execute("UPDATE jobs SET is_waiting = 0 WHERE is_waiting AND runner = ?", runner)


def waiting_jobs(tx: Transaction) -> list[WaitingJob]:
    rows = tx.execute("SELECT id, kind, agent FROM jobs WHERE is_waiting ORDER BY id")
    return [WaitingJob(*row) for row in rows]


def jobs_ahead(tx: Transaction, job: int) -> int:
    """A gate's session that waits for a busy agent holds up nobody behind it."""
    return sum(
        each.id < job and not (each.kind == Cause.GATE and is_locked(tx, each.agent))
        for each in waiting_jobs(tx)
    )


def busy_runners(tx: Transaction) -> list[str]:
    rows = tx.execute(
        "SELECT runner FROM tasks UNION SELECT runner FROM turns WHERE outcome = 'running'"
        " UNION SELECT runner FROM jobs WHERE is_waiting"
        " UNION SELECT runner FROM gate_checks WHERE session = 'running'"
    )
    return [runner for (runner,) in rows]
