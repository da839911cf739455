"""What the answers to a review's parts have come to: its findings, and what is still unread."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from agentroom.engine.review import findings, rounds
from agentroom.engine.review.prompts import Assignment, earlier_findings
from agentroom.engine.review.replies import ReviewAnswer
from agentroom.engine.values.reviews import Finding, Review


class Progress:
    def __init__(
        self, review: Review, assignments: Mapping[str, Assignment], doubters: Collection[str]
    ) -> None:
        self._review = review
        self._doubters = doubters
        self._assignments = assignments
        # By seat, and then by the part's place.
        self._answers: dict[str, dict[int, ReviewAnswer]] = {seat: {} for seat in assignments}

    def add(self, place: int, answers: Mapping[str, ReviewAnswer]) -> None:
        for seat, answer in answers.items():
            self._answers[seat][place] = answer

    @property
    def raised(self) -> list[Finding]:
        return [f for own in self._answers.values() for a in own.values() for f in a.findings]

    @property
    def complete_seats(self) -> list[str]:
        """The seats whose answers a later review may reuse."""
        whole = (seat for seat in self._assignments if not self._missed_by(seat))
        return [seat for seat in whole if not any(a.junk for a in self._answers[seat].values())]

    @property
    def doubters(self) -> list[str]:
        """The seats whose last answer about this diff, now or earlier, cannot be read."""
        return [
            seat
            for seat, own in self._answers.items()
            if any(each.problem for each in own.values())
            or (seat in self._doubters and self._missed_by(seat))
        ]

    @property
    def unread(self) -> list[str]:
        """The files that nobody who may approve has read, or whose answer cannot be read."""
        review = self._review
        missed = {seat: self._missed_by(seat) for seat in self._assignments}
        in_doubt = {path for seat in self.doubters for path in missed[seat]}
        return [
            path
            for path in review.unread
            if path in in_doubt
            or path not in review.digests
            or not review.can_be_approved_by(seat for seat in missed if path not in missed[seat])
        ]

    def findings(self, groups: Iterable[Sequence[int]] = ()) -> list[Finding]:
        """Returns the earlier findings as the answers leave them, and the new ones in groups."""
        review, seats = self._review, list(self._assignments)
        seats = [seat for seat in seats if review.agent_of(seat) not in review.writers] or seats
        asked = {
            seat: [f for f in earlier_findings(review) if seat in rounds.deciders(review, f, seats)]
            for seat in seats
        }
        answers = {seat: self._as_one(seat) for seat in self._assignments}
        earlier = rounds.settled(review.findings, asked, answers)
        new = findings.grouped(self.raised, groups)
        repeats = [f for f in new if any(findings.is_same(each, f) for each in earlier)]
        others = (each for each in new if each not in repeats)
        return findings.ranked([*findings.with_added(earlier, repeats), *others])

    def _missed_by(self, seat: str) -> set[str]:
        answers = self._answers[seat]
        return {
            path
            for place, part in enumerate(self._assignments[seat].parts)
            if place not in answers or answers[place].error or answers[place].problem
            for path in part.paths
        }

    def _as_one(self, seat: str) -> ReviewAnswer:
        """Joins a seat's answers. It agrees to close a finding only if it does so in every part."""
        own = self._answers[seat].values()
        kept = {number: why for each in own for number, why in (each.still_open or {}).items()}
        has_spoken = (
            own and not self._missed_by(seat) and all(a.still_open is not None for a in own)
        )
        return ReviewAnswer(
            [finding for each in own for finding in each.findings],
            kept,
            error="" if has_spoken else "It did not say which earlier findings are still open.",
            problem="".join(each.problem for each in own),
        )
