"""The inbox's pane: the messages, the running turns, and a line to write or to search in."""

from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.events import DescendantBlur, DescendantFocus
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from agentroom.engine.store import search
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import EVERYONE, Roster, name_key
from agentroom.engine.values.text import joined
from agentroom.engine.values.turns import Cause, TurnDetail
from agentroom.tui.hints import key_of
from agentroom.tui.render import markdown
from agentroom.tui.render.rows import (
    Span,
    padded,
    paragraph_rows,
    row,
)
from agentroom.tui.state import AppState
from agentroom.tui.widgets.inbox import Inbox
from agentroom.tui.widgets.lines import Lines, retitle

# Of the pane: for the line to write in, and for the message that is being answered.
_LINES_KEPT = 6


if TYPE_CHECKING:
    from agentroom.tui.widgets.composer import Composer
    from agentroom.tui.widgets.editor import LineEditor


class Envelope(Lines):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.composer: Composer | None = None
        self.shows_search = False
        self.search_problem: str | None = None

    def draw(self, width: int) -> list[Strip]:
        composer, palette = self.composer, self.palette
        if self.shows_search:
            words = self.search_problem or 'words  "a phrase"  from:  to:  is:dropped  #14'
            ink = palette.bad if self.search_problem else palette.muted
            return [self._rule(width, [(f" {words} ", ink)], [])]
        if composer is None or self.screen.focused is not composer:
            words = "continues the draft" if composer and composer.text else "writes a message"
            left = [(f" {key_of('write')}", palette.accent), (f" {words} ", palette.muted)]
            return [self._rule(width, left, [])]
        if names := composer.completions():
            others = padded(" ".join(names[1:40]), max(0, width - 28 - len(names[0])))
            others = others.rstrip() + (" " if others.strip() else "")
            left = [
                (f" {key_of('complete')}: {names[0]} ", palette.accent),
                (others, palette.muted),
            ]
        else:
            left = self._recipients(composer.addressed()[0])
        thread = f" continues #{composer.thread} " if composer.continues else " new thread "
        return [self._rule(width, left, [(thread, palette.accent)])]

    def _recipients(self, names: list[str]) -> list[Span]:
        palette, roster = self.palette, Roster(self._state.status.members)
        spans: list[Span] = [(" to ", palette.muted)]
        for name in names:
            is_known = roster.find(name) or name_key(name) == EVERYONE
            spans.append(
                (f"{name} ", palette.member(name)) if is_known else (f"{name}? ", palette.bad)
            )
        return spans if spans[1:] else [(" begin with @name ", palette.muted)]

    def _rule(self, width: int, left: list[Span], right: list[Span]) -> Strip:
        faint = self.palette.faint
        end = row(sum(len(text) for text, _ in right) + 1, [*right, ("─", faint)])
        start = row(3 * width, [("─", faint), *left, ("─" * width, faint)])
        return Strip.join([start.crop(0, max(0, width - end.cell_length)), end])


class Streams(Lines):
    """Stays in view while the user scrolls the messages."""

    def __init__(self, state: AppState, inbox: Inbox) -> None:
        super().__init__()
        self._state = state
        self._inbox = inbox

    def draw(self, width: int) -> list[Strip]:
        # A fusion and a run each have a view of their own.
        running = [live for live in self._state.status.running if not live.turn.cause.has_own_view]
        if not running:
            return []
        height = self.parent.size.height if isinstance(self.parent, Widget) else 0
        # A user who has scrolled up is reading something else.
        room = max(2, height - _LINES_KEPT if self._inbox.is_following else height * 2 // 5)
        shown = running if len(running) < room else running[: max(0, room - 2)]
        text_lines = (room - 1) // len(running) - 1
        lines = [Strip.blank(width)]
        for live in shown:
            lines += self._turn_lines(live, width, text_lines)
        if hidden := len(running) - len(shown):
            lines.append(row(width, [(f"and {hidden} more", self.palette.muted)]))
        return lines

    def _turn_lines(self, live: TurnDetail, width: int, text_lines: int) -> list[Strip]:
        palette, turn = self.palette, live.turn
        who = [
            (turn.agent, palette.member(turn.agent)),
            (
                " was sent back for " if turn.cause is Cause.NUDGE else " is answering ",
                palette.accent,
            ),
            (turn.sender, palette.member(turn.sender)),
        ]
        where = f"#{turn.thread}" if turn.thread else turn.cause
        lines = [row(width, who, [(where, palette.muted)])]
        if text_lines > 0:
            bar = "┃ ", palette.member(turn.agent)
            end = markdown.end_of(live.output, 2 * text_lines * width)
            paragraphs = markdown.rendered(end, bar, palette, highlights=False) if end else []
            shown = [line for each in paragraphs for line in paragraph_rows(each, width)]
            shown.append(row(width, [bar, (f"{turn.activity or ''} ▌".lstrip(), palette.muted)]))
            lines += shown[-text_lines:]
        return lines


class Chat(Vertical):
    """Its editors are made when they are first needed."""

    def __init__(self, state: AppState) -> None:
        super().__init__(id="inbox", classes="pane")
        self._state = state
        self.inbox = Inbox(state)
        self.envelope = Envelope(state)
        self._draft = Horizontal(Static(">"), classes="prompt")
        self._search_line: tuple[Widget, LineEditor] | None = None

    def compose(self) -> ComposeResult:
        yield from (self.inbox, Streams(self._state, self.inbox), self.envelope, self._draft)

    @property
    def is_typing_a_search(self) -> bool:
        return self._search_line is not None and self.screen.focused is self._search_line[1]

    @property
    def composer(self) -> "Composer | None":
        return self.envelope.composer

    async def begin_writing(self) -> "Composer":
        from agentroom.tui.widgets.composer import Composer

        if (composer := self.composer) is None:
            self.envelope.composer = composer = Composer(self._state)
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
        """Starts a search, or ends it if the text is empty."""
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
        found = matches and f"{len(matches.ids)}{'+' if not matches.is_whole else ''} found"
        retitle(self, joined(", ", ["Inbox", found]))
        below = f"{inbox.arrivals} new below" if inbox.arrivals > 0 else "newer below"
        subtitle = "" if inbox.is_at_newest else f"{below}: {key_of('last')}".replace("[", "\\[")
        if subtitle != (self.border_subtitle or ""):
            self.border_subtitle = subtitle
