"""Finds the other todos with which a todo's work conflicts."""

from agentroom.engine.branches import merging
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.git import Git
from agentroom.engine.store import branches, todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.branches import Work
from agentroom.engine.values.todos import Rival


async def note_conflicts(job: Job) -> None:
    """Stores the conflicts of the job's todo, on both sides.

    Those that still run count too: of two that finish at once, one must see the other.
    """
    others = await job.runner.read_retrying(_open_work)
    if (work := others.pop(job.id, None)) is None:
        return
    found = await job.in_thread(merging.conflicts, Git(work.worktree), work, others)

    def record(tx: Transaction) -> None:
        now = _open_work(tx)
        # One that has moved meanwhile works this out itself, with both present tips.
        for other in (o for o in found if o in now and now[o].tip == others[o].tip):
            _add(tx, job.id, Rival(other, now[other].tip, work.tip, found[other]))
            _add(tx, other, Rival(job.id, work.tip, now[other].tip, found[other]))

    if found:
        await job.runner.write_retrying(record)


def _open_work(tx: Transaction) -> dict[int, Work]:
    latest = ((t.id, work) for t in todos.open_ones(tx) for work in branches.of_job(tx, t.id)[-1:])
    return {todo: work for todo, work in latest if work.tip and work.diffstat.files}


def _add(tx: Transaction, todo: int, rival: Rival) -> None:
    known = todos.read(tx, todo).rivals
    todos.change(tx, todo, rivals=[*(each for each in known if each.todo != rival.todo), rival])
