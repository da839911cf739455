"""A list to choose from, which typing narrows."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widgets import Static

from agentroom.tui.hints import Hint, hint, key_of
from agentroom.tui.keys import WHILE_WRITING
from agentroom.tui.render.rows import row
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.editor import LineEditor
from agentroom.tui.widgets.lines import Lines

T = TypeVar("T")


class Option(NamedTuple, Generic[T]):
    value: T
    text: str
    # At the right.
    note: str = ""
    # Besides those shown, the words that find it.
    words: str = ""


class Chooser(ModalScreen[T], inherit_bindings=False):
    """It closes with the chosen value, or with None."""

    places = WHILE_WRITING

    def __init__(
        self,
        title: str,
        options: Sequence[Option[T]],
        on_move: Callable[[T], None] = lambda _: None,
    ) -> None:
        """Makes the list. The title is read as markup."""
        super().__init__()
        self._title = title
        self._on_move = on_move
        self._editor = LineEditor()
        self._list = Options(options, lambda: self._editor.text)

    def compose(self) -> ComposeResult:
        move = Hint(key_of("previous_match") + key_of("next_match"), "move")
        box = Vertical(
            Horizontal(Static(">"), self._editor, classes="prompt"),
            self._list,
            KeyBar(lambda: [hint("submit", "choose"), move, hint("leave")]),
            id="form",
        )
        box.border_title = self._title
        yield box

    def on_mount(self) -> None:
        self.set_focus(self._editor)

    @on(LineEditor.Changed)
    @on(Lines.Moved)
    def _show_choice(self) -> None:
        self._list.redraw()
        if option := self._list.selected:
            self._on_move(option.value)
        for pane in self.query(KeyBar):
            pane.redraw()

    def action_next_match(self) -> None:
        self._list.step(1)

    def action_previous_match(self) -> None:
        self._list.step(-1)

    def action_submit(self) -> None:
        if option := self._list.selected:
            self.dismiss(option.value)

    def action_leave(self) -> None:
        self.dismiss(None)


class Options(Lines, Generic[T]):
    def __init__(self, options: Sequence[Option[T]], typed: Callable[[], str]) -> None:
        super().__init__()
        self._options, self._typed = options, typed
        # It holds for as long as the same is typed.
        self._place = "", 0
        self._top = 0

    @property
    def _shown(self) -> list[Option[T]]:
        """Those whose own text has the words come first."""
        words = self._typed().casefold().split()

        def has_all(text: str) -> bool:
            return all(word in text.casefold() for word in words)

        found = [each for each in self._options if has_all(f"{each.text} {each.note} {each.words}")]
        return sorted(found, key=lambda each: not has_all(each.text))

    @property
    def _index(self) -> int:
        return self._place[1] if self._place[0] == self._typed() else 0

    @property
    def selected(self) -> Option[T] | None:
        return next(iter(self._shown[self._index :]), None)

    def step(self, steps: int) -> None:
        self._place = self._typed(), (self._index + steps) % max(1, len(self._shown))
        self.post_message(Lines.Moved())

    def draw(self, width: int) -> list[Strip]:
        palette, shown, index = self.palette, self._shown, self._index
        height = max(1, min(len(self._options), 16, self.app.size.height - 10))
        self._top = top = max(min(self._top, index), index - height + 1)
        lines = [
            row(
                width,
                [("▸ " if n == index else "  ", palette.accent), (each.text, palette.text)],
                [(each.note, palette.accent)],
            )
            for n, each in list(enumerate(shown))[top : top + height]
        ]
        if shown:
            lines[index - top] = lines[index - top].apply_style(palette.selected)
        lines = lines or [row(width, [("  Nothing has those words.", palette.muted)])]
        return [Strip.blank(width), *lines, *[Strip.blank(width)] * (height - len(lines))]

    async def on_click(self, event: events.Click) -> None:
        if 0 <= (place := self._top + event.y - 1) < len(self._shown) and event.y:
            self.step(place - self._index)
            self.base_app.perform_clicked(self.screen, "submit")

    def on_mouse_scroll_up(self) -> None:
        self.step(-1)

    def on_mouse_scroll_down(self) -> None:
        self.step(1)
