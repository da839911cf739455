"""How each agent has done on todos, as their author and as their reviewer."""

from collections.abc import Sequence
from typing import NamedTuple

from agentroom.engine.values.figures import dollars_text
from agentroom.engine.values.text import cells
from agentroom.engine.values.turns import Totals

# A percentage of fewer would mostly show luck.
_FEWEST_FOR_A_RATE = 5
_AUTHOR = ("As author", "todos tried", "ready at first try", "merged", "cost of a merged one")
_REVIEWER = ("As reviewer", "findings raised", "fixed", "refuted", "declined")


class Score(NamedTuple):
    agent: str
    tried: int = 0
    ready_first_try: int = 0
    merged: int = 0
    # Of all its attempts, merged or not, with their reviews.
    usd: float | None = None
    unpriced: int = 0
    has_reviewed: bool = False
    raised: int = 0
    fixed: int = 0
    refuted: int = 0
    declined: int = 0

    @property
    def usd_per_merged(self) -> float | None:
        return self.usd / self.merged if self.usd is not None and self.merged else None


def author_table(scores: Sequence[Score]) -> list[tuple[str, str]]:
    rows = [
        (s.agent, *_counts(s.tried, s.ready_first_try, s.merged), _cost_of_a_merged_one(s))
        for s in scores
        if s.tried
    ]
    return _aligned(_AUTHOR, rows)


def reviewer_table(scores: Sequence[Score]) -> list[tuple[str, str]]:
    rows = [
        (s.agent, *_counts(s.raised, s.fixed, s.refuted, s.declined))
        for s in scores
        if s.has_reviewed
    ]
    return _aligned(_REVIEWER, rows)


def _counts(whole: int, *parts: int) -> list[str]:
    has_rate = whole >= _FEWEST_FOR_A_RATE
    return [str(whole), *(f"{n} ({n / whole:.0%})" if n and has_rate else str(n) for n in parts)]


def _cost_of_a_merged_one(score: Score) -> str:
    if not score.merged:
        return "none merged"
    # The record does not say which prices were list prices or assumed, so none is called exact.
    totals = Totals(usd=score.usd_per_merged, unpriced=score.unpriced, is_list_price=True)
    return dollars_text(totals)


def _aligned(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> list[tuple[str, str]]:
    """Returns each line as its name and its figures, the heading first. With no rows, nothing."""
    table = [heading, *rows] if rows else []
    widths = [max(map(cells, column)) for column in zip(*table, strict=True)]
    return [(name, "  ".join(map(str.rjust, rest, widths[1:]))) for name, *rest in table]
