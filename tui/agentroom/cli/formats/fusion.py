"""A fusion as JSON, as Markdown and as plain text. A release fixes each field."""

from collections.abc import Callable, Iterator, Sequence

from agentroom.cli.formats.json import Fields, spent_fields, time_field
from agentroom.cli.formats.markdown import block_quote, inline
from agentroom.engine.fusion.summary import caveats, label_key, quote_text, share_text, stage_costs
from agentroom.engine.values.fusions import Claim, Fusion, JudgeReport
from agentroom.engine.values.text import defused


def fusion_fields(fusion: Fusion, now: float) -> Fields:
    return {
        "id": fusion.id,
        "task": fusion.task,
        "answer": fusion.answer,
        "report": fusion.report and fusion.report.as_json(),
        "panel": [
            {
                "agent": seat.agent,
                "outcome": seat.outcome,
                "text": seat.answer,
                "seat": seat.name,
                "label": seat.label,
                "turn": seat.turn and seat.turn.id,
                "error": seat.problem,
            }
            for seat in fusion.seats
        ],
        "state": fusion.stage,
        "at": time_field(fusion.at),
        "ended_at": time_field(fusion.ended_at),
        "judge": fusion.judge,
        "judge_error": fusion.judge_error,
        "synthesizer": fusion.synthesizer,
        "seed": fusion.seed,
        "verdict": fusion.verdict,
        "error": fusion.error,
        "warnings": list(caveats(fusion)),
        "stages": [
            {
                "stage": stage,
                "turns": t.turns,
                "seconds": round(t.seconds, 3),
                **spent_fields(t),
            }
            for stage, t in stage_costs(fusion, now)
        ],
    }


class Document:
    """What a model wrote never becomes a heading or a link of ours."""

    def __init__(self, fusion: Fusion, *, is_markdown: bool) -> None:
        self._fusion = fusion
        self._is_markdown = is_markdown

    def report(self) -> str:
        fusion = self._fusion
        sections = list(self._findings(fusion.report)) if fusion.report else []
        if fusion.report and not any(fusion.report):
            sections = [("Report", ["- The judge found nothing to report."])]
        notes = filter(None, [*caveats(fusion), label_key(fusion)])
        sections.append(("Caveats", [self._item(text) for text in notes]))
        return "\n\n".join(self._section(title, lines) for title, lines in sections if lines)

    def answers(self) -> str:
        return "\n\n".join(
            self._section(f"Answer of {self._line(seat.name)}", self._quote(seat.answer))
            for seat in self._fusion.seats
            if seat.answer
        )

    def _findings(self, report: JudgeReport) -> Iterator[tuple[str, list[str]]]:
        disputes = []
        for topic, sides, likely_right, why in report.contradictions:
            disputes.append(self._item(topic, self._bold))
            for side in sides:
                mark = ", likelier" if likely_right in side.by else ""
                disputes.append(f"  {self._claim(Claim(side.claim, side.by), mark)}")
                disputes.append(f"    {self._item(quote_text(side))}")
            ruling = f"The judge sides with {likely_right}." if likely_right else "Not settled."
            disputes.append(f"  {self._item(f'{ruling} {why}')}")
        yield "Disputed", disputes
        yield "Agreed", [self._claim(claim) for claim in report.agreements]
        yield "Said by one", [self._claim(claim) for claim in report.unique]
        yield "Missed by all", [self._item(text) for text in report.missed]
        yield "Risks", [self._item(text) for text in report.risks]

    def _claim(self, claim: Claim, mark: str = "") -> str:
        who = f"{share_text(claim.by, self._fusion)}: {', '.join(claim.by)}{mark}"
        return self._item(f"{claim.claim} ({who})")

    def _item(self, text: str, style: Callable[[str], str] = str) -> str:
        return f"- {style(self._line(text))}"

    def _line(self, text: str) -> str:
        return inline(text) if self._is_markdown else defused(" ".join(text.split()))

    def _quote(self, text: str) -> list[str]:
        if self._is_markdown:
            return [block_quote(text)]
        return [f"  │ {line}" for line in text.splitlines()]

    def _bold(self, text: str) -> str:
        return f"**{text}**" if self._is_markdown else text

    def _section(self, title: str, lines: Sequence[str]) -> str:
        return "\n".join([f"## {title}\n" if self._is_markdown else title.upper(), *lines])
