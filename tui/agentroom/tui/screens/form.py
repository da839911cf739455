"""A dialog that takes a text."""

from collections.abc import Awaitable, Callable, Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widgets import Static

from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import one_line, quoted
from agentroom.tui.hints import Hint, error_text, hint, with_keys
from agentroom.tui.keys import WHILE_WRITING
from agentroom.tui.render.rows import Paragraph, paragraph_rows
from agentroom.tui.screens.dialogs import TextReader
from agentroom.tui.state import AppState
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.editor import Editor
from agentroom.tui.widgets.lines import Lines, palette_of


class Form(ModalScreen[bool], inherit_bindings=False):
    """It closes with True once `submit` has succeeded. After an error, the text stays."""

    places = WHILE_WRITING

    def __init__(self, state: AppState, title: str) -> None:
        """Makes a form. The title is markup. A text that is left unsent is there next time."""
        super().__init__()
        self.editor = Editor()
        self.state = state
        self._title = title
        self._preamble = Preamble(self)
        self.key_bar = KeyBar(self.hints)
        # The letters that opened it, if its text followed them with no pause.
        self.opened_by = ""
        # For a form whose work may take minutes, as the trial of a check does.
        self.is_slow = False
        self._is_submitting = False

    def explain(self) -> Sequence[Paragraph]:
        raise NotImplementedError

    async def submit(self, text: str) -> None:
        raise NotImplementedError

    def hints(self) -> list[Hint]:
        raise NotImplementedError

    def redraw(self) -> None:
        self._preamble.redraw()
        self.key_bar.redraw()

    def compose(self) -> ComposeResult:
        box = Vertical(
            self._preamble,
            Horizontal(Static(">"), self.editor, classes="prompt"),
            self.key_bar,
            id="form",
        )
        box.border_title = self._title
        yield box

    def on_mount(self) -> None:
        self.editor.take(self.state.drafts.pop(self._title, ""))
        self.set_focus(self.editor)

    async def action_submit(self) -> None:
        if letters := self.opened_by:
            self.opened_by = ""
            advice = with_keys("{submit} goes ahead. For a message: {leave}, then {write}.")
            self.key_bar.tell(
                f"Typing {quoted(letters)} opened this. {advice}", is_error=True, stays=True
            )
            return
        if not self.is_slow:
            await self._submit()
        elif not self._is_submitting:
            # In a worker, so that the screen goes on. Leaving the form cancels it.
            self._is_submitting = True
            self.run_worker(self._submit())

    def show_progress(self, text: str) -> None:
        self.key_bar.tell(one_line(text, 300), stays=True, is_progress=True)

    async def _submit(self) -> None:
        try:
            await self.submit(self.editor.text)
        except AgentroomError as error:
            if "\n" in (text := error_text(error)):
                self.key_bar.clear_notice()
                self.app.push_screen(
                    TextReader("Not done", [Paragraph(text, palette_of(self).text)])
                )
            else:
                self.key_bar.tell(text, is_error=True)
        else:
            self.dismiss(True)
        self._is_submitting = False

    async def action_leave(self) -> None:
        self.state.drafts[self._title] = self.editor.text
        self.dismiss(False)


class TextForm(Form):
    def __init__(
        self,
        state: AppState,
        title: str,
        words: str,
        verb: str,
        act: Callable[[str], Awaitable[object]],
        *,
        is_slow: bool = False,
    ) -> None:
        super().__init__(state, title)
        self._words = words
        self._verb = verb
        self._act = act
        self.is_slow = is_slow

    def explain(self) -> Sequence[Paragraph]:
        return [Paragraph(self._words, palette_of(self).text)]

    def hints(self) -> list[Hint]:
        return [hint("submit", self._verb), hint("new_line"), hint("edit_draft"), hint("leave")]

    async def submit(self, text: str) -> None:
        await self._act(text)


class Preamble(Lines):
    def __init__(self, form: Form) -> None:
        super().__init__()
        self._form = form

    def draw(self, width: int) -> list[Strip]:
        lines = [line for each in self._form.explain() for line in paragraph_rows(each, width)]
        return [*lines, Strip.blank(width)]
