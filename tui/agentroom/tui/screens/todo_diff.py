"""A todo's diff, in which a human comments on lines."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from agentroom.engine.todos import controls
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.reviews import Comment, Finding
from agentroom.engine.values.text import counted
from agentroom.tui.hints import Hint, error_text, hint, with_keys
from agentroom.tui.render.diff import Diff, Remark
from agentroom.tui.render.rows import Paragraph
from agentroom.tui.screens.diff import DiffScreen
from agentroom.tui.screens.form import Form
from agentroom.tui.state import AppState
from agentroom.tui.widgets.diff import DiffPage
from agentroom.tui.widgets.lines import app_of, palette_of


class TodoDiffScreen(DiffScreen):
    """Each comment is stored with the todo at once, so none is lost, however the screen closes."""

    HAS_CURSOR = True

    def __init__(self, state: AppState, pages: Sequence[DiffPage], first: int, todo: int) -> None:
        super().__init__(state, pages, first)
        self._todo = todo

    def hints(self) -> list[Hint]:
        count = sum(isinstance(each, Comment) for each in self._hunks.diff.remarks)
        reply = hint("reply_todo", (count and f"send {counted(count, 'comment')}") or None)
        return [hint("comment"), reply, *super().hints()]

    def action_comment(self) -> None:
        if (comment := self._hunks.diff.comment_at(self._hunks.place)) is None:
            raise AgentroomError(with_keys("Go to a line of code first, with {up} and {down}."))
        self.app.push_screen(CommentForm(self._state, comment, self._keep))

    async def _keep(self, comment: Comment) -> None:
        room, shown = self._state.room, self._hunks.diff
        todo = await room.write(controls.comment, self._todo, comment)
        remarks: list[Remark] = [each for each in shown.remarks if isinstance(each, Finding)]
        remarks += todo.comments
        diff = await room.in_thread(partial(Diff, shown.files, shown.caveats, remarks))
        self._hunks.show(diff, keeps_place=True)
        if comment in todo.comments:
            self._hunks.reveal(diff.place_of(comment))
        self.key_bar.redraw()

    async def action_reply_todo(self) -> None:
        app = app_of(self)
        await self.dismiss()
        await app.perform("reply_todo")


class CommentForm(Form):
    def __init__(
        self, state: AppState, comment: Comment, keep: Callable[[Comment], Awaitable[None]]
    ) -> None:
        super().__init__(state, title := f"Comment on line {comment.line}")
        state.drafts[title] = comment.text
        self._comment = comment
        self._keep = keep

    def explain(self) -> Sequence[Paragraph]:
        palette, comment = palette_of(self), self._comment
        code = (
            Paragraph(
                line.text,
                palette.strong if line.is_quoted else palette.muted,
                (f"{line.number:>4} {'▸' if line.is_quoted else '┃'} ", palette.muted),
                is_one_line=True,
            )
            for line in comment.code
        )
        fate = "With no text, it is removed." if comment.text else "Your next reply sends it."
        return [Paragraph(comment.file, palette.text), *code, Paragraph(f"\n{fate}", palette.text)]

    def hints(self) -> list[Hint]:
        return [hint("submit", "keep"), hint("new_line"), hint("edit_draft"), hint("leave")]

    async def submit(self, text: str) -> None:
        await self._keep(self._comment._replace(text=text))

    async def action_leave(self) -> None:
        """Keeps what was typed, since a comment is a draft until it is sent."""
        try:
            await self.submit(self.editor.text.strip() or self._comment.text)
        except AgentroomError as error:
            app_of(self).call_later(app_of(self).tell, error_text(error), is_error=True)
        self.dismiss(False)
