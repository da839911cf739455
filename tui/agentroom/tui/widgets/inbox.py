"""The inbox: the room's messages, or those that a search finds."""

import asyncio
import bisect
import time
from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from typing import Any

from textual.strip import Strip

from agentroom.engine.store import listings, messages
from agentroom.engine.store.listings import END, Preview
from agentroom.engine.store.reader import ScreenReader
from agentroom.engine.store.search import Search
from agentroom.engine.values.text import counted
from agentroom.tui.hints import with_keys
from agentroom.tui.render.message import Frame, message_lines
from agentroom.tui.render.rows import Span, row
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import Lines
from agentroom.tui.widgets.paged_list import PagedList

_STRETCH = 10_000
_AT_ONCE = 500
_LOOKED_AT_AGAIN = 2000

_BODY_LINES = 12
_DRAWINGS_KEPT = 200
# How often a long search shows that it has found nothing more.
_PROGRESS_SECONDS = 0.15


class Matches:
    def __init__(self, search: Search, reader: ScreenReader) -> None:
        self.search = search
        # Oldest first.
        self.ids: list[int] = []
        self._reader = reader
        self._found = search.narrow(listings.MESSAGE_IDS)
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
        """Returns the matches around a key. Near the oldest one so far, it asks for more."""
        place = bisect.bisect_left(self.ids, key)
        if place < page and key < END:
            self._wanted = len(self.ids) + _AT_ONCE
        return self.ids[max(0, place - page) : place + page]

    async def look_back(self) -> None:
        if self._start == END:
            self._start = self._end = await self._newest() + 1
        floor = self._start - _STRETCH
        found = await self._reader.all(
            self._found.from_key(floor).newest_first(self._start, _AT_ONCE)
        )
        self._start = found[-1] if len(found) == _AT_ONCE else floor
        self.ids[:0] = reversed(found)

    async def look_ahead(self) -> None:
        """Searches the new messages, and again those recent ones that may have changed."""
        async with self._looking_ahead:
            if self._end == END:
                return
            await self._forget_the_pruned()
            again = _LOOKED_AT_AGAIN * self.search.asks_for_a_state
            start, end = max(self._start, self._end - again), await self._newest() + 1
            if end > start:
                found = await self._reader.all(self._found.below_key(end).oldest_first(start))
                self.ids[bisect.bisect_left(self.ids, start) :], self._end = found, end

    async def _forget_the_pruned(self) -> None:
        if gone := set(await self._reader.all(messages.missing(self.ids))):
            self.ids = [each for each in self.ids if each not in gone]

    async def _newest(self) -> int:
        return max(await self._reader.all(listings.MESSAGE_IDS.newest_first(END, 1)), default=0)


class Inbox(PagedList[Preview]):
    FOLLOWS = IS_CHAT = True
    LEAST_LINES = 3

    def __init__(self, state: AppState) -> None:
        super().__init__(state, listings.PREVIEWS)
        self.matches: Matches | None = None
        # The newest message when the user last was at the end.
        self._followed_to = 0
        self.is_unfolded = False
        self._is_searching = False
        self._frame: Frame | None = None
        self._drawings: dict[tuple[Preview, int], list[Strip]] = {}
        self._spare_lines = 0

    @property
    def empty_text(self) -> str:
        if self.matches:
            return "Nothing matches." if self.matches.is_whole else "Searching…"
        status, lines = self.state.status, []
        if count := sum(status.todos.values()):
            lines.append(f"Press {{show_branches}} to see {counted(count, 'open todo')}.")
        if latest := status.latest_fusion:
            noun = "review" if latest.is_review else "fusion"
            lines.append(f"Press {{show_fusion}} to see the latest {noun}.")
        return "\n".join(["No messages yet. Press {write} to write to the selected agent.", *lines])

    @property
    def arrivals(self) -> int:
        """Since the user scrolled away. Ids have no gaps but where old messages were pruned."""
        if self.matches:
            return sum(match > self._followed_to for match in self.matches.ids[-1000:])
        return self.state.status.newest_message - self._followed_to

    async def reload(self) -> None:
        if self.matches:
            await self.matches.look_ahead()
        await super().reload()
        if self.is_following:
            self._followed_to = self.state.status.newest_message
            if not self.matches:
                self.state.shown_up_to = self._followed_to

    async def search(self, search: Search) -> None:
        """Shows only the matches, or all again if the search is empty."""
        reader = await self.state.search_reader()
        if search == (self.matches.search if self.matches else Search()):
            return
        self.workers.cancel_node(self)
        self.matches = Matches(search, reader) if any(search) else None
        self._is_searching = False
        if self.matches:
            self._keep_searching(self.matches, opens_at_the_end=True)
        else:
            await self.select(END if self.is_following else self.selected_key)

    async def fetch(self, around: int, page: int) -> list[Preview]:
        if self.matches is None:
            return await super().fetch(around, page)
        found = listings.PREVIEWS.among(self.matches.around(around, page))
        self._keep_searching(self.matches)
        return await self.state.reader.all(found.oldest_first())

    def _keep_searching(self, matches: Matches, *, opens_at_the_end: bool = False) -> None:
        if matches.wants_more and not self._is_searching:
            self._is_searching = True
            # Not yet a coroutine, since the next key may cancel it before it begins.
            work: Callable[[], Any] = partial(self._look_back, matches, opens_at_the_end)
            self.run_worker(work)

    async def _look_back(self, matches: Matches, opens_at_the_end: bool) -> None:
        shown_at, shown = time.monotonic(), 0
        while matches.wants_more:
            await matches.look_back()
            is_due = time.monotonic() - shown_at > _PROGRESS_SECONDS or not matches.wants_more
            if is_due or (matches.ids and not shown):
                await (self.select(END) if opens_at_the_end else self.reload())
                self.post_message(Lines.Moved())
                shown_at, shown, opens_at_the_end = time.monotonic(), len(matches.ids), False
        self._is_searching = False

    def draw(self, width: int) -> list[Strip]:
        config = self.state.config
        frame = Frame(
            self.palette,
            width,
            body_lines=max(3, min(_BODY_LINES, self.app.size.height // 3)),
            today=time.mktime(date.fromtimestamp(self.state.now).timetuple()),
            thread_hops=config.limits.thread_hops,
            shows_steps=config.nudge.verbose,
            fold_note=with_keys("… {open} shows it all"),
            highlights_code=self.state.highlights_code,
            words=self.matches.search.words if self.matches else (),
        )
        if frame != self._frame or len(self._drawings) > _DRAWINGS_KEPT:
            self._frame, self._drawings = frame, {}
        self._spare_lines = 0
        lines = super().draw(width)
        # Rows that would stay empty go to the messages that are folded.
        self._spare_lines = self._key_on_line.count(None)
        return super().draw(width) if self._spare_lines else lines

    def draw_item(self, item: Preview, width: int, *, is_selected: bool) -> list[Strip]:
        assert self._frame
        most = self._frame.body_lines + self._spare_lines
        if self.is_unfolded or (item is self._items[-1] and self.is_following):
            # The whole pane, but for the rule above it, its heading, and what came of it.
            besides = 1 + max(1, len(self._drawn(item, 3)) - 3)
            most = max(3, self.size.height - besides)
        heading, *rest = self._drawn(item, most)
        return [heading.apply_style(self.palette.selected) if is_selected else heading, *rest]

    def _drawn(self, item: Preview, body_lines: int) -> list[Strip]:
        assert self._frame
        if (key := (item, body_lines)) not in self._drawings:
            self._drawings[key] = message_lines(item, self._frame._replace(body_lines=body_lines))
        return self._drawings[key]

    def draw_between(self, before: Preview | None, item: Preview, width: int) -> list[Strip]:
        """Draws a blank line, or a rule where a day or the unread messages begin."""
        palette, day = self.palette, datetime.fromtimestamp(item.message.at).date()
        today = date.fromtimestamp(self.state.now)
        marks: list[Span] = []
        if day != (date.fromtimestamp(before.message.at) if before else today):
            name = {0: "Today", 1: "Yesterday"}.get((today - day).days)
            year = f" {day.year}" if day.year != today.year else ""
            marks.append((f" {name or f'{day:%a %b} {day.day}{year}'} ", palette.muted))
        read_up_to = -1 if self.matches else self.state.read_up_to
        is_first_new = before is not None and before.id <= read_up_to < item.id
        marks += [(" new ", palette.strong + palette.warning)] if is_first_new else []
        if not marks:
            return [Strip.blank(width)]
        ink = palette.warning if is_first_new else palette.faint
        rule = "─" * max(0, width - sum(len(text) for text, _ in marks))
        return [row(width, [(rule[: len(rule) // 2], ink), *marks, (rule[len(rule) // 2 :], ink)])]
