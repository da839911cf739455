"""Groups and ranks findings, and tells when two are the same fault."""

import re
from collections.abc import Iterable, Sequence

from agentroom.engine.values.reviews import Declined, Finding, FindingState, finding_of
from agentroom.engine.values.secret_files import Leak
from agentroom.engine.values.text import joined

_NEGATIONS = {"no", "not", "never"}
_FILLERS = frozenset(
    re.findall(
        r"\w+",
        "a an the it its this that these is are was be been being get gets has have of in on at "
        "to for by with from and here now will would can could may might always",
    )
)


def grouped(findings: Sequence[Finding], groups: Iterable[Sequence[int]]) -> list[Finding]:
    """Merges each group, whose numbers count from 1."""
    group_of = {place: {place} for place in range(len(findings))}
    for numbers in groups:
        whole = {place for n in numbers for place in group_of.get(n - 1, ())}
        group_of |= dict.fromkeys(whole, whole)
    wholes = dict.fromkeys(tuple(sorted(each)) for each in group_of.values())
    return [merged([findings[place] for place in whole]) for whole in wholes]


def merged(same: Sequence[Finding]) -> Finding:
    """Makes one finding that keeps every wording. The worst open one leads, so none is hidden."""
    first, *others = sorted(same, key=lambda f: (not f.is_open, f.severity.rank, not f.located))
    wordings = (
        f"{f.by[0]}, at {f.place}: {joined('. ', [f.title, f.why])}"
        for f in others
        if (f.title, f.why) != (first.title, first.why) or not set(f.by) <= set(first.by)
    )
    by = dict.fromkeys(seat for each in same for seat in each.by)
    remarks = dict.fromkeys([*(remark for each in same for remark in each.remarks), *wordings])
    return first._replace(by=list(by), remarks=list(remarks))


def with_added(findings: Sequence[Finding], new: Iterable[Finding]) -> list[Finding]:
    """Adds findings. One that repeats another which still stands is merged into that."""
    result = list(findings)
    for each in new:
        twins = (n for n, f in enumerate(result) if f.state is each.state and is_same(f, each))
        if (place := next(twins, None)) is None:
            result.append(each)
        else:
            old = result[place]
            result[place] = merged([old, each])._replace(
                id=old.id, origin=old.origin, refuter=old.refuter, is_outside_fix=old.is_outside_fix
            )
    return result


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Puts the worst first, and gives the next id to each that has none."""
    ordered = sorted(findings, key=lambda f: (f.severity.rank, not f.located, -len(f.by)))
    numbers = iter(range(max((each.id for each in ordered), default=0) + 1, 2**31))
    return [each._replace(id=each.id or next(numbers)) for each in ordered]


def with_leaks(
    findings: Sequence[Finding], leaks: Sequence[Leak], declined: Sequence[Declined]
) -> list[Finding]:
    """Makes our own findings those of the secrets that the change now has."""
    marks = {leak.mark for leak in leaks}
    kept = [
        f._replace(state=FindingState.FIXED)
        if f.leak and f.is_open and f.leak.mark not in marks
        else f
        for f in findings
    ]
    known = {f.leak.mark for f in kept if f.leak and f.state is not FindingState.FIXED}
    new = (unless_declined(finding_of(leak), declined) for leak in leaks if leak.mark not in known)
    return ranked([*kept, *new])


def unless_declined(finding: Finding, declined: Iterable[Declined]) -> Finding:
    is_so = any(is_declined(finding, each) for each in declined)
    return finding._replace(state=FindingState.DECLINED) if is_so else finding


def is_declined(finding: Finding, earlier: Declined) -> bool:
    """Says whether it is the same fault on the same code, at no higher severity."""
    return finding.severity.rank >= earlier.severity.rank and _repeats(finding, *earlier[:3])


def is_same(earlier: Finding, later: Finding) -> bool:
    return _repeats(later, earlier.file, earlier.quoted_code, earlier.title)


def _repeats(finding: Finding, file: str, code: str, title: str) -> bool:
    """Says whether its title tells nothing that the earlier one did not. In doubt it does.

    Two titles that differ in one word, as "no null check" and "no access check", are two faults.
    """
    if (finding.file, finding.quoted_code) != (file, code):
        return False
    new, old = _words(finding.title), _words(title)
    if _NEGATIONS & set(new) != _NEGATIONS & set(old):
        return False
    is_shorter = set(new) < set(old) and len(new) > 1
    return set(new) == set(old) or is_shorter or (len(old) > 2 and old in (new[1:], new[:-1]))


def _words(title: str) -> list[str]:
    """Returns the stems of a title's words, without those that carry no meaning."""
    words = (w for w in re.findall(r"\w+|[*<>=!]+", title.lower()) if w not in _FILLERS)
    stems = (re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word) for word in words)
    return [re.sub(r"([a-z])\1$", r"\1", stem) for stem in stems] or [title]
