"""A short list of named things, of which one is selected."""

import sys
from collections.abc import Sequence
from itertools import chain
from typing import ClassVar, Generic, TypeVar

from rich.style import Style
from textual import events
from textual.strip import Strip

from agentroom.engine.values.members import name_key
from agentroom.tui.hints import with_keys
from agentroom.tui.render.rows import Paragraph, paragraph_rows
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import Lines

T = TypeVar("T")


class Picker(Lines, Generic[T], can_focus=True):
    """The selection is kept by name, since the config may change, and all views share it."""

    NOUN: ClassVar[str]
    EMPTY: ClassVar[str]

    def __init__(self, state: AppState) -> None:
        super().__init__(classes="pane")
        self.state = state
        self._place_on_line: list[int] = []

    @property
    def items(self) -> Sequence[T]:
        raise NotImplementedError

    def name_of(self, item: T) -> str:
        raise NotImplementedError

    def draw_item(self, item: T, width: int) -> list[Strip]:
        raise NotImplementedError

    @property
    def most_lines(self) -> int | None:
        return self.size.height or None

    @property
    def shows_selection(self) -> bool:
        return True

    @property
    def selected(self) -> T | None:
        return self.items[self._place] if self.items else None

    @property
    def out_of_sight(self) -> list[T]:
        return [item for place, item in enumerate(self.items) if place not in self._place_on_line]

    @property
    def _keys(self) -> list[str]:
        return [name_key(self.name_of(item)) for item in self.items]

    @property
    def _place(self) -> int:
        keys, selected = self._keys, self.state.selected.get(self.NOUN)
        return keys.index(selected) if selected in keys else 0

    def draw(self, width: int) -> list[Strip]:
        if not self.items:
            return paragraph_rows(Paragraph(with_keys(self.EMPTY), self.palette.muted), width)
        visible = self._lines_in_sight(width)
        self._place_on_line = [place for place, _ in visible]
        return [line for _, line in visible]

    def _lines_in_sight(self, width: int) -> list[tuple[int, Strip]]:
        """Draws the selected item, then those above it and those below it, while there is room."""
        items, selected, height = self.items, self._place, self.most_lines or sys.maxsize
        ink = self.palette.selected if self.shows_selection else Style()
        own = self.draw_item(items[selected], width)
        lines = [(selected, line.apply_style(ink)) for line in own][-height:]
        for place in chain(reversed(range(selected)), range(selected + 1, len(items))):
            if len(lines) >= height:
                break
            more = [(place, line) for line in self.draw_item(items[place], width)]
            lines = (more + lines)[-height:] if place < selected else (lines + more)[:height]
        return lines

    def select_named(self, name: str) -> None:
        if name_key(name) in self._keys:
            self.state.selected[self.NOUN] = name_key(name)
            self.redraw()
            self.post_message(Lines.Moved())

    async def _select(self, place: int) -> None:
        if keys := self._keys:
            self.select_named(keys[max(0, min(place, len(keys) - 1))])

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y < len(self._place_on_line):
            await self._select(self._place_on_line[offset.y])

    async def on_mouse_scroll_up(self) -> None:
        await self.action_up()

    async def on_mouse_scroll_down(self) -> None:
        await self.action_down()

    async def action_up(self) -> None:
        await self._select(self._place - 1)

    async def action_down(self) -> None:
        await self._select(self._place + 1)

    async def action_previous_page(self) -> None:
        await self._select(self._place - self.size.height)

    async def action_next_page(self) -> None:
        await self._select(self._place + self.size.height)

    async def action_first(self) -> None:
        await self._select(0)

    async def action_last(self) -> None:
        await self._select(len(self.items))
