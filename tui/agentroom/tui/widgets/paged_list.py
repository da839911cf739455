"""A list that holds only the rows around its selection, and pages the rest from SQLite."""

import asyncio
from collections.abc import Iterable
from typing import ClassVar, Generic, TypeVar

from textual import events, on
from textual.strip import Strip

from agentroom.engine.store.listings import END, Listing
from agentroom.tui.hints import with_keys
from agentroom.tui.render.rows import Paragraph, paragraph_rows
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import Lines

T = TypeVar("T")


class PagedList(Lines, Generic[T], can_focus=True):
    """Oldest first. The view is fixed by the selected item and the line on which that starts."""

    EMPTY: ClassVar[str]
    # Whether the selection follows new items while it is on the newest.
    FOLLOWS: ClassVar[bool] = False
    # A chat sits at the bottom.
    IS_CHAT: ClassVar[bool] = False
    LEAST_LINES: ClassVar[int] = 1

    def __init__(self, state: AppState, listing: Listing[T]) -> None:
        super().__init__()
        self.state = state
        self._listing = listing
        self._key = listing.key_of
        self._items: list[T] = []
        self._selected_key = END
        self._selected_line = 0
        self._key_on_line: list[int | None] = []
        self._keys_cut: set[int] = set()
        # The terminal's height.
        self._loaded_for = 0
        self._loading = asyncio.Lock()

    def draw_item(self, item: T, width: int, *, is_selected: bool) -> list[Strip]:
        raise NotImplementedError

    def draw_heading(self, width: int) -> list[Strip]:
        return []

    def draw_between(self, before: T | None, item: T, width: int) -> list[Strip]:
        return []

    async def fetch(self, around: int, page: int) -> list[T]:
        """Reads up to a page before the key, and a page from it on."""
        reader = self.state.reader
        older = await reader.all(self._listing.newest_first(around, page))
        newer = await reader.all(self._listing.oldest_first(around, page)) if around < END else []
        return [*reversed(older), *newer]

    @property
    def empty_text(self) -> str:
        return self.EMPTY

    @property
    def is_following(self) -> bool:
        return self._selected_key == END

    @property
    def selected_key(self) -> int:
        return self._selected_key

    @property
    def keys_in_view(self) -> set[int]:
        return {key for key in self._key_on_line if key is not None}

    @property
    def keys_shown_whole(self) -> set[int]:
        """The selected one counts, even where it is taller than the pane."""
        return self.keys_in_view - self._keys_cut

    @property
    def selected(self) -> T | None:
        return self._items[self._place] if self._items else None

    @property
    def loaded(self) -> int:
        """All of them, unless they are more than a screen holds."""
        return len(self._items)

    @property
    def is_at_newest(self) -> bool:
        return self._place >= len(self._items) - 1

    @property
    def _place(self) -> int:
        later = (
            place for place, item in enumerate(self._items) if self._key(item) >= self._selected_key
        )
        return next(later, len(self._items) - 1)

    async def reload(self) -> None:
        async with self._loading:
            await self._load(self._selected_key)

    async def show_listing(self, listing: Listing[T]) -> None:
        """Shows a listing. One that differs from the present one opens at its end."""
        async with self._loading:
            before, self._listing = self._listing, listing
            await self._load(self._selected_key if listing == before else END)

    async def _load(self, around: int) -> None:
        self._loaded_for = self.app.size.height
        page = self._loaded_for // self.LEAST_LINES + 2
        self._items, self._selected_key = await self.fetch(around, page), around
        if self.selected and not self.FOLLOWS:
            self._selected_key = self._key(self.selected)
        self.redraw()

    @on(events.Resize)
    async def _fill_the_new_height(self) -> None:
        if self._items and self.app.size.height > self._loaded_for:
            await self.reload()

    def draw(self, width: int) -> list[Strip]:
        if not self._items:
            self._key_on_line = []
            return paragraph_rows(Paragraph(with_keys(self.empty_text), self.palette.muted), width)
        heading = self.draw_heading(width)
        height, place = max(1, self.size.height - len(heading)), self._place
        own = self._lines_of([place], width, height)
        above = self._lines_of(range(place - 1, -1, -1), width, height, upwards=True)
        below = self._lines_of(range(place + 1, len(self._items)), width, height)
        start = max(min(self._selected_line, height - len(own)), height - len(own) - len(below))
        start = self._selected_line = max(0, min(start, len(above)))
        visible = [*above[len(above) - start :], *own, *below][:height]
        cut = [*above[: len(above) - start], *below[max(0, height - start - len(own)) :]]
        self._keys_cut = {key for key, line in cut if line.text.strip()}
        lead = [Strip.blank(width)] * (height - len(visible)) if self.IS_CHAT else heading
        self._key_on_line = [*[None] * len(lead), *(key for key, _ in visible)]
        return [*lead, *(line for _, line in visible)]

    def _lines_of(
        self, places: Iterable[int], width: int, enough: int, *, upwards: bool = False
    ) -> list[tuple[int, Strip]]:
        lines: list[tuple[int, Strip]] = []
        selected = self._place
        for place in places:
            item = self._items[place]
            drawn = self.draw_between(self._items[place - 1] if place else None, item, width)
            drawn += self.draw_item(item, width, is_selected=place == selected)
            more = [(self._key(item), line) for line in drawn]
            lines = more + lines if upwards else lines + more
            if len(lines) >= enough:
                break
        return lines

    async def _step(self, steps: int) -> None:
        async with self._loading:
            if not self._items:
                return
            place = max(0, min(self._place + steps, len(self._items) - 1))
            target = self._key(self._items[place])
            if target in self._key_on_line and abs(steps) == 1:
                self._selected_line = self._line_of(target)
            elif abs(steps) == 1:
                self._selected_line = 0 if steps < 0 else self.size.height
            await self._go_to(target)

    async def select(self, key: int) -> None:
        async with self._loading:
            if key in self._key_on_line:
                self._selected_line = self._line_of(key)
            elif key < END:
                self._selected_line = self.size.height // 3
            await self._go_to(key)

    async def _go_to(self, key: int) -> None:
        await self._load(key)
        if self.FOLLOWS and self.is_at_newest:
            self._selected_key = END
        self.post_message(Lines.Moved())

    def _line_of(self, key: int) -> int:
        return self._key_on_line.index(key) - self._key_on_line.count(None)

    @property
    def _page(self) -> int:
        return max(1, len(self.keys_in_view) - 1)

    async def action_up(self) -> None:
        await self._step(-1)

    async def action_down(self) -> None:
        await self._step(1)

    async def action_previous_page(self) -> None:
        await self._step(-self._page)

    async def action_next_page(self) -> None:
        await self._step(self._page)

    async def action_first(self) -> None:
        await self.select(0)

    async def action_last(self) -> None:
        await self.select(END)

    async def on_mouse_scroll_up(self) -> None:
        await self._step(-1)

    async def on_mouse_scroll_down(self) -> None:
        await self._step(1)

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        async with self._loading:
            on_line = self._key_on_line[offset.y :] if offset else []
            if on_line and on_line[0] is not None:
                self._selected_line = self._line_of(on_line[0])
                await self._go_to(on_line[0])
                if event.chain == 2:
                    self.base_app.perform_clicked(self.screen, "open")
