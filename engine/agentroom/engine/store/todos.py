"""Todos, each one JSON record, and the nights that run them."""

import json
import sqlite3
from collections.abc import Sequence
from operator import attrgetter, itemgetter
from typing import Unpack

from agentroom.engine.store import attempts, branches, events, job_tree, queue, reviews
from agentroom.engine.store.branches import CHECK
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.jobs import TODO_IS_OPEN
from agentroom.engine.store.listings import TURNS, Listing
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.branches import Work, WorkState
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.forge import CiResult, Feedback, FeedbackKind, FollowUp
from agentroom.engine.values.fusions import Stage
from agentroom.engine.values.needs import NEEDS_COUNTED
from agentroom.engine.values.reviews import Comment, Review
from agentroom.engine.values.text import one_line
from agentroom.engine.values.todos import (
    Doubt,
    DoubtKind,
    Night,
    NotForMerging,
    Outage,
    Queued,
    Reason,
    ReasonKind,
    Rival,
    Todo,
    TodoChanges,
    TodoState,
    TodoStatus,
)
from agentroom.engine.values.turns import Cause

IDS: Listing[int] = Listing(itemgetter(0), "id", "todos", "id", int, "at")
_SELECT = "SELECT todos.*, parent FROM todos JOIN jobs USING (id)"
_IS_PUBLISHED = """EXISTS (SELECT 1 FROM branches AS b
    WHERE job = todos.id AND json_extract(b.record, '$.pull_request') != '')"""
_MAY_BE_HELD = """
    json_extract(record, '$.conflict') != '' OR json_array_length(record, '$.comments')
    OR EXISTS (SELECT 1 FROM json_each(todos.record, '$.rivals') JOIN todos AS rival
        ON rival.id = json_extract(value, '$.todo') WHERE rival.state = 'merged')"""
# Its pull request has all its work, and nothing is amiss there.
_IS_WITH_A_FORGE = """
    coalesce(json_extract(record, '$.follow_up.problem'), '') = ''
    AND NOT coalesce(json_extract(record, '$.follow_up.is_update_due'), 0)
    AND NOT EXISTS (SELECT 1 FROM json_each(record, '$.doubts')
        WHERE json_extract(value, '$.kind') = 'pull_request')
    AND EXISTS (SELECT 1 FROM branches AS b
        WHERE job = todos.id AND json_extract(b.record, '$.pull_request') != ''
        AND coalesce(json_extract(b.record, '$.pushed'), '')
            IN ('', json_extract(b.record, '$.tip')))
"""


def _command(stored: str | list[str]) -> Command:
    return stored if isinstance(stored, str) else tuple(stored)


_FEEDBACK = Record(
    Feedback,
    key="key",
    kind=Field("kind", str, FeedbackKind),
    author="author",
    title="title",
    text="text",
    address="address",
    commit="commit",
)
_CI = Record(
    CiResult,
    commit="commit",
    failed="failed",
    running="running",
    cancelled="cancelled",
    passed="passed",
)
_FOLLOW_UP = Record(
    FollowUp,
    ci=_CI.at("ci"),
    pending=_FEEDBACK.each_at("pending"),
    given=_FEEDBACK.each_at("given"),
    waived="waived",
    left_out="left_out",
    rounds="rounds",
    asked="asked",
    asked_at="asked_at",
    is_update_due="is_update_due",
    problem="problem",
    merged_as="merged_as",
)
_COMMENT = Record(
    Comment,
    file="file",
    line="line",
    is_removed="is_removed",
    code=reviews.CODE_LINE.each_at("code"),
    text="text",
)
_RIVAL = Record(Rival, ["is_merged"], todo="todo", tip="tip", own_tip="own_tip", files="files")
_TODO = Record(
    Todo,
    ("id", "at", "state", "since", "night"),
    text="text",
    section="section",
    file="file",
    source="source",
    added_by="added_by",
    after="after",
    agents="agents",
    check=Field("check", from_json=_command),
    reason=Record(Reason, kind=Field("kind", str, ReasonKind), text="text").at("reason"),
    doubts=Record(Doubt, kind=Field("kind", str, DoubtKind), text="text").each_at("doubts"),
    base="base",
    base_branch="base_branch",
    used_check=Field("used_check", from_json=_command),
    replies="replies",
    questions=Field("questions", lambda asked: list(asked.items()), dict),
    comments=_COMMENT.each_at("comments"),
    early_replies="early_replies",
    listed_text="listed_text",
    listed_after="listed_after",
    context="context",
    spared="spared",
    turns_before="turns_before",
    rounds="rounds",
    given_up=Field("given_up", dict),
    review="review",
    baseline=CHECK.at("baseline"),
    edited_tests="edited_tests",
    markers="markers",
    conflict="conflict",
    conflict_output="conflict_output",
    rivals=_RIVAL.each_at("rivals"),
    onto="onto",
    is_apart="is_apart",
    follow_up=_FOLLOW_UP.at("follow_up"),
)
_NIGHT = Record(
    Night,
    ("id", "at", "ended_at"),
    todos="todos",
    turns_each="turns_each",
    until="until",
    usd="usd",
    outage=Record(Outage, todo="todo", at="at", text="text").at("outage"),
)


def add(tx: Transaction, todo: Todo) -> Todo:
    record = _TODO.dumps(todo)
    tx.insert("todos", id=todo.id, at=tx.now, state=todo.state, since=tx.now, record=record)
    log(tx, todo.id, f"added: {todo.title}")
    return read(tx, todo.id)


def find(tx: Transaction, todo: int | None) -> Todo | None:
    row = tx.execute(f"{_SELECT} WHERE id = ?", todo).fetchone()
    return _todo(row) if row else None


def read(tx: Transaction, todo: int) -> Todo:
    if found := find(tx, todo):
        return found
    raise UsageError(f"There is no todo {todo}. See them with: agentroom todo list")


def every(tx: Transaction) -> list[Todo]:
    return list(map(_todo, tx.execute(f"{_SELECT} ORDER BY id")))


def open_ones(tx: Transaction) -> list[Todo]:
    return list(map(_todo, tx.execute(f"{_SELECT} WHERE {TODO_IS_OPEN} ORDER BY id")))


def with_pull_requests(tx: Transaction) -> list[int]:
    """Returns the open todos that have a pull request."""
    rows = tx.execute(f"SELECT id FROM todos WHERE {TODO_IS_OPEN} AND {_IS_PUBLISHED} ORDER BY id")
    return [todo for (todo,) in rows]


def counts(tx: Transaction) -> dict[TodoState, int]:
    """Counts the open todos by state."""
    found = dict(tx.execute(f"SELECT state, count(*) FROM todos WHERE {TODO_IS_OPEN} GROUP BY 1"))
    return {state: found[state] for state in TodoState if state in found}


def not_for_merging(tx: Transaction) -> NotForMerging:
    rows = tx.execute(
        f"SELECT id, {_IS_PUBLISHED} AS is_published FROM todos"
        f" WHERE state = 'ready' AND (is_published OR {_MAY_BE_HELD})"
    ).fetchall()
    others = [todo for todo, is_published in rows if not is_published]
    return NotForMerging(len(rows) - len(others), sum(status(tx, t).is_held for t in others))


def needing_a_human(tx: Transaction) -> list[Todo]:
    """Returns the todos that were left unfinished, or have ended and are not with a forge."""
    # The "+" keeps SQLite off the index, with which it would test every todo before the limit.
    rows = tx.execute(
        f"{_SELECT} WHERE +state IN ('needs_input', 'not_needed', 'failed')"
        f" OR state IN ('needs_look', 'ready') AND NOT ({_IS_WITH_A_FORGE})"
        " OR state = 'waiting' AND parent IS NULL AND json_extract(record, '$.base') != ''"
        " AND json_extract(record, '$.reason.kind') = 'wait' ORDER BY id DESC LIMIT ?",
        NEEDS_COUNTED,
    )
    return sorted(map(_todo, rows), key=lambda todo: (todo.state.rank, todo.id))


def status(tx: Transaction, todo_id: int) -> TodoStatus:
    todo = read(tx, todo_id)
    own = [reviews.read(tx, review) for review in job_tree.children(tx, todo.id)]
    turns = [*tx.all(TURNS.of_job(todo.id).oldest_first()), *(t for r in own for t in r.turns)]
    turns.sort(key=attrgetter("id"))
    works = branches.of_job(tx, todo.id)
    conflicts = [
        rival._replace(is_merged=other.state is TodoState.MERGED)
        for rival in sorted(todo.rivals)
        if todo.state.is_finished and works[-1].tip == rival.own_tip
        if (other := find(tx, rival.todo)) and branches.of_job(tx, other.id)[-1].tip == rival.tip
        if other.state.is_finished or other.state is TodoState.MERGED
    ]
    queued = _queued(tx, works[-1], own) if works and todo.state is TodoState.RUNNING else None
    return TodoStatus(todo, works, own, turns, conflicts, queued)


def _queued(tx: Transaction, work: Work, own: Sequence[Review]) -> Queued | None:
    """Finds the todo's place in the queue.

    An author's place names only its agent, but all such places wait for the same window.
    """
    is_due = work.due and work.state is WorkState.WAITING
    for job in queue.waiting_jobs(tx):
        is_for_its_agent = is_due and (job.kind, job.agent) == (Cause.CHILD, work.agent)
        if is_for_its_agent or any(job.id == review.id for review in own):
            return Queued(job.frees_at)
    return None


def statuses(tx: Transaction, closed_since: float) -> list[TodoStatus]:
    """Returns the open todos and the lately closed, with those that need a human first."""
    ids = tx.all(IDS.where(f"({TODO_IS_OPEN} OR since >= ?)", closed_since).oldest_first())
    return sorted((status(tx, each) for each in ids), key=lambda s: s.todo.state.rank)


def change(tx: Transaction, todo: int, /, **changes: Unpack[TodoChanges]) -> Todo:
    before = read(tx, todo)
    after = before._replace(**changes)
    if after.night != before.night:
        job_tree.set_parent(tx, todo, after.night)
    if after.state is not TodoState.NEEDS_LOOK and not after.state.is_closed:
        after = after._replace(doubts=())
    if after.state is not before.state:
        after = after._replace(since=tx.now)
        log(tx, todo, f"{after.state.label}: {after.reason_text or after.title}")
        if before.state is TodoState.RUNNING:
            queue.end_job(tx, todo)
        if after.state not in (TodoState.WAITING, TodoState.RUNNING):
            attempts.note_result(tx, todo, after.state)
    record = _TODO.dumps(after)
    tx.update("todos", {"id": todo}, state=after.state, since=after.since, record=record)
    return after


def take_over(tx: Transaction, todo: int, runner: str) -> None:
    tx.update("todos", {"id": todo}, runner=runner)


def interrupt(tx: Transaction, todo: int, error: str) -> None:
    change(tx, todo, state=TodoState.WAITING, reason=Reason(ReasonKind.WAIT, error))
    branches.interrupt(tx, todo)


def reopen_if_stale(tx: Transaction, todo: int) -> str:
    """Has a finished todo wait for a new check and review if it needs them, and returns why."""
    found = status(tx, todo)
    if why := found.why_stale if found.todo.state.is_finished else "":
        change(tx, todo, state=TodoState.WAITING, reason=Reason(ReasonKind.WAIT, why), review=None)
    return why


def interrupt_review(tx: Transaction, review: int, error: str) -> None:
    """Ends a review whose runner has died. Its fix may have changed a todo's branch."""
    if todo := find(tx, reviews.end(tx, review, Stage.INTERRUPTED, error).run):
        reopen_if_stale(tx, todo.id)


def log(tx: Transaction, job: int, text: str) -> None:
    events.record(tx, EventKind.TODO, job=job, text=one_line(f"todo {job}: {text}", 500))


def add_night(tx: Transaction, night: Night, runner: str) -> None:
    tx.insert("nights", id=night.id, at=night.at, runner=runner, record=_NIGHT.dumps(night))
    for todo in night.todos:
        change(tx, todo, night=night.id)


def live_nights(tx: Transaction) -> list[Night]:
    return list(map(_night, tx.execute("SELECT * FROM nights WHERE ended_at IS NULL ORDER BY id")))


def read_night(tx: Transaction, night: int) -> Night:
    return _night(tx.execute("SELECT * FROM nights WHERE id = ?", night).fetchone())


def note_outage(tx: Transaction, night: int, outage: Outage | None) -> None:
    record = _NIGHT.dumps(read_night(tx, night)._replace(outage=outage))
    tx.update("nights", {"id": night}, record=record)


def spare(tx: Transaction, turns: Sequence[int]) -> None:
    """Gives each unfinished todo back those of the turns that are its own."""
    for turn in tx.all(TURNS.among(turns).oldest_first()):
        for todo in unfinished_among(tx, [turn.job]):
            change(tx, todo, spared=sorted({*read(tx, todo).spared, turn.id}))


def unfinished_among(tx: Transaction, jobs: Sequence[int | None]) -> list[int]:
    """Returns the todos that wait or run, of those jobs and of the reviews among them."""
    rows = tx.execute(
        "SELECT DISTINCT todos.id FROM jobs JOIN todos ON todos.id IN (jobs.id, jobs.parent) WHERE"
        " jobs.id IN (SELECT value FROM json_each(?)) AND state IN ('waiting', 'running')",
        json.dumps(jobs),
    )
    return [todo for (todo,) in rows]


def of_night(tx: Transaction, night: int) -> list[Todo]:
    """Returns the todos that the night has yet to finish."""
    return list(map(_todo, tx.execute(f"{_SELECT} WHERE parent = ? ORDER BY id", night)))


def end_night(tx: Transaction, night: int, why: str) -> None:
    """Lets go of the night's todos. Each that has no reason of its own to wait gets `why`."""
    tx.update("nights", {"id": night}, ended_at=tx.now)
    queue.end_job(tx, night)
    usual = Reason(ReasonKind.WAIT, why) if why else None
    for todo in of_night(tx, night):
        change(tx, todo.id, night=None, reason=todo.reason or usual)


def interrupt_night(tx: Transaction, night: int, _: str) -> None:
    end_night(tx, night, "The agentroom process that was to run it died.")


def _todo(row: sqlite3.Row) -> Todo:
    return _TODO.loads(
        row["record"],
        id=row["id"],
        at=row["at"],
        state=TodoState(row["state"]),
        since=row["since"],
        night=row["parent"],
    )


def _night(row: sqlite3.Row) -> Night:
    return _NIGHT.loads(row["record"], id=row["id"], at=row["at"], ended_at=row["ended_at"])
