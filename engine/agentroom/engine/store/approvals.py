"""Questions about tool calls, and their answers. Any process may answer one."""

import sqlite3

from agentroom.engine.store import events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Query, Transaction
from agentroom.engine.values.approvals import (
    Approval,
    ApprovalState,
    Permission,
    Permit,
    ToolRequest,
)
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.needs import NEEDS_COUNTED

_CALL = Record(
    ToolRequest,
    name="name",
    subject="subject",
    need=Field("need", str, Permission),
    detail="detail",
    paths="paths",
)
_PERMIT = Record(Permit, allow="allow", access="access", calls=_CALL.each_at("calls"))
IS_OPEN = "answered_at IS NULL AND state != 'expired'"
COLUMNS = "*, " + ", ".join(
    f"(SELECT {name} FROM turns WHERE turns.id = turn) AS {name}"
    for name in ("agent", "thread", "job")
)


def from_row(row: sqlite3.Row) -> Approval:
    same = ("id", "at", "turn", "agent", "thread", "job", "expires_at", "answered_at", "reason")
    return Approval(
        **{column: row[column] for column in same},
        call=_CALL.loads(row["call"]),
        state=ApprovalState(row["state"]),
        can_be_allowed_once=row["expires_at"] is not None or bool(_once(row)),
        always=row["always"] and _PERMIT.loads(row["always"]),
        is_saved=bool(row["is_saved"]),
    )


def read(tx: Transaction, approval: int) -> Approval:
    if found := tx.first(_select("id = ?", approval)):
        return found
    raise UsageError(f"There is no approval {approval}. See them with: agentroom approvals")


def open_ones(tx: Transaction) -> list[Approval]:
    """Returns those for which a turn waits, oldest first, and then the newest denied calls."""
    live = _select(f"{IS_OPEN} AND expires_at IS NOT NULL ORDER BY id LIMIT {NEEDS_COUNTED}")
    denied = _select(f"{IS_OPEN} AND expires_at IS NULL ORDER BY id DESC LIMIT {NEEDS_COUNTED}")
    return [*tx.all(live), *tx.all(denied)]


def ask(tx: Transaction, turn: int, call: ToolRequest, always: Permit | None, wait: float) -> int:
    number = _add(tx, turn, call, always, state=ApprovalState.WAITING, expires_at=tx.now + wait)
    _log(tx, number)
    return number


def note_denied(
    tx: Transaction,
    turn: int,
    call: ToolRequest,
    state: ApprovalState,
    once: Permit | None,
    always: Permit | None,
) -> None:
    _add(tx, turn, call, always, state=state, once=once and _PERMIT.dumps(once))


def answer(
    tx: Transaction, approval: int, state: ApprovalState, reason: str = "", **more: object
) -> None:
    tx.update("approvals", {"id": approval}, state=state, answered_at=tx.now, reason=reason, **more)
    _log(tx, approval)


def expire(tx: Transaction, turn: int, reason: str, only: int | None = None) -> None:
    """Expires the approvals that a turn waits for, or `only` that one."""
    sql = f"SELECT id FROM approvals WHERE turn = ? AND {IS_OPEN} AND expires_at"
    for (number,) in tx.execute(f"{sql} AND id = coalesce(?, id)", turn, only).fetchall():
        tx.update("approvals", {"id": number}, state=ApprovalState.EXPIRED, reason=reason)
        _log(tx, number)


def expire_denials(tx: Transaction, agent_key: str, thread: int) -> None:
    """Expires an agent's denied calls in a thread, once it has other work there."""
    tx.execute(
        "UPDATE approvals INDEXED BY approvals_open SET state = 'expired', reason = ?"
        f" WHERE {IS_OPEN} AND"
        " (SELECT agent_key = ? AND thread = ? FROM turns WHERE turns.id = turn)",
        "The thread has gone on.",
        agent_key,
        thread,
    )


def granted_to(tx: Transaction, message: int) -> list[Permit]:
    """Returns the calls that a human allowed for the task of this message."""
    sql = "SELECT * FROM approvals WHERE is_due AND message = ?"
    return [permit for row in tx.execute(sql, message) for permit in _grants(row)]


def waiting_to_go_on(tx: Transaction, turn: int) -> int | None:
    """Returns the message that an earlier approval for this turn has sent, if it still waits."""
    message: int | None = tx.value(
        "SELECT id FROM messages WHERE state = 'waiting'"
        " AND id IN (SELECT message FROM approvals WHERE turn = ?)",
        turn,
    )
    return message


def take_grants(tx: Transaction, job: int, agent_key: str, folder: bytes) -> list[Permit]:
    """Takes the calls that a human allowed for the agent's next turn in that job and folder."""
    rows = tx.execute(
        "SELECT * FROM approvals WHERE is_due AND message IS NULL AND"
        " (SELECT job = ? AND agent_key = ? AND folder = ? FROM turns WHERE turns.id = turn)",
        job,
        agent_key,
        folder,
    ).fetchall()
    for row in rows:
        tx.update("approvals", {"id": row["id"]}, is_due=False)
    return [permit for row in rows for permit in _grants(row)]


def _grants(row: sqlite3.Row) -> list[Permit]:
    """Returns what a yes gives. That includes a saved rule, which a running job may not have."""
    return [*_once(row), *([_PERMIT.loads(row["always"])] if row["is_saved"] else [])]


def _once(row: sqlite3.Row) -> list[Permit]:
    # Older versions stored a wider permit than the call, which a single yes does not give.
    permit = _PERMIT.loads(row["once"] or "{}")
    return [permit] if permit.calls else []


def _select(clauses: str, *parameters: object) -> Query[Approval]:
    return Query(from_row, f"SELECT {COLUMNS} FROM approvals WHERE {clauses}", parameters)


def _add(
    tx: Transaction, turn: int, call: ToolRequest, always: Permit | None, **more: object
) -> int:
    lasting = always and _PERMIT.dumps(always)
    return tx.insert(
        "approvals", at=tx.now, turn=turn, call=_CALL.dumps(call), always=lasting, **more
    )


def _log(tx: Transaction, number: int) -> None:
    approval = read(tx, number)
    text = f"{number} {approval.state}: {approval.question()}"
    events.record(tx, EventKind.APPROVAL, job=approval.job, text=text)
