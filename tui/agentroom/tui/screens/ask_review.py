"""The dialog that starts a review. It says who reads what, and the most that it takes."""

from collections.abc import Sequence

from agentroom.engine.review.plan import ReviewRequest
from agentroom.engine.review.subject import Target
from agentroom.engine.values.errors import AgentroomError
from agentroom.tui.hints import Hint, error_text, hint
from agentroom.tui.render.rows import Paragraph
from agentroom.tui.screens.form import Form
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import palette_of


class AskReview(Form):
    def __init__(self, state: AppState, targets: Sequence[Target]) -> None:
        """Offers these targets for a review, and after them all that is uncommitted."""
        super().__init__(state, "Review")
        self._targets = [*targets, Target()]
        self._words: Sequence[str] = ()
        self._problem = ""

    async def look(self) -> None:
        try:
            plan = await self.state.engine.reviews.prepare(ReviewRequest(self._targets[0]))
            self._words = [plan.text, *(f"! {warning}" for warning in plan.review.warnings)]
            self._problem = "" if plan.subject.files else plan.text
        except AgentroomError as error:
            self._problem = error_text(error)

    def explain(self) -> list[Paragraph]:
        palette = palette_of(self)
        if self._problem:
            return [Paragraph(self._problem, palette.warning)]
        return [
            Paragraph(self._words[0], palette.text),
            *(Paragraph(warning, palette.warning) for warning in self._words[1:]),
            Paragraph(
                "\nWhat should the reviewers focus on? You can leave this empty.", palette.muted
            ),
        ]

    def hints(self) -> list[Hint]:
        other = [hint("switch", "another diff")] if self._targets[1:] else []
        return [*([] if self._problem else [hint("submit", "review")]), *other, hint("leave")]

    async def action_switch(self) -> None:
        self._targets.append(self._targets.pop(0))
        await self.look()
        self.redraw()

    async def submit(self, text: str) -> None:
        if self._problem:
            raise AgentroomError(self._problem)
        reviews = self.state.engine.reviews
        await reviews.start(await reviews.prepare(ReviewRequest(self._targets[0], focus=text)))
