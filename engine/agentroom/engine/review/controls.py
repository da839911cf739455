"""What a human does with the findings of a review that has ended."""

import math
from collections.abc import Sequence

from agentroom.engine.config.schema import Config
from agentroom.engine.review import findings, rounds
from agentroom.engine.review.rounds import RoundTerms
from agentroom.engine.store import budgets, reviews
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.reviews import Finding, FindingState, Review


def decline(tx: Transaction, review_id: int, number: int) -> Review:
    """Declines a finding. It then blocks neither this review, nor a later one that repeats it."""
    review = _at_rest(tx, review_id)
    if not (finding := review.finding(number)).is_open:
        raise UsageError(f"Finding {number} {_why_not_open(finding)}, so it does not block.")
    reviews.remember_declined(tx, finding)
    return _with_state(tx, review, number, FindingState.DECLINED)


def reopen(tx: Transaction, review_id: int, number: int) -> Review:
    """Takes a decline back."""
    review = _at_rest(tx, review_id)
    if (finding := review.finding(number)).state is not FindingState.DECLINED:
        raise UsageError(f"Finding {number} is not declined, so it cannot be reopened.")
    for each in reviews.declined(tx):
        if findings.is_declined(finding, each):
            reviews.forget_declined(tx, each)
    return _with_state(tx, review, number, FindingState.OPEN)


def terms_of_fix(review: Review, author: str, only: Sequence[int], count: int) -> RoundTerms:
    for finding in map(review.finding, only):
        if not finding.is_open:
            raise UsageError(f"Finding {finding.id} {_why_not_open(finding)}. Leave it out.")
    passed_over = [each.id for each in review.findings if only and each.id not in only]
    terms = RoundTerms(author, review.rounds, review.rounds + count, only, passed_over)
    if rounds.next_round(review, terms, has_moved=True) is None:
        raise UsageError(f"Nothing blocks review {review.id}. Pick findings to fix with --only.")
    return terms


def begin_fix(
    tx: Transaction,
    config: Config,
    review_id: int,
    terms: RoundTerms,
    runner: str,
    usd: float | None = None,
    turns_left: float = math.inf,
) -> Review:
    review = _at_rest(tx, review_id)
    admission.require_turn(tx, config.limits, terms.author)
    budgets.give(tx, review_id, usd)
    more = rounds.most_turns_of_rounds(len(review.panel), terms.last_round - review.rounds)
    return reviews.reopen(tx, review_id, runner, len(review.turns) + int(min(more, turns_left)))


def _at_rest(tx: Transaction, review_id: int) -> Review:
    if not (review := reviews.read(tx, review_id)).stage.is_over:
        raise AgentroomError(
            f"Review {review_id} is still running. Wait, or: agentroom reviews {review_id} --stop"
        )
    return review


def _with_state(tx: Transaction, review: Review, number: int, state: FindingState) -> Review:
    changed = [f._replace(state=state) if f.id == number else f for f in review.findings]
    return reviews.change(tx, review.id, findings=changed)


def _why_not_open(finding: Finding) -> str:
    return f"is {finding.state}" if not finding.is_waived else "is not located"
