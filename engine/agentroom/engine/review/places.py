"""Looks a finding's file and quote up in the code that is reviewed."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from typing import NamedTuple, Protocol

from agentroom.engine.values.changes import diff_lines
from agentroom.engine.values.reviews import ChangedFile, CodeLine, Finding

_AROUND = 3
_MOST_LINES = 20
_LONGEST_LINE = 300
_MOST_PLACES = 1000
_MOST_NAMESAKES = 20
# A shorter line may stand anywhere.
_TELLING = 12
# A line's number and its sign, as a reviewer was shown them; and a sign alone.
_MARGINS = [
    re.compile(r"\s*+(?:\(?(?i:lines? ?|L)?\d++(?:-\d++)?\s*+[:|)]?\s?)?([-+]?)\s?\|?"),
    re.compile(r"\s*+([-+]?)"),
]
_COMMENT = re.compile(r"(?m)/\*.*?\*/|(?:(?<!\S)(?:#|-- |<-+ |<!--|←|/\*)|(?<!:)//).*$")
# What stands before a line's expression.
_LEAD = re.compile(r"^\s*(return\b|[\w. ]+=(?!=))")
# What follows a file's name, as in "cart.py:pay" or "cart.py (in pay)".
_AFTER_NAME = re.compile(r"(?<=\w)(::?|#|,|\s+(\(|in |[-–>])).*")


class Files(Protocol):
    """The files that the change leaves as they are. Paths are from the top."""

    @property
    def paths(self) -> Sequence[str]: ...

    def text(self, path: str) -> str | None: ...


class Code:
    def __init__(self, top: str, files: Sequence[ChangedFile], others: Files) -> None:
        self._top = top
        self._files = {each.diff.old_path: each for each in files}
        self._files |= {each.diff.path: each for each in files}
        self._others = others

    def locate(self, finding: Finding) -> Finding:
        """Returns the finding with its true path and line, and the code around it."""
        named = None
        for written in dict.fromkeys([finding.file, _AFTER_NAME.sub("", finding.file)]):
            for path in dict.fromkeys(self._paths(written)):
                if found := self._in_file(finding, path):
                    if found.located:
                        return found
                    named = named or found
        return named or finding

    def find_again(self, earlier: Finding) -> Finding | None:
        """Returns an earlier review's finding at its present place, or None if its code is gone."""
        lines = "\n".join(line.text for line in earlier.code if line.is_quoted)
        asked = earlier._replace(located=False, has_twin=False, code=())
        tries = [(lines, earlier.file), (earlier.quote, earlier.file)]
        if len(_squeezed(core := _LEAD.sub("", lines))) >= _TELLING:
            tries += [(core, earlier.file), *((lines, path) for path in self._files)]
        for quote, path in tries:
            found = self._in_file(asked._replace(quote=quote), path)
            if found and found.located and not found.is_removed:
                return found._replace(quote=earlier.quote)
        return None

    def has_line(self, finding: Finding, sign: str) -> bool:
        """Says whether the change removes ("-") or adds ("+") a line that the finding quotes."""
        changed = self._files.get(finding.file)
        lines = diff_lines(changed.diff.patch or "") if changed else ()
        quoted = {_squeezed(line.text) for line in finding.code if line.is_quoted} - {""}
        return any(n.sign == sign and _squeezed(n.text[:_LONGEST_LINE]) in quoted for n in lines)

    def is_in_the_change(self, finding: Finding) -> bool:
        """Says whether it is about a line that was added or removed, or a file that was."""
        changed = self._files.get(finding.file)
        if not changed or not finding.located:
            return False
        sign = "-" if finding.is_removed else "+"
        lines = diff_lines(changed.diff.patch or "")
        touched = {line.new or line.old for line in lines if line.sign == sign}
        about = {line.number for line in finding.code if line.is_quoted} or {finding.line or 0}
        return None in (changed.before, changed.after) or bool(about & touched)

    def _in_file(self, finding: Finding, path: str) -> Finding | None:
        if changed := self._files.get(path):
            named = finding._replace(file=changed.diff.path)
            return _in_texts(named, changed.after, changed.before)
        text = self._others.text(path)
        return None if text is None else _in_texts(finding._replace(file=path), text, None)

    def _paths(self, written: str) -> Iterator[str]:
        """Yields the files that a model may mean, the likeliest first."""
        plain = posixpath.normpath(
            written.strip("`'\" ").removeprefix("file://").replace("\\", "/")
        )
        plain = plain.removeprefix(f"{self._top}/")
        choices = [written, plain, re.sub("^[ab]/", "", plain)]
        yield from (each for each in choices if each in self._files)
        known = dict.fromkeys([*self._files, *self._others.paths])
        yield from (each for each in choices if each in known)
        if plain.startswith("/"):
            # A model may make up the folders in front, as in /path/to/cart.py.
            yield from sorted((p for p in known if plain.endswith(f"/{p}")), key=len, reverse=True)
        yield from islice((p for p in known if p.endswith(f"/{choices[2]}")), _MOST_NAMESAKES)


class _Searchable(NamedTuple):
    plain: Sequence[str]
    squeezed: Sequence[str]
    # The squeezed lines as one text, and where each ends in it.
    text: str
    ends: Sequence[int]


@lru_cache(maxsize=4)
def _searchable(text: str) -> _Searchable:
    squeezed = list(map(_squeezed, plain := text.split("\n")))
    return _Searchable(plain, squeezed, "".join(squeezed), list(accumulate(map(len, squeezed))))


def _in_texts(finding: Finding, after: str | None, before: str | None) -> Finding:
    if not _squeezed(finding.quote):
        plain = (after or "").split("\n")
        line = finding.line if after and finding.line and finding.line <= len(plain) else None
        code = _excerpt(plain, line, line, is_quoted=False) if line else ()
        return finding._replace(located=True, line=line, code=code)
    texts = [(_searchable(text), sign) for text, sign in ((after, "-"), (before, "+")) if text]
    bare, near = _COMMENT.sub("", finding.quote), finding.line or 0
    ways = [(_find, quote, m) for quote in (finding.quote, bare) for m in (None, *_MARGINS)]
    for find, quote, margin in [*ways, *((_find_half, bare, m) for m in _MARGINS)]:
        for lines, other_sign in texts:
            if span := find(lines, _pieces(quote, margin, other_sign), near):
                return finding._replace(
                    located=True,
                    line=span[0],
                    code=_excerpt(lines.plain, *span, is_quoted=True),
                    is_removed=other_sign == "+",
                    has_twin=lines.squeezed.count(lines.squeezed[span[0] - 1]) > 1,
                )
    return finding


def _pieces(quote: str, margin: re.Pattern[str] | None, other_sign: str) -> list[list[str]]:
    """Returns the quote's runs of lines. With a margin, the other side's lines are left out."""
    if margin is None:
        return [[whole]] if (whole := _squeezed(quote)) else []
    lines = []
    for line in re.sub(r"(?m)^\s*(```.*|@@.*)$", "", quote).strip("`").split("\n"):
        found = margin.match(line)
        if found and found[1] != other_sign:
            lines.append(_squeezed(line[found.end() :].strip("`")))
    runs = (run.split() for run in re.split(r"\.\.\.|…", "\n".join(lines)))
    return [run for run in runs if run]


def _find(lines: _Searchable, runs: Sequence[Sequence[str]], near: int) -> tuple[int, int] | None:
    """Returns the first and last line of the match that is nearest to the line that was named."""
    pieces, text, ends = list(map("".join, runs)), lines.text, lines.ends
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


def _find_half(
    lines: _Searchable, runs: Sequence[Sequence[str]], near: int
) -> tuple[int, int] | None:
    """Returns the place of one of the quote's lines, if half of them are there, in any order."""
    quoted = [line for run in runs for line in run][:_MOST_LINES]
    telling = [line for line in quoted if len(line) >= _TELLING]
    asked = telling or quoted
    spans = [span for line in asked if (span := _find(lines, [[line]], near))]
    if not spans or len(spans) < (len(asked) / 2 if telling else max(2, len(asked))):
        return None
    return next((span for span in spans if span[0] == near), spans[0])


def _excerpt(lines: Sequence[str], first: int, last: int, *, is_quoted: bool) -> list[CodeLine]:
    end = min(len(lines) - (not lines[-1]), last + _AROUND, first + _MOST_LINES)
    return [
        CodeLine(n, lines[n - 1][:_LONGEST_LINE], is_quoted and first <= n <= last)
        for n in range(max(1, first - _AROUND), end + 1)
    ]


def _squeezed(text: str) -> str:
    """Drops the spacing, and unifies the quotation marks, which models swap or escape twice."""
    return re.sub(r"\\?[\"'‘’“”]", '"', "".join(text.split()))
