"""What a thread's turns have changed together, kept from one turn to the next."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from agentroom.engine.changes.copies import Copies
from agentroom.engine.changes.merge import net_change
from agentroom.engine.files import replacing
from agentroom.engine.processes.git import GitError
from agentroom.engine.store import changes
from agentroom.engine.store.changes import FILE, Change
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.changes import FileChange, diffstat_of

ByCheckout = Mapping[str, Sequence[FileChange]]
# A turn's id, its start, and what its undo has left. A room that is restored from a copy gives the
# same ids again.
_Started = tuple[int, float, str]


def together(copies: Copies, made: Sequence[Change], before: ByCheckout) -> ByCheckout:
    """Adds the changes that are not undone to what earlier turns have come to."""
    found = dict(before)
    for top in dict.fromkeys(each.top for each in made):
        here = [each.in_effect for each in made if each.top == top]
        found[top] = net_change(copies, [found.get(top, ()), *here])
    return found


def update_thread(room: Room, copies: Copies, thread: int) -> None:
    """Stores the size of the thread's change. It reads only the turns that its notes lack."""

    def add(turns: Sequence[_Started], before: ByCheckout) -> ByCheckout:
        made = room.read(Transaction.all, changes.of_turns([each[0] for each in turns]))
        return together(copies, made, before)

    # A prune empties this folder, when it frees the merged copies that the notes name.
    notes = Path(copies.folder, "checkouts", f"thread-{thread}.json")
    started, unfinished = room.read(changes.in_effect, thread)
    # A turn that is still being recorded will take its place before those that began after it.
    settled = [each for each in started if unfinished is None or each[0] < unfinished]
    noted, net = _read(notes)
    if noted != settled[: len(noted)]:
        noted, net = [], {}
    # The copies of its earlier turns may have been deleted by hand.
    with suppress(GitError):
        net = add(settled[len(noted) :], net)
        _write(notes, settled, net)
        net = add(started[len(settled) :], net)
        diffs = [diff for files in net.values() for diff in copies.diffs(files)]
        room.write(changes.set_thread_stat, thread, diffstat_of(diffs))


def _read(notes: Path) -> tuple[list[_Started], ByCheckout]:
    try:
        stored = json.loads(notes.read_text())
    except (FileNotFoundError, ValueError):
        return [], {}
    net = {top: list(map(FILE.from_json, files)) for top, files in stored["net"].items()}
    return list(map(tuple, stored["turns"])), net


def _write(notes: Path, turns: Sequence[_Started], net: ByCheckout) -> None:
    stored = {top: list(map(FILE.to_json, files)) for top, files in net.items()}
    with replacing(str(notes), is_synced=False) as draft:
        draft.write(json.dumps({"turns": turns, "net": stored}).encode())
