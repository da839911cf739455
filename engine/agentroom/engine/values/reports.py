"""A judge's report. Its seats go by labels while it is made, and by their names once it is kept."""

from typing import Any, NamedTuple


class Claim(NamedTuple):
    claim: str
    by: tuple[str, ...]


class Side(NamedTuple):
    by: tuple[str, ...]
    claim: str
    quote: str
    # Whether the quote is in an answer that it is credited to.
    quote_found: bool


class Contradiction(NamedTuple):
    topic: str
    sides: tuple[Side, ...]
    likely_right: str | None
    why: str


class Report(NamedTuple):
    agreements: tuple[Claim, ...] = ()
    contradictions: tuple[Contradiction, ...] = ()
    unique: tuple[Claim, ...] = ()
    missed: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {
            **self._asdict(),
            "agreements": [claim._asdict() for claim in self.agreements],
            "contradictions": [
                {**each._asdict(), "sides": [side._asdict() for side in each.sides]}
                for each in self.contradictions
            ],
            "unique": [claim._asdict() for claim in self.unique],
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Report":
        """The reverse of `as_json`. It checks nothing."""

        def claims(key: str) -> tuple[Claim, ...]:
            return tuple(Claim(each["claim"], tuple(each["by"])) for each in fields[key])

        def sides(listed: list[dict[str, Any]]) -> tuple[Side, ...]:
            return tuple(Side(**{**side, "by": tuple(side["by"])}) for side in listed)

        return cls(
            claims("agreements"),
            tuple(
                Contradiction(**{**c, "sides": sides(c["sides"])}) for c in fields["contradictions"]
            ),
            claims("unique"),
            tuple(fields["missed"]),
            tuple(fields["risks"]),
        )
