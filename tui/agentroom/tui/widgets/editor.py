"""Where a human types. All text stays text, and keys act in the order in which they came."""

from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import TextArea

from agentroom.engine.values.text import defused
from agentroom.tui import external
from agentroom.tui.widgets.lines import TakesText, app_of


class LineEditor(TextArea, TakesText):
    BINDINGS: ClassVar[list[BindingType]] = [
        replace(binding, priority=True) for binding in Binding.make_bindings(TextArea.BINDINGS)
    ]

    def __init__(self) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = False

    def take(self, text: str) -> None:
        self.replace(self._fitted(text), *self.selection, maintain_selection_offset=False)

    def put(self, text: str) -> None:
        """Replaces all the text."""
        self.clear()
        self.take(text)

    def get_line(self, line_index: int) -> Text:
        # One character for one, so the cursor stays true and the text that is sent stays exact.
        return Text(defused(self.document[line_index]), end="", no_wrap=True)

    def _fitted(self, text: str) -> str:
        return text[:1000].replace("\n", " ")


class Editor(LineEditor):
    @property
    def holds_a_draft(self) -> bool:
        return bool(self.text.strip())

    def action_new_line(self) -> None:
        self.take("\n")

    async def action_edit_draft(self) -> None:
        self.put((await external.edit(app_of(self), self.text)).rstrip("\n"))

    def _fitted(self, text: str) -> str:
        return text
