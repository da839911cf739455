"""The policy of rounds: when the author is sent to fix, and which answers close a finding."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from agentroom.engine.review.findings import is_same
from agentroom.engine.review.replies import ReviewAnswer
from agentroom.engine.values.proofs import Edits, bare_name, of_old_tests
from agentroom.engine.values.reviews import Finding, FindingState, Review
from agentroom.engine.values.secret_files import LeakKind
from agentroom.engine.values.tasks import CheckResult

_CHANGE = re.compile(
    r"(?i)\b(updat|chang|remov|delet|drop|adjust|correct|fix|rewrit|replac|renam|wrong|incorrect"
    r"|obsolete|outdated|stale|expect|asserts|pins|locks in)"
)
_ADDITION = re.compile(r"(?i)\b(add|missing|no test|untested|cover)")


class RoundTerms(NamedTuple):
    author: str
    # The rounds that the review had before these, and the last one that it may have.
    rounds_before: int
    last_round: int
    # The findings that a human has picked, and those passed over. Any other goes if it blocks.
    picked: Collection[int] = ()
    passed_over: Collection[int] = ()


def next_round(review: Review, terms: RoundTerms, *, has_moved: bool) -> list[Finding] | None:
    """Returns the findings for the author, or None if the rounds end here.

    `has_moved` is whether the round before, if any, changed or refuted something.
    """
    findings = [
        each
        for each in review.findings
        if each.is_open
        and _is_for_the_author(review, each)
        and (
            each.id in terms.picked
            or (each.blocks(review.fail_on) and each.id not in terms.passed_over)
        )
    ]
    is_first = review.rounds == terms.rounds_before
    has_work = any(is_first or not f.is_outside_fix or f.id in terms.picked for f in findings)
    has_work |= review.has_failing_check and not terms.picked
    return findings if has_work and has_moved and review.rounds < terms.last_round else None


def _is_for_the_author(review: Review, finding: Finding) -> bool:
    """Says whether an agent may fix it. It may not rewrite history, or delete a user's secrets."""
    leak = finding.leak
    return not leak or not (leak.is_in_history or (leak.kind is LeakKind.FILE and not review.child))


def earns_a_round(review: Review) -> bool:
    """Says whether more blocks than complaints about other code, which could go on for ever."""
    return review.has_failing_check or any(not each.is_outside_fix for each in review.blocking)


def files_asked_for(findings: Sequence[Finding], changed: Sequence[str]) -> list[str]:
    """Returns those of a fix's files whose change a finding asks for, and not only more tests."""
    texts = [(each.file, f"{each.title} {each.why}") for each in findings]
    files = {file for file, text in texts if _CHANGE.search(text) or not _ADDITION.search(text)}
    return [p for p in changed if p in files or _is_asked_for(findings, p.rpartition("/")[2])]


def loss(findings: Sequence[Finding], before: CheckResult, run: CheckResult, edits: Edits) -> str:
    """Says what the old tests show a fix to have given up, unless a finding asked for that."""
    unasked = [test for test in run.failing if not _is_asked_for(findings, bare_name(test))]
    if run.failing and not unasked:
        return ""
    # The fix was to mend the code, so a test that failed before it has no excuse.
    green = before._replace(failure=None, failing=before.failing if before.passed else ())
    shown = of_old_tests(green, run._replace(failing=unasked), green, edits)
    return shown.text if shown.is_so is False else ""


def _is_asked_for(findings: Sequence[Finding], name: str) -> bool:
    """Says whether a sentence of a finding names a test or its file, and speaks of changing it."""
    word = rf"(?<![\w-]){re.escape(name)}(?![\w-])"
    # A short name, such as "total", may only be a word of the finding.
    is_distinct = bool(re.search(r"[\W_]|[a-z][A-Z]", name))
    sentences = [s for f in findings for s in re.split(r"[.!?]\s", f"{f.title}. {f.why}")]
    return is_distinct and any(re.search(word, s) and _CHANGE.search(s) for s in sentences)


def most_turns(seats: int, parts: int, rounds: int, askings: int = 2) -> int:
    """Counts a review's turns, if each reviewer is asked so many times for each answer."""
    judge = seats > 1 and parts > 0
    return askings * seats * parts + judge + most_turns_of_rounds(seats, rounds, askings)


def most_turns_of_rounds(seats: int, rounds: int, askings: int = 2) -> int:
    return rounds * (1 + askings * seats)


def with_refutations(
    findings: Sequence[Finding], sent: Sequence[Finding], refuted: Mapping[int, str], author: str
) -> list[Finding]:
    """Notes the author's answer on each finding that it was sent."""

    def answered(each: Finding) -> Finding:
        if each.id not in refuted:
            return each._replace(refuter="") if each in sent else each
        remark = f"{author}, the author, refutes it. {refuted[each.id]}"
        return each._replace(refuter=author, remarks=[*each.remarks, remark])

    return list(map(answered, findings))


def deciders(review: Review, finding: Finding, seats: Sequence[str]) -> list[str]:
    """Returns those of the seats that may close the finding: its raisers, or else all.

    No agent accepts its own refutation.
    """
    able = [seat for seat in seats if review.agent_of(seat) != finding.refuter]
    return [seat for seat in able if seat in finding.by] or able


def to_recheck(review: Review, sent: Sequence[Finding], fixer: str) -> dict[str, list[Finding]]:
    """Returns each seat's findings. Where nothing has changed, only a refutation can close one."""
    seats = [seat.name for seat in review.panel if seat.agent != fixer]
    seats = seats or [seat.name for seat in review.panel]
    asked: dict[str, list[Finding]] = {}
    for each in (f for f in sent if not f.leak and (review.unread_fixes or f.refuter)):
        able = deciders(review, each, seats)
        for seat in able if set(able) & set(each.by) else able[:1]:
            asked.setdefault(seat, []).append(each)
    # A fix that only the check asked for must not pass unread.
    return asked or {seat: [] for seat in seats[:1] if review.unread_fixes}


def settled(
    findings: Sequence[Finding],
    asked: Mapping[str, Sequence[Finding]],
    answers: Mapping[str, ReviewAnswer],
) -> list[Finding]:
    """Closes each finding to which a seat that was asked agrees, if no seat objects.

    An answer that could not be read may hold an objection, and one that repeats it is one.
    """
    result = []
    for each in findings:
        remarks, has_consent, has_objection = list(each.remarks), False, False
        for seat, answer in answers.items() if each.is_open or each.is_gone else ():
            is_asked = any(f.id == each.id for f in asked.get(seat, ()))
            if (why := (answer.still_open or {}).get(each.id)) is not None:
                remarks.append(f"{seat} keeps it open. {why}".strip())
            is_repeated = any(is_same(each, new) for new in answer.findings)
            has_objection |= why is not None or is_repeated or (is_asked and bool(answer.problem))
            has_consent |= is_asked and answer.still_open is not None and not answer.error
        closed = FindingState.REFUTED if each.refuter else FindingState.FIXED
        state = closed if has_consent and not has_objection else each.state
        if each.is_gone and any(each.id in (a.still_open or ()) for a in answers.values()):
            # Its line was edited, and not mended.
            state, each = FindingState.OPEN, each._replace(is_gone=False, located=False, code=())
        result.append(each._replace(state=state, remarks=remarks))
    return result
