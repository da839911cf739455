"""Each turn's change: while it is recorded, once it is known, and as it is undone."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from agentroom.engine.store import ledger
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Query, Transaction
from agentroom.engine.values.changes import (
    Diffstat,
    FileChange,
    FileDiff,
    Snapshot,
    Stay,
    UndoState,
    Version,
)
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.turns import Turn

_VERSION = Record(Version, mode="mode", blob="blob")
FILE = Record(
    FileChange,
    path="path",
    old=_VERSION.at("old"),
    new=_VERSION.at("new"),
    is_ignored="is_ignored",
    is_private="is_private",
    stay=Field("stay", str, Stay),
)
SNAPSHOT = Record(
    Snapshot,
    tree="tree",
    usual_modes="usual_modes",
    other_modes=Field("other_modes", dict),
    repositories="repositories",
    taken_ns="taken_ns",
    ignored_tree="ignored_tree",
)
_DIFF = Record(
    FileDiff,
    path="path",
    old_path="old_path",
    added="added",
    removed="removed",
    is_binary="is_binary",
    patch="patch",
)
_WITH_TURN = "FROM changes JOIN turns ON id = turn"


class Recording(NamedTuple):
    """Of a turn whose end has not been looked at yet."""

    turn: int
    # Of its checkout, from the project's folder.
    top: str
    # The turns that have run there at the same time.
    shared_with: list[int]
    start: Snapshot


class Change(NamedTuple):
    turn: Turn
    top: str
    files: Sequence[FileChange]
    # What its latest undo or redo did, which the next one reverses. At first, the change itself.
    last_step: Sequence[FileChange]

    @property
    def in_effect(self) -> Sequence[FileChange]:
        """Returns its files, or if it is undone, those of the agent's that the undo has left."""
        if not self.turn.change.is_undone:
            return self.files
        left = {each.path for each in self.last_step if each.stay}
        return [f for f in self.files if f.path in left and f.stay is not Stay.NOT_THE_AGENTS]


class Excerpt(NamedTuple):
    """As much of a change as a prompt may hold, with no key in it."""

    turn: Turn
    diffs: Sequence[FileDiff]
    # The paths that its latest undo or redo has left as they were.
    left: Mapping[str, Stay]


def begin(tx: Transaction, turn: int, top: str, start: Snapshot) -> None:
    place = os.fsencode(top)
    others = [row[0] for row in tx.execute("SELECT turn FROM recordings WHERE top = ?", place)]
    sql = "UPDATE recordings SET shared_with = json_insert(shared_with, '$[#]', ?) WHERE top = ?"
    tx.execute(sql, turn, place)
    shared = json.dumps(others)
    tx.insert("recordings", turn=turn, top=place, shared_with=shared, start=SNAPSHOT.dumps(start))


def recording(turn: int) -> Query[Recording]:
    return Query(_recording, "SELECT * FROM recordings WHERE turn = ?", [turn])


def abandoned() -> Query[Recording]:
    """Selects the recordings whose turns ended unseen, as when agentroom was killed."""
    sql = "SELECT recordings.* FROM recordings CROSS JOIN turns ON id = turn WHERE outcome != ?"
    return Query(_recording, sql, [Outcome.RUNNING])


def _recording(row: sqlite3.Row) -> Recording:
    shared, start = json.loads(row["shared_with"]), SNAPSHOT.loads(row["start"])
    return Recording(row["turn"], os.fsdecode(row["top"]), shared, start)


def end(
    tx: Transaction,
    ended: Recording,
    files: Sequence[FileChange],
    excerpt: Sequence[FileDiff],
    stat: Diffstat,
) -> None:
    tx.execute("DELETE FROM recordings WHERE turn = ?", ended.turn)
    tx.update("turns", {"id": ended.turn}, change_note=None, **_columns(stat))
    if files:
        tx.insert(
            "changes",
            turn=ended.turn,
            top=os.fsencode(ended.top),
            excerpt=_DIFF.dump_all(excerpt),
            files=FILE.dump_all(files),
        )
        _make_news(tx, ended.turn)


def give_up(tx: Transaction, turn: int, why: str) -> None:
    tx.execute("DELETE FROM recordings WHERE turn = ?", turn)
    tx.update("turns", {"id": turn}, change_note=why)


def note_undo(
    tx: Transaction, turn: int, state: UndoState, step: Sequence[FileChange] | None = None
) -> None:
    tx.update("turns", {"id": turn}, undo_state=state)
    if step is not None:
        tx.update("changes", {"turn": turn}, last_step=FILE.dump_all(step))
    _make_news(tx, turn)


def _make_news(tx: Transaction, turn: int) -> None:
    """Marks a change as unseen by each session, until that has had a later delivery."""
    tx.execute(
        "UPDATE changes SET delivery = (SELECT deliveries + 1 FROM threads"
        " WHERE id = (SELECT thread FROM turns WHERE turns.id = ?1)) WHERE turn = ?1",
        turn,
    )


def of_turns(turns: Sequence[int]) -> Query[Change]:
    """Returns the query for those turns' changes, the oldest first."""
    return Query(
        _change,
        f"SELECT turns.*, top, files, last_step {_WITH_TURN}"
        " WHERE turn IN (SELECT value FROM json_each(?)) ORDER BY turn",
        [json.dumps(turns)],
    )


def latest_in(top: str, most: int) -> Query[Change]:
    """Returns the query for a checkout's latest changes."""
    sql = f"SELECT turns.*, top, files, last_step {_WITH_TURN} WHERE top = ? ORDER BY turn DESC"
    return Query(_change, f"{sql} LIMIT ?", [os.fsencode(top), most])


def _change(row: sqlite3.Row) -> Change:
    files = FILE.load_all(row["files"])
    step = FILE.load_all(row["last_step"]) if row["last_step"] else files
    return Change(ledger.from_row(row), os.fsdecode(row["top"]), files, step)


def in_effect(tx: Transaction, thread: int) -> tuple[list[tuple[int, float, str]], int | None]:
    """Returns the id, the start and the files left by an undo, of each turn that still counts.

    With them comes the thread's first turn that is still being recorded.
    """
    rows = tx.execute(
        "SELECT id, started_at, CASE WHEN undo_state IN (?, ?) THEN (SELECT last_step FROM changes"
        " WHERE turn = id) END FROM turns WHERE thread = ? AND changed_files ORDER BY id",
        UndoState.UNDONE,
        UndoState.REDOING,
        thread,
    )
    turns = [
        (turn, at, "\0".join(_left_by(step)))
        for turn, at, step in rows
        if not step or _left_by(step)
    ]
    sql = "SELECT min(turn) FROM recordings CROSS JOIN turns ON id = turn WHERE thread = ?"
    return turns, tx.value(sql, thread)


def _left_by(step: str | None) -> dict[str, Stay]:
    return {each.path: each.stay for each in FILE.load_all(step or "[]") if each.stay}


def is_only_one(tx: Transaction, thread: int, turn: int) -> bool:
    """Tells whether no other turn of the thread has changed something."""
    sql = "SELECT 1 FROM turns WHERE thread = ? AND changed_files AND id != ? LIMIT 1"
    return not tx.value(sql, thread, turn)


def unseen(thread: int, agent_key: str, seen_delivery: int | None) -> Query[Excerpt]:
    """Selects the changes that an agent has not seen, newest first. A session knows its own."""
    return Query(
        lambda row: Excerpt(
            ledger.from_row(row), _DIFF.load_all(row["excerpt"]), _left_by(row["last_step"])
        ),
        f"SELECT turns.*, excerpt, last_step {_WITH_TURN}"
        " WHERE thread = ?1 AND (?3 IS NULL OR delivery > ?3"
        " AND (agent_key != ?2 OR undo_state IS NOT NULL)) ORDER BY id DESC",
        [thread, agent_key, seen_delivery],
    )


def set_thread_stat(tx: Transaction, thread: int, stat: Diffstat) -> None:
    tx.update("threads", {"id": thread}, **_columns(stat))


def _columns(stat: Diffstat) -> dict[str, int]:
    return {"changed_files": stat.files, "added": stat.added, "removed": stat.removed}


def work_in_folders(tx: Transaction) -> list[tuple[Turn, str]]:
    """Returns the turns that run or whose tasks go on, each with its program's folder."""
    rows = tx.execute(
        "SELECT * FROM turns WHERE folder IS NOT NULL AND id IN (SELECT id FROM turns WHERE"
        " outcome = 'running' UNION SELECT id FROM turns JOIN tasks USING (message))"
    )
    return [(ledger.from_row(row), os.fsdecode(row["folder"])) for row in rows]


def objects_in_use(tx: Transaction) -> Iterator[str]:
    for (start,) in tx.execute("SELECT start FROM recordings"):
        snapshot = SNAPSHOT.loads(start)
        yield from filter(None, [snapshot.tree, snapshot.ignored_tree])
    for row in tx.execute("SELECT files, coalesce(last_step, '[]') FROM changes"):
        files = (each for stored in row for each in FILE.load_all(stored))
        yield from (side.blob for each in files for side in (each.old, each.new) if side)
