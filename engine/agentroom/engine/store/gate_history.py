"""A gate's checks as a list, a strip and a tally."""

from operator import attrgetter
from typing import NamedTuple

from agentroom.engine.store import gate_checks
from agentroom.engine.store.listings import Listing
from agentroom.engine.store.transaction import Query
from agentroom.engine.values.gates import Check, Decision, Tone
from agentroom.engine.values.members import name_key

_CHECKS = Listing(gate_checks.from_row, "*", "gate_checks", "id", attrgetter("id"), "at")
_RECENT = "gate_checks INDEXED BY gate_checks_by_time WHERE gate_key = ? AND at > ?"


class Cell(NamedTuple):
    """Of the strip: the most telling of some checks, and when the first and the last were made."""

    tone: Tone
    first_at: float
    last_at: float


class Tally(NamedTuple):
    tone: Tone
    # The keys of the rules that account for it.
    causes: list[str]
    checks: int


def listing(gate: str, *, only_runs: bool = False) -> Listing[Check]:
    checks = _CHECKS.where("gate_key = ?", name_key(gate))
    return checks.where("decision = ?", Decision.RUN) if only_runs else checks


def strip(gate: str, since: float, cells: int) -> Query[Cell]:
    """Oldest first. Where there are more checks than cells, each cell stands for as many."""
    return Query(
        lambda row: Cell(Tone(row[0]), row[1], row[2]),
        "SELECT max(tone), min(at), max(at)"
        f" FROM (SELECT tone, at, ntile(?) OVER (ORDER BY id) AS cell FROM {_RECENT})"
        " GROUP BY cell ORDER BY cell",
        [max(1, cells), name_key(gate), since],
    )


def tallies(gate: str, since: float) -> Query[Tally]:
    return Query(
        lambda row: Tally(Tone(row[0]), row[1].split(), row[2]),
        f"SELECT tone, causes, count(*) FROM {_RECENT} GROUP BY tone, causes",
        [name_key(gate), since],
    )
