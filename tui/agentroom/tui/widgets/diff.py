"""A diff's two panes: its files, and their hunks. Only the lines in view are ever drawn."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import islice

from rich.cells import cell_len
from textual import events
from textual.strip import Strip

from agentroom.engine.values.changes import DiffLine, FileDiff, diff_lines
from agentroom.tui.render.rows import Paragraph, Span, paragraph_rows, row, width_of, wrapped
from agentroom.tui.widgets.lines import Lines

_FILE = "file"
# Of one long line. The pager has the rest.
_MOST_ROWS = 8


class Diff:
    """All the files' lines in a row. It is slow to make for a large diff, and quick to draw."""

    def __init__(self, files: Sequence[FileDiff] = (), remarks: Sequence[str] = ()) -> None:
        self.files = files
        self.lines = [DiffLine("", remark) for remark in remarks]
        # The places in `lines` where each begins.
        self.file_starts: list[int] = []
        for file in files:
            self.file_starts.append(len(self.lines))
            self.lines.append(DiffLine(_FILE, f"{file.label}  {file.figures}"))
            self.lines += diff_lines(file.patch or "It is too large to show here.")
            self.lines.append(DiffLine("", ""))
        self.hunk_starts = [place for place, line in enumerate(self.lines) if line.sign == "@"]
        self.digits = len(str(max((line.new or line.old or 0 for line in self.lines), default=0)))


class Hunks(Lines, can_focus=True):
    def __init__(self) -> None:
        super().__init__(classes="pane")
        self.diff = Diff()
        self._top = 0
        self._lines_in_view = 1

    @property
    def file(self) -> int:
        """The place of the file that is at the top."""
        return max(0, bisect_right(self.diff.file_starts, self._top) - 1)

    def show(self, diff: Diff) -> None:
        self.diff = diff
        self.go_to(0)

    def go_to(self, place: int) -> None:
        self._top = max(0, min(place, len(self.diff.lines) - 2))
        self.redraw()
        self.post_message(Lines.Moved())

    def jump(self, starts: Sequence[int], step: int) -> bool:
        """False if there is no further one that way."""
        place = bisect_right(starts, self._top) if step > 0 else bisect_left(starts, self._top) - 1
        if is_there := 0 <= place < len(starts):
            self.go_to(starts[place])
        return is_there

    def draw(self, width: int) -> list[Strip]:
        rows: list[Strip] = []
        self._lines_in_view = 0
        for line in self.diff.lines[self._top : self._top + self.size.height]:
            rows += self._rows(line, width)
            self._lines_in_view += len(rows) <= self.size.height
        return rows[: self.size.height]

    def _rows(self, line: DiffLine, width: int) -> list[Strip]:
        palette, digits = self.palette, self.diff.digits
        if line.old is None and line.new is None:
            ink = {_FILE: palette.strong, "@": palette.accent}.get(line.sign, palette.muted)
            return paragraph_rows(Paragraph(line.text, ink, is_one_line=line.sign == "@"), width)
        ink = {"+": palette.good, "-": palette.bad}.get(line.sign, palette.text)
        number = f"{line.new or line.old:>{digits}} "
        room = width - len(number) - 1
        text = line.text.removesuffix("\r")[: (_MOST_ROWS + 1) * max(room, 1)]
        pieces = list(islice(wrapped(text, room), _MOST_ROWS + 1))
        pieces[_MOST_ROWS:] = ["…"] if pieces[_MOST_ROWS:] else []
        return [
            row(
                width,
                [
                    (" " * len(number) if n else number, palette.muted),
                    ((" " if n else line.sign) + piece, ink),
                ],
            )
            for n, piece in enumerate(pieces)
        ]

    def _scroll(self, steps: int) -> None:
        if steps < 0 or self._top + self._lines_in_view < len(self.diff.lines):
            self.go_to(self._top + steps)

    def action_up(self) -> None:
        self._scroll(-1)

    def action_down(self) -> None:
        self._scroll(1)

    def action_previous_page(self) -> None:
        self._scroll(-max(1, self._lines_in_view - 1))

    def action_next_page(self) -> None:
        self._scroll(max(1, self._lines_in_view - 1))

    def action_first(self) -> None:
        self.go_to(0)

    def action_last(self) -> None:
        top, rows = len(self.diff.lines), 0
        while (
            top
            and (rows := rows + len(self._rows(self.diff.lines[top - 1], self.size.width)))
            <= self.size.height
        ):
            top -= 1
        self.go_to(top)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-3)

    def on_mouse_scroll_down(self) -> None:
        self._scroll(3)


class FileList(Lines):
    """Its selection follows the hunks."""

    def __init__(self, hunks: Hunks) -> None:
        super().__init__(classes="pane")
        self._hunks = hunks
        self._top = 0

    def draw(self, width: int) -> list[Strip]:
        palette, selected, height = self.palette, self._hunks.file, max(1, self.size.height)
        self._top = max(min(self._top, selected), selected - height + 1)
        rows = []
        for place, file in enumerate(self._hunks.diff.files[self._top :][:height], self._top):
            figures: list[Span] = [
                (f"+{file.added}", palette.good),
                (f" −{file.removed}", palette.bad),
            ]
            figures = [("binary", palette.muted)] if file.is_binary else figures
            name = _end_of(file.path, width - width_of(figures) - 1)
            line = row(width, [(name, palette.text)], figures)
            rows.append(line.apply_style(palette.selected) if place == selected else line)
        return rows

    def on_click(self, event: events.Click) -> None:
        offset, starts = event.get_content_offset(self), self._hunks.diff.file_starts
        if offset and self._top + offset.y < len(starts):
            self._hunks.go_to(starts[self._top + offset.y])


def _end_of(path: str, width: int) -> str:
    """A file's name says more than its folders."""
    if cell_len(path) <= width:
        return path
    end = path[-max(1, width - 1) :]
    while end[1:] and cell_len(end) >= width:
        end = end[1:]
    return f"…{end}"
