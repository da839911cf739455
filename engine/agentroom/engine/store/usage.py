"""What the room has used, and on what. It is counted from the ledger, so no restart refills it."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from agentroom.engine.config.places import known_rooms
from agentroom.engine.config.schema import AllRooms, Limits
from agentroom.engine.store import errors, ledger, threads
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.room import peek
from agentroom.engine.store.transaction import Query, Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.gates import Decision, Tone
from agentroom.engine.values.members import name_key
from agentroom.engine.values.messages import GUARD_REASONS
from agentroom.engine.values.times import DAY, HOUR
from agentroom.engine.values.turns import Billing, Cost, Totals, Turn, Usage, Window

_TURNS = "turns WHERE started_at > ?", "started_at"
_HOPS = "messages WHERE hop IS NOT NULL AND delivered_at > ?", "delivered_at"
# It names only columns that a room of any release has.
_FIGURES = (
    "count(*) AS turns, total(ended_at - started_at) AS seconds,"
    " sum(coalesce(input_tokens + output_tokens, input_tokens, output_tokens)) AS tokens,"
    " sum(cost_usd) AS usd, count(ended_at) - count(cost_usd + ended_at) AS unpriced,"
    " count(ended_at) - count(coalesce(input_tokens, output_tokens) + ended_at) AS unmeasured,"
    " total(cost_basis IN ('list', 'table')) > 0 AS is_list_price,"
    " count(iif(cost_basis = 'assumed', 1, NULL)) AS assumed"
)
_TOTALS = f"{_FIGURES}, count(nullif(is_partly_measured, 0)) AS partial"
_BILLED = ", ".join(f"'{each}'" for each in Billing if each.is_billed)

_MOST_EXPENSIVE_FIRST = "sum(cost_usd) DESC, sum(input_tokens + output_tokens) DESC, count(*) DESC"


def current(tx: Transaction, limits: Limits) -> Usage:
    return Usage(
        tx.now,
        total(tx, tx.now - DAY),
        dispatches=dispatch_window(tx, limits.window, limits.dispatches),
        hops=hop_window(tx, limits),
        latest_start=tx.value("SELECT max(started_at) FROM turns"),
        other_rooms=_of_other_rooms(tx, limits.all_rooms) if limits.all_rooms else Totals(),
        billed=_billed_today(tx) if limits.default_usd else Totals(),
    )


def _billed_today(tx: Transaction) -> Totals:
    """Sums the turns that billed a key, except those of a job with a cap of its own."""
    sql = (
        f"SELECT {_TOTALS} FROM turns INDEXED BY turns_by_start"
        f" WHERE started_at > ? AND billing IN ({_BILLED}) AND budget IS NULL"
    )
    return _totals(tx.execute(sql, tx.now - DAY).fetchone())


def _of_other_rooms(tx: Transaction, limits: AllRooms) -> Totals:
    """Sums up the other rooms' day from their own ledgers, so that no second count is needed."""
    if limits.daily_turns is not None or limits.daily_usd is not None:
        # No other room can add a turn, or its price, between this look and this room's commit.
        tx.hold(Locks(limits.rooms_dir), "turns")
    days = [day for _, day in other_rooms(limits, tx.now) if isinstance(day, Totals)]
    return Totals._make(sum(filter(None, figure)) for figure in zip(Totals(), *days, strict=True))


def other_rooms(limits: AllRooms, now: float) -> Iterator[tuple[str, Totals | AgentroomError]]:
    """Yields the database and the last day's totals of each other room in recent use."""
    for db in {room.db for room in known_rooms(limits.rooms_dir)} - {limits.own_db}:
        if _last_written(db) > now - DAY:
            yield db, day_of_room(db, now)


def _last_written(db: str) -> float:
    times = [0.0]
    for path in (db, f"{db}-wal"):
        with suppress(OSError):
            times.append(os.path.getmtime(path))
    return max(times)


def day_of_room(db: str, now: float) -> Totals | AgentroomError:
    """Reads the last day's totals from a room of any format, without upgrading it."""

    def day(tx: Transaction) -> Totals:
        marked = "SELECT 1 FROM pragma_table_info('turns') WHERE name = 'is_partly_measured'"
        figures = _TOTALS if tx.value(marked) else f"{_FIGURES}, 0 AS partial"
        sql = f"SELECT {figures} FROM turns WHERE started_at > ?"
        return _totals(tx.execute(sql, now - DAY).fetchone())

    try:
        return peek(db, day) or Totals()
    except AgentroomError as error:
        return error
    except sqlite3.Error as error:
        return errors.damaged(db, str(error)[:80])


def last_cost(tx: Transaction, agent: str) -> Cost | None:
    turn = last_turn(tx, agent)
    return turn and turn.cost


def last_turn(tx: Transaction, agent: str) -> Turn | None:
    """Returns its latest turn in the last day that got as far as its model."""
    row = tx.execute(
        "SELECT * FROM turns INDEXED BY turns_by_start WHERE started_at > ? AND agent_key = ?"
        " AND (outcome = 'ok' OR (ended_at AND input_tokens)) ORDER BY started_at DESC, id DESC",
        tx.now - DAY,
        name_key(agent),
    ).fetchone()
    return ledger.from_row(row) if row else None


def total(tx: Transaction, since: float) -> Totals:
    return _totals(
        tx.execute(f"SELECT {_TOTALS} FROM turns WHERE started_at > ?", since).fetchone()
    )


def totals_by_thread(tx: Transaction, since: float) -> dict[int, Totals]:
    return _totals_by(tx, "thread", "thread IS NOT NULL", since)


def total_of_thread(tx: Transaction, thread: int) -> Totals:
    return _totals(tx.execute(f"SELECT {_TOTALS} FROM turns WHERE thread = ?", thread).fetchone())


def totals_by_job(tx: Transaction, since: float) -> dict[int, Totals]:
    """Returns each job's totals. Gates' sessions are left out, since they count as threads."""
    return _totals_by(tx, "job", "thread IS NULL AND job IS NOT NULL", since)


def live_nudges(tx: Transaction, since: float) -> list[tuple[float, str, Totals]]:
    """Returns each nudged live session: when it first was nudged, its name, and how often."""
    rows = tx.execute(
        f"SELECT min(started_at), agent, {_TOTALS} FROM turns"
        " WHERE started_at > ? AND thread IS NULL AND job IS NULL GROUP BY agent_key",
        since,
    )
    return [(row[0], row[1], _totals(row)) for row in rows]


def _totals_by(tx: Transaction, key: str, condition: str, since: float) -> dict[int, Totals]:
    sql = f"SELECT {key}, {_TOTALS} FROM turns WHERE started_at > ? AND {condition} GROUP BY 1"
    return {row[0]: _totals(row) for row in tx.execute(sql, since)}


def _totals(row: sqlite3.Row) -> Totals:
    return Totals(**{field: row[field] for field in Totals._fields})


def dispatch_window(tx: Transaction, length: float, slots: int) -> Window:
    return _window(tx, *_TURNS, length, slots)


def hop_window(tx: Transaction, limits: Limits) -> Window:
    return _window(tx, *_HOPS, limits.window, limits.hops)


def restamp(tx: Transaction) -> int:
    """Dates now what a wrong clock has dated in the future. Gives the number of such turns."""
    tx.execute("UPDATE messages SET delivered_at = ?1 WHERE delivered_at > ?1", tx.now)
    return tx.execute(
        "UPDATE turns SET ended_at = ?1, started_at = ?1 - (ended_at - started_at)"
        " WHERE started_at > ?1 AND ended_at IS NOT NULL",
        tx.now,
    ).rowcount


def _window(tx: Transaction, rows: str, time: str, length: float, slots: int) -> Window:
    opened = tx.now - length
    used, oldest = tx.execute(f"SELECT count(*), min({time}) FROM {rows}", opened).fetchone()
    if used > slots:
        # As after the limit was lowered: several must leave before a slot is free.
        sql = f"SELECT {time} FROM {rows} ORDER BY {time} LIMIT 1 OFFSET ?"
        oldest = tx.value(sql, opened, used - slots)
    return Window(used, None if oldest is None else oldest + length)


def turns_by_hour(tx: Transaction) -> list[int]:
    """Returns the number of turns in each of the last 24 hours, oldest first."""
    hours = [0] * 24
    for age, turns in tx.execute(
        "SELECT CAST((?1 - started_at) / ?2 AS INTEGER), count(*) FROM turns"
        " WHERE started_at > ?1 - ?3 AND started_at <= ?1 GROUP BY 1",
        tx.now,
        HOUR,
        DAY,
    ):
        hours[max(0, 23 - age)] += turns
    return hours


def totals_by_agent(since: float) -> Query[tuple[str, Totals]]:
    return Query(
        lambda row: (row[0], _totals(row)),
        f"SELECT agent, {_TOTALS} FROM turns WHERE started_at > ?"
        " GROUP BY agent_key ORDER BY count(*) DESC, agent_key",
        [since],
    )


class Share(NamedTuple):
    name: str
    totals: Totals
    # In each of the period's equal slices, oldest first.
    over_time: tuple[Totals, ...] = ()


class ExpensiveThread(NamedTuple):
    thread: int
    title: str
    totals: Totals


class RefusalCount(NamedTuple):
    # "guard", or a gate's name.
    by: str
    reason: str
    times: int

    @property
    def label(self) -> str:
        reason = self.reason.replace("_", " ")
        return f"dropped: {reason}" if self.reason in GUARD_REASONS else f"{self.by}: {reason}"


def by_agent(tx: Transaction, since: float, slices: int = 0) -> list[Share]:
    return _shares(tx, "agent", "agent_key", since, slices)


def by_cause(tx: Transaction, since: float, slices: int = 0) -> list[Share]:
    return _shares(tx, "cause", "cause", since, slices)


def _shares(tx: Transaction, name: str, key: str, since: float, slices: int) -> list[Share]:
    recent = "FROM turns INDEXED BY turns_by_start WHERE started_at > ?1"
    series: dict[str, list[Totals]] = defaultdict(lambda: [Totals()] * slices)
    if slices:
        sql = f"SELECT {key}, min(CAST((started_at - ?1) / ?2 AS INTEGER), ?3), {_TOTALS} {recent}"
        length = (tx.now - since) / slices
        for row in tx.execute(f"{sql} GROUP BY 1, 2", since, length, slices - 1):
            series[row[0]][row[1]] = _totals(row)
    rows = tx.execute(
        f"SELECT {key}, {name}, {_TOTALS} {recent} GROUP BY 1 ORDER BY {_MOST_EXPENSIVE_FIRST}, 1",
        since,
    )
    return [Share(row[1], _totals(row), tuple(series[row[0]])) for row in rows]


def most_expensive_threads(tx: Transaction, since: float, most: int) -> list[ExpensiveThread]:
    rows = tx.execute(
        f"SELECT thread, {_TOTALS} FROM turns INDEXED BY turns_by_start WHERE started_at > ?"
        f" AND thread IS NOT NULL GROUP BY 1 ORDER BY {_MOST_EXPENSIVE_FIRST}, 1 DESC LIMIT ?",
        since,
        most,
    ).fetchall()
    return [ExpensiveThread(row[0], threads.title(tx, row[0]), _totals(row)) for row in rows]


def refusals(tx: Transaction, since: float) -> list[RefusalCount]:
    drops = tx.execute(
        "SELECT 'guard', reason, count(*) FROM messages INDEXED BY messages_dropped"
        " WHERE state = 'dropped' AND dropped_at > ?"
        f" AND reason IN ({', '.join('?' * len(GUARD_REASONS))}) GROUP BY 2 ORDER BY 3 DESC",
        since,
        *GUARD_REASONS,
    )
    skips = tx.execute(
        "SELECT gate, iif(tone = ?, 'held_back', 'skipped'), count(*) FROM gate_checks"
        " WHERE at > ? AND decision = ? GROUP BY gate_key, 2 ORDER BY 3 DESC",
        Tone.HELD,
        since,
        Decision.SKIP,
    )
    return [RefusalCount(*row) for row in [*drops, *skips]]
