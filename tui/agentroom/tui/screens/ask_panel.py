"""The dialog that asks the panel, about a new task or a message."""

from agentroom.engine import panels
from agentroom.engine.changes.selection import Selection
from agentroom.engine.fusion.plan import FusionRequest
from agentroom.engine.panels import Cast
from agentroom.engine.review.subject import diff_pieces
from agentroom.engine.values.messages import Message
from agentroom.engine.values.text import joined, one_line
from agentroom.tui.hints import Hint, hint
from agentroom.tui.render.rows import Paragraph
from agentroom.tui.screens.form import Form
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import palette_of

_ABOUT_A_MESSAGE = "Is this message right? Check what it claims, and say what it leaves out."


class AskPanel(Form):
    def __init__(
        self,
        state: AppState,
        cast: Cast,
        bound: str | None,
        message: Message | None,
        change: Selection | None,
        *,
        is_about_it: bool,
    ) -> None:
        super().__init__(state, "Ask the panel")
        self._cast = cast
        self._bound = bound
        self._message = message
        self._change = change
        self._has_diff = False
        self._subject = message if is_about_it else None

    def explain(self) -> list[Paragraph]:
        palette, cast = palette_of(self), self._cast
        lines = [
            Paragraph(
                joined(" ", [cast.text, panels.cost_text(len(cast.panel)), self._bound]),
                palette.text,
            ),
            *(Paragraph(f"! {warning}", palette.warning) for warning in panels.warnings(cast)),
        ]
        if message := self._subject:
            lines += [
                Paragraph(
                    f"\nAbout {message.route}. With no task, the panel checks the message.",
                    palette.muted,
                ),
                Paragraph(
                    one_line(message.body), palette.text, ("┃ ", palette.faint), is_one_line=True
                ),
            ]
        else:
            lines.append(Paragraph("\nWrite the task that each seat is to answer.", palette.muted))
        if self._has_diff:
            whose = self._change.name if self._change else "all that is uncommitted"
            lines.append(Paragraph(f"\nWith the diff of {whose}.", palette.muted))
        return lines

    def hints(self) -> list[Hint]:
        label = "leave out the message" if self._subject else "about the selected message"
        return [
            hint("submit", "ask"),
            *([hint("switch", label)] if self._message else []),
            hint("attach_diff", "no diff" if self._has_diff else ""),
            hint("leave"),
        ]

    def action_switch(self) -> None:
        self._subject = None if self._subject else self._message
        self.redraw()

    def action_attach_diff(self) -> None:
        self._has_diff = not self._has_diff
        self.redraw()

    async def submit(self, text: str) -> None:
        state = self.state
        pieces = [("MESSAGE", self._subject.body)] if self._subject else []
        if self._has_diff:
            pieces += await state.room.in_thread_with_room(
                lambda r: diff_pieces(r, state.config, self._change)
            )
        task = _ABOUT_A_MESSAGE if self._subject and not text.strip() else text
        await state.engine.fuse(FusionRequest(task, pieces))
