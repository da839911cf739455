"""Takes changes back, or brings them back: all of them, or nothing.

Each step is on record, with both versions of each file, before its first file is written. So the
next undo or redo reverses exactly that, or finishes it if it was cut short.
"""

import os
import shutil
import stat
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from agentroom.engine.changes import recording
from agentroom.engine.changes.copies import Copies, open_copies
from agentroom.engine.changes.merge import net_change
from agentroom.engine.changes.selection import Selection, select
from agentroom.engine.changes.threads import update_thread
from agentroom.engine.changes.undo_plan import (
    ENDS_AS,
    UndoStep,
    left_text,
    plan,
    stamp_of,
)
from agentroom.engine.config.schema import Config
from agentroom.engine.store import changes, events
from agentroom.engine.store.changes import Change
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.changes import (
    FileChange,
    FileDiff,
    diffstat_of,
)
from agentroom.engine.values.errors import UNCHANGED, AgentroomError, UsageError
from agentroom.engine.values.text import counted, joined, one_line, quoted, some_of

_FILES_NAMED = 8
# Beside its target, so that one rename puts a whole file in place.
_DRAFT = ".agentroom-undo"


class Undone(NamedTuple):
    selection: Selection
    is_redo: bool
    # Of what happens to the files.
    diffs: Sequence[FileDiff]
    gaps: list[str]
    # Sentences that name the files that stay as they are, and say why.
    left: list[str]

    @property
    def opening(self) -> str:
        verb = "Bring back" if self.is_redo else "Undo"
        files = counted(len(self.diffs), "file")
        return f"{verb} {self.selection.name}? Later edits are kept. It changes {files}:"

    @property
    def question(self) -> str:
        files = diffstat_of(self.diffs).table.split("\n")
        if files[_FILES_NAMED + 1 :]:
            files[_FILES_NAMED:] = [f"and {len(self.diffs) - _FILES_NAMED} more"]
        table = (f"  {one_line(line)}" for line in files)
        return joined("\n", [self.opening, *table, *self.left, *self.gaps])

    @property
    def text(self) -> str:
        verb = "Brought back" if self.is_redo else "Undid"
        done = f"{verb} {self.selection.name}: {diffstat_of(self.diffs).text}."
        return " ".join([done, *self.left])


def undo(
    room: Room,
    config: Config,
    selection: Selection,
    *,
    redo: bool = False,
    dry_run: bool = False,
    without: Collection[str] = (),
) -> Undone:
    """Undoes a change, except in the paths of `without`, which are from the top of its checkout."""
    recording.end_abandoned(room, config)
    with open_copies(config.db, lambda: None) as copies, ExitStack() as locks:
        tops = sorted({each.top for each in room.read(select, selection).changes})
        for top in tops:
            locks.enter_context(copies.checkout(recording.real_top(config, top)))
        made, gaps = room.read(select, selection)
        steps: list[UndoStep] = []
        for top in tops:
            real = recording.real_top(config, top)
            here = [each for each in made if each.top == top]
            steps += plan(copies, real, here if redo else here[::-1], without, redo=redo)
        if not steps:
            raise AgentroomError(_nothing_to_do(selection, made, redo=redo))
        left = left_text(steps, redo=redo)
        if (left or not redo) and not any(step.files or step.record is None for step in steps):
            why = left or [f"The files no longer have the change of {selection.name}."]
            raise AgentroomError(" ".join([*why, UNCHANGED]))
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
        diffs = [diff for files in net for diff in copies.diffs(files)]
    return Undone(selection, redo, diffs, gaps, left)


def paths_named(room: Room, config: Config, selection: Selection, names: Iterable[str]) -> set[str]:
    """Returns the changed files at or below each name, which is from here or from the top."""
    made, paths = room.read(select, selection).changes, set[str]()
    files = [(recording.real_top(config, c.top), file.path) for c in made for file in c.files]
    for name in names:
        folder, last = os.path.split(os.path.abspath(name))
        here, from_top = PurePath(os.path.realpath(folder), last), os.path.normpath(name)
        found = {path for top, path in files if PurePath(top, path).is_relative_to(here)}
        found = found or {path for _, path in files if PurePath(path).is_relative_to(from_top)}
        if files and not (found and name):
            changed = some_of(list(dict.fromkeys(path for _, path in files)), 10)
            raise UsageError(
                f"--without {quoted(name)} matches none of the changed files: {changed}."
            )
        paths |= found
    return paths


def _require_rest(tx: Transaction, tops: set[str]) -> None:
    for turn, folder in changes.work_in_folders(tx):
        for top in tops:
            if Path(os.path.realpath(folder)).is_relative_to(top):
                raise AgentroomError(
                    f"Turn {turn.id} of {turn.agent} is running in {top}. {UNCHANGED} "
                    f"Wait, or run: agentroom stop {turn.agent}"
                )


def _carry_out(room: Room, copies: Copies, step: UndoStep) -> None:
    turn = step.change.turn
    ready = copies.unpack({file.path: file.new for file in step.files})
    if step.record is not None:
        room.write(changes.note_undo, turn.id, step.state, step.record)
    for file in sorted(step.files, key=lambda file: file.new is not None):
        try:
            target = Path(step.top, file.path)
            if stamp_of(target) not in (step.stamps[file.path], *([] if file.old else [None])):
                raise OSError(0, "It was saved just now")
            _write(step.top, ready, file)
            step.stamps[file.path] = stamp_of(target)
        except OSError as error:
            raise AgentroomError(
                f"{quoted(file.path)}: {error.strerror}. Turn {turn.id} is {step.state.label}, "
                "and nothing is lost. To finish, do the same again."
            ) from None

    def finish(tx: Transaction) -> None:
        changes.note_undo(tx, turn.id, ENDS_AS[step.state])
        text = f"turn {turn.id} of {turn.agent} is {ENDS_AS[step.state]}"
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
