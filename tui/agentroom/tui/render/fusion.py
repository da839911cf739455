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


def fusion_opening(fusion: Fusion, most_of_task: int, palette: Palette) -> list[Paragraph]:
    """Returns the task, and all that should lower a reader's trust."""
    paragraphs = [Paragraph(one_line(fusion.task, most_of_task), palette.strong)]
    marked = [("✕ ", fusion.error, palette.bad)] if fusion.error else []
    marked += [("! ", caveat, palette.warning) for caveat in caveats(fusion)]
    return paragraphs + [Paragraph(t, ink, (mark, ink), is_hanging=True) for mark, t, ink in marked]


def fusion_report(
    fusion: Fusion, answer_so_far: str, width: int, palette: Palette
) -> list[Paragraph]:
    """Returns the judge's report, and then the answer."""
    paragraphs: list[Paragraph] = []
    if report := fusion.report:
        paragraphs += _Grid(fusion, width, palette).rows(report)
        paragraphs += _section("Missed by all", report.missed, palette.text, "- ", palette)
        paragraphs += _section("Risks", report.risks, palette.text, "- ", palette)
    if answer := fusion.answer or (answer_so_far and f"{answer_so_far}▌"):
        title = joined(": ", ["Answer", fusion.verdict])
        paragraphs.append(Paragraph(f"\n{title}" if paragraphs else title, palette.strong))
        paragraphs += markdown.rendered(answer, ("┃ ", palette.faint), palette)
    return paragraphs or [Paragraph("There is no report and no answer.", palette.muted)]


def answer_starts(fusion: Fusion, palette: Palette) -> list[Paragraph]:
    """Returns the start of each seat's answer."""
    paragraphs = [Paragraph("\nPanel", palette.strong)]
    column = min(16, max((cell_len(seat.name) for seat in fusion.seats), default=0))
    for seat in fusion.seats:
        start = one_line(seat.answer or seat.problem or "It has no answer.", 160)
        name = (f"{padded(seat.name, column)}  ", palette.member(seat.agent))
        paragraphs.append(Paragraph(start, palette.text, name, is_hanging=True))
    return paragraphs


def fusion_cost(fusion: Fusion, now: float, palette: Palette) -> list[Paragraph]:
    return list(_section("Cost", cost_lines(fusion, now), palette.muted, "", palette))


def _section(
    title: str, texts: Sequence[str], ink: Style, margin: str, palette: Palette
) -> Iterator[Paragraph]:
    if texts:
        yield Paragraph(f"\n{title}", palette.strong)
        yield from (Paragraph(t, ink, (margin, palette.faint), is_hanging=True) for t in texts)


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
