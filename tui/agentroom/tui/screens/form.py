"""A dialog that takes a text."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widgets import Static

from agentroom.engine.values.errors import AgentroomError
from agentroom.tui.drawing import Paragraph, paragraph_rows
from agentroom.tui.keys import Hint, Place, bindings, hint
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.editor import Editor
from agentroom.tui.widgets.lines import Lines


class Form(ModalScreen[bool]):
    """It closes with True once `submit` has succeeded. After an error, the text stays."""

    BINDINGS = bindings(Place.FORM)
    TITLE_TEXT: ClassVar[str]

    def __init__(self, drafts: dict[str, str]) -> None:
        """A text that is left unsent is kept in `drafts`, and is there the next time."""
        super().__init__()
        self.editor = FormEditor()
        self._drafts = drafts
        self._preamble = Preamble(self)
        self._key_bar = KeyBar(self.hints)

    def explain(self) -> Sequence[Paragraph]:
        raise NotImplementedError

    async def submit(self, text: str) -> None:
        raise NotImplementedError

    def hints(self) -> list[Hint]:
        return [hint("submit"), hint("new_line"), hint("leave")]

    def redraw(self) -> None:
        self._preamble.redraw()
        self._key_bar.redraw()

    def compose(self) -> ComposeResult:
        box = Vertical(
            self._preamble,
            Horizontal(Static(">"), self.editor, id="draft"),
            self._key_bar,
            id="form",
        )
        box.border_title = self.TITLE_TEXT
        yield box

    def on_mount(self) -> None:
        self.editor.take(self._drafts.pop(self.TITLE_TEXT, ""))
        self.set_focus(self.editor)

    async def action_submit(self) -> None:
        try:
            await self.submit(self.editor.text)
        except AgentroomError as error:
            self._key_bar.tell(str(error), is_error=True)
        else:
            self.dismiss(True)

    def action_leave(self) -> None:
        self._drafts[self.TITLE_TEXT] = self.editor.text
        self.dismiss(False)


class FormEditor(Editor):
    BINDINGS: ClassVar[list[BindingType]] = bindings(Place.COMPOSER, only="new_line")


class Preamble(Lines):
    def __init__(self, form: Form) -> None:
        super().__init__()
        self._form = form

    def draw(self, width: int) -> list[Strip]:
        lines = [line for each in self._form.explain() for line in paragraph_rows(each, width)]
        return [*lines, Strip.blank(width)]
