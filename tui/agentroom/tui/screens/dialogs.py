"""What opens over a view: a question, or a text to read."""

from collections.abc import Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.strip import Strip

from agentroom.tui.hints import Hint, hint, scrolling, with_keys
from agentroom.tui.keys import AT_A_QUESTION, IN_A_READER
from agentroom.tui.render.rows import Paragraph, paragraph_rows, plain_text, row
from agentroom.tui.screens.text_actions import TextActions
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.lines import Lines, app_of
from agentroom.tui.widgets.text_pane import TextPane


class YesOrNo(ModalScreen[bool], inherit_bindings=False):
    places = AT_A_QUESTION

    def action_yes(self) -> None:
        app_of(self).require_pause()
        self.dismiss(True)

    def action_no(self) -> None:
        self.dismiss(False)


class Confirm(YesOrNo):
    def __init__(self, question: str, *, yes: str) -> None:
        super().__init__()
        self.question = question
        self._yes = yes
        self.key_bar = KeyBar(self.hints)

    def compose(self) -> ComposeResult:
        yield Vertical(Question(self.question), self.key_bar, id="question")

    def hints(self) -> list[Hint]:
        return [hint("yes", self._yes), hint("no")]


class QuitQuestion(Confirm):
    def __init__(self, question: str, leave_running: Callable[[], None] | None) -> None:
        more = with_keys("\n\nOr press {leave_running}: the work goes on without this terminal.")
        super().__init__(question + (more if leave_running else ""), yes="quit")
        self._leave_running = leave_running

    def hints(self) -> list[Hint]:
        return [*([hint("leave_running")] if self._leave_running else []), *super().hints()]

    def action_yes(self) -> None:
        """Says yes without the usual pause, since no word begins with "qy"."""
        self.dismiss(True)

    def action_leave_running(self) -> None:
        if self._leave_running:
            self._leave_running()


class ReadAndConfirm(YesOrNo):
    """A text to read before saying yes."""

    def __init__(self, paragraphs: Sequence[Paragraph], yes: str) -> None:
        super().__init__()
        self._paragraphs = paragraphs
        self.key_bar = KeyBar(lambda: [hint("yes", yes), hint("no"), scrolling()])

    def compose(self) -> ComposeResult:
        yield TextPane(self._paragraphs)
        yield self.key_bar


class Choice(ModalScreen[int], inherit_bindings=False):
    """Up to nine answers, each under its number."""

    places = AT_A_QUESTION

    def __init__(self, question: str, answers: Sequence[str]) -> None:
        super().__init__()
        self._answers = {str(number): each for number, each in enumerate(answers, start=1)}
        self._question = Question(question, [Hint(*each) for each in self._answers.items()])

    def compose(self) -> ComposeResult:
        yield Vertical(self._question, KeyBar(lambda: [hint("no")]), id="question")

    def on_key(self, event: events.Key) -> None:
        if event.key in self._answers:
            self.dismiss(int(event.key) - 1)

    def on_click(self, event: events.Click) -> None:
        above_the_last = self._question.region.bottom - 1 - event.screen_y
        if self._question.region.contains_point(event.screen_offset) and above_the_last < len(
            self._answers
        ):
            self.dismiss(len(self._answers) - 1 - above_the_last)

    def action_no(self) -> None:
        self.dismiss(None)


class Question(Lines):
    def __init__(self, text: str, answers: Sequence[Hint] = ()) -> None:
        super().__init__()
        self._text = text
        self._answers = answers

    def draw(self, width: int) -> list[Strip]:
        key, text = self.palette.accent, self.palette.text
        answers = [row(width, [(f" {k} ", key), (words, text)]) for k, words, _ in self._answers]
        question = paragraph_rows(Paragraph(self._text, text, (" ", text)), width)
        return [*question, *([Strip.blank(width)] if answers else []), *answers]


class TextReader(ModalScreen[None], TextActions, inherit_bindings=False):
    places = IN_A_READER

    def __init__(
        self, title: str, paragraphs: Sequence[Paragraph], text: str | None = None
    ) -> None:
        """Makes the screen. The title is read as markup, and `text` is what a copy takes."""
        super().__init__()
        self._pane = TextPane(paragraphs)
        self._pane.border_title = title
        self._text = text
        self.key_bar = KeyBar(
            lambda: [scrolling(), hint("copy"), hint("pager"), hint("editor"), hint("close")]
        )

    def compose(self) -> ComposeResult:
        yield self._pane
        yield self.key_bar

    async def selected_text(self) -> str:
        return self._text or plain_text(self._pane.paragraphs)

    def action_close(self) -> None:
        self.dismiss()
