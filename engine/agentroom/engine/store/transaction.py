"""What a function over the room is handed."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Generic, NamedTuple, TypeVar

from agentroom.engine.store.locks import Locks

T = TypeVar("T")


class Query(NamedTuple, Generic[T]):
    """A read as a value, so that a command and a screen can each run it in their own way."""

    build: Callable[[sqlite3.Row], T]
    sql: str
    parameters: Sequence[object] = ()


class Transaction:
    def __init__(
        self, connection: sqlite3.Connection, now: float, at_end: ExitStack | None = None
    ) -> None:
        """Wraps a connection. A transaction that writes has `at_end`, closed after its commit."""
        self._connection = connection
        self.now = now
        self._at_end = at_end

    def hold(self, locks: Locks, name: str) -> None:
        """Takes one further lock until the commit. A transaction that only reads needs none."""
        if self._at_end:
            locks.wait_for(name)
            self._at_end.callback(locks.release, name)
            self._at_end = None

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        return self._connection.execute(sql, parameters)

    def insert(self, table: str, **columns: object) -> int:
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        return self.execute(sql, *columns.values()).lastrowid or 0

    def update(self, table: str, where: Mapping[str, object], **columns: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        conditions = " AND ".join(f"{column} = ?" for column in where)
        sql = f"UPDATE {table} SET {changes} WHERE {conditions}"
        self.execute(sql, *columns.values(), *where.values())

    def value(self, sql: str, *parameters: object) -> Any:
        """Returns the first column of the first row, or None."""
        row = self.execute(sql, *parameters).fetchone()
        return None if row is None else row[0]

    def each(self, query: Query[T]) -> Iterator[T]:
        return map(query.build, self.execute(query.sql, *query.parameters))

    def all(self, query: Query[T]) -> list[T]:
        return list(self.each(query))

    def first(self, query: Query[T]) -> T | None:
        return next(self.each(query), None)

    def one(self, query: Query[T]) -> T:
        (found,) = self.each(query)
        return found
