"""Checks findings against the code, and then groups and ranks them."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, islice

from agentroom.engine.values.changes import diff_lines
from agentroom.engine.values.reviews import ChangedFile, CodeLine, Declined, Finding, FindingState
from agentroom.engine.values.text import joined

_AROUND = 3
_MOST_LINES = 20
_LONGEST_LINE = 300
_MOST_PLACES = 1000
_ALIKE = 0.6
# A line's number and its sign, as a reviewer was shown them; and a sign alone.
_MARGINS = [re.compile(r"\s*+(?:\(?\d++\s*+[:|)]?\s?)?([-+]?)\s?\|?"), re.compile(r"\s*+([-+]?)")]


class Code:
    """The files in which findings are looked up. Paths are from `top`."""

    def __init__(
        self, top: str, files: Sequence[ChangedFile], read_other: Callable[[str], str | None]
    ) -> None:
        self._top = top
        self._files = {
            path: each for each in files for path in (each.diff.old_path, each.diff.path)
        }
        self._files |= {each.diff.path: each for each in files}
        self._read_other = read_other

    def locate(self, finding: Finding) -> Finding:
        """With its true path and line, and the code around it."""
        for path in self._paths(finding.file):
            changed = self._files.get(path)
            after, before = (
                (changed.after, changed.before) if changed else (self._read_other(path), None)
            )
            if changed or after is not None:
                named = finding._replace(file=changed.diff.path if changed else path)
                return _in_texts(named, after, before)
        return finding

    def is_in_the_change(self, finding: Finding) -> bool:
        """Whether it is about a line that was added or removed, or a file that was."""
        changed = self._files.get(finding.file)
        if not changed or not finding.located:
            return False
        sign = "-" if finding.is_removed else "+"
        lines = diff_lines(changed.diff.patch or "")
        touched = {line.new or line.old for line in lines if line.sign == sign}
        about = {line.number for line in finding.code if line.is_quoted} or {finding.line or 0}
        return None in (changed.before, changed.after) or bool(about & touched)

    def _paths(self, written: str) -> Iterator[str]:
        """What a model may mean, the likeliest first. None leads out of the checkout."""
        if written in self._files:
            yield written
        plain = posixpath.normpath(
            written.strip("`'\" ").removeprefix("file://").replace("\\", "/")
        )
        plain = plain.removeprefix(f"{self._top}/")
        if plain.startswith(("/", "../")) or plain == "..":
            # A model may make up the folders in front, as in /path/to/cart.py.
            known = (path for path in self._files if plain[0] == "/" and plain.endswith(f"/{path}"))
            yield from sorted(known, key=len, reverse=True)
            return
        choices = [plain, re.sub("^[ab]/", "", plain)]
        yield from (each for each in choices if each in self._files)
        yield from choices
        endings = {
            each.diff.path for path, each in self._files.items() if path.endswith(f"/{choices[1]}")
        }
        yield from endings if len(endings) == 1 else ()


def grouped(findings: Sequence[Finding], groups: Iterable[Sequence[int]]) -> list[Finding]:
    """`groups` counts from 1. A group is as severe as its worst, and keeps every wording."""
    group_of = {place: {place} for place in range(len(findings))}
    for numbers in groups:
        whole = {place for n in numbers for place in group_of.get(n - 1, ())}
        group_of |= dict.fromkeys(whole, whole)
    wholes = dict.fromkeys(tuple(sorted(each)) for each in group_of.values())
    return [merged([findings[place] for place in whole]) for whole in wholes]


def merged(same: Sequence[Finding]) -> Finding:
    """What is open wins over what is declined, so that no group can hide a new fault."""
    first, *others = sorted(same, key=lambda f: (not f.located, not f.is_open, f.severity.rank))
    wordings = (f"{f.by[0]}, at {f.place}: {joined('. ', [f.title, f.why])}" for f in others)
    by = dict.fromkeys(seat for each in same for seat in each.by)
    return first._replace(by=list(by), remarks=[*first.remarks, *wordings])


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """One that has no id yet gets the next."""
    ordered = sorted(findings, key=lambda f: (not f.located, f.severity.rank, -len(f.by)))
    numbers = iter(range(max((each.id for each in ordered), default=0) + 1, 2**31))
    return [each._replace(id=each.id or next(numbers)) for each in ordered]


def unless_declined(finding: Finding, declined: Iterable[Declined]) -> Finding:
    is_so = finding.located and any(is_declined(finding, each) for each in declined)
    return finding._replace(state=FindingState.DECLINED) if is_so else finding


def is_declined(finding: Finding, earlier: Declined) -> bool:
    """Models reword, so on the same lines only a graver fault in other words is another."""
    if (finding.file, finding.quoted_code) != (earlier.file, earlier.code):
        return False
    is_alike = SequenceMatcher(None, finding.title.lower(), earlier.title.lower()).ratio() >= _ALIKE
    return is_alike or (bool(earlier.code) and finding.severity.rank >= earlier.severity.rank)


def _in_texts(finding: Finding, after: str | None, before: str | None) -> Finding:
    if not _squeezed(finding.quote):
        lines = (after or "").split("\n")
        line = finding.line if after and finding.line and finding.line <= len(lines) else None
        code = _excerpt(lines, line, line, is_quoted=False) if line else ()
        return finding._replace(located=True, line=line, code=code)
    texts = [(text.split("\n"), sign) for text, sign in ((after, "-"), (before, "+")) if text]
    for margin in (None, *_MARGINS):
        for lines, left_out in texts:
            if span := _find(lines, _pieces(finding.quote, margin, left_out), finding.line or 0):
                code = _excerpt(lines, *span, is_quoted=True)
                return finding._replace(
                    located=True, line=span[0], code=code, is_removed=left_out == "+"
                )
    return finding


def _pieces(quote: str, margin: re.Pattern[str] | None, left_out: str) -> list[str]:
    """What must be there, in this order. With a margin, the other side's lines are left out."""
    if margin is None:
        return [_squeezed(quote)]
    lines = []
    for line in re.sub(r"(?m)^\s*(```.*|@@.*)$", "", quote).strip("`").split("\n"):
        found = margin.match(line)
        if found and found[1] != left_out:
            lines.append(line[found.end() :])
    return [piece for piece in re.split(r"\.\.\.|…", _squeezed("".join(lines))) if piece]


def _find(lines: Sequence[str], pieces: Sequence[str], near: int) -> tuple[int, int] | None:
    """The first and the last line of the match that is nearest to where it was said to be."""
    squeezed = list(map(_squeezed, lines))
    text, ends = "".join(squeezed), list(accumulate(map(len, squeezed)))
    spans = []
    for found in islice(re.finditer(re.escape(pieces[0]), text), _MOST_PLACES) if pieces else ():
        end = found.end()
        for piece in pieces[1:]:
            if (place := text.find(piece, end)) < 0:
                break
            end = place + len(piece)
        else:
            spans.append((bisect_right(ends, found.start()) + 1, bisect_right(ends, end - 1) + 1))
    return min(spans, key=lambda span: abs(span[0] - near), default=None)


def _excerpt(lines: Sequence[str], first: int, last: int, *, is_quoted: bool) -> list[CodeLine]:
    end = min(len(lines) - (not lines[-1]), last + _AROUND, first + _MOST_LINES)
    return [
        CodeLine(n, lines[n - 1][:_LONGEST_LINE], is_quoted and first <= n <= last)
        for n in range(max(1, first - _AROUND), end + 1)
    ]


def _squeezed(text: str) -> str:
    """A model that writes JSON often swaps the code's quotation marks, or escapes them twice."""
    return re.sub(r"\\?[\"'‘’“”]", '"', "".join(text.split()))
