"""What opens over a view: a question, or a text to read."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.strip import Strip

from agentroom.tui.drawing import Paragraph, paragraph_rows, row
from agentroom.tui.keys import Hint
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.lines import Lines
from agentroom.tui.widgets.text_pane import TextPane


class Confirm(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", priority=True),
        Binding("n,escape", "dismiss(False)", priority=True),
    ]

    def __init__(self, question: str, *, yes: str) -> None:
        super().__init__()
        self.question = question
        self._yes = yes

    def compose(self) -> ComposeResult:
        yield Question(self.question, [("y", self._yes), ("n", "go back")])


class Choice(ModalScreen[int]):
    """Up to nine answers, each under its number."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(place + 1), f"choose({place})", priority=True) for place in range(9)),
        Binding("n,escape", "dismiss", priority=True),
    ]

    def __init__(self, question: str, answers: Sequence[str]) -> None:
        super().__init__()
        self._question = question
        self._answers = answers

    def compose(self) -> ComposeResult:
        numbered = [(str(number), each) for number, each in enumerate(self._answers, start=1)]
        yield Question(self._question, [*numbered, ("n", "go back")])

    def action_choose(self, place: int) -> None:
        if place < len(self._answers):
            self.dismiss(place)


class Question(Lines):
    def __init__(self, text: str, answers: Sequence[Hint]) -> None:
        super().__init__()
        self._text = text
        self._answers = answers

    def draw(self, width: int) -> list[Strip]:
        key, text = self.palette.accent, self.palette.text
        answers = [[(f"{k} ", key), (f"{words}    ", text)] for k, words in self._answers]
        lines = answers if answers[2:] else [[span for answer in answers for span in answer]]
        question = paragraph_rows(Paragraph(self._text, text), width)
        return [*question, Strip.blank(width), *(row(width, line) for line in lines)]


class Reader(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,enter,question_mark", "dismiss", priority=True)
    ]

    def __init__(self, title: str, paragraphs: Sequence[Paragraph]) -> None:
        """The title is read as markup, so it must hold no outside text."""
        super().__init__()
        self._pane = TextPane(paragraphs)
        self._pane.border_title = title

    def compose(self) -> ComposeResult:
        yield self._pane
        yield KeyBar(lambda: [("↑↓", "scroll"), ("esc", "close")])


class Approval(ModalScreen[bool]):
    """A text to read before saying yes."""

    BINDINGS = Confirm.BINDINGS

    def __init__(self, paragraphs: Sequence[Paragraph], yes: str) -> None:
        super().__init__()
        self._paragraphs = paragraphs
        self._yes = yes

    def compose(self) -> ComposeResult:
        yield TextPane(self._paragraphs)
        yield KeyBar(lambda: [("y", self._yes), ("n", "go back"), ("↑↓", "scroll")])
