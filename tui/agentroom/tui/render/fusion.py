"""A fusion as the Reviews view shows it: claims against seats, and then the answer."""

from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len
from rich.style import Style

from agentroom.engine.fusion import agreement
from agentroom.engine.fusion.agreement import Pair
from agentroom.engine.fusion.summary import caveats, cost_lines, label_key, quote_text, share_text
from agentroom.engine.values.figures import turn_summary
from agentroom.engine.values.fusions import Fusion, JudgeReport, Seat
from agentroom.engine.values.text import joined, one_line
from agentroom.tui.render import markdown
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph, Span, padded


def fusion_detail(
    fusion: Fusion, answer_so_far: str, now: float, width: int, palette: Palette
) -> list[Paragraph]:
    def section(title: str, texts: Sequence[str], ink: Style, margin: str) -> Iterator[Paragraph]:
        if texts:
            yield Paragraph(f"\n{title}", palette.strong)
            yield from (
                Paragraph(text, ink, (margin, palette.faint), is_hanging=True) for text in texts
            )

    paragraphs = [Paragraph(one_line(fusion.task, 3 * width - 20), palette.strong)]
    if fusion.error:
        paragraphs.append(
            Paragraph(fusion.error, palette.bad, ("✕ ", palette.bad), is_hanging=True)
        )
    for caveat in caveats(fusion):
        paragraphs.append(
            Paragraph(caveat, palette.warning, ("! ", palette.warning), is_hanging=True)
        )
    if report := fusion.report:
        paragraphs += _Grid(fusion, width, palette).rows(report)
        paragraphs += section("Missed by all", report.missed, palette.text, "- ")
        paragraphs += section("Risks", report.risks, palette.text, "- ")
    answer = fusion.answer or (answer_so_far and f"{answer_so_far}▌")
    title = joined(": ", ["Answer", fusion.verdict])
    if answer:
        paragraphs.append(Paragraph(f"\n{title}", palette.strong))
        paragraphs += markdown.rendered(answer, ("┃ ", palette.faint), palette)
    paragraphs += section("Cost", cost_lines(fusion, now), palette.muted, "")
    return paragraphs


def seat_detail(seat: Seat, now: float, palette: Palette) -> list[Paragraph]:
    facts = [
        turn_summary(seat.turn, now) if seat.turn else seat.outcome,
        seat.turn and f"turn {seat.turn.id}",
        seat.label and f"{seat.label} to the judge",
    ]
    paragraphs = [
        Paragraph(
            joined(" · ", facts), palette.muted, (f"{seat.name}  ", palette.member(seat.agent))
        )
    ]
    if seat.problem:
        paragraphs.append(Paragraph(seat.problem, palette.bad))
    if seat.answer:
        paragraphs += markdown.rendered(seat.answer, ("┃ ", palette.member(seat.agent)), palette)
    return paragraphs


def agreement_detail(pairs: Sequence[Pair], palette: Palette) -> list[Paragraph]:
    words = (
        "How often each pair of agents agreed, across all fusions. A point is a claim that both "
        "made or a contradiction in which both took a side, as the judge saw it.\n"
    )
    lines = agreement.table(pairs) if pairs else ["No fusion has a report yet."]
    inks = [palette.muted, *(palette.warning if pair.remark else palette.text for pair in pairs)]
    rows = [Paragraph(line, ink, is_one_line=True) for line, ink in zip(lines, inks, strict=True)]
    return [Paragraph(words, palette.muted), *rows]


class _Grid:
    """A column for each seat that answered, and a row for each claim."""

    def __init__(self, fusion: Fusion, width: int, palette: Palette) -> None:
        self._fusion = fusion
        self._palette = palette
        self._seats = fusion.answered
        longest = max(cell_len(seat.name) for seat in self._seats)
        self._is_numbered = (longest + 1) * len(self._seats) > width * 2 // 5
        self._column = 3 if self._is_numbered else longest + 1

    def rows(self, report: JudgeReport) -> Iterator[Paragraph]:
        palette = self._palette
        yield Paragraph("", palette.text)
        if self._is_numbered:
            key = "  ".join(
                f"{number} {seat.name}" for number, seat in enumerate(self._seats, start=1)
            )
            yield Paragraph(key, palette.muted)
        if labels := label_key(self._fusion):
            yield Paragraph(labels, palette.muted)
        if not any(report):
            yield Paragraph("The judge found nothing to report.", palette.muted)
        for place, (topic, sides, likely_right, why) in enumerate(report.contradictions):
            yield self._heading(f"Disputed: {topic}", palette.warning, has_names=place == 0)
            for side in sides:
                is_likelier = likely_right in side.by
                mark = ("★", palette.good) if is_likelier else ("●", palette.warning)
                yield self._claim(side.claim, side.by, mark, "likelier" if is_likelier else "")
                yield self._remark(
                    quote_text(side), palette.muted if side.quote_found else palette.bad
                )
            if why or not likely_right:
                yield self._remark(
                    f"{'Judge:' if likely_right else 'Not settled.'} {why}", palette.accent
                )
        has_names = not report.contradictions
        for title, claims, mark in (
            ("Agreed", report.agreements, ("●", palette.good)),
            ("Said by one", report.unique, ("○", palette.text)),
        ):
            if claims:
                yield self._heading(title, palette.text, has_names=has_names)
                yield from (self._claim(claim, by, mark) for claim, by in claims)
                has_names = False

    def _heading(self, title: str, ink: Style, *, has_names: bool) -> Paragraph:
        names = []
        for number, seat in enumerate(self._seats, start=1):
            name = str(number) if self._is_numbered else seat.name
            indent = " " * ((self._column - 1 - cell_len(name)) // 2)
            names.append(((indent + name) * has_names, self._palette.member(seat.agent)))
        return self._row(title, ink + Style(bold=True), names)

    def _claim(self, claim: str, by: Collection[str], mark: Span, note: str = "") -> Paragraph:
        indent = " " * ((self._column - 2) // 2)
        marks = [mark if seat.name in by else ("·", self._palette.faint) for seat in self._seats]
        share = joined(", ", [share_text(list(by), self._fusion), note])
        return self._row(
            f"{claim} ({share})", self._palette.text, [(indent + m, ink) for m, ink in marks]
        )

    def _remark(self, text: str, ink: Style) -> Paragraph:
        return self._row(text, ink, [("", ink)] * len(self._seats))

    def _row(self, text: str, ink: Style, cells: Sequence[Span]) -> Paragraph:
        lead = tuple((padded(cell, self._column - 1) + " ", style) for cell, style in cells)
        indent = " " * (self._column * len(cells))
        return Paragraph(" ".join(text.split()), ink, (indent, ink), lead=lead)
