"""A review's findings against its reviewers, and one of them beside its code."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from agentroom.engine.values.reviews import Finding, FindingState, Review, Severity
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph, Span, padded, row
from agentroom.tui.state import AppState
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
        height = self.app.size.height
        return height - 12 if self.screen.has_class("-wide") else max(2, height // 6)

    def draw(self, width: int) -> list[Strip]:
        if self.review and self.review.unread and not self.items:
            return [row(width, [("No reviewer has read all of it.", self.palette.warning)])]
        return super().draw(width)

    def draw_item(self, item: Finding, width: int) -> list[Strip]:
        assert self.review
        palette, ink = self.palette, _ink(item, self.review, self.palette)
        shape = _SHAPES[item.state] if item.located or item.state != FindingState.OPEN else "?"
        shape = "☑" if item.id in self.ticked else shape
        word = item.severity if item.is_open else "not located" if item.is_waived else item.state
        left = [
            (f"{shape} {item.id:<2} ", ink),
            (
                f"{word:11} ",
                ink,
            ),
            (item.title, palette.text if item.is_open else palette.muted),
        ]
        column = max(1, width // 4 // len(self.review.panel) - 1)
        marks: list[Span] = [
            (
                " " + padded(name if name in item.by else "·", min(column, cell_len(name))),
                palette.member(agent) if name in item.by else palette.faint,
            )
            for name, agent in self.review.panel
        ]
        return [row(width, left, marks)]


def review_detail(review: Review, finding: Finding | None, palette: Palette) -> list[Paragraph]:
    paragraphs = _finding_detail(finding, review, palette) if finding else []
    if (check := review.check) and not check.passed:
        paragraphs.append(Paragraph(f"The check {check.text}.", palette.bad))
        paragraphs.append(Paragraph(check.output, palette.text, ("┃ ", palette.faint)))
    bang = ("! ", palette.warning)
    paragraphs += [
        Paragraph(each, palette.warning, bang, is_hanging=True) for each in review.caveats
    ]
    names = ", ".join(seat.name for seat in review.panel)
    return [
        *paragraphs,
        Paragraph(f"{review.summary}\nReviewers: {names or 'none'}", palette.muted),
    ]


def _finding_detail(finding: Finding, review: Review, palette: Palette) -> list[Paragraph]:
    ink = _ink(finding, review, palette)
    paragraphs = [
        Paragraph(finding.title, palette.strong),
        Paragraph(f"{finding.place}, {finding.severity}, {finding.facts}", palette.muted),
    ]
    paragraphs += [
        Paragraph(
            line.text,
            ink if line.is_quoted else palette.text,
            (f"{line.number:>4} {'▸' if line.is_quoted else '┃'} ", palette.muted),
            is_one_line=not line.is_quoted,
            is_hanging=True,
        )
        for line in finding.code
    ]
    if finding.quote and not finding.located:
        paragraphs.append(Paragraph(finding.quote, palette.muted, ("not there: ", palette.warning)))
    paragraphs.insert(2, Paragraph(finding.why, palette.text))
    dash = ("- ", palette.faint)
    paragraphs += [Paragraph(each, palette.text, dash, is_hanging=True) for each in finding.remarks]
    return [*paragraphs, Paragraph("", palette.text)]


def _ink(finding: Finding, review: Review, palette: Palette) -> Style:
    if finding.blocks(review.fail_on):
        return palette.bad if finding.severity is Severity.HIGH else palette.warning
    return palette.good if finding.state is FindingState.FIXED else palette.muted
