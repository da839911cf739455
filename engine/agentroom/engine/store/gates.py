"""Each gate's checks, how their sessions ended, and when it is next due."""

import sqlite3
from operator import attrgetter
from typing import NamedTuple

from agentroom.engine.config.schema import GateConfig
from agentroom.engine.store import events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.listings import Listing
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Query, Transaction
from agentroom.engine.values.gates import (
    SESSION_RUNNING,
    Decision,
    GateCheck,
    Reading,
    Result,
    Tone,
)
from agentroom.engine.values.members import name_key
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import joined

_RECENT = "gate_checks INDEXED BY gate_checks_by_time WHERE gate_key = ? AND at > ?"


_READING = Record(
    Reading,
    key="key",
    result=Field("result", str, Result),
    reason="reason",
    is_trigger="is_trigger",
    output="output",
    failures_in_a_row="failures_in_a_row",
)


def from_row(row: sqlite3.Row) -> GateCheck:
    return GateCheck(
        gate=row["gate"],
        at=row["at"],
        decision=Decision(row["decision"]),
        readings=_READING.load_all(row["readings"]),
        skips=row["skips"],
        error=row["error"],
        id=row["id"],
        session=row["session"] and Outcome(row["session"]),
        thread=row["thread"],
        ended_at=row["ended_at"],
        absorbed=row["absorbed"],
    )


def by_id(check: int) -> Query[GateCheck]:
    return Query(from_row, "SELECT * FROM gate_checks WHERE id = ?", [check])


def newest(gate: str) -> Query[GateCheck]:
    """Selects the gate's newest check, except those that skipped because a session ran."""
    sql = "SELECT * FROM gate_checks WHERE gate_key = ? AND causes != ? ORDER BY id DESC LIMIT 1"
    return Query(from_row, sql, [name_key(gate), SESSION_RUNNING])


def in_session(gate: str) -> Query[GateCheck]:
    """Selects the check whose session waits or runs."""
    sql = (
        "SELECT * FROM gate_checks INDEXED BY gate_sessions_open"
        " WHERE gate_key = ? AND session = 'running'"
    )
    return Query(from_row, sql, [name_key(gate)])


def record(tx: Transaction, check: GateCheck, runner: str | None = None) -> GateCheck:
    """Stores a check. With a runner, a decision to run opens a session that this runner ends."""
    session = Outcome.RUNNING if runner and check.decision is Decision.RUN else None
    check_id = tx.insert(
        "gate_checks",
        gate=check.gate,
        gate_key=name_key(check.gate),
        at=check.at,
        decision=check.decision,
        tone=check.tone,
        causes=" ".join(reading.key for reading in check.causes),
        skips=check.skips,
        runner=session and runner,
        session=session,
        error=check.error,
        readings=_READING.dump_all(check.readings),
    )
    events.record(tx, EventKind.GATE, text=f"{check.gate}: {check.decision}: {check.summary}")
    return check._replace(id=check_id, session=session)


def began(tx: Transaction, gate: str, thread: int) -> bool:
    sql = "SELECT 1 FROM gate_checks WHERE thread = ? AND gate_key = ?"
    return bool(tx.value(sql, thread, name_key(gate)))


def absorbed_before(tx: Transaction, check: GateCheck) -> str | None:
    """Returns the changes that were taken for a session's own work, until one has ended well."""
    sql = (
        "SELECT absorbed FROM gate_checks WHERE gate_key = ? AND id < ?"
        " AND (session = 'ok' OR absorbed IS NOT NULL) ORDER BY id DESC LIMIT 1"
    )
    absorbed: str | None = tx.value(sql, name_key(check.gate), check.id)
    return absorbed


def note_thread(tx: Transaction, check: int, thread: int) -> None:
    tx.execute("UPDATE gate_checks SET thread = ? WHERE id = ?", thread, check)


def end_session(
    tx: Transaction, check: int, outcome: Outcome, error: str | None, absorbed: str | None = None
) -> GateCheck:
    tx.execute(
        "UPDATE gate_checks SET session = ?, tone = ?, ended_at = ?, error = ?, absorbed = ?"
        " WHERE id = ?",
        outcome,
        Tone.RUN if outcome is Outcome.OK else Tone.FAILED_SESSION,
        tx.now,
        error,
        absorbed,
        check,
    )
    ended = tx.one(by_id(check))
    events.record(tx, EventKind.GATE, text=joined(": ", [ended.gate, f"session {outcome}", error]))
    return ended


def interrupt(tx: Transaction, check: int, error: str) -> None:
    end_session(tx, check, Outcome.INTERRUPTED, error)


_CHECKS = Listing(from_row, "*", "gate_checks", "id", attrgetter("id"), "at")


class Cell(NamedTuple):
    """Of the strip: the most telling of some checks, and when the first and the last were made."""

    tone: Tone
    first_at: float
    last_at: float


class GateTally(NamedTuple):
    tone: Tone
    # The keys of the rules that account for it.
    causes: list[str]
    checks: int


def history(gate: str, *, only_runs: bool = False) -> Listing[GateCheck]:
    checks = _CHECKS.where("gate_key = ?", name_key(gate))
    return checks.where("decision = ?", Decision.RUN) if only_runs else checks


def strip(gate: str, since: float, cells: int) -> Query[Cell]:
    """Selects the checks as cells, oldest first. If there are more checks, they share the cells."""
    return Query(
        lambda row: Cell(Tone(row[0]), row[1], row[2]),
        "SELECT max(tone), min(at), max(at)"
        f" FROM (SELECT tone, at, ntile(?) OVER (ORDER BY id) AS cell FROM {_RECENT})"
        " GROUP BY cell ORDER BY cell",
        [max(1, cells), name_key(gate), since],
    )


def tallies(gate: str, since: float) -> Query[GateTally]:
    return Query(
        lambda row: GateTally(Tone(row[0]), row[1].split(), row[2]),
        f"SELECT tone, causes, count(*) FROM {_RECENT} GROUP BY tone, causes",
        [name_key(gate), since],
    )


def due_at(tx: Transaction, gate: GateConfig) -> float | None:
    """Returns when the gate is due, or None if it has not been served on its present schedule."""
    sql = "SELECT due_at FROM gate_schedules WHERE gate_key = ? AND schedule = ?"
    at: float | None = tx.value(sql, gate.key, gate.schedule)
    return at


def set_due(tx: Transaction, gate: GateConfig, at: float) -> None:
    sql = "INSERT OR REPLACE INTO gate_schedules VALUES (?, ?, ?)"
    tx.execute(sql, gate.key, gate.schedule, at)
