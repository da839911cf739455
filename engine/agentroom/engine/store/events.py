"""What happened, in order: the feed behind `serve`'s log and `log --follow`."""

from enum import StrEnum
from typing import NamedTuple

from agentroom.engine.store.transaction import Query, Transaction


class EventKind(StrEnum):
    POSTED = "posted"
    DROPPED = "dropped"
    STARTED = "started"
    ENDED = "ended"
    QUIET = "quiet"
    PAUSED = "paused"
    RESUMED = "resumed"
    GATE = "gate"
    FUSION = "fusion"
    NUDGE = "nudge"
    RUN = "run"
    NOTIFY = "notify"
    AGMSG = "agmsg"
    APPROVAL = "approval"
    REVIEW = "review"
    UNDO = "undo"
    TODO = "todo"


class Event(NamedTuple):
    id: int
    at: float
    kind: EventKind
    message: int | None
    turn: int | None
    job: int | None
    text: str | None


def record(
    tx: Transaction,
    kind: EventKind,
    *,
    message: int | None = None,
    turn: int | None = None,
    job: int | None = None,
    text: str | None = None,
) -> int:
    return tx.insert("events", at=tx.now, kind=kind, message=message, turn=turn, job=job, text=text)


def newest_id(tx: Transaction) -> int:
    return int(tx.value("SELECT coalesce(max(id), 0) FROM events"))


def after(event_id: int) -> Query[Event]:
    return Query(
        lambda row: Event(**{**row, "kind": EventKind(row["kind"])}),
        "SELECT id, at, kind, message, turn, job, text FROM events WHERE id > ? ORDER BY id",
        [event_id],
    )
