"""A review's findings in a list, each with the reviewers that raised it."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from agentroom.engine.values.reviews import Finding, FindingState, Review, Severity
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Span, padded, row
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import is_wide
from agentroom.tui.widgets.picker import Picker

_SHAPES = dict(zip(FindingState, "☐✓–■", strict=True))


class FindingList(Picker[Finding]):
    NOUN = "finding"
    EMPTY = "No reviewer has found a fault."

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.review: Review | None = None
        self.ticked: set[int] = set()

    @property
    def items(self) -> Sequence[Finding]:
        return self.review.findings if self.review else ()

    def name_of(self, item: Finding) -> str:
        return f"{self.review and self.review.id}/{item.id}"

    @property
    def most_lines(self) -> int:
        return max(2, self.app.size.height // (3 if is_wide(self) else 6))

    def draw_item(self, item: Finding, width: int) -> list[Strip]:
        """Draws a finding. Where there is room, a second line has its place and its reviewers."""
        assert self.review
        palette, ink = self.palette, _ink(item, self.review, self.palette)
        shape = _SHAPES[item.state] if item.located or item.state != FindingState.OPEN else "?"
        shape = "☑" if item.id in self.ticked else shape
        lead = f"{shape} {item.id:<2} {_word(item):{max(len(_word(f)) for f in self.items)}}  "
        left = [(lead, ink), (item.title, palette.text if item.is_open else palette.muted)]
        share = width // (2 if is_wide(self) else 4)
        column = max(1, share // max(1, len(self.review.panel)) - 1)
        marks: list[Span] = [
            (
                " " + padded(name if name in item.by else "·", min(column, cell_len(name))),
                palette.member(agent) if name in item.by else palette.faint,
            )
            for name, agent in self.review.panel
        ]
        if not is_wide(self):
            return [row(width, left, marks)]
        place = " " * cell_len(lead) + item.place
        return [row(width, left), row(width, [(place, palette.muted)], marks)]


def _word(finding: Finding) -> str:
    if finding.is_open:
        return finding.severity
    return "not located" if finding.is_waived else finding.state


def _ink(finding: Finding, review: Review, palette: Palette) -> Style:
    if finding.blocks(review.fail_on):
        return palette.bad if finding.severity is Severity.HIGH else palette.warning
    return palette.good if finding.state is FindingState.FIXED else palette.muted
