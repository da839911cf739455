"""Each check of a gate, and how its session ended."""

import json
import sqlite3

from agentroom.engine.store import events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.transaction import Query, Transaction
from agentroom.engine.values.gates import SESSION_RUNNING, Check, Decision, Reading, Result, Tone
from agentroom.engine.values.members import name_key
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import joined


def from_row(row: sqlite3.Row) -> Check:
    readings = json.loads(row["readings"])
    return Check(
        gate=row["gate"],
        at=row["at"],
        decision=Decision(row["decision"]),
        readings=tuple(Reading(key, Result(result), *rest) for key, result, *rest in readings),
        skips=row["skips"],
        error=row["error"],
        id=row["id"],
        session=row["session"] and Outcome(row["session"]),
        thread=row["thread"],
        ended_at=row["ended_at"],
        absorbed=row["absorbed"],
    )


def by_id(check: int) -> Query[Check]:
    return Query(from_row, "SELECT * FROM gate_checks WHERE id = ?", [check])


def newest(gate: str) -> Query[Check]:
    """Of those that looked at anything."""
    sql = "SELECT * FROM gate_checks WHERE gate_key = ? AND causes != ? ORDER BY id DESC LIMIT 1"
    return Query(from_row, sql, [name_key(gate), SESSION_RUNNING])


def in_session(gate: str) -> Query[Check]:
    """The check whose session waits or runs."""
    sql = (
        "SELECT * FROM gate_checks INDEXED BY gate_sessions_open"
        " WHERE gate_key = ? AND session = 'running'"
    )
    return Query(from_row, sql, [name_key(gate)])


def record(tx: Transaction, check: Check, runner: str | None = None) -> Check:
    """With a runner, a decision to run opens a session, which that runner is to end."""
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
        readings=json.dumps(check.readings),
    )
    events.record(tx, EventKind.GATE, text=f"{check.gate}: {check.decision}: {check.summary}")
    return check._replace(id=check_id, session=session)


def began(tx: Transaction, gate: str, thread: int) -> bool:
    sql = "SELECT 1 FROM gate_checks WHERE thread = ? AND gate_key = ?"
    return bool(tx.value(sql, thread, name_key(gate)))


def note_thread(tx: Transaction, check: int, thread: int) -> None:
    tx.execute("UPDATE gate_checks SET thread = ? WHERE id = ?", thread, check)


def end_session(
    tx: Transaction, check: int, outcome: Outcome, error: str | None, absorbed: str | None = None
) -> Check:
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


def interrupt_sessions(tx: Transaction, runner: str, error: str) -> None:
    sql = "SELECT id FROM gate_checks WHERE session = 'running' AND runner = ?"
    for (check,) in tx.execute(sql, runner).fetchall():
        end_session(tx, check, Outcome.INTERRUPTED, error)
