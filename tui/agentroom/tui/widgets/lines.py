"""The base of the panes: a widget that is a list of lines."""

from collections.abc import Sequence
from typing import Any, cast

from rich.style import Style
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from agentroom.tui.base_app import BaseApp
from agentroom.tui.render.palette import Palette

# From this many columns on, a list stands beside its detail.
WIDE = 130


def app_of(widget: Widget) -> BaseApp[Any]:
    return cast("BaseApp[Any]", widget.app)


def palette_of(widget: Widget) -> Palette:
    return app_of(widget).palette


def is_wide(widget: Widget) -> bool:
    """Says whether the screen is wide. Its class "-wide" is not known before the first layout."""
    return widget.app.size.width >= WIDE


def retitle(widget: Widget, title: str) -> None:
    """Sets a title only if it differs, since setting one repaints the whole pane."""
    if widget.border_title != title:
        widget.border_title = title


class TakesText:
    """An editor, known without loading Textual's, which the first screen does not need."""

    @property
    def holds_a_draft(self) -> bool:
        return False

    def take(self, text: str) -> None:
        """Inserts typed or pasted text."""
        raise NotImplementedError


class Lines(Widget):
    """Subclasses define `draw`, and call `redraw` when what they show may have changed."""

    class Moved(Message):
        """The user selected something else."""

    _lines: Sequence[Strip] = ()
    # The style and the width of this repaint. Textual would work both out anew for each line.
    _ground: tuple[Style, int] | None = None

    @property
    def base_app(self) -> BaseApp[Any]:
        return app_of(self)

    @property
    def palette(self) -> Palette:
        return palette_of(self)

    @property
    def has_clock(self) -> bool:
        """Whether it changes from second to second."""
        return False

    def draw(self, width: int) -> list[Strip]:
        raise NotImplementedError

    def redraw(self) -> None:
        lines = self.draw(self.size.width or self.app.size.width)
        before, self._lines = self._lines, lines
        if len(lines) != len(before):
            self.refresh(layout=self.styles.height is not None and self.styles.height.is_auto)
        elif changed := [y for y, line in enumerate(lines) if line != before[y]]:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def on_resize(self) -> None:
        self.redraw()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.draw(width))

    def render_lines(self, crop: Region) -> list[Strip]:
        self._ground = None
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else Strip.blank(0)
        style, width = self._ground = self._ground or (self.rich_style, self.size.width)
        return line.apply_style(style).adjust_cell_length(width, style)
