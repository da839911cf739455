"""What a review takes over from the earlier ones of its branch: answers, and open findings."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.review.findings import ranked, unless_declined, with_added
from agentroom.engine.review.places import Code
from agentroom.engine.values.reviews import ChangedFile, Declined, Finding, FindingState, Review

REVIEWS_KEPT = 50


class Known(NamedTuple):
    """What one seat has answered for before."""

    review: Review
    # The files whose diff is as it was then, and those that it read and that no longer change.
    unchanged: Sequence[str]
    dropped: Sequence[str]
    # Whether nothing is new to it.
    is_whole: bool


def digest_of_file(file: ChangedFile) -> str:
    """Returns a digest of the file's content, a space, and one of its whole diff."""
    return f"{_digest(file.blobs[1])} {_digest(file.diff.old_path, file.blobs, file.diff.patch)}"


def digest_of_skipped(files: Sequence[ChangedFile]) -> str:
    return _digest([(file.diff.path, file.blobs) for file in files if file.left_out])


def digest_of_seat(agent: AgentConfig, base: str, *asked_for: str) -> str:
    """Returns a digest of all that a seat's answer depends on, besides the diff."""
    model = (agent.name, agent.kind, agent.model, agent.base_url, agent.command, agent.args)
    return _digest(model, sorted(agent.env.items()), agent.role, base, *asked_for)


def known_to(
    seat: str, digest: str, review: Review, changed: Collection[str], earlier: Sequence[Review]
) -> Known | None:
    """Returns the seat's complete answer that covers the most. `changed` is the whole change."""
    choices = []
    for each in (each for each in reversed(earlier) if each.answered.get(seat) == digest):
        unchanged = [path for path, now in review.digests.items() if each.digests.get(path) == now]
        dropped = [path for path in each.digests if path not in changed]
        is_whole = len(unchanged) == len(review.digests) and not dropped
        is_whole &= each.skipped_digest == review.skipped_digest
        choices += [Known(each, unchanged, dropped, is_whole)] if unchanged else []
    return max(choices, key=lambda known: (known.is_whole, len(known.unchanged)), default=None)


def doubters(review: Review, earlier: Sequence[Review]) -> Sequence[str]:
    same = (each for each in reversed(earlier) if each.digests == review.digests)
    return next((each.doubters for each in same), ())


def carried(
    review: Review,
    earlier: Sequence[Review],
    known: Mapping[str, Known],
    code: Code,
    declined: Sequence[Declined],
) -> list[Finding]:
    """Returns the earlier findings that still stand. One whose code has just gone is fixed."""
    result: list[Finding] = []
    for source, finding in _standing(earlier, [k.review for k in known.values() if k.is_whole]):
        is_in_diff = finding.file in review.digests or review.digests == source.digests
        if not is_in_diff and (review.is_narrowed or finding.severity.rank > review.fail_on.rank):
            continue
        opened = finding._replace(id=0, state=FindingState.OPEN, is_outside_fix=False)
        if found := _if_it_stands(opened, source, review, code):
            result = with_added(result, [unless_declined(found, declined)])
        elif source is earlier[-1] and finding.is_open:
            remarks = [*finding.remarks, "Its line is no longer there."]
            result.append(opened._replace(state=FindingState.FIXED, is_gone=True, remarks=remarks))
    return ranked(result)


def still_needed(earlier: Sequence[Review]) -> list[Review]:
    """Returns the first review with a finding that is still open, and all that came after it.

    Without a later one, the findings that it has closed would be open again.
    """
    holders = [r.id for r, finding in _standing(earlier, ()) if finding.state is FindingState.OPEN]
    return [each for each in earlier if holders and each.id >= min(holders)]


def _if_it_stands(finding: Finding, source: Review, review: Review, code: Code) -> Finding | None:
    """Returns the finding of `source` at its place in `review`, or None if its code is gone."""
    then, now = source.digests.get(finding.file), review.digests.get(finding.file)
    has_same_base = source.base == review.base
    if has_same_base and then and then == now:
        return finding
    if finding.is_removed:
        is_removed = (
            code.has_line(finding, "-") if has_same_base else not code.has_line(finding, "+")
        )
        return finding if is_removed else None
    if finding.quoted_code:
        return code.find_again(finding)
    # With no line of its own, it is gone once its file has left the change, under any name.
    is_moved = then and any(each.split()[0] == then.split()[0] for each in review.digests.values())
    return None if has_same_base and then and not now and not is_moved else finding


def _standing(
    earlier: Sequence[Review], reused: Sequence[Review]
) -> Iterator[tuple[Review, Finding]]:
    """Yields each finding that no answer has closed, as the last review that had it left it.

    A finding of an answer that is reused stands even if it was fixed, since its code is back.
    """
    latest: dict[Sequence[int], tuple[Review, Finding]] = {}
    for review in earlier:
        for finding in review.findings:
            origin = finding.origin or (review.id, finding.id)
            # That its code was gone is no news of the finding itself. Secrets are looked for anew.
            if not finding.is_gone and not finding.leak:
                latest[origin] = review, finding._replace(origin=origin)
    back = {
        finding.origin or (review.id, finding.id): (review, finding)
        for review in reused
        for finding in map(review.finding, review.open_when_read)
    }
    for origin, (review, finding) in latest.items():
        if finding.state in (FindingState.OPEN, FindingState.DECLINED):
            yield review, finding
        elif finding.state is FindingState.FIXED and origin in back:
            yield back[origin][0], back[origin][1]._replace(origin=origin)


def _digest(*facts: object) -> str:
    return sha256(ascii(facts).encode()).hexdigest()[:20]
