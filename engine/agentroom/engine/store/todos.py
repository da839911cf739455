"""Todos, each one JSON record, and the nights that run them."""

import json
import sqlite3
from operator import attrgetter, itemgetter
from typing import Any

from agentroom.engine.store import events, ledger, orchestrations, reviews
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.listings import TURNS, Listing
from agentroom.engine.store.orchestrations import CHECK, CHECK_COMMAND
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.needs import NEEDS_COUNTED
from agentroom.engine.values.reviews import Review, ReviewOutcome
from agentroom.engine.values.text import one_line
from agentroom.engine.values.todos import Night, Todo, TodoState, TodoStatus

IDS: Listing[int] = Listing(itemgetter(0), "id", "todos", "id", int, "at")
_IS_OPEN = "state NOT IN ('merged', 'discarded')"
# With what is left of them: a prune keeps an open todo's reviews, and the todo that it follows.
KEPT = (
    f"SELECT id FROM todos WHERE since >= ?1 OR {_IS_OPEN}"
    f" UNION SELECT json_extract(record, '$.after') FROM todos WHERE {_IS_OPEN}"
    " UNION SELECT value FROM todos, json_each(record, '$.reviews')"
    f" WHERE since >= ?1 OR {_IS_OPEN}"
)

_TODO = Record(
    Todo,
    ("id", "at", "state", "since", "night"),
    text="text",
    section="section",
    file="file",
    added_by="added_by",
    after="after",
    agents="agents",
    check=CHECK_COMMAND,
    reason="reason",
    replies="replies",
    turns_before="turns_before",
    nudges="nudges",
    rounds="rounds",
    given_up=Field("given_up", dict),
    reviews="reviews",
    reviewed="reviewed",
    baseline=CHECK.at("baseline"),
    edited_tests="edited_tests",
    markers="markers",
    conflict="conflict",
    onto="onto",
    is_apart="is_apart",
)
_NIGHT = Record(
    Night,
    ("id", "at", "ended_at", "is_to_stop"),
    todos="todos",
    turns_each="turns_each",
    until="until",
    usd="usd",
)


def add(tx: Transaction, todo: Todo) -> Todo:
    record = _TODO.dumps(todo)
    tx.insert("todos", id=todo.id, at=tx.now, state=todo.state, since=tx.now, record=record)
    log(tx, todo.id, f"added: {todo.title}")
    return read(tx, todo.id)


def find(tx: Transaction, todo: int | None) -> Todo | None:
    row = tx.execute("SELECT * FROM todos WHERE id = ?", todo).fetchone()
    return _todo(row) if row else None


def read(tx: Transaction, todo: int) -> Todo:
    if found := find(tx, todo):
        return found
    raise UsageError(f"There is no todo {todo}. See them with: agentroom todo list")


def in_state(tx: Transaction, *states: TodoState) -> list[Todo]:
    sql = "SELECT * FROM todos WHERE state IN (SELECT value FROM json_each(?)) ORDER BY id"
    return list(map(_todo, tx.execute(sql, json.dumps(states))))


def counts(tx: Transaction) -> dict[TodoState, int]:
    """Of the open ones."""
    found = dict(tx.execute(f"SELECT state, count(*) FROM todos WHERE {_IS_OPEN} GROUP BY 1"))
    return {state: found[state] for state in TodoState if state in found}


def needing_a_human(tx: Transaction) -> list[Todo]:
    """Not one that has a pull request. One that was begun and then left does."""
    rows = tx.execute(
        "SELECT * FROM todos WHERE state IN ('needs_input', 'failed')"
        " OR state = 'ready' AND NOT EXISTS (SELECT 1 FROM children WHERE run = todos.id"
        " AND json_extract(children.record, '$.pull_request') != '')"
        " OR state = 'waiting' AND night IS NULL AND json_extract(record, '$.reason') != ''"
        " AND id IN (SELECT id FROM orchestrations) ORDER BY id DESC LIMIT ?",
        NEEDS_COUNTED,
    )
    return sorted(map(_todo, rows), key=lambda todo: (todo.state.rank, todo.id))


def startable(tx: Transaction) -> list[Todo]:
    """Those that wait, that no night has, and that follow none which needs a human first."""
    found: dict[int, Todo] = {}
    for todo in in_state(tx, TodoState.WAITING):
        parent = find(tx, todo.after)
        is_blocked = parent and (
            parent.state in (TodoState.NEEDS_INPUT, TodoState.FAILED)
            or (parent.state is TodoState.WAITING and not parent.night and parent.id not in found)
        )
        if not todo.night and (not is_blocked or orchestrations.find(tx, todo.id)):
            found[todo.id] = todo
    return list(found.values())


def status(tx: Transaction, todo_id: int) -> TodoStatus:
    todo = read(tx, todo_id)
    kept = [r for r in todo.reviews if tx.first(reviews.HEADLINES.with_id(r))]
    own = [reviews.read(tx, review) for review in kept]
    turns = [*tx.all(TURNS.of_job(todo.id).oldest_first()), *(t for r in own for t in r.turns)]
    turns.sort(key=attrgetter("id"))
    return TodoStatus(todo, orchestrations.find(tx, todo.id), own, turns)


def statuses(tx: Transaction, closed_since: float) -> list[TodoStatus]:
    """Those that need a human first."""
    ids = tx.all(IDS.where(f"({_IS_OPEN} OR since >= ?)", closed_since).oldest_first())
    return sorted((status(tx, each) for each in ids), key=lambda s: s.todo.state.rank)


def change(tx: Transaction, todo: int, /, **changes: Any) -> Todo:
    before = read(tx, todo)
    after = before._replace(**changes)
    if after.state is not before.state:
        after = after._replace(since=tx.now)
        log(tx, todo, f"{after.state.label}: {after.reason or after.title}")
    tx.update(
        "todos",
        {"id": todo},
        state=after.state,
        since=after.since,
        night=after.night,
        record=_TODO.dumps(after),
    )
    return after


def take_over(tx: Transaction, todo: int, runner: str) -> None:
    tx.update("todos", {"id": todo}, runner=runner)
    orchestrations.take_over(tx, todo, runner)


def mark_to_stop(tx: Transaction, todo: int) -> None:
    orchestrations.mark_to_stop(tx, todo)
    ledger.request_stop_of_job(tx, todo)
    if (review := status(tx, todo).review) and not review.stage.is_over:
        reviews.mark_to_stop(tx, review.id)
        ledger.request_stop_of_job(tx, review.id)


def note_review(tx: Transaction, review: Review) -> None:
    """A review that a human has asked for counts as the todo's own."""
    todo = find(tx, review.run)
    if not todo or todo.state not in (TodoState.READY, TodoState.FAILED):
        return
    attempt = status(tx, todo.id).attempt
    objects = review.outcome is ReviewOutcome.CHANGES_REQUESTED
    has_verdict = objects or review.outcome is ReviewOutcome.APPROVED
    if not attempt or attempt.name != review.child or not has_verdict:
        return
    own = [*(each for each in todo.reviews if each != review.id), review.id]
    change(tx, todo.id, reviews=own, reviewed=attempt.tip)
    if objects:
        change(tx, todo.id, state=TodoState.FAILED, reason=review.objection)
    elif todo.state is TodoState.READY:
        change(tx, todo.id, reason="")


def interrupt(tx: Transaction, todo: int, error: str) -> None:
    change(tx, todo, state=TodoState.WAITING, reason=error)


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


def of_night(tx: Transaction, night: int) -> list[Todo]:
    """Those that it still has."""
    sql = "SELECT * FROM todos WHERE state IN ('waiting', 'running') AND night = ? ORDER BY id"
    return list(map(_todo, tx.execute(sql, night)))


def mark_night_to_stop(tx: Transaction, night: int) -> None:
    tx.update("nights", {"id": night}, stop_requested=True)
    for todo in of_night(tx, night):
        if todo.state is TodoState.RUNNING:
            mark_to_stop(tx, todo.id)


def end_night(tx: Transaction, night: int, why: str) -> None:
    """`why` is for those that it leaves with no reason of their own."""
    tx.update("nights", {"id": night}, ended_at=tx.now)
    for todo in of_night(tx, night):
        change(tx, todo.id, night=None, reason=todo.reason or why)


def interrupt_night(tx: Transaction, night: int, _: str) -> None:
    end_night(tx, night, "The agentroom process that was to run it died.")


def _todo(row: sqlite3.Row) -> Todo:
    return _TODO.loads(
        row["record"],
        id=row["id"],
        at=row["at"],
        state=TodoState(row["state"]),
        since=row["since"],
        night=row["night"],
    )


def _night(row: sqlite3.Row) -> Night:
    return _NIGHT.loads(
        row["record"],
        id=row["id"],
        at=row["at"],
        ended_at=row["ended_at"],
        is_to_stop=bool(row["stop_requested"]),
    )
