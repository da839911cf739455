"""Takes changes back, or brings them back: all of them, or nothing.

Each step is on record, with both versions of each file, before its first file is written. So the
next undo or redo reverses exactly that, or finishes it if it was cut short.
"""

import os
import shutil
import stat
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from agentroom.engine.changes import recording, snapshots
from agentroom.engine.changes.copies import Copies, open_copies
from agentroom.engine.changes.merge import OverlapError, net_change, reverted
from agentroom.engine.changes.selection import Selection, select
from agentroom.engine.changes.threads import update_thread
from agentroom.engine.config.schema import Config
from agentroom.engine.store import changes, events
from agentroom.engine.store.changes import Change
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.changes import Diffstat, FileChange, UndoState, Version, diffstat_of
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import joined, listed, one_line, quoted

_FILES_NAMED = 8
_UNCHANGED = "Nothing was changed."
# Beside its target, so that one rename puts a whole file in place.
_DRAFT = ".agentroom-undo"
_ENDS_AS = {UndoState.UNDOING: UndoState.UNDONE, UndoState.REDOING: UndoState.REDONE}


class Undone(NamedTuple):
    selection: Selection
    is_redo: bool
    # Of what happens to the files.
    stat: Diffstat
    gaps: list[str]

    @property
    def question(self) -> str:
        verb = "Bring back" if self.is_redo else "Undo"
        files = self.stat.table.split("\n")
        if files[_FILES_NAMED + 1 :]:
            files[_FILES_NAMED:] = [f"and {self.stat.files - _FILES_NAMED} more"]
        opening = f"{verb} {self.selection.name}? Later edits are kept. These files change:"
        return joined("\n", [opening, *(f"  {one_line(line)}" for line in files), *self.gaps])

    @property
    def text(self) -> str:
        verb = "Brought back" if self.is_redo else "Undid"
        return f"{verb} {self.selection.name}: {self.stat.text}."


class _UndoStep(NamedTuple):
    change: Change
    top: str
    state: UndoState
    files: Sequence[FileChange]
    # What the next undo or redo is to reverse. None if it finishes a step that is on record.
    record: Sequence[FileChange] | None
    # Shared by a checkout's steps: how each file was when it was last read or written.
    stamps: dict[str, object]


def undo(
    room: Room, config: Config, selection: Selection, *, redo: bool = False, dry_run: bool = False
) -> Undone:
    recording.end_abandoned(room, config)
    with open_copies(config.db, lambda: None) as copies, ExitStack() as locks:
        tops = sorted({each.top for each in room.read(select, selection).changes})
        for top in tops:
            locks.enter_context(copies.checkout(recording.real_top(config, top)))
        made, gaps = room.read(select, selection)
        steps: list[_UndoStep] = []
        for top in tops:
            real = recording.real_top(config, top)
            here = [each for each in made if each.top == top]
            steps += _plan(copies, real, here if redo else here[::-1], redo=redo)
        if not steps:
            raise AgentroomError(_nothing_to_do(selection, made, redo=redo))
        if not redo and not any(step.files or step.record is None for step in steps):
            raise AgentroomError(
                f"The files no longer have the change of {selection.name}. {_UNCHANGED}"
            )
        room.read(_require_rest, {step.top for step in steps})
        for step in () if dry_run else steps:
            _carry_out(room, copies, step)
        for thread in () if dry_run else {step.change.turn.thread for step in steps}:
            if thread:
                update_thread(room, copies, thread)
        net = (
            net_change(copies, [step.files for step in steps if step.top == top])
            for top in dict.fromkeys(step.top for step in steps)
        )
        stat = diffstat_of([diff for files in net for diff in copies.diffs(files)])
    return Undone(selection, redo, stat, gaps)


def _plan(copies: Copies, top: str, made: Sequence[Change], *, redo: bool) -> list[_UndoStep]:
    """Tries it all in memory."""
    if not os.path.isdir(top):
        raise AgentroomError(f"{top} is gone. {_UNCHANGED}")
    wanted = UndoState.REDOING if redo else UndoState.UNDOING
    paths = {file.path for each in made for file in each.last_step}
    stamps = {path: _stamp(Path(top, path)) for path in paths}
    present = dict.fromkeys(paths) | snapshots.versions_at(
        copies, top, snapshots.files_at(top, paths)
    )
    steps = []

    def reverse(change: Change, files: Sequence[FileChange]) -> list[FileChange]:
        step, overlaps = [], []
        for file in files:
            try:
                target = reverted(copies, file, present[file.path])
                step.append(FileChange(file.path, present[file.path], target))
            except OverlapError:
                overlaps.append(file.path)
        present.update({file.path: file.new for file in step})
        overlaps += [f.path for f in step if f.new and _is_in_the_way(top, f.path, present)]
        if overlaps:
            names = listed([*map(quoted, overlaps[:5]), *(["others"] if overlaps[5:] else [])])
            raise AgentroomError(
                f"A later edit overlaps the change of turn {change.turn.id}, in {names}. "
                f"{_UNCHANGED} Take that edit back first, or see: agentroom diff {change.turn.id}"
            )
        return [file for file in step if file.old != file.new]

    for change in made:
        if (state := change.turn.change.undo) in _ENDS_AS:
            rest = reverse(change, _backwards(change.last_step))
            steps.append(_UndoStep(change, top, state, rest, None, stamps))
    for change in made:
        state = change.turn.change.undo
        if (state in (UndoState.UNDOING, UndoState.UNDONE)) == redo:
            files = reverse(change, change.last_step)
            # A file that needs no write now may need one the next time.
            record = {file.path: file for file in [*_backwards(change.last_step), *files]}
            steps.append(_UndoStep(change, top, wanted, files, list(record.values()), stamps))
    return steps


def _backwards(files: Sequence[FileChange]) -> list[FileChange]:
    return [FileChange(path, new, old) for path, old, new in files]


def _stamp(path: Path) -> object:
    with suppress(OSError):
        if not stat.S_ISDIR((status := path.lstat()).st_mode):
            return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _is_in_the_way(top: str, path: str, present: Mapping[str, Version | None]) -> bool:
    """A file or a link where it needs a folder, or something of no change where it is to be."""
    for parent in map(str, PurePath(path).parents[-2::-1]):
        there = Path(top, parent)
        if present.get(parent):
            return True
        if not there.is_dir() or there.is_symlink():
            return parent not in present and os.path.lexists(there)
    whole = Path(top, path)
    if whole.is_symlink() or not whole.exists():
        return False
    if not whole.is_dir():
        return not snapshots.files_at(top, [path])
    inside = (each for each in whole.rglob("*") if each.is_symlink() or not each.is_dir())
    return any(present.get(str(each.relative_to(top)), True) for each in inside)


def _require_rest(tx: Transaction, tops: set[str]) -> None:
    for turn, folder in changes.work_in_folders(tx):
        for top in tops:
            if Path(os.path.realpath(folder)).is_relative_to(top):
                raise AgentroomError(
                    f"Turn {turn.id} of {turn.agent} is running in {top}. {_UNCHANGED} "
                    f"Wait, or run: agentroom stop {turn.agent}"
                )


def _carry_out(room: Room, copies: Copies, step: _UndoStep) -> None:
    turn = step.change.turn
    ready = copies.unpack({file.path: file.new for file in step.files})
    if step.record is not None:
        room.write(changes.note_undo, turn.id, step.state, step.record)
    for file in sorted(step.files, key=lambda file: file.new is not None):
        try:
            target = Path(step.top, file.path)
            if _stamp(target) not in (step.stamps[file.path], *([] if file.old else [None])):
                raise OSError(0, "It was saved just now")
            _write(step.top, ready, file)
            step.stamps[file.path] = _stamp(target)
        except OSError as error:
            raise AgentroomError(
                f"{quoted(file.path)}: {error.strerror}. Turn {turn.id} is {step.state.label}, "
                "and nothing is lost. To finish, do the same again."
            ) from None

    def finish(tx: Transaction) -> None:
        changes.note_undo(tx, turn.id, _ENDS_AS[step.state])
        text = f"turn {turn.id} of {turn.agent} is {_ENDS_AS[step.state]}"
        events.record(tx, EventKind.UNDO, text=text)

    room.write(finish)


def _write(top: str, ready: str, file: FileChange) -> None:
    target = Path(top, file.path)
    if file.new is None:
        target.unlink(missing_ok=True)
        with suppress(OSError):
            for parent in PurePath(file.path).parents[:-1]:
                os.rmdir(Path(top, parent))
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    (draft := target.with_name(_DRAFT)).unlink(missing_ok=True)
    if stat.S_ISLNK(file.new.mode):
        draft.symlink_to(os.readlink(Path(ready, file.path)))
    else:
        draft.touch(0o600)
        shutil.copyfile(Path(ready, file.path), draft)
        with suppress(OSError):
            owner = (target if target.is_file() else target.parent).stat()
            os.chown(draft, owner.st_uid, owner.st_gid)
        draft.chmod(stat.S_IMODE(file.new.mode))
    if target.is_dir() and not target.is_symlink():
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)
    draft.replace(target)


def _nothing_to_do(selection: Selection, made: Sequence[Change], *, redo: bool) -> str:
    name = selection.name.capitalize()
    if not made:
        return f"{name} changed no file."
    if redo:
        return f"{name} is not undone, so there is nothing to bring back."
    return f"{name} is undone already. To bring it back: agentroom redo {selection.words}"
