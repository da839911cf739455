"""The base of the panes: a widget that is a list of lines."""

from collections.abc import Sequence
from typing import Any, cast

from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from agentroom.tui.theme import Palette, ThemedApp


def palette_of(widget: Widget) -> Palette:
    return cast("ThemedApp[Any]", widget.app).palette


class Lines(Widget):
    """Subclasses define `draw`, and call `redraw` when what they show may have changed."""

    class Moved(Message):
        """The user selected something else."""

    _lines: Sequence[Strip] = ()

    @property
    def palette(self) -> Palette:
        return palette_of(self)

    def draw(self, width: int) -> list[Strip]:
        raise NotImplementedError

    def redraw(self) -> None:
        lines = self.draw(self.size.width or self.app.size.width)
        if lines != self._lines:
            is_auto = self.styles.height is not None and self.styles.height.is_auto
            self.refresh(layout=is_auto and len(lines) != len(self._lines))
            self._lines = lines

    def on_resize(self) -> None:
        self.redraw()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.draw(width))

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else Strip.blank(0)
        return line.apply_style(self.rich_style).adjust_cell_length(
            self.size.width, self.rich_style
        )
