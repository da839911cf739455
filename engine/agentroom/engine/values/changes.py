"""A change: the difference in a folder's files between a turn's start and its end."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from agentroom.engine.values.secret_files import has_secret_name
from agentroom.engine.values.text import counted, joined, one_line

_FILES_LISTED = 40
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class Version(NamedTuple):
    """What is at a path."""

    # Its type and its permissions, as `stat` gives them.
    mode: int
    blob: str


class Stay(StrEnum):
    """Why an undo or a redo leaves a file as it is."""

    NOT_THE_AGENTS = "not_the_agents"
    # It was moved here from a place that is not recorded.
    ONLY_COPY = "only_copy"
    # The last undo or redo left it out, so the next has nothing to reverse.
    LEFT_OUT = "left_out"


class FileChange(NamedTuple):
    path: str
    # None where there is no file.
    old: Version | None
    new: Version | None
    is_ignored: bool = False
    # It is ignored, or its text came from a file that is withheld.
    is_private: bool = False
    stay: Stay | None = None

    @property
    def is_withheld(self) -> bool:
        """Says whether its text is for the human's eyes alone."""
        return self.is_private or has_secret_name(self.path)


class Snapshot(NamedTuple):
    """A checkout at one moment."""

    tree: str
    # Git keeps only whether a file is executable. These are the modes of a new file and of a new
    # program, and those of the files that differ from them.
    usual_modes: Sequence[int]
    other_modes: Mapping[str, int]
    # The folders that are repositories of their own.
    repositories: Sequence[str]
    # By the file system's clock.
    taken_ns: int
    # The small files that git ignores.
    ignored_tree: str = ""


class FileDiff(NamedTuple):
    path: str
    # The same, unless it was renamed.
    old_path: str
    added: int
    removed: int
    is_binary: bool
    # Its part of the patch. None if there was no room for it.
    patch: str | None = None

    @property
    def label(self) -> str:
        return self.path if self.path == self.old_path else f"{self.old_path} → {self.path}"

    @property
    def is_of_secrets(self) -> bool:
        return has_secret_name(self.path) or has_secret_name(self.old_path)

    @property
    def figures(self) -> str:
        return "binary" if self.is_binary else f"+{self.added} −{self.removed}"

    def withheld(self) -> "FileDiff":
        name = one_line(self.label)
        return self._replace(patch=f"[Private, so its text is left out: {name} {self.figures}]\n")


class Diffstat(NamedTuple):
    files: int = 0
    added: int = 0
    removed: int = 0
    # A line a file.
    table: str = ""

    @property
    def text(self) -> str:
        if not self.files:
            return "no changes"
        return f"{counted(self.files, 'file')} +{self.added} −{self.removed}"


def diffstat_of(diffs: Sequence[FileDiff]) -> Diffstat:
    table = [f"{each.label} | {each.figures}" for each in diffs[:_FILES_LISTED]]
    more = len(diffs) - len(table)
    return Diffstat(
        len(diffs),
        sum(each.added for each in diffs),
        sum(each.removed for each in diffs),
        joined("\n", [*table, more and f"and {more} more"]),
    )


class UndoState(StrEnum):
    """Of a change that a human has taken back. A kill can leave the first and the third."""

    UNDOING = "undoing"
    UNDONE = "undone"
    REDOING = "redoing"
    REDONE = "redone"

    @property
    def label(self) -> str:
        return {self.UNDOING: "partly undone", self.REDOING: "partly redone"}.get(self, self)


class TurnChange(NamedTuple):
    """What the ledger says of a turn's change."""

    # None if it was not recorded, and the note then says why, unless the turn could make none.
    stat: Diffstat | None = None
    note: str | None = None
    undo: UndoState | None = None

    @property
    def has_files(self) -> bool:
        return bool(self.stat and self.stat.files)

    @property
    def is_undone(self) -> bool:
        return self.undo in (UndoState.UNDONE, UndoState.REDOING)

    @property
    def text(self) -> str:
        if self.stat is None:
            return f"No diff. {self.note}" if self.note else ""
        return joined(", ", [self.stat.text, self.undo and self.undo.label])


class DiffLine(NamedTuple):
    # "+", "-" or " " for a line of the file, "@" where a hunk begins, and "" for a remark.
    sign: str
    text: str
    # In the file before the change, and after it.
    old: int | None = None
    new: int | None = None


def diff_lines(patch: str) -> Iterator[DiffLine]:
    """Yields the lines of one file's patch, without the headings that repeat its name."""
    old = new = None
    for line in patch.removesuffix("\n").split("\n"):
        sign = line[:1] or " "
        if sign == "@" and (hunk := _HUNK.match(line)):
            old, new = int(hunk[1]), int(hunk[2])
            yield DiffLine("@", line)
        elif old is not None and new is not None and sign in "+- ":
            yield DiffLine(
                sign, line[1:], None if sign == "+" else old, None if sign == "-" else new
            )
            old, new = old + (sign != "+"), new + (sign != "-")
        elif line.startswith("diff "):
            old = new = None
        elif not line.startswith(("index ", "--- ", "+++ ", "similarity ")):
            yield DiffLine("", line)


class ThreadResult(NamedTuple):
    """What all of a thread's turns have come to."""

    # Without the changes that are undone. None if it has made none.
    stat: Diffstat | None = None
    # Its latest check.
    has_passed: bool | None = None

    @property
    def text(self) -> str:
        check = {True: "check passed", False: "check failed", None: ""}[self.has_passed]
        return joined(", ", [self.stat and self.stat.text, check])
