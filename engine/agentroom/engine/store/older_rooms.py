"""Pauses and stops a room that an older release still runs, in that release's own format."""

import os
import re
from contextlib import suppress

from agentroom.engine.store.locks import Locks
from agentroom.engine.store.migrations import MIGRATIONS
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import name_key
from agentroom.engine.values.outcomes import Outcome

# Of release 0.1.0 there are two: the first has format 7, with no todos and no `serve --stop`.
_FIRST_RELEASE, _WITH_TODOS = 7, 11
_SERVE_COMMAND = r"agentroom[^/\0]*\0((-C|--config|--agmsg)\0[^\0]*\0|-[^\0]*\0)*serve(\0|$)"


def is_older(tx: Transaction) -> bool:
    return _format(tx) < len(MIGRATIONS)


def pause(tx: Transaction, agent: str, reason: str) -> None:
    """Pauses an agent or the room for a human, unless it is already paused with no end."""
    key = name_key(agent)
    if tx.value("SELECT 1 FROM pauses WHERE agent_key = ? AND until IS NULL", key):
        return
    tx.execute("INSERT OR REPLACE INTO pauses (agent_key, reason) VALUES (?, ?)", key, reason)
    if _format(tx) > _FIRST_RELEASE:
        tx.update("pauses", {"agent_key": key}, is_by_a_human=True)
    tx.insert("events", at=tx.now, kind="paused", text=f"{agent or 'the room'}: {reason}")


def outcome_of(tx: Transaction, turn: int) -> Outcome:
    """Returns how a turn stands, in a room of any format."""
    return Outcome(tx.value("SELECT outcome FROM turns WHERE id = ?", turn))


def stop_todos(tx: Transaction, only: int | None) -> str:
    """Asks the older process to stop one todo, or every night. Returns what to tell the human."""
    todos, nights = [], 0
    if _format(tx) >= _WITH_TODOS:
        sql = "SELECT id FROM todos WHERE state = 'running' AND id = coalesce(?, id)"
        todos = [todo for (todo,) in tx.execute(sql, only)]
        if only is None:
            sql = "UPDATE nights SET stop_requested = 1 WHERE ended_at IS NULL"
            nights = tx.execute(sql).rowcount
    for todo in todos:
        _stop_todo(tx, todo)
    if not todos and not nights:
        return "No todo is running." if only is None else f"Todo {only} is not running."
    return f"Stopping {'the todos' if only is None else f'todo {only}'}. All work is kept."


def end_unmarked_servers(tx: Transaction, locks: Locks) -> list[str]:
    """Signals each `serve` whose format has no mark to stop at. Returns their runner locks."""
    if _format(tx) > _FIRST_RELEASE:
        return []
    # Here, since `pause` has no time to load it.
    import psutil

    ended = []
    for lock, pid in locks.live_runners.items():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            # A warden can hold the lock of a dead process, whose id another may have by now.
            has_lock = any(os.path.basename(file.path) == lock for file in process.open_files())
            if has_lock and re.search(_SERVE_COMMAND, "\0".join(process.cmdline())):
                process.terminate()
                ended.append(lock)
    return ended


def _stop_todo(tx: Transaction, todo: int) -> None:
    mark = "record = json_set(record, '$.is_to_stop', json('true'))"
    is_busy = "json_extract(record, '$.state') IN ('waiting', 'setup', 'running', 'checking')"
    reviews = "SELECT value FROM todos, json_each(record, '$.reviews') WHERE todos.id = ?1"
    for sql in (
        f"UPDATE orchestrations SET {mark} WHERE id = ?1",
        f"UPDATE children SET {mark} WHERE run = ?1 AND {is_busy}",
        f"UPDATE reviews SET stop_requested = 1 WHERE ended_at IS NULL AND id IN ({reviews})",
        "UPDATE turns SET stop_requested = 1"
        f" WHERE outcome = 'running' AND (job = ?1 OR job IN ({reviews}))",
    ):
        tx.execute(sql, todo)


def _format(tx: Transaction) -> int:
    return int(tx.value("PRAGMA user_version"))
