"""A fusion in words, as every front end gives it. It counts who agrees, and verifies nothing."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentroom.engine.values.figures import totals_text, turn_totals
from agentroom.engine.values.fusions import Fusion, Headline, Side, Stage
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import counted, joined, listed
from agentroom.engine.values.times import duration_text
from agentroom.engine.values.turns import REPLY_CUT_OFF, Cause, Totals

_UNDER_WAY = {
    Stage.WAITING: "waiting for the window",
    Stage.PANEL: "the panel is answering",
    Stage.JUDGE: "the judge is reading",
    Stage.SYNTHESIS: "writing the answer",
}


class StageCost(NamedTuple):
    stage: str
    totals: Totals


def upshot(fusion: Fusion) -> str:
    report = fusion.report
    facts = [
        fusion.stage is not Stage.DONE and fusion.stage,
        fusion.wants_verdict and (fusion.verdict or "no verdict").upper(),
        fusion.is_unchecked and "one answer, unchecked",
        fusion.two_agreed and "two agreed",
        fusion.judge_error and "the judge failed",
    ]
    if report:
        facts += [f"{len(report.contradictions)} disputed", f"{len(report.agreements)} agreed"]
        facts.append(counted(len(report.risks), "risk"))
    return joined(", ", facts)


def headline_text(headline: Headline) -> str:
    if headline.is_review and headline.stage is not Stage.WAITING:
        return headline.upshot
    return _UNDER_WAY.get(headline.stage) or headline.upshot or headline.stage


def stage_text(fusion: Fusion) -> str:
    return _UNDER_WAY.get(fusion.stage) or upshot(fusion)


def share_text(by: Sequence[str], fusion: Fusion) -> str:
    share = f"{len(by)} of {len(fusion.answered)}"
    return f"{share} agree" if len(by) > 1 else share


def label_key(fusion: Fusion) -> str | None:
    """Says which seat each label stands for, if the judge's report has a bare label in it."""
    labelled = sorted((seat.label, seat.name) for seat in fusion.seats if seat.label)
    labels = "".join(label for label, _ in labelled)
    if not fusion.report or not re.search(
        rf"\b[{labels}]\b(?<!['\"]A)", str(fusion.report), re.ASCII
    ):
        return None
    return f"To the judge, {listed([f'{name} was {label}' for label, name in labelled])}."


def quote_text(side: Side) -> str:
    if not side.quote:
        return "The judge gave no quote."
    where = "" if side.quote_found else " This quote is not in the answer."
    return f"“{' '.join(side.quote.split())}”{where}"


def is_cut_short(fusion: Fusion) -> bool:
    """Says whether the turn that wrote the answer ran out of tokens."""
    turns = fusion.turns_of(Cause.SYNTHESIS) or [s.turn for s in fusion.answered[:1] if s.turn]
    return any(REPLY_CUT_OFF in turn.warnings for turn in turns)


def caveats(fusion: Fusion) -> Iterator[str]:
    """Yields all that should lower a reader's trust, besides the report itself."""
    if fusion.two_agreed:
        first, second = (seat.name for seat in fusion.answered)
        yield f"Two agreed, {first} and {second}, so this is the answer of {first} itself."
    for seat in fusion.seats:
        if seat.problem and (seat.turn or not fusion.two_agreed):
            why = "" if seat.outcome == Outcome.OK else f" ({seat.outcome})"
            yield f"{seat.name} has no answer{why}. {seat.problem}"
    if fusion.is_unchecked:
        yield f"Only {fusion.answered[0].name} answered, so nobody checked this answer."
    if fusion.judge_error:
        yield f"The judge, {fusion.judge}, failed, so there is no report. {fusion.judge_error}"
    sides = (
        [s for each in fusion.report.contradictions for s in each.sides] if fusion.report else []
    )
    if missing := sum(not side.quote_found for side in sides):
        yield f"{missing} of the judge's {counted(len(sides), 'quote')} could not be found."
    if fusion.wants_verdict and fusion.answer and not fusion.verdict:
        yield "The synthesizer's answer ends with no verdict, so it does not pass."
    yield from dict.fromkeys(
        f"{t.agent}: {warning}" for t in fusion.turns for warning in t.warnings
    )
    yield from fusion.warnings


def stage_costs(fusion: Fusion, now: float) -> list[StageCost]:
    """Returns each stage that took a turn, and then their total."""
    stages = [
        (cause.value, fusion.turns_of(cause))
        for cause in (Cause.PANEL, Cause.JUDGE, Cause.SYNTHESIS)
    ]
    return [
        StageCost(name, turn_totals(turns, now))
        for name, turns in [*stages, ("total", list(fusion.turns))]
        if turns
    ]


def cost_lines(fusion: Fusion, now: float) -> list[str]:
    costs = stage_costs(fusion, now)
    return [f"{stage:9} {duration_text(t.seconds):>6}  {totals_text(t)}" for stage, t in costs]
