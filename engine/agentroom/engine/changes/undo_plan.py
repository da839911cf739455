"""Works out what an undo or a redo would write, and which files it leaves as they are."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from agentroom.engine.changes import ignored, snapshots
from agentroom.engine.changes.copies import Copies
from agentroom.engine.changes.differences import with_moves
from agentroom.engine.changes.merge import OverlapError, reverted
from agentroom.engine.store.changes import Change
from agentroom.engine.values.changes import (
    FileChange,
    Stay,
    UndoState,
    Version,
)
from agentroom.engine.values.errors import UNCHANGED, Advice, AgentroomError
from agentroom.engine.values.text import encodable, listed, quoted, some_of

ENDS_AS = {UndoState.UNDOING: UndoState.UNDONE, UndoState.REDOING: UndoState.REDONE}
# What is said of the files that stay as they are.
_WHY = {
    Stay.NOT_THE_AGENTS: "Kept as it is, since none of the agent's tool calls wrote it: {}.",
    Stay.ONLY_COPY: "Kept as it is, since it is older than the turn and may be the only copy: {}.",
}
_ASKED = "Left out: {}."
_IGNORED = "Kept as it is, since git ignores it and it has changed again: {}."
_MOVED = "Kept as it is, since it was moved to or from a file that stays: {}."


class UndoOverlapError(AgentroomError):
    def __init__(self, turn: int, paths: Sequence[str]) -> None:
        names = listed([*map(quoted, paths[:5]), *(["others"] if paths[5:] else [])])
        super().__init__(
            f"A later edit overlaps the change of turn {turn}, in {names}.",
            Advice(
                f"{UNCHANGED} Take that edit back first, leave the file out with --without, "
                f"or see: agentroom diff {turn}"
            ),
        )
        self.paths = paths


class UndoStep(NamedTuple):
    change: Change
    top: str
    state: UndoState
    files: Sequence[FileChange]
    # What the next undo or redo is to reverse. None if it finishes a step that is on record.
    record: Sequence[FileChange] | None
    # Shared by a checkout's steps: how each file was when it was last read or written.
    stamps: dict[str, object]
    # The paths that it leaves as they are, each with the reason.
    left: Mapping[str, str]


def plan(
    copies: Copies, top: str, made: Sequence[Change], without: Collection[str], *, redo: bool
) -> list[UndoStep]:
    """Tries it all in memory."""
    if not os.path.isdir(top):
        raise AgentroomError(f"{top} is gone. {UNCHANGED}")
    wanted = UndoState.REDOING if redo else UndoState.UNDOING
    paths = {file.path for each in made for file in each.last_step}
    stamps = {path: stamp_of(Path(top, path)) for path in paths}
    present = dict.fromkeys(paths) | snapshots.versions_at(copies, top, paths)
    steps = []

    def reverse(
        change: Change, files: Sequence[FileChange]
    ) -> tuple[list[FileChange], dict[str, str]]:
        step, overlaps = [], []
        for file in (file for file in files if not file.stay):
            try:
                target = reverted(copies, file, present[file.path])
                step.append(file._replace(old=present[file.path], new=target))
            except OverlapError:
                overlaps.append(file.path)
        left = _left(copies, top, files, overlaps, without)
        step = [file for file in step if file.path not in left]
        present.update({file.path: file.new for file in step})
        spelled = snapshots.spelling_in(top)
        overlaps += [
            f.path for f in step if f.new and _is_in_the_way(top, spelled, f.path, present)
        ]
        if overlaps := [path for path in overlaps if path not in left]:
            raise UndoOverlapError(change.turn.id, overlaps)
        return [file for file in step if file.old != file.new], left

    for change in made:
        if (state := change.turn.change.undo) in ENDS_AS:
            rest, left = reverse(change, _backwards(change.last_step))
            steps.append(UndoStep(change, top, state, rest, None, stamps, left))
    for change in made:
        state = change.turn.change.undo
        if (state in (UndoState.UNDOING, UndoState.UNDONE)) == redo:
            files, left = reverse(change, change.last_step)
            # A file that needs no write now may need one the next time.
            record = {file.path: file for file in [*_backwards(change.last_step), *files]}
            marked = [_marked(file, is_left=file.path in left) for file in record.values()]
            steps.append(UndoStep(change, top, wanted, files, marked, stamps, left))
    return steps


def _left(
    copies: Copies,
    top: str,
    files: Sequence[FileChange],
    overlaps: Collection[str],
    without: Collection[str],
) -> dict[str, str]:
    """Returns the paths that are to stay as they are, each with what is said of it."""
    left: dict[str, str] = {}
    for file in files:
        if file.stay:
            left |= {file.path: _WHY[file.stay]} if file.stay in _WHY else {}
        elif file.path in without or encodable(file.path) in without:
            left[file.path] = _ASKED
        # A log or a report is rewritten all the time, and must not stand in the way of the rest.
        elif file.is_ignored and (file.path in overlaps or ignored.is_open(top, file.path)):
            left[file.path] = _IGNORED
    # Half a move would delete the file, or double it.
    return left | dict.fromkeys(sorted(with_moves(copies, files, set(left)) - left.keys()), _MOVED)


def _backwards(files: Sequence[FileChange]) -> list[FileChange]:
    return [file._replace(old=file.new, new=file.old) for file in files]


def _marked(file: FileChange, *, is_left: bool) -> FileChange:
    return file if file.stay in _WHY else file._replace(stay=Stay.LEFT_OUT if is_left else None)


def left_text(steps: Iterable[UndoStep], *, redo: bool) -> list[str]:
    left = {path: why for step in steps for path, why in step.left.items()}
    return [
        why.format(some_of([encodable(path) for path in left if left[path] == why]))
        for why in dict.fromkeys(left.values())
        if not (redo and why in _WHY.values())
    ]


def stamp_of(path: Path) -> object:
    with suppress(OSError):
        if not stat.S_ISDIR((status := path.lstat()).st_mode):
            return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _is_in_the_way(
    top: str, spelled: Callable[[str], str], path: str, present: Mapping[str, Version | None]
) -> bool:
    """Tells whether something outside the change blocks the path, or one of its folders."""
    for parent in map(str, PurePath(path).parents[-2::-1]):
        there = Path(top, parent)
        if present.get(parent):
            return True
        if not there.is_dir() or there.is_symlink():
            return parent not in present and os.path.lexists(there)
    whole, other = Path(top, path), spelled(path)
    # The disk ignores case, and has it under another name.
    if other != path and snapshots.files_at(top, [other]):
        return bool(present.get(other, True))
    if whole.is_symlink() or not whole.exists():
        return False
    if not whole.is_dir():
        return not snapshots.files_at(top, [path])
    inside = (each for each in whole.rglob("*") if each.is_symlink() or not each.is_dir())
    return any(present.get(str(each.relative_to(top)), True) for each in inside)
