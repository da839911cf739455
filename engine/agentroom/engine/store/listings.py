"""Lists of messages and turns, paged by id: OFFSET and count(*) read a whole table."""

import sqlite3
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from agentroom.engine.store import ledger, messages
from agentroom.engine.store.transaction import Query
from agentroom.engine.values.messages import Message
from agentroom.engine.values.turns import Cost, Turn

T = TypeVar("T")

PREVIEW_BYTES = 6000
END = 2**63 - 1


class Listing(NamedTuple, Generic[T]):
    build: Callable[[sqlite3.Row], T]
    columns: str
    table: str
    conditions: tuple[str, ...] = ()
    parameters: tuple[object, ...] = ()

    def where(self, condition: str, *parameters: object) -> "Listing[T]":
        return self._replace(
            conditions=(*self.conditions, condition), parameters=(*self.parameters, *parameters)
        )

    def since(self, at: float) -> "Listing[T]":
        return self.where("started_at >= ?" if self.table == "turns" else "at >= ?", at)

    def in_thread(self, thread: int) -> "Listing[T]":
        return self.where("thread = ?", thread)

    def oldest_first(self, start: int = 0, limit: int = -1) -> Query[T]:
        return self.where("id >= ?", start)._select(self.columns, f"id LIMIT {limit}")

    def newest_first(self, before: int, limit: int) -> Query[T]:
        return self.where("id < ?", before)._select(self.columns, f"id DESC LIMIT {limit}")

    def id_before_newest(self, count: int) -> Query[int]:
        query = self._select("id", f"id DESC LIMIT 1 OFFSET {count}")
        return Query(lambda row: int(row[0]), query.sql, query.parameters)

    def with_id(self, row_id: int) -> Query[T]:
        return self.where("id = ?", row_id).oldest_first()

    def _select(self, columns: str, order: str) -> Query[T]:
        conditions = " AND ".join(self.conditions) or "1"
        sql = f"SELECT {columns} FROM {self.table} WHERE {conditions} ORDER BY {order}"
        return Query(self.build, sql, self.parameters)


class Preview(NamedTuple):
    """A message with the start of its body, and what its writing took."""

    message: Message
    is_cut: bool
    seconds: float | None
    tokens: int | None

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
    )


def _of_writer(figure: str, name: str) -> str:
    return f"(SELECT {figure} FROM turns WHERE turns.id = written_by) AS {name}"


_PREVIEW_COLUMNS = ", ".join(
    [
        messages.COLUMNS,
        # As bytes, since SQLite's text functions stop at a NUL.
        f"substr(CAST(body AS BLOB), 1, {PREVIEW_BYTES + 1}) AS start",
        _of_writer("ended_at - started_at", "seconds"),
        _of_writer("input_tokens", "input_tokens"),
        _of_writer("output_tokens", "output_tokens"),
    ]
)

MESSAGES: Listing[Message] = Listing(messages.from_row, "*", "messages")
DROPS = MESSAGES.where("state = 'dropped'")
PREVIEWS = Listing(_preview, _PREVIEW_COLUMNS, "messages")
DROP_PREVIEWS = PREVIEWS.where("state = 'dropped'")
TURNS: Listing[Turn] = Listing(ledger.from_row, "*", "turns")
