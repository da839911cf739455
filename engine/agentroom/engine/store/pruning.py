"""Carries out a prune's plan in short transactions, sparing whatever has come to life since."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from agentroom.engine.store.compaction import give_way
from agentroom.engine.store.prunable import Batch, Kind, Plan, Tally
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction

_GIVEN = "(SELECT value FROM json_each(?1))"

# Each table whose rows go with another's, and its column that names the other.
_OF_A_THREAD = {"threads": "id", "sessions": "thread", "agmsg_threads": "thread"}
_OF_A_MESSAGE = dict.fromkeys(
    ["task_steps", "seen_drops", "agmsg_marks", "agmsg_outbox"], "message"
)
_OF_A_TURN = dict.fromkeys(["prompts", "traces", "seen_denials"], "turn")
_OF_A_JOB = {"jobs": "id", "fusion_tasks": "fusion", "seats": "fusion", "children": "run"}


def carry_out(room: Room, plan: Plan, between: Callable[[], None] = give_way) -> Tally:
    """Returns what went. `between` runs after each transaction. A later prune ends a cut one."""
    room.read(Transaction.value, "PRAGMA secure_delete = ON")
    removed: Counter[str] = Counter()
    for batch in plan.batches:
        rest: Batch | None = batch
        while rest:
            rest = room.write(_remove, plan, rest, removed)
            between()
    return Tally(**removed)


def _remove(tx: Transaction, plan: Plan, batch: Batch, removed: Counter[str]) -> Batch | None:
    """Returns what is left of the batch."""
    match batch.kind:
        case Kind.EVENT:
            removed["events"] += _delete(tx, "events", "id", batch.ids)
        case Kind.THREAD:
            return _remove_threads(tx, plan, batch, removed)
        case Kind.JOB:
            _remove_jobs(tx, plan, batch.ids, removed)
        case Kind.TURN:
            removed["turns"] += _remove_turns(tx, batch.ids)
        case Kind.GATE_CHECK:
            sql = (
                f"SELECT id FROM gate_checks WHERE id IN {_GIVEN} AND NOT EXISTS"
                " (SELECT 1 FROM threads WHERE threads.id = thread)"
            )
            removed["gate_checks"] += _delete(tx, "gate_checks", "id", _ids(tx, sql, batch.ids))
    return None


def _remove_threads(
    tx: Transaction, plan: Plan, batch: Batch, removed: Counter[str]
) -> Batch | None:
    """A thread's own row goes first, so that nothing can be posted in one that is half gone."""
    threads = _ids(
        tx,
        "SELECT value FROM json_each(?1) WHERE NOT EXISTS"
        " (SELECT 1 FROM messages WHERE thread = value AND messages.id > ?2)",
        batch.ids,
        plan.newest_message,
    )
    _delete_from_each(tx, _OF_A_THREAD, threads)
    some = f"WHERE thread IN {_GIVEN} LIMIT ?2"
    turns = _ids(tx, f"SELECT id FROM turns {some}", threads, batch.rows_at_a_time)
    messages = _ids(
        tx, f"SELECT id FROM messages {some}", threads, batch.rows_at_a_time - len(turns)
    )
    removed["turns"] += _remove_turns(tx, turns)
    removed["unread"] += _remove_unread_marks(tx, messages)
    _delete_from_each(tx, _OF_A_MESSAGE, messages)
    removed["messages"] += _delete(tx, "messages", "id", messages)
    if _ids(tx, f"SELECT id FROM messages {some}", threads, 1):
        return batch
    removed["threads"] += len(threads)
    return None


def _remove_unread_marks(tx: Transaction, messages: Sequence[int]) -> int:
    """Returns how many messages had one. A human at a time, as the table's key runs."""
    marked: set[int] = set()
    human = tx.value("SELECT min(human_key) FROM unread")
    while human is not None:
        marks = f"FROM unread WHERE human_key = ?2 AND message IN {_GIVEN}"
        marked.update(_ids(tx, f"SELECT message {marks}", messages, human))
        tx.execute(f"DELETE {marks}", json.dumps(messages), human)
        human = tx.value("SELECT min(human_key) FROM unread WHERE human_key > ?", human)
    return len(marked)


def _remove_jobs(tx: Transaction, plan: Plan, ids: Sequence[int], removed: Counter[str]) -> None:
    jobs = _ids(
        tx,
        f"SELECT id FROM jobs WHERE id IN {_GIVEN} AND NOT is_waiting"
        " AND id NOT IN (SELECT id FROM orchestrations WHERE state IN ('planning', 'running'))"
        " AND NOT EXISTS (SELECT 1 FROM turns"
        " WHERE job = jobs.id AND (turns.id > ?2 OR thread IS NOT NULL))",
        ids,
        plan.newest_turn,
    )
    turns = _ids(tx, f"SELECT id FROM turns WHERE job IN {_GIVEN}", jobs)
    removed["turns"] += _remove_turns(tx, turns)
    removed["fusions"] += _delete(tx, "fusions", "id", jobs)
    removed["runs"] += _delete(tx, "orchestrations", "id", jobs)
    _delete_from_each(tx, _OF_A_JOB, jobs)


def _remove_turns(tx: Transaction, turns: Sequence[int]) -> int:
    _delete_from_each(tx, _OF_A_TURN, turns)
    return _delete(tx, "turns", "id", turns)


def _ids(tx: Transaction, sql: str, given: Iterable[int], *parameters: object) -> list[int]:
    return [each for (each,) in tx.execute(sql, json.dumps(list(given)), *parameters)]


def _delete_from_each(tx: Transaction, columns: dict[str, str], ids: Sequence[int]) -> None:
    for table, column in columns.items():
        _delete(tx, table, column, ids)


def _delete(tx: Transaction, table: str, column: str, ids: Iterable[int]) -> int:
    sql = f"DELETE FROM {table} WHERE {column} IN {_GIVEN}"
    return tx.execute(sql, json.dumps(list(ids))).rowcount
