"""A diff as a row of entries: its files' lines, with findings and comments below theirs."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.style import Style

from agentroom.engine.values.changes import DiffLine, FileDiff, diff_lines
from agentroom.engine.values.reviews import CodeLine, Comment, Finding, Severity
from agentroom.engine.values.text import joined
from agentroom.tui.render import markdown
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph

# An entry must fit the pane, which scrolls by entries. The pager has the rest.
_MOST_CHARACTERS = 500
_MOST_NOTE_LINES = 10
_MOST_QUOTED = 3
# A review keeps no more of a line.
_COMPARED = 300
_AROUND = 2

Remark = Finding | Comment


class Note(NamedTuple):
    remark: Remark
    # Otherwise it stands below its file's name, or at the top.
    is_at_its_line: bool


Entry = DiffLine | FileDiff | Note


class Diff:
    """It is slow to make for a large diff, and quick to draw."""

    def __init__(
        self,
        files: Sequence[FileDiff] = (),
        caveats: Sequence[str] = (),
        remarks: Sequence[Remark] = (),
    ) -> None:
        self.files, self.caveats, self.remarks = files, caveats, remarks
        by_file = defaultdict[str, list[Remark]](list)
        for remark in remarks:
            by_file[remark.file].append(remark)
        parts = [
            list(_entries(file, [*by_file.pop(file.path, ()), *by_file.pop(file.old_path, ())]))
            for file in files
        ]
        self.entries: list[Entry] = [DiffLine("", caveat) for caveat in caveats]
        self.entries += [Note(each, False) for own in by_file.values() for each in own]
        # These are places in `entries`.
        self.file_starts: list[int] = []
        for part in parts:
            self.file_starts.append(len(self.entries))
            self.entries += part
        self.hunk_starts: list[int] = []
        self.note_places: list[int] = []
        highest = 0
        for place, entry in enumerate(self.entries):
            if isinstance(entry, Note):
                self.note_places.append(place)
            elif isinstance(entry, DiffLine):
                highest = max(highest, entry.new or entry.old or 0)
                self.hunk_starts += [place] if entry.sign == "@" else []
        self._digits = len(str(highest))

    @property
    def first_change(self) -> int:
        signs = (each.sign if isinstance(each, DiffLine) else "" for each in self.entries)
        return next((place for place, sign in enumerate(signs) if sign in ("+", "-")), 0)

    def file_at(self, place: int) -> int:
        return max(0, bisect_right(self.file_starts, place) - 1)

    def place_of(self, remark: Remark | None) -> int:
        notes = ((place, self.entries[place]) for place in self.note_places)
        return next((at for at, n in notes if isinstance(n, Note) and n.remark == remark), 0)

    def comment_at(self, place: int) -> Comment | None:
        """Returns the comment that is there, or else an empty one on that line of code."""
        entry = self.entries[place]
        if isinstance(entry, Note):
            if isinstance(entry.remark, Comment):
                return entry.remark
            return self.comment_at(place - 1) if entry.is_at_its_line else None
        if not isinstance(entry, DiffLine) or not (number := entry.new or entry.old):
            return None
        for later in self.entries[place + 1 : place + 1 + len(self.remarks)]:
            if not isinstance(later, Note):
                break
            if isinstance(later.remark, Comment):
                return later.remark
        file = self.files[self.file_at(place)]
        is_removed, lines = entry.sign == "-", list(diff_lines(file.patch or ""))
        code = [
            CodeLine(at, lines[own].text[:_COMPARED], at == number)
            for at, own in _side(lines, is_removed).items()
            if abs(at - number) <= _AROUND
        ]
        return Comment(file.path, number, is_removed, tuple(code))

    def paragraphs(self, entry: Entry, palette: Palette) -> list[Paragraph]:
        if isinstance(entry, Note):
            return _note(entry, " " * (self._digits + 1), palette)
        if isinstance(entry, FileDiff):
            return [Paragraph(f"{entry.label}  {entry.figures}", palette.strong, fill=palette.code)]
        text = _cut(entry.text.removesuffix("\r"))
        if not (number := entry.new or entry.old):
            ink = palette.accent if entry.sign == "@" else palette.muted
            return [Paragraph(text, ink, is_one_line=entry.sign == "@")]
        ink = {"+": palette.good, "-": palette.bad}.get(entry.sign, palette.text)
        lead = ((f"{number:>{self._digits}} ", palette.muted), (entry.sign, ink))
        return [Paragraph(text, ink, (" " * (self._digits + 2), ink), lead=lead)]


def finding_ink(finding: Finding, palette: Palette) -> Style:
    if not finding.is_open:
        return palette.muted
    return palette.bad if finding.severity is Severity.HIGH else palette.warning


def _entries(file: FileDiff, remarks: Sequence[Remark]) -> Iterator[Entry]:
    lines = list(diff_lines(file.patch or "It is too large to show here."))
    below = defaultdict[int | None, list[Note]](list)
    for remark in remarks:
        place = _place_among(lines, remark)
        below[place].append(Note(remark, place is not None))
    yield file
    yield from below.pop(None, ())
    for place, line in enumerate(lines):
        # Git's own words for a new file say no more than its one hunk.
        if line.sign or not (file.added and line.text == "new file mode 100644"):
            yield line
        yield from below.get(place, ())
    yield DiffLine("", "")


def _side(lines: Sequence[DiffLine], is_old: bool) -> dict[int, int]:
    """Returns the place of each line of the old or the new file, by its number."""
    numbers = (line.old if is_old else line.new for line in lines)
    return {number: place for place, number in enumerate(numbers) if number}


def _place_among(lines: Sequence[DiffLine], remark: Remark) -> int | None:
    """Returns the place of the last line that a remark is about, if that is the code that it saw.

    Code that has moved, or that has a twin, is known by the lines around it too.
    """
    side = _side(lines, remark.is_removed)
    own = [each for each in remark.code if each.is_quoted]
    own = own or [each for each in remark.code if each.number == remark.line]

    def matching(code: Sequence[CodeLine], shift: int) -> list[int]:
        """Returns the places of those lines that the diff has, or none if one of them differs."""
        shown = [(side[at], each.text) for each in code if (at := each.number + shift) in side]
        is_same = all(lines[at].text[:_COMPARED].split() == text.split() for at, text in shown)
        return [at for at, _ in shown] if is_same else []

    is_plain = isinstance(remark, Finding) and not remark.has_twin and remark.quoted_code
    if (found := matching(own, 0)) and (is_plain or matching(remark.code, 0)):
        return found[-1]
    moved = [
        found[-1]
        for shift in (number - own[0].number for number in side if own)
        if len(found := matching(own, shift)) == len(own)
        and len(matching(remark.code, shift)) >= min(len(remark.code), len(own) + _AROUND)
    ]
    return moved[0] if len(moved) == 1 else None


def _note(note: Note, indent: str, palette: Palette) -> list[Paragraph]:
    remark = note.remark
    if isinstance(remark, Comment):
        ink, title, facts, words = palette.accent, "Your comment", "not sent yet", remark.text
    else:
        ink, title = finding_ink(remark, palette), f"{remark.severity}: {remark.title}"
        facts, words = remark.facts, remark.why if remark.is_open else ""
    bar = (f"{indent}┃ ", ink)
    where = not note.is_at_its_line and f"at {remark.place}"
    code = _quoted(remark)[:_MOST_QUOTED] if where else []
    body = _cut(words.strip()).split("\n")
    body[_MOST_NOTE_LINES:] = ["…"] if body[_MOST_NOTE_LINES:] else []
    return [
        Paragraph(_cut(title), ink + Style(bold=True), bar),
        *(Paragraph(line, palette.muted, (f"{bar[0]}> ", ink), is_one_line=True) for line in code),
        *(markdown.rendered("\n".join(body), bar, palette) if words.strip() else ()),
        Paragraph(joined(" · ", [facts, where]), palette.muted, bar),
    ]


def _quoted(remark: Remark) -> list[str]:
    """Returns the code that a remark is about, for a note that does not stand below that code."""
    own = [line.text.strip() for line in remark.code if line.is_quoted]
    return own or (remark.quote.strip().splitlines() if isinstance(remark, Finding) else [])


def _cut(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"
