"""Removes whole threads and whole jobs that are over, and that no guard counts any more."""

import json
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from agentroom.engine.config.schema import Config
from agentroom.engine.store import job_tree, jobs
from agentroom.engine.store.compaction import give_way
from agentroom.engine.store.messages import newest_id
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.gates import SESSION_RUNNING
from agentroom.engine.values.times import DAY, HOUR

# One transaction removes about so many rows. A page of text weighs as much as a row.
BATCH_ROWS = 2000
_PAGE_BYTES = 4096
_EVENTS_A_ROW = 10

_GIVEN = "(SELECT value FROM json_each(?1))"

# Each table whose rows go with another's, and its column that names the other.
_OF_A_THREAD = {"threads": "id", "sessions": "thread", "agmsg_threads": "thread"}
_OF_A_MESSAGE = dict.fromkeys(
    ["task_steps", "seen_drops", "agmsg_marks", "agmsg_outbox"], "message"
)
_OF_A_TURN = dict.fromkeys(
    ["prompts", "traces", "seen_denials", "recordings", "changes", "approvals"], "turn"
)


class BatchKind(Enum):
    EVENT = auto()
    THREAD = auto()
    JOB = auto()
    # Of a live session, in no thread and no job.
    TURN = auto()
    GATE_CHECK = auto()


class Batch(NamedTuple):
    kind: BatchKind
    ids: Sequence[int]
    # Fewer than it has only for a thread that is too long for one transaction.
    rows_at_a_time: int


class PrunePlan(NamedTuple):
    # Whatever has been written since has a higher id.
    newest_message: int
    newest_turn: int
    batches: Sequence[Batch]
    tally: Mapping[str, int]
    text_bytes: int
    threads_kept_unread: int


class Horizon(NamedTuple):
    seconds: float
    counted_by: str


def horizon(config: Config) -> Horizon:
    """Returns the farthest that any guard or gate looks back."""
    paces = [
        # The clocks may have gone back an hour meanwhile.
        Horizon((7 if rule.per == "week" else 1) * DAY + HOUR, f"the pacing of gate {gate.name}")
        for gate in config.gates.values()
        for rule in (*gate.triggers, *gate.suppressors)
        if rule.type == "pacing" and not rule.command
    ]
    guards = [
        Horizon(DAY, "the daily limit"),
        Horizon(config.limits.window, "limits.window"),
        Horizon(config.limits.thread_idle, "limits.thread_idle"),
    ]
    return max([*guards, *paces], key=lambda each: each.seconds)


def _bytes(*columns: str) -> str:
    return " + ".join(f"total(length(CAST({column} AS BLOB)))" for column in columns)


# In all of these, ?1 is the time before which things may go.
_LIVE_TURNS = (
    "turns WHERE outcome = 'running' OR max(started_at, coalesce(ended_at, 0)) >= ?1"
    " OR id IN (SELECT turn FROM events WHERE at >= ?1 AND turn IS NOT NULL)"
)
_LIVE_CHECKS = (
    "gate_checks WHERE session = 'running' OR max(at, coalesce(ended_at, 0)) >= ?1 OR id IN"
    f" (SELECT max(id) FROM gate_checks WHERE causes != '{SESSION_RUNNING}' GROUP BY gate_key)"
)
_OWED_TO_AGMSG = (
    "SELECT message FROM agmsg_outbox WHERE state != 'ended' UNION SELECT message FROM agmsg_marks"
    " WHERE is_due OR (SELECT resent_as FROM messages WHERE id = message)"
)
_LIVE_THREADS = (
    "SELECT thread FROM messages WHERE state IN ('waiting', 'running')"
    " OR max(at, coalesce(delivered_at, 0), coalesce(dropped_at, 0)) >= ?1"
    " UNION SELECT thread FROM messages WHERE id IN (SELECT message FROM events WHERE at >= ?1)"
    f" UNION SELECT thread FROM messages WHERE id IN ({_OWED_TO_AGMSG})"
    f" UNION SELECT thread FROM {_LIVE_TURNS} UNION SELECT thread FROM {_LIVE_CHECKS}"
    " UNION SELECT thread FROM tasks"
)
_LIVE_JOBS = f"SELECT id FROM jobs WHERE is_waiting OR at >= ?1 UNION SELECT job FROM {_LIVE_TURNS}"
_TURN_TEXTS = "turns LEFT JOIN prompts ON prompts.turn = id LEFT JOIN traces ON traces.turn = id"
_TURN_BYTES = _bytes("prompt", "tools", "stderr", "output")


def plan_prune(
    tx: Transaction, before: float, kept_jobs: Collection[int] = (), *, with_unread: bool = False
) -> PrunePlan:
    """Finds what may go. It only reads, so that no writer waits for the search."""
    survey = _PruneSurvey(tx, before)
    # First, so that no event is left that names a message or a turn that has gone.
    survey.add_events()
    kept_unread = survey.add_threads(with_unread)
    survey.add_jobs(kept_jobs)
    survey.add_turns_of_live_sessions()
    survey.add_gate_checks()
    return PrunePlan(
        newest_id(tx),
        tx.value("SELECT coalesce(max(id), 0) FROM turns"),
        survey.batches,
        _tally(survey.counts),
        survey.text_bytes,
        kept_unread,
    )


class _PruneSurvey:
    def __init__(self, tx: Transaction, before: float) -> None:
        self._tx = tx
        self._before = before
        self._kept_threads: set[int] = set()
        self.batches: list[Batch] = []
        self.counts: Counter[str] = Counter()
        self.text_bytes = 0

    def add_events(self) -> None:
        rows = self._tx.execute("SELECT id FROM events WHERE at < ?", self._before)
        while ids := array("q", (row[0] for row in rows.fetchmany(BATCH_ROWS * _EVENTS_A_ROW))):
            self.batches.append(Batch(BatchKind.EVENT, ids, len(ids)))
            self.counts["events"] += len(ids)

    def add_threads(self, with_unread: bool) -> int:
        """Returns how many stay only for their unread mail."""
        live = self._ids(_LIVE_THREADS, self._before)
        sql = "SELECT thread FROM messages WHERE id IN (SELECT message FROM unread)"
        unread = Counter(thread for (thread,) in self._tx.execute(sql) if thread not in live)
        self._kept_threads = live if with_unread else live.union(unread)
        self.counts["unread"] = unread.total() if with_unread else 0
        rows = self._tx.execute(
            "SELECT thread, sum(messages), sum(turns), total(size) FROM ("
            f"SELECT thread, count(*) AS messages, 0 AS turns, {_bytes('body')} AS size"
            " FROM messages WHERE thread NOT IN (SELECT value FROM json_each(?1)) GROUP BY thread"
            f" UNION ALL SELECT thread, 0, count(*), {_TURN_BYTES} FROM {_TURN_TEXTS} WHERE thread"
            " IS NOT NULL AND thread NOT IN (SELECT value FROM json_each(?1)) GROUP BY thread"
            ") GROUP BY thread",
            json.dumps(list(self._kept_threads)),
        )

        def sizes() -> Iterable[tuple[int, int, float]]:
            for thread, messages, turns, size in rows:
                self.counts["messages"] += messages
                self.counts["turns"] += turns
                yield thread, messages + turns, size

        self.counts["threads"] = self._add(BatchKind.THREAD, sizes())
        return 0 if with_unread else len(unread)

    def add_jobs(self, kept_jobs: Collection[int]) -> None:
        sql = "SELECT job, thread FROM turns WHERE job IS NOT NULL AND thread IS NOT NULL"
        sessions = {job for job, thread in self._tx.execute(sql) if thread in self._kept_threads}
        kept = self._ids(_LIVE_JOBS, self._before).union(kept_jobs, sessions, _alive_jobs(self._tx))
        for kind in _kinds():
            kept |= self._ids(kind.changed_since, self._before)
        # A job stays for as long as its parent does.
        kept = {each for job in kept for each in job_tree.with_descendants(self._tx, job)}
        old = self._ids("SELECT id FROM jobs") - kept
        turns: Counter[int] = Counter()
        sizes: Counter[int] = Counter()
        for job, count, size in self._tx.execute(
            f"SELECT job, count(*), {_TURN_BYTES} FROM {_TURN_TEXTS}"
            " WHERE job IS NOT NULL AND thread IS NULL GROUP BY job"
        ):
            turns[job], sizes[job] = count, size
        for kind in _kinds():
            self.counts[kind.plural] = len(old & self._ids(f"SELECT id FROM {kind.table}"))
            for table in kind.tables:
                sql = f"SELECT {table.job}, {_bytes(*table.texts)} FROM {table.name} GROUP BY 1"
                sizes.update(dict(self._tx.execute(sql).fetchall()))
        self._add(BatchKind.JOB, ((job, 1 + turns[job], sizes[job]) for job in sorted(old)))
        self.counts["turns"] += sum(turns[job] for job in old)

    def add_turns_of_live_sessions(self) -> None:
        rows = self._tx.execute(
            f"SELECT id, 1, {_TURN_BYTES} FROM {_TURN_TEXTS} WHERE thread IS NULL AND job IS NULL"
            f" AND id NOT IN (SELECT id FROM {_LIVE_TURNS}) GROUP BY id",
            self._before,
        )
        self.counts.update(turns=self._add(BatchKind.TURN, rows))

    def add_gate_checks(self) -> None:
        """Adds old checks, but none whose thread stays: the `inbox` rule knows its mail by it."""
        rows = self._tx.execute(
            "SELECT id, thread, length(CAST(readings AS BLOB)) FROM gate_checks"
            f" WHERE id NOT IN (SELECT id FROM {_LIVE_CHECKS})",
            self._before,
        )
        old = ((check, 1, size) for check, thread, size in rows if thread not in self._kept_threads)
        self.counts["gate_checks"] = self._add(BatchKind.GATE_CHECK, old)

    def _ids(self, sql: str, *parameters: object) -> set[int]:
        return {each for (each,) in self._tx.execute(sql, *parameters) if each is not None}

    def _add(self, kind: BatchKind, sizes: Iterable[tuple[int, int, float]]) -> int:
        """Puts each id into a batch, by its rows and bytes of text. Returns how many there were."""
        count, space, ids = 0, 0.0, array("q")
        for each, rows, size in sizes:
            weight = rows + size / _PAGE_BYTES
            if weight > space:
                space, ids = BATCH_ROWS, array("q")
                at_a_time = int(rows * BATCH_ROWS / weight) if weight > BATCH_ROWS else BATCH_ROWS
                self.batches.append(Batch(kind, ids, max(1, at_a_time)))
            ids.append(each)
            count, space = count + 1, space - weight
            self.text_bytes += int(size)
        return count


def prune_room(
    room: Room, plan: PrunePlan, between: Callable[[], None] = give_way
) -> dict[str, int]:
    """Returns what went. `between` runs after each transaction. A later prune ends a cut one."""
    room.read(Transaction.value, "PRAGMA secure_delete = ON")
    removed: Counter[str] = Counter()
    for batch in plan.batches:
        rest: Batch | None = batch
        while rest:
            rest = room.write(_remove, plan, rest, removed)
            between()
    return _tally(removed)


def _remove(tx: Transaction, plan: PrunePlan, batch: Batch, removed: Counter[str]) -> Batch | None:
    """Returns what is left of the batch."""
    match batch.kind:
        case BatchKind.EVENT:
            removed["events"] += _delete(tx, "events", "id", batch.ids)
        case BatchKind.THREAD:
            return _remove_threads(tx, plan, batch, removed)
        case BatchKind.JOB:
            _remove_jobs(tx, plan, batch.ids, removed)
        case BatchKind.TURN:
            removed["turns"] += _remove_turns(tx, batch.ids)
        case BatchKind.GATE_CHECK:
            sql = (
                f"SELECT id FROM gate_checks WHERE id IN {_GIVEN} AND NOT EXISTS"
                " (SELECT 1 FROM threads WHERE threads.id = thread)"
            )
            removed["gate_checks"] += _delete(tx, "gate_checks", "id", _ids(tx, sql, batch.ids))
    return None


def _remove_threads(
    tx: Transaction, plan: PrunePlan, batch: Batch, removed: Counter[str]
) -> Batch | None:
    """Removes threads, each one's own row first, so that none is posted in while half gone."""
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


def _remove_jobs(
    tx: Transaction, plan: PrunePlan, ids: Sequence[int], removed: Counter[str]
) -> None:
    old = _ids(
        tx,
        f"SELECT id FROM jobs WHERE id IN {_GIVEN} AND NOT is_waiting AND NOT EXISTS"
        " (SELECT 1 FROM turns WHERE job = jobs.id AND (turns.id > ?2 OR thread IS NOT NULL))",
        set(ids) - _alive_jobs(tx),
        plan.newest_turn,
    )
    turns = _ids(tx, f"SELECT id FROM turns WHERE job IN {_GIVEN}", old)
    removed["turns"] += _remove_turns(tx, turns)
    for kind in _kinds():
        removed[kind.plural] += _delete(tx, kind.table, "id", old)
        _delete_from_each(tx, {table.name: table.job for table in kind.tables}, old)
    _delete_from_each(tx, {"jobs": "id", "stops": "job"}, old)
    tx.execute("DELETE FROM budgets WHERE id NOT IN (SELECT budget FROM jobs WHERE budget)")


def _kinds() -> list[jobs.JobKind]:
    """Returns the kinds that are pruned as jobs."""
    return [kind for kind in jobs.KINDS if kind.tables]


def _alive_jobs(tx: Transaction) -> set[int]:
    return {job for kind in _kinds() for (job,) in tx.execute(f"SELECT id FROM {kind.alive}")}


def _tally(counts: Counter[str]) -> dict[str, int]:
    """Returns how many there are of each thing. "unread" is a part of "messages"."""
    of_jobs = (kind.plural for kind in _kinds())
    names = ("threads", "messages", "unread", "turns", *of_jobs, "gate_checks", "events")
    return {name: counts[name] for name in names}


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
