"""Scrolls through text of any length."""

from collections.abc import Sequence

from rich.style import Style
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from agentroom.tui.render.rows import Paragraph, Span, paragraph_lines, paragraph_row


class TextPane(ScrollView, can_focus=True):
    def __init__(self, paragraphs: Sequence[Paragraph] = ()) -> None:
        super().__init__(classes="pane")
        self.paragraphs = paragraphs
        self._subject: object = None
        # A click asks for a line, and may come before the first paint.
        self._ground, self._width = Style(), 0
        self._wrapped: dict[Paragraph, list[Sequence[Span]]] = {}
        self._lines: list[tuple[Paragraph, int, Sequence[Span]]] = []

    def show(self, subject: object, paragraphs: Sequence[Paragraph]) -> None:
        """News of the same subject keeps the reader's place."""
        if subject != self._subject:
            self.scroll_home(animate=False, immediate=True)
        if paragraphs != self.paragraphs:
            self.paragraphs = paragraphs
            self._wrap()
        self._subject = subject

    def on_resize(self) -> None:
        self._wrap()

    def _wrap(self) -> None:
        width = self.scrollable_content_region.width
        if width <= 0:
            return
        known = self._wrapped if width == self._width else {}
        self._width = width
        self._wrapped = {
            each: known.get(each) or list(paragraph_lines(each, width)) for each in self.paragraphs
        }
        self._lines = [
            (each, *line) for each in self.paragraphs for line in enumerate(self._wrapped[each])
        ]
        self.virtual_size = Size(width, len(self._lines))
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._ground = self.rich_style
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        if y >= len(self._lines):
            return Strip.blank(self.size.width, self._ground)
        paragraph, number, line = self._lines[y]
        return paragraph_row(paragraph, line, self._width, number).apply_style(self._ground)

    def action_up(self) -> None:
        self.scroll_up(animate=False)

    def action_down(self) -> None:
        self.scroll_down(animate=False)

    def action_previous_page(self) -> None:
        self.scroll_page_up(animate=False)

    def action_next_page(self) -> None:
        self.scroll_page_down(animate=False)

    def action_first(self) -> None:
        self.scroll_home(animate=False)

    def action_last(self) -> None:
        self.scroll_end(animate=False)
