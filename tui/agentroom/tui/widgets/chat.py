"""The inbox's pane: the messages, the running turns, and a line to write or to search in."""

from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.events import DescendantBlur, DescendantFocus
from textual.widget import Widget
from textual.widgets import Static

from agentroom.engine.store import search
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import joined
from agentroom.tui.desk import Desk
from agentroom.tui.hints import key_of
from agentroom.tui.widgets.envelope import Envelope
from agentroom.tui.widgets.inbox import Inbox
from agentroom.tui.widgets.lines import Lines, retitle
from agentroom.tui.widgets.streams import Streams

if TYPE_CHECKING:
    from agentroom.tui.widgets.composer import Composer
    from agentroom.tui.widgets.editor import LineEditor


class Chat(Vertical):
    """Its editors are made when they are first needed."""

    def __init__(self, desk: Desk) -> None:
        super().__init__(id="inbox", classes="pane")
        self._desk = desk
        self.inbox = Inbox(desk)
        self.envelope = Envelope(desk)
        self._draft = Horizontal(Static(">"), classes="prompt")
        self._search_line: tuple[Widget, LineEditor] | None = None

    def compose(self) -> ComposeResult:
        yield from (self.inbox, Streams(self._desk), self.envelope, self._draft)

    @property
    def is_typing_a_search(self) -> bool:
        return self._search_line is not None and self.screen.focused is self._search_line[1]

    @property
    def composer(self) -> "Composer | None":
        return self.envelope.composer

    async def begin_writing(self) -> "Composer":
        from agentroom.tui.widgets.composer import Composer

        if (composer := self.composer) is None:
            self.envelope.composer = composer = Composer(self._desk)
            await self._draft.mount(composer)
        self._draft.display = composer.can_focus = True
        self.screen.set_focus(composer)
        return composer

    async def begin_search(self) -> None:
        box = await self._search_box()
        box.can_focus = True
        self.screen.set_focus(box)
        self.show_state()

    async def search_for(self, text: str) -> None:
        """With no text, the search ends."""
        if text or self._search_line:
            (await self._search_box()).put(text)
            await self.apply_search()

    async def _search_box(self) -> "LineEditor":
        from agentroom.tui.widgets.editor import LineEditor

        if self._search_line is None:
            box = LineEditor()
            box.can_focus = False
            self._search_line = Horizontal(Static("/"), box, classes="prompt"), box
            await self.mount(self._search_line[0])
        return self._search_line[1]

    async def on_text_area_changed(self, event: "LineEditor.Changed") -> None:
        if event.text_area is not self.composer:
            await self.apply_search()
        self.show_state()

    async def apply_search(self) -> None:
        text = self._search_line[1].text if self._search_line else ""
        try:
            self.envelope.search_problem = None
            await self.inbox.search(search.parse(text))
        except UsageError as problem:
            self.envelope.search_problem = str(problem)
        self.show_state()

    def on_text_area_selection_changed(self) -> None:
        self.envelope.redraw()

    @on(Lines.Moved)
    @on(DescendantFocus)
    @on(DescendantBlur)
    def show_state(self) -> None:
        inbox, matches = self.inbox, self.inbox.matches
        is_writing = self.composer is not None and self.screen.focused is self.composer
        if self.composer:
            self.composer.can_focus = is_writing
        shows_search = not is_writing and (self.is_typing_a_search or matches is not None)
        self._draft.display = not shows_search
        if self._search_line:
            line, box = self._search_line
            line.display, box.can_focus = shows_search, self.is_typing_a_search
        self.envelope.shows_search = shows_search
        self.envelope.redraw()
        found = matches and f"{len(matches.ids)}{'+' * (not matches.is_whole)} found"
        retitle(self, joined(", ", ["Inbox", found]))
        below = f"{inbox.arrivals} new below" if inbox.arrivals > 0 else "newer below"
        subtitle = "" if inbox.is_at_newest else f"{below}: {key_of('last')}".replace("[", "\\[")
        if subtitle != (self.border_subtitle or ""):
            self.border_subtitle = subtitle
