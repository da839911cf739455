"""A review as text, as Markdown and as JSON. A release fixes each field."""

import time

from agentroom.cli.formats.json import Fields, changes_field, spent_fields, time_field
from agentroom.cli.formats.markdown import code_block, inline
from agentroom.cli.formats.text import quote
from agentroom.engine.values.figures import turn_totals
from agentroom.engine.values.reviews import Finding, Review
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.turns import Totals


def review_fields(review: Review) -> Fields:
    totals = turn_totals(review.turns, time.time()) if review.turns else Totals()
    check = review.check
    return {
        "id": review.id,
        "outcome": review.outcome,
        "rounds": review.rounds,
        "not_reviewed": review.not_reviewed,
        "findings": [
            {
                "id": each.id,
                "file": each.file,
                "line": each.line,
                "severity": each.severity,
                "title": each.title,
                "why": each.why,
                "by": each.by,
                "located": each.located,
                "state": each.state,
                "quote": each.quote,
                "blocks": each.blocks(review.fail_on),
                "remarks": each.remarks,
                "from_review": each.origin[0] if each.origin else None,
            }
            for each in review.findings
        ],
        "subject": review.title,
        "summary": review.summary,
        "at": time_field(review.at),
        "ended_at": time_field(review.ended_at),
        "changes": changes_field(review.stat),
        "panel": [seat.name for seat in review.panel],
        "fail_on": review.fail_on,
        "check_passed": check and check.shown_as_passed,
        "fixes": review.fixes,
        "error": review.error,
        "warnings": list(review.caveats),
        "turns": totals.turns,
        "most_turns": review.most_turns,
        **spent_fields(totals),
    }


def review_text(review: Review) -> str:
    """Returns the review as text. A finding begins like a compiler's error, for editors."""

    def entry(each: Finding) -> str:
        lines = [
            f"{one_line(each.place, 500)}: {each.severity}: {each.title}",
            f"  {each.facts}",
            *(f"  {one_line(text, 2000)}" for text in [each.why, *each.remarks] if text),
        ]
        return joined("\n", [*lines, _code(each) and quote(_code(each))])

    check = review.check
    failure = (
        check
        and not check.passed
        and joined("\n", [f"The check {check.text}.", check.output and quote(check.output)])
    )
    ending = [*(f"! {one_line(caveat, 1000)}" for caveat in review.caveats), review.summary]
    return "\n" + joined("\n\n", [*map(entry, review.findings), failure, "\n".join(ending)])


def review_markdown(review: Review) -> str:
    parts = [f"# Review {review.id} of {inline(review.title)}", f"**{review.summary}**"]
    for each in review.findings:
        # As code, so that no character of a path is escaped.
        place = f"`{one_line(each.place, 500)}`" if "`" not in each.place else inline(each.place)
        parts += [
            f"## {each.id}. {inline(each.title)}",
            f"{place} · {each.severity} · {inline(each.facts)}",
            inline(each.why),
            _code(each) and code_block(_code(each)),
            "\n".join(f"- {inline(remark)}" for remark in each.remarks),
        ]
    if review.check and not review.check.passed:
        output = review.check.output
        parts += ["## Check", inline(f"It {review.check.text}."), output and code_block(output)]
    if caveats := list(review.caveats):
        parts += ["## Caveats", "\n".join(f"- {inline(caveat)}" for caveat in caveats)]
    return joined("\n\n", parts)


def _code(finding: Finding) -> str:
    quoted = [f"{line.number:>4}  {line.text}" for line in finding.code if line.is_quoted]
    return "\n".join(quoted) or finding.quote
