"""Whether finished work is ready, and if not, why it needs a human's look."""

from collections.abc import Iterator

from agentroom.engine.branches.prompts import without_subject
from agentroom.engine.conversation.control_words import NO_CHANGE_NEEDED, besides
from agentroom.engine.values.branches import Work
from agentroom.engine.values.forge import FollowUp
from agentroom.engine.values.reviews import FindingState, Review, ReviewOutcome
from agentroom.engine.values.secret_files import LeakKind, has_secret_name
from agentroom.engine.values.text import both_ends, counted, joined, some_of
from agentroom.engine.values.todos import (
    Doubt,
    DoubtKind,
    Reason,
    ReasonKind,
    TodoChanges,
    TodoState,
    TodoStatus,
)

_REPORT_QUOTED = 600


def why_not_needed(status: TodoStatus) -> str:
    """Returns the author's reason for changing nothing. Empty if it gave none, or has worked."""
    if not status.attempt or status.has_work:
        return ""
    return besides(NO_CHANGE_NEEDED, without_subject(status.attempt.report)) or ""


def finished(status: TodoStatus, not_reviewed: str = "") -> TodoChanges:
    """Returns how a todo ends whose steps are all done. `not_reviewed` says why no review ran."""
    if doubts := _doubts(status):
        text = " ".join(each.text for each in doubts)
        state, reason = TodoState.NEEDS_LOOK, Reason(ReasonKind.DOUBTS, text)
    elif why := why_not_needed(status):
        state, reason = TodoState.NOT_NEEDED, Reason(ReasonKind.NO_CHANGE, why)
    else:
        state, reason = TodoState.READY, Reason(ReasonKind.NO_REVIEW, not_reviewed)
    return {"state": state, "reason": reason if reason.text else None, "doubts": doubts}


def _doubts(status: TodoStatus) -> list[Doubt]:
    work, verdict = status.attempt, status.verdict
    assert work is not None
    is_checked = status.todo.used_check and work.check and work.check.shown_as_passed
    is_reviewed = verdict and verdict.outcome is ReviewOutcome.APPROVED
    unchecked = "Neither a check nor a review has tested it."
    if why := why_not_needed(status):
        unchecked = f"No check confirms that it needs no change. {work.agent} says: {why}"
    unread = [
        f"{path} is named as a file of secrets, so no reviewer has read its change."
        for path in (_unread_secret_files(verdict) if verdict else ())
    ]
    left = work.unfinished
    texts = {
        DoubtKind.OLD_TESTS_FAIL: [work.proof.text] if work.proof and work.proof.loss else [],
        DoubtKind.DAMAGE: [note for attempt in status.attempts for note in attempt.damage],
        # A review approves only once a human has declined each of these.
        DoubtKind.SECRET: [] if verdict else [f"{leak.text}." for leak in work.leaks],
        DoubtKind.UNCOMMITTED: work.oddities,
        DoubtKind.UNCHECKED: unread if is_checked or is_reviewed else [unchecked],
        DoubtKind.UNFINISHED: [joined("\n", [f"{work.agent} says that a part is not done.", left])]
        * (left is not None),
        DoubtKind.PULL_REQUEST: list(_of_pull_request(status.todo.follow_up, work)),
    }
    return [Doubt(kind, text) for kind, own in texts.items() for text in own]


def _of_pull_request(follow_up: FollowUp, work: Work) -> Iterator[str]:
    if follow_up.pending:
        titles = some_of([each.title for each in follow_up.pending])
        yield f"Its pull request has had {counted(follow_up.rounds, 'round')}, and then: {titles}."
    elif follow_up.ci.failed and follow_up.ci.commit == work.tip:
        yield f"CI fails on its commit: {some_of(follow_up.ci.failed)}."
    if follow_up.asked and follow_up.asked_at == work.tip:
        said = both_ends(without_subject(work.report), _REPORT_QUOTED)
        yield f"{some_of(follow_up.asked)}. {work.agent} has changed nothing, and says: {said}"


def _unread_secret_files(review: Review) -> list[str]:
    """Returns the changed files of secrets, but for a new one that a fix has taken out again."""
    new = [each for each in review.findings if each.leak and each.leak.kind is LeakKind.FILE]
    gone = {f.file for f in new} - {f.file for f in new if f.state is not FindingState.FIXED}
    return [path for path in review.skipped if has_secret_name(path) and path not in gone]
