"""Runs and their children. Each is one JSON record, changed whole under the write lock."""

from operator import itemgetter
from typing import Any

from agentroom.engine.store import events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.listings import END, Listing
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.changes import Diffstat
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.needs import NEEDS_COUNTED
from agentroom.engine.values.orchestrations import Child, ChildState, Run, RunState, Spawn
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.turns import Session

ALL_IDS: Listing[int] = Listing(itemgetter(0), "id", "orchestrations", "id", int, "at")
# Without those that hold a todo's attempts.
IDS = ALL_IDS.where("id NOT IN (SELECT id FROM todos)")

IS_ACTIVE = "state IN ('planning', 'running')"
_SPAWN = Record(Spawn, name="name", agent="agent", task="task", parent="parent")
_SESSION = Record(Session, id="id", totals=Field("totals", dict))
DIFFSTAT = Record(Diffstat, files="files", added="added", removed="removed", table="table")
CHECK = Record(
    CheckResult,
    command="command",
    failure="failure",
    seconds="seconds",
    output="output",
    has_started="has_started",
)
CHECK_COMMAND = Field("check", from_json=lambda each: each if isinstance(each, str) else (*each,))
_RUN = Record(
    Run,
    ("id", "at", "state", "children", "turns"),
    goal="goal",
    coordinator="coordinator",
    base="base",
    base_branch="base_branch",
    plan=_SPAWN.each_at("plan"),
    is_approved="is_approved",
    is_to_stop="is_to_stop",
    journal="journal",
    most_turns="most_turns",
    summary="summary",
    error="error",
    warnings="warnings",
    check=CHECK_COMMAND,
)
_CHILD = Record(
    Child,
    name="name",
    agent="agent",
    task="task",
    asked_name="asked_name",
    parent="parent",
    state=Field("state", str, ChildState),
    since="since",
    branch="branch",
    worktree="worktree",
    is_set_up="is_set_up",
    copied="copied",
    leavings=Field("leavings", dict),
    untracked_work="untracked_work",
    foreign_tips="foreign_tips",
    stays="stays",
    start="start",
    tip="tip",
    order="order",
    to_merge="to_merge",
    earlier_orders="earlier_orders",
    is_to_stop="is_to_stop",
    turn="turn",
    session=_SESSION.at("session"),
    words="words",
    error="error",
    notes="notes",
    diffstat=DIFFSTAT.at("diffstat"),
    check=CHECK.at("check"),
    conflicts=Field("conflicts", dict),
    is_news="is_news",
    pull_request="pull_request",
    steered_at="steered_at",
    subject="subject",
)


def add(tx: Transaction, run: Run, runner: str) -> None:
    tx.insert(
        "orchestrations",
        id=run.id,
        at=run.at,
        state=run.state,
        runner=runner,
        record=_RUN.dumps(run),
    )
    log(tx, run.id, one_line(run.goal))


def read(tx: Transaction, run: int) -> Run:
    row = tx.execute("SELECT * FROM orchestrations WHERE id = ?", run).fetchone()
    if row is None:
        raise UsageError(f"There is no run {run}. See them with: agentroom orchestrate list")
    children = tx.execute("SELECT record FROM children WHERE run = ? ORDER BY rowid", run)
    return _RUN.loads(
        row["record"],
        id=run,
        at=row["at"],
        state=RunState(row["state"]),
        children=[_CHILD.loads(record) for (record,) in children],
        turns=tx.value("SELECT count(*) FROM turns WHERE job = ?", run),
    )


def find(tx: Transaction, run: int) -> Run | None:
    return read(tx, run) if tx.first(ALL_IDS.with_id(run)) else None


def change(tx: Transaction, run: int, **changes: Any) -> Run:
    before = read(tx, run)
    after = before._replace(**changes)
    tx.update("orchestrations", {"id": run}, state=after.state, record=_RUN.dumps(after))
    if after.state is not before.state:
        log(tx, run, joined(": ", [after.state, after.error]))
    return after


def take_over(tx: Transaction, run: int, runner: str) -> None:
    tx.update("orchestrations", {"id": run}, runner=runner)


def note(tx: Transaction, run: int, *entries: str) -> None:
    change(tx, run, journal=[*read(tx, run).journal, *entries])


def add_child(tx: Transaction, run: int, child: Child) -> None:
    tx.insert(
        "children", run=run, name=child.name, record=_CHILD.dumps(child._replace(since=tx.now))
    )


def change_child(tx: Transaction, run: int, name: str, /, **changes: Any) -> Child:
    sql = "SELECT record FROM children WHERE run = ? AND name = ?"
    before = _CHILD.loads(tx.value(sql, run, name))
    after = before._replace(**changes)
    if after.state is not before.state:
        after = after._replace(since=tx.now)
        if after.state is not ChildState.WAITING:
            log(tx, run, joined(": ", [name, after.state, after.error]))
    tx.update("children", {"run": run, "name": name}, record=_CHILD.dumps(after))
    return after


def mark_to_stop(tx: Transaction, run: int) -> None:
    for child in change(tx, run, is_to_stop=True).children:
        if child.state.is_busy:
            change_child(tx, run, child.name, is_to_stop=True)


def interrupt(tx: Transaction, run: int, error: str) -> None:
    for child in change(tx, run, state=RunState.INTERRUPTED, error=error).children:
        if child.state.is_busy:
            change_child(tx, run, child.name, state=ChildState.INTERRUPTED, is_news=True)


def active(tx: Transaction) -> list[Run]:
    return [read(tx, run) for run in tx.all(IDS.where(IS_ACTIVE).oldest_first())]


def interrupted(tx: Transaction) -> list[Run]:
    ids = IDS.where("state = ?", RunState.INTERRUPTED).newest_first(END, NEEDS_COUNTED)
    return [read(tx, run) for run in tx.all(ids)]


def log(tx: Transaction, run: int, text: str) -> None:
    """A todo tells of its own steps."""
    if not tx.value("SELECT 1 FROM todos WHERE id = ?", run):
        events.record(tx, EventKind.RUN, job=run, text=one_line(text, 500))
