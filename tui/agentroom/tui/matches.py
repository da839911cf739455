"""The messages that a search finds, newest first and a stretch at a time, so that none is slow."""

import asyncio
import bisect
import json
from operator import itemgetter

from agentroom.engine.store.listings import END, Listing
from agentroom.engine.store.live import LiveReader
from agentroom.engine.store.search import Search
from agentroom.engine.store.transaction import Query

_IDS: Listing[int] = Listing(itemgetter(0), "id", "messages NOT INDEXED", "id", int, "at")
_STRETCH = 10_000
_AT_ONCE = 500
_LOOKED_AT_AGAIN = 2000


class Matches:
    def __init__(self, search: Search, reader: LiveReader) -> None:
        self.search = search
        # Oldest first.
        self.ids: list[int] = []
        self._reader = reader
        self._found = search.narrow(_IDS)
        # All from the one up to the other has been looked at.
        self._start = self._end = END
        self._wanted = _AT_ONCE
        self._looking_ahead = asyncio.Lock()

    @property
    def is_whole(self) -> bool:
        return self._start <= 1

    @property
    def wants_more(self) -> bool:
        return not self.is_whole and len(self.ids) < self._wanted

    def around(self, key: int, page: int) -> list[int]:
        """Near the oldest that has been found, it asks for more."""
        place = bisect.bisect_left(self.ids, key)
        if place < page and key < END:
            self._wanted = len(self.ids) + _AT_ONCE
        return self.ids[max(0, place - page) : place + page]

    async def look_back(self) -> None:
        if self._start == END:
            self._start = self._end = await self._newest() + 1
        floor = self._start - _STRETCH
        found = await self._reader.all(
            self._found.where("id >= ?", floor).newest_first(self._start, _AT_ONCE)
        )
        self._start = found[-1] if len(found) == _AT_ONCE else floor
        self.ids[:0] = reversed(found)

    async def look_ahead(self) -> None:
        """The newest are looked at again where they may have changed."""
        async with self._looking_ahead:
            if self._end == END:
                return
            await self._forget_the_pruned()
            again = _LOOKED_AT_AGAIN * self.search.asks_for_a_state
            start, end = max(self._start, self._end - again), await self._newest() + 1
            if end > start:
                found = await self._reader.all(self._found.where("id < ?", end).oldest_first(start))
                self.ids[bisect.bisect_left(self.ids, start) :], self._end = found, end

    async def _forget_the_pruned(self) -> None:
        sql = (
            "SELECT value FROM json_each(?)"
            " WHERE NOT EXISTS (SELECT 1 FROM messages WHERE messages.id = value)"
        )
        if gone := set(await self._reader.all(Query(itemgetter(0), sql, [json.dumps(self.ids)]))):
            self.ids = [each for each in self.ids if each not in gone]

    async def _newest(self) -> int:
        return max(await self._reader.all(_IDS.newest_first(END, 1)), default=0)
