"""A review as the Reviews view shows it: its outcome, and a finding in full."""

from rich.style import Style

from agentroom.engine.values.figures import totals_text, turn_totals
from agentroom.engine.values.reviews import Finding, Review
from agentroom.engine.values.text import joined
from agentroom.tui.render import markdown
from agentroom.tui.render.details import section
from agentroom.tui.render.diff import finding_ink
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph


def outcome_lines(review: Review, palette: Palette) -> list[Paragraph]:
    """Returns the outcome, the check, and all that a reader should know besides the findings."""

    def line(shape: str, text: str, ink: Style) -> Paragraph:
        return Paragraph(text, ink, (f"{shape} ", ink), is_hanging=True)

    summary = review.summary[:1].upper() + review.summary[1:]
    if review.outcome is None:
        return [line("▶", summary, palette.accent)]
    shape, ink = ("◆", palette.good) if review.outcome.passes else ("!", palette.warning)
    lines = [line(shape, summary, ink + Style(bold=True))]
    if check := review.check:
        marks = {True: ("✓", palette.good), False: ("✕", palette.bad), None: ("!", palette.warning)}
        shape, ink = marks[check.shown_as_passed]
        lines.append(line(shape, f"The check {check.text}.", ink))
    else:
        lines.append(line("–", "No check was run.", palette.muted))
    return lines + [line("!", caveat, palette.warning) for caveat in review.caveats]


def review_facts(
    review: Review, now: float, palette: Palette, check_lines: int = 0
) -> list[Paragraph]:
    """Returns the output of a check that failed, the files, and who reviewed at what cost.

    With `check_lines`, only that many of the output's last lines are given.
    """
    names = ", ".join(seat.name for seat in review.panel) or "None"
    cost = totals_text(turn_totals(review.turns, now)) if review.turns else ""
    output = review.check.output.rstrip() if review.check and review.has_failing_check else ""
    return [
        *section(
            "End of the check's output", "\n".join(output.split("\n")[-check_lines:]), palette
        ),
        *section("Proof", review.proof, palette),
        *section("Files", review.stat.table, palette),
        *section("Reviewers", joined(" · ", [names, cost]), palette),
    ]


def discussion(finding: Finding, palette: Palette) -> list[Paragraph]:
    """Returns what the other reviewers and the author have said of a finding."""
    dash = ("- ", palette.faint)
    said = [Paragraph(each, palette.text, dash, is_hanging=True) for each in finding.remarks]
    return [Paragraph(f"\nRemarks on finding {finding.id}", palette.strong), *said] if said else []


def finding_detail(finding: Finding, palette: Palette) -> list[Paragraph]:
    """Returns all of a finding, with its code as the reviewer saw it."""
    paragraphs = [
        Paragraph(finding.title, palette.strong),
        Paragraph(f"{finding.place}, {finding.severity}, {finding.facts}", palette.muted),
        *markdown.rendered(finding.why, ("", palette.text), palette),
    ]
    paragraphs += [
        Paragraph(
            line.text,
            finding_ink(finding, palette) if line.is_quoted else palette.text,
            (f"{line.number:>4} {'▸' if line.is_quoted else '┃'} ", palette.muted),
            is_one_line=not line.is_quoted,
            is_hanging=True,
        )
        for line in finding.code
    ]
    if finding.quote and not finding.located:
        paragraphs += section("It quotes code that is not there", finding.quote, palette)
    return [*paragraphs, *discussion(finding, palette), Paragraph("", palette.text)]
