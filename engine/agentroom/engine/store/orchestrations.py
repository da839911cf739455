"""Orchestrated runs. Each is one JSON record, changed whole under the write lock."""

from operator import itemgetter
from typing import Unpack

from agentroom.engine.store import branches, events, job_tree, queue
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.jobs import RUN_IS_ACTIVE
from agentroom.engine.store.listings import END, Listing
from agentroom.engine.store.records import Record
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.needs import NEEDS_COUNTED
from agentroom.engine.values.orchestrations import Run, RunChanges, RunState, Spawn
from agentroom.engine.values.text import joined, one_line

IDS: Listing[int] = Listing(itemgetter(0), "id", "orchestrations", "id", int, "at")
_SPAWN = Record(Spawn, name="name", agent="agent", task="task", parent="parent")
_RUN = Record(
    Run,
    ("id", "at", "state", "children", "turns", "is_to_stop"),
    goal="goal",
    coordinator="coordinator",
    base="base",
    base_branch="base_branch",
    plan=_SPAWN.each_at("plan"),
    is_approved="is_approved",
    journal="journal",
    most_turns="most_turns",
    summary="summary",
    error="error",
    warnings="warnings",
    baseline=branches.CHECK.at("baseline"),
)


def add(tx: Transaction, run: Run, runner: str) -> None:
    record = _RUN.dumps(run)
    tx.insert("orchestrations", id=run.id, at=run.at, state=run.state, runner=runner, record=record)
    log(tx, run.id, one_line(run.goal))


def read(tx: Transaction, run: int) -> Run:
    row = tx.execute("SELECT * FROM orchestrations WHERE id = ?", run).fetchone()
    if row is None and tx.value("SELECT 1 FROM todos WHERE id = ?", run):
        raise UsageError(f"{run} is a todo, not a run. See: agentroom todo show {run}")
    if row is None:
        raise UsageError(f"There is no run {run}. See them with: agentroom orchestrate list")
    return _RUN.loads(
        row["record"],
        id=run,
        at=row["at"],
        state=RunState(row["state"]),
        children=branches.of_job(tx, run),
        turns=tx.value("SELECT count(*) FROM turns WHERE job = ?", run),
        is_to_stop=job_tree.is_to_stop(tx, run),
    )


def change(tx: Transaction, run: int, /, **changes: Unpack[RunChanges]) -> Run:
    before = read(tx, run)
    after = before._replace(**changes)
    tx.update("orchestrations", {"id": run}, state=after.state, record=_RUN.dumps(after))
    if after.state is not before.state:
        log(tx, run, joined(": ", [after.state, after.error]))
    if not after.state.is_active:
        queue.end_job(tx, run)
    return after


def take_over(tx: Transaction, run: int, runner: str) -> None:
    tx.update("orchestrations", {"id": run}, runner=runner)


def note(tx: Transaction, run: int, *entries: str) -> None:
    change(tx, run, journal=[*read(tx, run).journal, *entries])


def interrupt(tx: Transaction, run: int, error: str) -> None:
    change(tx, run, state=RunState.INTERRUPTED, error=error)
    branches.interrupt(tx, run)


def active(tx: Transaction) -> list[Run]:
    return [read(tx, run) for run in tx.all(IDS.where(RUN_IS_ACTIVE).oldest_first())]


def interrupted(tx: Transaction) -> list[Run]:
    ids = IDS.where("state = ?", RunState.INTERRUPTED).newest_first(END, NEEDS_COUNTED)
    return [read(tx, run) for run in tx.all(ids)]


def log(tx: Transaction, run: int, text: str) -> None:
    events.record(tx, EventKind.RUN, job=run, text=one_line(text, 500))
