"""The files of a change, of which the user may leave some out."""

from collections.abc import Sequence

from textual.strip import Strip

from agentroom.engine.values.changes import FileDiff
from agentroom.engine.values.text import one_line
from agentroom.tui.render.rows import row
from agentroom.tui.state import AppState
from agentroom.tui.widgets.picker import Picker


class FileTicks(Picker[FileDiff]):
    NOUN = "file"
    EMPTY = "No file has changed."

    def __init__(self, state: AppState, diffs: Sequence[FileDiff], other_lines: int = 17) -> None:
        super().__init__(state)
        state.selected.pop(self.NOUN, None)
        self._diffs = diffs
        self._other_lines = other_lines
        self.left_out: set[str] = set()

    @property
    def items(self) -> Sequence[FileDiff]:
        return self._diffs

    @property
    def most_lines(self) -> int:
        return max(3, self.app.size.height - self._other_lines)

    def toggle(self) -> None:
        if selected := self.selected:
            self.left_out ^= {selected.path}
        self.redraw()

    def name_of(self, item: FileDiff) -> str:
        return str(self._diffs.index(item))

    def draw_item(self, item: FileDiff, width: int) -> list[Strip]:
        is_out, palette = item.path in self.left_out, self.palette
        label = f"[{' ' if is_out else 'x'}] {one_line(item.label, 500)}"
        figures = "left out" if is_out else item.figures
        ink = palette.muted if is_out else palette.text
        return [row(width, [(label, ink)], [(figures, palette.muted)])]
