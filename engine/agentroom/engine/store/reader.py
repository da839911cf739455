"""Reads for a screen, on a connection of their own, so that none delays the engine's writes."""

import sqlite3
from typing import TypeVar

import aiosqlite

from agentroom.engine.store import errors
from agentroom.engine.store.transaction import Query

T = TypeVar("T")


class ScreenReader:
    def __init__(self, path: str) -> None:
        self._path = path
        self._connection = aiosqlite.connect(path, isolation_level=None)

    async def open(self) -> None:
        with errors.explained(self._path):
            await self._connection
            self._connection.row_factory = sqlite3.Row
            await self._connection.execute_fetchall("PRAGMA query_only = ON")

    async def all(self, query: Query[T]) -> list[T]:
        with errors.explained(self._path):
            rows = await self._connection.execute_fetchall(query.sql, query.parameters)
        return [query.build(row) for row in rows]

    async def close(self) -> None:
        await self._connection.close()
