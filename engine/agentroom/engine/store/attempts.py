"""The record of todos' attempts. Rows are only ever added, and `prune` leaves them.

The ledger adds the entry of each turn, as that ends.
"""

import json
import sqlite3

from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.attempts import AttemptEntry, AttemptRecord, EntryKind
from agentroom.engine.values.reviews import Review
from agentroom.engine.values.tasks import CheckResult


def begin(tx: Transaction, todo: int, name: str, agent: str) -> int:
    return tx.insert("attempts", at=tx.now, todo=todo, name=name, agent=agent)


def note_check(tx: Transaction, attempt: int | None, commit: str, check: CheckResult) -> None:
    outcome = {True: "passed", False: "failed", None: "blind"}[check.shown_as_passed]
    _add(
        tx,
        attempt,
        AttemptEntry(tx.now, EntryKind.CHECK, outcome, seconds=check.seconds, commit=commit),
    )


def note_review(tx: Transaction, review: Review) -> None:
    """Enters a review that has ended, if it is of an attempt."""
    sql = "SELECT id FROM attempts WHERE todo = ? AND name = ?"
    findings: dict[str, dict[str, str]] = {seat.agent: {} for seat in review.panel}
    for finding in (each for each in review.findings if not each.leak):
        origin = ".".join(map(str, finding.origin or (review.id, finding.id)))
        # By the seat's name, since the seat that raised a carried finding may not be on this panel.
        for seat in finding.by:
            findings.setdefault(seat.partition("#")[0], {})[origin] = finding.state
    entry = AttemptEntry(tx.now, EntryKind.REVIEW, str(review.outcome), findings=findings)
    entry = entry._replace(commit=review.commit, review=review.id)
    _add(tx, tx.value(sql, review.run, review.child), entry)


def note_result(tx: Transaction, todo: int, result: str, why: str | None = None) -> None:
    """Enters the result of the todo's latest attempt, if it has one."""
    attempt = tx.value("SELECT max(id) FROM attempts WHERE todo = ?", todo)
    _add(tx, attempt, AttemptEntry(tx.now, EntryKind.RESULT, result, why=why))


def of_todo(tx: Transaction, todo: int) -> list[AttemptRecord]:
    def record(row: sqlite3.Row) -> AttemptRecord:
        sql = "SELECT * FROM attempt_entries WHERE attempt = ? ORDER BY id"
        entries = list(map(_entry, tx.execute(sql, row["id"])))
        return AttemptRecord(todo, row["name"], row["agent"], row["at"], entries)

    return list(map(record, tx.execute("SELECT * FROM attempts WHERE todo = ? ORDER BY id", todo)))


def _add(tx: Transaction, attempt: int | None, entry: AttemptEntry) -> None:
    if attempt:
        tx.insert(
            "attempt_entries",
            attempt=attempt,
            at=entry.at,
            kind=entry.kind,
            outcome=entry.outcome,
            why=entry.why,
            seconds=entry.seconds,
            commit_id=entry.commit,
            review=entry.review,
            findings=None if entry.findings is None else json.dumps(entry.findings),
        )


def _entry(row: sqlite3.Row) -> AttemptEntry:
    same = ("at", "outcome", "turn", "agent", "why", "cost_usd", "seconds", "review")
    return AttemptEntry(
        **{column: row[column] for column in same},
        kind=EntryKind(row["kind"]),
        commit=row["commit_id"],
        findings=row["findings"] and json.loads(row["findings"]),
    )
