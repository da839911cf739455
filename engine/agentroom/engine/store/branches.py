"""Agents' work on branches, by the job that owns it. Each is one JSON record."""

from typing import Unpack

from agentroom.engine.store import events
from agentroom.engine.store.changes import SNAPSHOT
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.branches import (
    Outside,
    Work,
    WorkChanges,
    WorkState,
    WorkStep,
    WorkStepKind,
)
from agentroom.engine.values.changes import Diffstat
from agentroom.engine.values.proofs import Proof, Showing
from agentroom.engine.values.secret_files import Leak, LeakKind
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.turns import Session, TurnReason

SESSION = Record(Session, id="id", totals=Field("totals", dict))
DIFFSTAT = Record(Diffstat, files="files", added="added", removed="removed", table="table")
CHECK = Record(
    CheckResult,
    command="command",
    failure="failure",
    seconds="seconds",
    output="output",
    has_started="has_started",
    is_blind="is_blind",
    failing="failing",
    passed_count="passed_count",
    is_of_setup="is_of_setup",
    is_flaky="is_flaky",
)
LEAK = Record(
    Leak,
    path="path",
    line="line",
    kind=Field("kind", str, LeakKind),
    mark="mark",
    is_in_history="is_in_history",
)
_SHOWING = Record(Showing, is_so="is_so", text="text")
_PROOF = Record(
    Proof,
    old_tests_pass=_SHOWING.at("old_tests_pass"),
    new_tests_fail_before=_SHOWING.at("new_tests_fail_before"),
    output="output",
)
_OUTSIDE = Record(
    Outside,
    files=SNAPSHOT.at("files"),
    branch="branch",
    tips=Field("tips", dict),
    stashes="stashes",
)
_WORK = Record(
    Work,
    name="name",
    agent="agent",
    task="task",
    asked_name="asked_name",
    parent="parent",
    attempt="attempt",
    state=Field("state", str, WorkState),
    since="since",
    step=Record(WorkStep, kind=Field("kind", str, WorkStepKind), since="since").at("step"),
    branch="branch",
    worktree="worktree",
    set_up_for="set_up_for",
    copied="copied",
    leavings=Field("leavings", dict),
    untracked_work="untracked_work",
    foreign_tips="foreign_tips",
    is_removed="is_removed",
    kept_as="kept_as",
    stays="stays",
    start="start",
    tip="tip",
    steered_at="steered_at",
    due=Field("due", str, TurnReason),
    instruction="instruction",
    to_merge="to_merge",
    earlier_orders="earlier_instructions",
    turn="turn",
    session=SESSION.at("session"),
    words="report",
    unfinished="unfinished",
    subject="subject",
    error="error",
    notes="notes",
    oddities="oddities",
    warnings="warnings",
    ignored="ignored",
    outside=_OUTSIDE.at("outside"),
    damage="damage",
    leaks=LEAK.each_at("leaks"),
    diffstat=DIFFSTAT.at("diffstat"),
    check=CHECK.at("check"),
    proof=_PROOF.at("proof"),
    landed_in="landed_in",
    conflicts=Field("conflicts", dict),
    is_news="is_news",
    pull_request="pull_request",
    remote="remote",
    pushed_as="pushed_as",
    pushed="pushed",
)


def add(tx: Transaction, job: int, work: Work) -> None:
    tx.insert("branches", job=job, name=work.name, record=_WORK.dumps(work._replace(since=tx.now)))


def read(tx: Transaction, job: int, name: str) -> Work:
    sql = "SELECT record FROM branches WHERE job = ? AND name = ?"
    return _WORK.loads(tx.value(sql, job, name))


def of_job(tx: Transaction, job: int) -> list[Work]:
    rows = tx.execute("SELECT record FROM branches WHERE job = ? ORDER BY rowid", job)
    return [_WORK.loads(record) for (record,) in rows]


def of_jobs_before(tx: Transaction, at: float) -> list[tuple[int, Work]]:
    """Returns all the work of the jobs that were opened before then, each with its job."""
    sql = "SELECT job, record FROM branches JOIN jobs ON jobs.id = job WHERE at < ?"
    return [(job, _WORK.loads(record)) for job, record in tx.execute(sql, at)]


def change(tx: Transaction, job: int, name: str, /, **changes: Unpack[WorkChanges]) -> Work:
    before = read(tx, job, name)
    after = before._replace(**changes)
    if after.state is not before.state:
        after = after._replace(since=tx.now)
        # An attempt's steps are told by its todo.
        if after.state is not WorkState.WAITING and not after.attempt:
            text = one_line(joined(": ", [name, after.state, after.error]), 500)
            events.record(tx, EventKind.RUN, job=job, text=text)
    tx.update("branches", {"job": job, "name": name}, record=_WORK.dumps(after))
    return after


def instruct(tx: Transaction, job: int, name: str, reason: TurnReason, text: str) -> None:
    """Makes a turn due, in which the agent is told `text` after any instruction that waits."""
    work = read(tx, job, name)
    due = TurnReason.FIRST if work.due is TurnReason.FIRST else reason
    change(tx, job, name, due=due, instruction=joined("\n\n", [work.instruction, text]))


def interrupt(tx: Transaction, job: int) -> None:
    for work in of_job(tx, job):
        if work.state.is_busy:
            change(tx, job, work.name, state=WorkState.INTERRUPTED, is_news=True)
