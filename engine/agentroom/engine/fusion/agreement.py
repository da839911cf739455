"""How often each pair of agents has agreed, by the reports of past fusions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from agentroom.engine.values.fusions import JudgeReport
from agentroom.engine.values.members import name_key
from agentroom.engine.values.text import joined

# Fewer fusions than this say little about a pair.
_ENOUGH = 5


class Pair(NamedTuple):
    agents: tuple[str, str]
    # Those in which both answered and the judge reported, and those of them with no dispute.
    fusions: int
    undisputed: int
    # Claims that both made, and contradictions in which they took different sides.
    agreed: int
    disputed: int

    @property
    def share(self) -> float | None:
        points = self.agreed + self.disputed
        return self.agreed / points if points else None

    @property
    def remark(self) -> str:
        is_redundant = self.fusions >= _ENOUGH and not self.disputed
        return "no dispute, so one may be enough" if is_redundant else ""


def pairs(judged: Iterable[tuple[JudgeReport, Mapping[str, str]]]) -> list[Pair]:
    """Counts how often each pair of agents agreed. The pair that agreed most comes first."""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    names: dict[str, str] = {}
    for report, agents in judged:
        names |= {name_key(agent): agent for agent in agents.values()}
        # An agent that fills several seats makes one pair several times.
        here: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for seats in combinations(agents, 2):
            one, other = sorted(name_key(agents[seat]) for seat in seats)
            here[one, other].update(_points(report, seats))
        for key, points in here.items():
            counts[key].update(points, fusions=1, undisputed=int(not points["disputed"]))
    found = [
        Pair((names[one], names[other]), *(count[field] for field in Pair._fields[1:]))
        for (one, other), count in counts.items()
    ]
    return sorted(found, key=lambda pair: (-(pair.share or 0), -pair.fusions, pair.agents))


def _points(report: JudgeReport, seats: Sequence[str]) -> Counter[str]:
    points = Counter(agreed=sum(set(seats) <= set(claim.by) for claim in report.agreements))
    for contradiction in report.contradictions:
        sides = [set(side.by) for side in contradiction.sides]
        if any(set(seats) <= side for side in sides):
            points["agreed"] += 1
        elif set(seats) <= set().union(*sides):
            points["disputed"] += 1
    return points


def table(found: Sequence[Pair]) -> list[str]:
    """Returns a heading, and a line for each pair."""
    lines = ["agreed  of points  fusions  with a dispute  pair"]
    for pair in found:
        share = "–" if pair.share is None else f"{pair.share:.0%}"
        points = f"{pair.agreed}/{pair.agreed + pair.disputed}"
        disputes = pair.fusions - pair.undisputed
        who = joined(": ", [" + ".join(pair.agents), pair.remark])
        lines.append(f"{share:>6}  {points:>9}  {pair.fusions:>7}  {disputes:>14}  {who}")
    return lines
