"""The diff view, for a turn, a thread, a review or a branch, and the question before an undo."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.markup import escape
from textual.screen import ModalScreen

from agentroom.engine.changes.selection import Selection, read_diffs, select
from agentroom.engine.changes.undo import Undone, undo
from agentroom.engine.changes.undo_plan import UndoOverlapError
from agentroom.engine.config.schema import Config
from agentroom.engine.review import subject
from agentroom.engine.store import reviews
from agentroom.engine.store.room import Room
from agentroom.engine.values.changes import UndoState, diffstat_of
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.reviews import Review
from agentroom.engine.values.text import joined, one_line
from agentroom.tui.base_app import BaseApp
from agentroom.tui.hints import Hint, hint, key_of, scrolling
from agentroom.tui.keys import AT_A_QUESTION, IN_A_DIFF
from agentroom.tui.render.diff import Diff
from agentroom.tui.screens.dialogs import Question
from agentroom.tui.screens.text_actions import TextActions
from agentroom.tui.state import AppState
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.diff import SHOWN_BYTES, DiffPage, FileList, Hunks
from agentroom.tui.widgets.file_ticks import FileTicks
from agentroom.tui.widgets.lines import Lines, app_of, retitle


def page_of(selection: Selection) -> DiffPage:
    def read(room: Room, most_bytes: int) -> Diff:
        made, gaps = room.read(select, selection)
        undone = [
            f"Turn {turn.id} is {turn.change.undo.label}."
            for turn, *_ in made
            if turn.change.undo and turn.change.undo is not UndoState.REDONE
        ]
        files = read_diffs(room, selection, most_bytes, is_for_human=True)
        return Diff(files, [*gaps, *undone], room.read(reviews.open_findings, selection.name))

    return DiffPage(selection.name.capitalize(), read, selection)


def page_of_review(config: Config, review: Review) -> DiffPage:
    """Returns the page of the change that a review has read, with its fixes and its findings."""

    def read(_: Room, most_bytes: int) -> Diff:
        try:
            files, caveats = subject.diff_of(config, review, most_bytes)
        except AgentroomError as error:
            files, caveats = [], [f"Its diff cannot be read. {error}"]
        return Diff(files, caveats, review.findings)

    version = (review.commit, review.fixes, review.findings, review.ended_at)
    return DiffPage(f"Review {review.id}", read, version=version)


class DiffScreen(ModalScreen[None], TextActions, inherit_bindings=False):
    places = IN_A_DIFF
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (130, "-wide")]  # noqa: RUF012 - Textual's own type
    HAS_CURSOR = False

    def __init__(self, state: AppState, pages: Sequence[DiffPage], first: int = 0) -> None:
        super().__init__()
        self._state = state
        self._pages = pages
        self._page = first
        self._hunks = Hunks(has_cursor=self.HAS_CURSOR)
        self._files = FileList(self._hunks)
        self.key_bar = KeyBar(self.hints)

    def compose(self) -> ComposeResult:
        yield Horizontal(self._files, self._hunks, id="panes")
        yield self.key_bar

    def on_mount(self) -> None:
        self.set_focus(self._hunks)
        self._turn_page(0)

    def hints(self) -> list[Hint]:
        following = self._pages[(self._page + 1) % len(self._pages)]
        return [
            *([hint("next_finding")] if self._hunks.diff.note_places else []),
            Hint(key_of("next_file") + key_of("previous_file"), "file", "next_file"),
            Hint(key_of("next_hunk") + key_of("previous_hunk"), "hunk", "next_hunk"),
            *([hint("next_diff", following.title.lower())] if self._pages[1:] else []),
            *([hint("undo")] if self._pages[self._page].selection else []),
            hint("copy"),
            hint("pager"),
            scrolling(),
            hint("close"),
        ]

    def _turn_page(self, step: int) -> None:
        self._page = (self._page + step) % len(self._pages)
        if self._pages[self._page].read is None:
            self.dismiss()
            return
        titles = (
            f"[reverse] {page.title} [/]" if place == self._page else page.title
            for place, page in enumerate(self._pages)
        )
        retitle(self._hunks, "  ".join(titles))
        self._hunks.show(Diff(caveats=["Reading…"]))
        self.key_bar.redraw()
        work: Callable[[], Any] = self._read
        self.run_worker(work, exclusive=True)

    async def _read(self) -> None:
        diff = await self._pages[self._page].diff(self._state, SHOWN_BYTES)
        self._hunks.show(diff)
        if self.HAS_CURSOR:
            self._hunks.go_to(first := diff.first_change, first)
        retitle(self._files, diffstat_of(diff.files).text)
        self.key_bar.redraw()

    @on(Lines.Moved)
    def _follow_hunks(self) -> None:
        """Names the present file in the border, since a narrow screen has no list of files."""
        self._files.redraw()
        files, at = self._hunks.diff.files, self._hunks.file
        name = (
            files and f"{one_line(files[at].path[-45:])} · {at + 1} of {self._files.border_title}"
        )
        if self._hunks.border_subtitle != (name := escape(name or "")):
            self._hunks.border_subtitle = name

    async def selected_text(self) -> str:
        return "".join(file.patch or "" for file in self._hunks.diff.files)

    def _jump(self, starts: Sequence[int], step: int, noun: str) -> None:
        if not self._hunks.jump(starts, step):
            self.key_bar.tell(f"That was the {'last' if step > 0 else 'first'} {noun}.")

    def action_next_file(self) -> None:
        self._jump(self._hunks.diff.file_starts, 1, "file")

    def action_previous_file(self) -> None:
        self._jump(self._hunks.diff.file_starts, -1, "file")

    def action_next_hunk(self) -> None:
        self._jump(self._hunks.diff.hunk_starts, 1, "hunk")

    def action_previous_hunk(self) -> None:
        self._jump(self._hunks.diff.hunk_starts, -1, "hunk")

    def action_next_finding(self) -> None:
        if not (places := self._hunks.diff.note_places):
            raise AgentroomError("This diff has no finding.")
        if not self._hunks.jump(places, 1):
            self._hunks.place = -1
            self._hunks.jump(places, 1)

    def action_comment(self) -> None:
        raise AgentroomError("Only a todo's diff takes comments and a reply.")

    async def action_reply_todo(self) -> None:
        self.action_comment()

    def action_next_diff(self) -> None:
        self._turn_page(1)

    def action_previous_diff(self) -> None:
        self._turn_page(-1)

    async def action_undo(self) -> None:
        if (selection := self._pages[self._page].selection) is None:
            raise AgentroomError("Only the change of a turn or a thread can be undone.")
        await ask_to_undo(app_of(self), self._state, selection, partial(self._turn_page, 0))

    def action_close(self) -> None:
        self.dismiss()


class UndoQuestion(ModalScreen[set[str]], inherit_bindings=False):
    """Answers with the paths to leave out."""

    places = AT_A_QUESTION

    def __init__(self, state: AppState, plan: Undone, overlaps: Iterable[str]) -> None:
        super().__init__()
        remarks = (f"! {each}" for each in [*dict.fromkeys(overlaps), *plan.left, *plan.gaps])
        self._question = joined("\n", [*remarks, plan.opening])
        self._files = FileTicks(state, plan.diffs, 10 + 2 * (self._question.count("\n") + 1))
        yes = "bring back" if plan.is_redo else "undo"
        self.key_bar = KeyBar(lambda: [hint("yes", yes), hint("no"), hint("leave_out")])

    def compose(self) -> ComposeResult:
        yield Vertical(Question(self._question), self._files, self.key_bar, id="question")

    def on_mount(self) -> None:
        self.set_focus(self._files)

    def action_leave_out(self) -> None:
        self._files.toggle()

    def action_yes(self) -> None:
        app_of(self).require_pause()
        self.dismiss(self._files.left_out)

    def action_no(self) -> None:
        self.dismiss(None)


async def ask_to_undo(
    app: BaseApp[Any],
    state: AppState,
    selection: Selection,
    afterwards: Callable[[], None] = lambda: None,
) -> None:
    """Asks whether to undo a change, or to bring it back if all of it is undone."""
    made = (await state.room.read(select, selection)).changes
    redo = bool(made) and all(each.turn.change.is_undone for each in made)
    change = partial(undo, config=state.config, selection=selection, redo=redo)
    overlaps: dict[str, str] = {}
    plan = first = None
    while plan is None:
        try:
            trial = partial(change, dry_run=True, without=set(overlaps))
            plan = await state.room.in_thread_with_room(trial)
        except UndoOverlapError as error:
            first = first or error
            overlaps |= dict.fromkeys(error.paths, error.problem)
        except AgentroomError as error:
            raise (first or error) from None

    async def go_ahead_if(left_out: set[str] | None) -> None:
        if left_out is not None:
            try:
                without = {*overlaps, *left_out}
                done = await state.room.in_thread_with_room(partial(change, without=without))
                afterwards()
                app.tell(f"{done.text} {key_of('undo')} takes that back.")
            except AgentroomError as error:
                app.tell(str(error), is_error=True)

    await app.push_screen(UndoQuestion(state, plan, overlaps.values()), go_ahead_if)
