"""The policy of rounds: when the author is sent to fix, and what a round settles."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from agentroom.engine.review.findings import merged, ranked
from agentroom.engine.values.reviews import Finding, FindingState, Review


class RoundTerms(NamedTuple):
    author: str
    # The review has no round after this one.
    last_round: int
    # The findings that a human has picked, and those passed over. Any other goes if it blocks.
    picked: Collection[int] = ()
    passed_over: Collection[int] = ()


class Recheck(NamedTuple):
    """One reviewer's readable answer."""

    seat: str
    still_open: Mapping[int, str]
    # Only those in what the fix changed.
    new: Sequence[Finding]


def next_round(review: Review, terms: RoundTerms, *, has_moved: bool) -> list[Finding] | None:
    """The findings for the author, or None if it ends here.

    `has_moved` is whether the round before, if any, changed or refuted something.
    """
    findings = [
        each
        for each in review.findings
        if each.is_open
        and (
            each.id in terms.picked
            or (each.blocks(review.fail_on) and each.id not in terms.passed_over)
        )
    ]
    has_work = bool(findings) or (review.has_failing_check and not terms.picked)
    return findings if has_work and has_moved and review.rounds < terms.last_round else None


def most_turns(seats: int, parts: int, rounds: int) -> int:
    return seats * parts + (seats > 1 and parts > 0) + most_turns_of_rounds(seats, rounds)


def most_turns_of_rounds(seats: int, rounds: int) -> int:
    return rounds * (1 + seats)


def to_recheck(
    review: Review, sent: Sequence[Finding], refuted: Collection[int]
) -> dict[str, list[Finding]]:
    """By seat. Where nothing has changed, only a refutation can close a finding."""
    answered = [each for each in sent if review.unread_fixes or each.id in refuted]
    seats = {seat.name: [f for f in answered if seat.name in f.by] for seat in review.panel}
    # A fix that only the check asked for must not pass unread.
    return {seat: own for seat, own in seats.items() if own} or {
        seat.name: [] for seat in review.panel[:1] if review.unread_fixes
    }


def settled(
    findings: Sequence[Finding],
    asked: Mapping[str, Sequence[Finding]],
    refuted: Collection[int],
    rechecks: Sequence[Recheck],
) -> list[Finding]:
    """A finding closes if a reviewer who raised it agrees, and none of them objects."""
    result = []
    for each in findings:
        answers = [r for r in rechecks if any(f.id == each.id for f in asked[r.seat])]
        objections = [
            f"{r.seat} keeps it open. {r.still_open[each.id]}".strip()
            for r in answers
            if each.id in r.still_open
        ]
        closed = FindingState.REFUTED if each.id in refuted else FindingState.FIXED
        state = closed if answers and not objections else each.state
        result.append(each._replace(state=state, remarks=[*each.remarks, *objections]))
    for new in (new for recheck in rechecks for new in recheck.new):
        twins = (n for n, each in enumerate(result) if each.is_open and _has_same_code(each, new))
        if (place := next(twins, None)) is None:
            result.append(new)
        else:
            result[place] = merged([result[place], new])._replace(id=result[place].id)
    return ranked(result)


def _has_same_code(one: Finding, other: Finding) -> bool:
    return bool(one.quoted_code) and (one.file, one.quoted_code) == (other.file, other.quoted_code)
