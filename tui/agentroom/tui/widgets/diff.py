"""The panes that show a diff: all of it with its files, or its start below some text."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from textual import events
from textual.strip import Strip

from agentroom.engine.changes.selection import Selection
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import MIB
from agentroom.tui.hints import with_keys
from agentroom.tui.render.diff import Diff, Remark
from agentroom.tui.render.rows import Paragraph, Span, paragraph_rows, row, width_of
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import Lines, palette_of
from agentroom.tui.widgets.text_pane import TextPane

SHOWN_BYTES = 16 * MIB
_PANE_BYTES = 100_000
_PANE_ENTRIES = 300
_DIFFS_KEPT = 20
# The lines of code that are in sight above a finding.
_ABOVE = 5


class DiffPage(NamedTuple):
    title: str
    # It runs on a thread of its own, and gets the most bytes of patch to read. With none, the page
    # stands for the view underneath.
    read: Callable[[Room, int], Diff] | None
    # If it can be undone.
    selection: Selection | None = None
    # All that the diff depends on. A pane reads it again when this changes.
    version: object = None

    async def diff(self, state: AppState, most_bytes: int) -> Diff:
        assert self.read
        read = self.read
        try:
            diff = await state.room.in_thread_with_room(lambda room: read(room, most_bytes))
        except AgentroomError as error:
            return Diff(caveats=[str(error)])
        return diff if diff.entries else Diff(caveats=["No file has changed."])


class _Shown(NamedTuple):
    subject: object
    page: DiffPage | None
    above: Sequence[Paragraph]
    below: Sequence[Paragraph]
    at: Remark | None


class DiffPane(TextPane):
    """Shows a text at once, and the start of a diff within it as soon as that is read."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._shown = _Shown(None, None, (), (), None)
        # By subject, each with its page's version.
        self._diffs: dict[object, tuple[object, Diff]] = {}
        self._is_reading = False

    def show_diff(
        self,
        subject: object,
        page: DiffPage | None,
        above: Sequence[Paragraph] = (),
        below: Sequence[Paragraph] = (),
        at: Remark | None = None,
    ) -> None:
        """Shows the page's diff from its start, or from just above the finding `at`."""
        self._shown = _Shown(subject, page, above, below, at)
        self._draw()
        if self._unread and not self._is_reading:
            self._is_reading = True
            self.run_worker(self._read())

    @property
    def _unread(self) -> DiffPage | None:
        subject, page, *_ = self._shown
        is_read = page and subject in self._diffs and self._diffs[subject][0] == page.version
        return None if is_read else page

    async def _read(self) -> None:
        """Reads one diff at a time, so a key that is held down skips those in between."""
        try:
            while page := self._unread:
                subject = self._shown.subject
                diff = await page.diff(self._state, _PANE_BYTES)
                self._diffs = dict(list(self._diffs.items())[-_DIFFS_KEPT:])
                self._diffs[subject] = page.version, diff
                self._draw()
        finally:
            self._is_reading = False

    def _draw(self) -> None:
        subject, page, above, below, at = self._shown
        palette, middle = palette_of(self), list[Paragraph]()
        if page and subject in self._diffs:
            diff = self._diffs[subject][1]
            place = diff.place_of(at)
            if above:
                # There is little room, so no other finding may push this one out of sight.
                start = max(0, place - _ABOVE, *(n + 1 for n in diff.note_places if n < place))
            else:
                start = max(0, place - max(_ABOVE, self.app.size.height // 3))
            places = range(start, min(start + _PANE_ENTRIES, len(diff.entries)))
            # The line numbers say where a file's first hunk is.
            needless = {each + 1 for each in diff.file_starts} & set(diff.hunk_starts)
            entries = [diff.entries[each] for each in places if each not in needless]
            if diff.files and (heading := diff.file_starts[diff.file_at(place)]) < start:
                entries.insert(0, diff.entries[heading])
            entries[:0] = diff.entries[: min(start, len(diff.caveats))]
            middle = [each for entry in entries for each in diff.paragraphs(entry, palette)]
            if diff.entries[start + _PANE_ENTRIES :] or not all(f.patch for f in diff.files):
                middle.append(Paragraph(with_keys("{show_diff} shows the rest."), palette.accent))
        self.show((subject, at), [*above, *middle, *(below if middle or not page else ())])


class Hunks(Lines, can_focus=True):
    """Only the lines in view are ever drawn. With a cursor, the keys move that."""

    def __init__(self, *, has_cursor: bool = False) -> None:
        super().__init__(classes="pane")
        self.diff = Diff()
        # The entry that the user has gone to.
        self.place = self._top = 0
        self._has_cursor = has_cursor
        self._place_on_line: list[int] = []

    @property
    def file(self) -> int:
        return self.diff.file_at(self.place)

    def show(self, diff: Diff, *, keeps_place: bool = False) -> None:
        self.diff = diff
        self.go_to(*((self.place, self.place - self._top) if keeps_place else (0, 0)))

    def go_to(self, place: int, above: int = 0) -> None:
        """Goes to an entry, with up to so many others in sight above it."""
        last = len(self.diff.entries) - 1 - bool(self.diff.files)
        self.place = max(0, min(place, last))
        self._top = max(self.place - above, self._top_for(self.place))
        if self._has_cursor:
            self._top = min(self._top, self._top_for(last))
        self.redraw()
        self.post_message(Lines.Moved())

    def reveal(self, place: int) -> None:
        """Scrolls down until that entry is in sight, and keeps the user's place in sight too."""
        self._top = min(self.place, max(self._top, self._top_for(place)))
        self.redraw()

    def jump(self, starts: Sequence[int], step: int) -> bool:
        """Goes to the next or the previous of those places. False if there is none that way."""
        at = bisect_right(starts, self.place) if step > 0 else bisect_left(starts, self.place) - 1
        if is_there := 0 <= at < len(starts):
            self.go_to(starts[at], _ABOVE if starts is self.diff.note_places else 0)
        return is_there

    def draw(self, width: int) -> list[Strip]:
        rows: list[Strip] = []
        self._place_on_line, height = [], self.size.height
        for place in range(self._top, min(self._top + height, len(self.diff.entries))):
            rows += (own := self._rows(place, width))
            self._place_on_line += [place] * len(own)
        return rows[:height]

    def _rows(self, place: int, width: int) -> list[Strip]:
        palette = self.palette
        paragraphs = self.diff.paragraphs(self.diff.entries[place], palette)
        rows = [
            line for each in paragraphs for line in paragraph_rows(each, width - self._has_cursor)
        ]
        if not self._has_cursor:
            return rows
        mark = row(1, [("▌" if place == self.place else " ", palette.accent)])
        rows = [Strip.join([mark, each]) for each in rows]
        return (
            [each.apply_style(palette.selected) for each in rows] if place == self.place else rows
        )

    def _top_for(self, last: int) -> int:
        """Returns the first entry from which all up to that one fit the pane."""
        rows, (width, height) = 0, self.size
        for place in reversed(range(min(last + 1, len(self.diff.entries)))):
            if (rows := rows + len(self._rows(place, width))) > height:
                return min(last, place + 1)
        return 0

    @property
    def _in_view(self) -> int:
        """How many entries are in view as a whole."""
        cut = self._place_on_line[self.size.height :]
        return (cut[0] if cut else max(self._place_on_line, default=0) + 1) - self._top

    def _move(self, steps: int) -> None:
        if self._has_cursor:
            is_page = abs(steps) > 1
            self.go_to(
                self.place + steps, max(0, self.place - self._top + (0 if is_page else steps))
            )
        elif steps < 0 or self._top + self._in_view < len(self.diff.entries):
            self.go_to(self._top + steps)

    def action_up(self) -> None:
        self._move(-1)

    def action_down(self) -> None:
        self._move(1)

    def action_previous_page(self) -> None:
        self._move(-max(1, self._in_view - 1))

    def action_next_page(self) -> None:
        self._move(max(1, self._in_view - 1))

    def action_first(self) -> None:
        self.go_to(0)

    def action_last(self) -> None:
        last = len(self.diff.entries) - 1
        self.go_to(*((last, last) if self._has_cursor else (self._top_for(last), 0)))

    def on_mouse_scroll_up(self) -> None:
        self._move(-3)

    def on_mouse_scroll_down(self) -> None:
        self._move(3)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if self._has_cursor and offset and offset.y < len(self._place_on_line):
            self.go_to(place := self._place_on_line[offset.y], place - self._top)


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
    """Cuts a path from its start, since a file's name says more than its folders."""
    if cell_len(path) <= width:
        return path
    end = path[-max(1, width - 1) :]
    while end[1:] and cell_len(end) >= width:
        end = end[1:]
    return f"…{end}"
