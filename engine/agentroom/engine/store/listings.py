"""Lists of messages and turns, paged by a key: OFFSET and count(*) read a whole table."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from operator import attrgetter, itemgetter
from typing import Generic, NamedTuple, TypeVar

from agentroom.engine.store import approvals, ledger, messages, threads
from agentroom.engine.store.transaction import Query
from agentroom.engine.values.changes import ThreadResult, TurnChange
from agentroom.engine.values.members import name_key
from agentroom.engine.values.messages import Message
from agentroom.engine.values.tasks import StepKind, TaskStep
from agentroom.engine.values.turns import Cost, Turn

T = TypeVar("T")

PREVIEW_BYTES = 6000
_END_BYTES = 3000
END = 2**63 - 1


class Listing(NamedTuple, Generic[T]):
    build: Callable[[sqlite3.Row], T]
    columns: str
    table: str
    # The column that orders it, the same for a built row, and the column that dates it.
    key: str
    key_of: Callable[[T], int]
    time: str
    conditions: tuple[str, ...] = ()
    parameters: tuple[object, ...] = ()

    def where(self, condition: str, *parameters: object) -> "Listing[T]":
        return self._replace(
            conditions=(*self.conditions, condition), parameters=(*self.parameters, *parameters)
        )

    def since(self, at: float) -> "Listing[T]":
        return self.where(f"{self.time} >= ?", at)

    def before(self, at: float) -> "Listing[T]":
        return self.where(f"{self.time} < ?", at)

    def from_key(self, start: int) -> "Listing[T]":
        return self.where(f"{self.key} >= ?", start)

    def below_key(self, end: int) -> "Listing[T]":
        return self.where(f"{self.key} < ?", end)

    def among(self, ids: Sequence[int]) -> "Listing[T]":
        return self.where("id IN (SELECT value FROM json_each(?))", json.dumps(ids))

    def of_agent(self, name: str) -> "Listing[T]":
        return self.where("agent_key = ?", name_key(name))

    def of_job(self, job: int) -> "Listing[T]":
        return self.where("job = ?", job)

    def active_since(self, at: float) -> "Listing[T]":
        """Keeps the jobs that began, or had a turn, since then."""
        return self.where("(at > ? OR id IN (SELECT job FROM turns WHERE started_at > ?))", at, at)

    def dropped(self, key_of: Callable[[T], int]) -> "Listing[T]":
        """Keeps the drops, ordered by when they were dropped, and not by when they were sent."""
        drops = self.where("state = 'dropped'")
        return drops._replace(key="drop_order", key_of=key_of, time="dropped_at")

    def in_thread(self, thread: int) -> "Listing[T]":
        return self.where("thread = ?", thread)

    def oldest_first(self, start: int = 0, limit: int = -1) -> Query[T]:
        return self.from_key(start)._select(self.columns, f"LIMIT {limit}")

    def newest_first(self, before: int, limit: int) -> Query[T]:
        return self.below_key(before)._select(self.columns, f"DESC LIMIT {limit}")

    def key_before_newest(self, count: int) -> Query[int]:
        query = self._select(self.key, f"DESC LIMIT 1 OFFSET {count}")
        return Query(lambda row: int(row[0]), query.sql, query.parameters)

    def with_id(self, row_id: int) -> Query[T]:
        return self.where("id = ?", row_id).oldest_first()

    def _select(self, columns: str, order: str) -> Query[T]:
        conditions = " AND ".join(self.conditions) or "1"
        sql = f"SELECT {columns} FROM {self.table} WHERE {conditions} ORDER BY {self.key} {order}"
        return Query(self.build, sql, self.parameters)


class Preview(NamedTuple):
    """A message with the start of its body, and what its writing took."""

    message: Message
    is_cut: bool
    seconds: float | None
    tokens: int | None
    # Of the turn that wrote it, or of one that handled it and wrote nothing.
    warnings: tuple[str, ...]
    # Of the task that handled it.
    steps: tuple[TaskStep, ...]
    # By turn: those of the task that wrote it, or of one that handled it and wrote nothing.
    changes: tuple[tuple[int, TurnChange], ...] = ()
    # If it is its thread's latest last word, or an echo, which may stand below that.
    result: ThreadResult = ThreadResult()
    # That a human may still allow.
    has_denied_call: bool = False
    # Of a body that is cut.
    end: str = ""

    @property
    def id(self) -> int:
        return self.message.id


def _preview(row: sqlite3.Row) -> Preview:
    start = row["start"] or b""
    return Preview(
        messages.from_row(row, start[:PREVIEW_BYTES].decode(errors="ignore")),
        is_cut=len(start) > PREVIEW_BYTES,
        seconds=row["seconds"],
        tokens=Cost(row["input_tokens"], row["output_tokens"]).tokens,
        warnings=tuple(json.loads(row["warnings"] or "[]")),
        steps=tuple(TaskStep(0, StepKind(kind), text) for kind, text in json.loads(row["steps"])),
        changes=tuple((t, ledger.change_from(*rest)) for t, *rest in json.loads(row["changes"])),
        result=threads.result_from(row["result"]),
        has_denied_call=bool(row["has_denied_call"]),
        end=row["ending"].decode(errors="ignore") if len(start) > PREVIEW_BYTES else "",
    )


def _of_writer(figure: str, name: str) -> str:
    return f"(SELECT {figure} FROM turns WHERE turns.id = written_by) AS {name}"


_PREVIEW_COLUMNS = ", ".join(
    [
        messages.COLUMNS,
        # As bytes, since SQLite's text functions stop at a NUL.
        f"substr(CAST(body AS BLOB), 1, {PREVIEW_BYTES + 1}) AS start",
        f"substr(CAST(body AS BLOB), -{_END_BYTES}) AS ending",
        _of_writer("ended_at - started_at", "seconds"),
        _of_writer("input_tokens", "input_tokens"),
        _of_writer("output_tokens", "output_tokens"),
        "(SELECT warnings FROM turns WHERE warnings IS NOT NULL AND turns.id IN"
        " (written_by, iif(had_no_reply OR state = 'dropped', handled_by, NULL))) AS warnings",
        "(SELECT json_group_array(json_array(kind, text)) FROM task_steps"
        " WHERE message = messages.id) AS steps",
        f"EXISTS (SELECT 1 FROM approvals WHERE turn = written_by AND {approvals.IS_OPEN})"
        " AS has_denied_call",
        # That nothing was recorded is worth a line only where an agent used its tools.
        "(SELECT json_group_array(json_array(id, changed_files, added, removed, change_note,"
        " undo_state)) FROM turns WHERE (changed_files OR change_note NOT NULL AND tool_calls)"
        " AND message IN ((SELECT message FROM turns AS writer WHERE writer.id = written_by),"
        " iif(had_no_reply OR state = 'dropped', messages.id, NULL))) AS changes",
        "iif(reason IS 'echo' OR is_last_word AND NOT EXISTS"
        " (SELECT 1 FROM messages AS later WHERE later.thread ="
        " messages.thread AND later.id > messages.id AND later.is_last_word),"
        f" {threads.RESULT.format('messages.thread')}, NULL) AS result",
    ]
)

MESSAGES: Listing[Message] = Listing(
    messages.from_row, "*", "messages", "id", attrgetter("id"), "at"
)
# For a search, which reads a stretch of ids whatever its conditions are.
MESSAGE_IDS: Listing[int] = Listing(itemgetter(0), "id", "messages NOT INDEXED", "id", int, "at")
PREVIEWS = Listing(_preview, _PREVIEW_COLUMNS, "messages", "id", attrgetter("id"), "at")
TURNS: Listing[Turn] = Listing(ledger.from_row, "*", "turns", "id", attrgetter("id"), "started_at")
APPROVALS = Listing(
    approvals.from_row, approvals.COLUMNS, "approvals", "id", attrgetter("id"), "at"
)
DROPS = MESSAGES.dropped(attrgetter("drop_order"))
DROP_PREVIEWS = PREVIEWS.dropped(attrgetter("message.drop_order"))
