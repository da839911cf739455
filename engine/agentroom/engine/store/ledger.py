"""The ledger: one row a turn, written before its agent starts."""

import json
import os
import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from agentroom.engine.config.kinds import runs_a_program
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.store import approvals, budgets, events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Query, Transaction
from agentroom.engine.values.changes import Diffstat, TurnChange, UndoState
from agentroom.engine.values.members import Member, name_key
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import is_encodable
from agentroom.engine.values.turns import (
    Basis,
    Billing,
    Cause,
    Cost,
    FailureKind,
    Session,
    ToolCall,
    ToolState,
    Trace,
    Turn,
    TurnDetail,
    TurnReason,
    TurnResult,
)

_DETAILS = (
    "SELECT turns.*, tools, stderr, output, {prompt} AS prompt"
    " FROM turns LEFT JOIN traces ON traces.turn = id"
)

_TOOL_CALL = Record(
    ToolCall,
    name="name",
    subject="subject",
    state=Field("state", str, ToolState),
    allowed_by="allowed_by",
)


class Order(NamedTuple):
    """What an agent is to do in one turn, and why."""

    agent: AgentConfig
    cause: Cause
    sender: str
    prompt: str
    thread: int | None = None
    job: int | None = None
    # The message that its task handles.
    message: int | None = None
    session: Session | None = None
    # The table whose `timeout` stands in for the agent's.
    timed_by: str = ""
    # A JSON schema for the reply, which a server that can holds the model to.
    schema: Mapping[str, object] | None = None
    # On an agent's branch: where it runs, why, and the attempt in whose record it is entered.
    place: Workplace | None = None
    reason: TurnReason | None = None
    attempt: int | None = None

    @property
    def timeout_key(self) -> str:
        return f"{self.timed_by or f'agents.{self.agent.name}'}.timeout"


def from_row(row: sqlite3.Row) -> Turn:
    return Turn(
        id=row["id"],
        agent=row["agent"],
        cause=Cause(row["cause"]),
        sender=row["sender"],
        thread=row["thread"],
        job=row["job"],
        session_id=row["session_id"],
        started_at=row["started_at"],
        time_limit=row["time_limit"],
        ended_at=row["ended_at"],
        outcome=Outcome(row["outcome"]),
        error=row["error"],
        failure=row["failure"] and FailureKind(row["failure"]),
        warnings=tuple(json.loads(row["warnings"] or "[]")),
        tool_calls=row["tool_calls"],
        activity=row["activity"],
        cost=Cost(
            row["input_tokens"],
            row["output_tokens"],
            row["cost_usd"],
            row["cost_basis"] and Basis(row["cost_basis"]),
            row["cached_tokens"],
            row["model"],
            bool(row["is_partly_measured"]),
        ),
        change=change_from(
            *(
                row[name]
                for name in ("changed_files", "added", "removed", "change_note", "undo_state")
            )
        ),
        reason=row["reason"] and TurnReason(row["reason"]),
        billing=Billing(row["billing"]),
    )


def change_from(
    files: int | None, added: int, removed: int, note: str | None, undo: str | None
) -> TurnChange:
    stat = None if files is None else Diffstat(files, added, removed)
    return TurnChange(stat, note, UndoState(undo) if undo else None)


def _detail_from_row(row: sqlite3.Row) -> TurnDetail:
    tools = _TOOL_CALL.load_all(row["tools"] or "[]")
    return TurnDetail(from_row(row), row["prompt"], row["output"] or "", row["stderr"] or "", tools)


def by_id(turn: int) -> Query[Turn]:
    return Query(from_row, "SELECT * FROM turns WHERE id = ?", [turn])


def detail(turn: int) -> Query[TurnDetail]:
    sql = _DETAILS.format(prompt="(SELECT prompt FROM prompts WHERE prompts.turn = id)")
    return Query(_detail_from_row, f"{sql} WHERE id = ?", [turn])


def running() -> Query[TurnDetail]:
    """Selects the running turns, each with its output so far and without its prompt."""
    sql = _DETAILS.format(prompt="''")
    return Query(_detail_from_row, f"{sql} WHERE outcome = 'running' ORDER BY id")


def spelling_of(tx: Transaction, agent: str) -> str | None:
    """Returns the agent's name as the ledger has it, if it has had a turn."""
    sql = "SELECT agent FROM turns WHERE agent_key = ? ORDER BY id DESC LIMIT 1"
    name: str | None = tx.value(sql, name_key(agent)) if is_encodable(agent) else None
    return name


def open_turn(
    tx: Transaction, order: Order, runner: str, billing: Billing = Billing.UNKNOWN
) -> int:
    """Puts a turn on the ledger. A price for each turn counts from now, however the turn ends."""
    usd = order.agent.price.turn if order.agent.price else None
    turn = tx.insert(
        "turns",
        agent=order.agent.name,
        agent_key=order.agent.key,
        cause=order.cause,
        sender=order.sender,
        thread=order.thread,
        job=order.job,
        budget=budgets.of_job(tx, order.job),
        message=order.message,
        folder=os.fsencode(order.agent.cwd) if runs_a_program(order.agent) else None,
        runner=runner,
        started_at=tx.now,
        time_limit=order.agent.timeout,
        reason=order.reason,
        attempt=order.attempt,
        cost_usd=usd,
        cost_basis=None if usd is None else Basis.PRICE,
        billing=billing,
    )
    tx.insert("prompts", turn=turn, prompt=order.prompt)
    events.record(tx, EventKind.STARTED, turn=turn)
    return turn


def record_live_nudge(
    tx: Transaction, guest: Member, human: str, session: str, prompt: str
) -> None:
    """Records that a nudge began. A live session runs the turn itself, so no more is known."""
    turn = tx.insert(
        "turns",
        agent=guest.name,
        agent_key=guest.key,
        cause=Cause.NUDGE,
        sender=human,
        runner="",
        session_id=session or None,
        started_at=tx.now,
        time_limit=0,
        ended_at=tx.now,
        outcome=Outcome.OK,
    )
    tx.insert("prompts", turn=turn, prompt=prompt)


def record_trace(tx: Transaction, turn: int, trace: Trace) -> bool:
    """Stores what a turn has shown so far. Returns False, changing nothing, if it has ended."""
    busy_with = [tool.label for tool in trace.tools if tool.state is ToolState.RUNNING]
    is_running = tx.execute(
        "UPDATE turns SET session_id = ?, tool_calls = ?, activity = ?, warnings = ?, denial = ?,"
        " input_tokens = ?, output_tokens = ?, cost_usd = coalesce(?, cost_usd),"
        " cost_basis = coalesce(?, cost_basis), billing = coalesce(?, billing), cached_tokens = ?,"
        " model = ?, is_partly_measured = ? WHERE id = ? AND outcome = 'running'",
        trace.session.id if trace.session else None,
        len(trace.tools),
        busy_with[-1] if busy_with else None,
        json.dumps(trace.warnings) if trace.warnings else None,
        trace.denial,
        trace.cost.input_tokens,
        trace.cost.output_tokens,
        trace.cost.usd,
        trace.cost.basis,
        trace.billing,
        trace.cost.cached_tokens,
        trace.cost.model,
        trace.cost.is_partial,
        turn,
    ).rowcount
    if is_running:
        budgets.note_allowances(tx, turn, trace.allowances)
        tx.execute(
            "INSERT OR REPLACE INTO traces VALUES (?, ?, ?, ?)",
            turn,
            _TOOL_CALL.dump_all(trace.tools),
            trace.stderr,
            trace.output,
        )
    return bool(is_running)


def close_turn(tx: Transaction, turn: int, result: TurnResult) -> bool:
    """Stores a turn's result. Returns False if another process has found it interrupted."""
    if not record_trace(tx, turn, result.trace):
        return False
    _end(tx, turn, result.outcome, result.error)
    if result.unrecorded:
        tx.update("turns", {"id": turn}, change_note=result.unrecorded)
    if result.failure:
        tx.execute("UPDATE turns SET failure = ? WHERE id = ?", result.failure.kind, turn)
    return True


def extend_time_limit(tx: Transaction, turn: int, seconds: float) -> None:
    tx.execute("UPDATE turns SET time_limit = time_limit + ? WHERE id = ?", seconds, turn)


def add_to_prompt(tx: Transaction, turn: int, text: str) -> None:
    tx.execute("UPDATE prompts SET prompt = prompt || ? WHERE turn = ?", f"\n\n{text}", turn)


def add_warning(tx: Transaction, turn: int, warning: str) -> None:
    sql = (
        "UPDATE turns SET warnings = json_insert(coalesce(warnings, '[]'), '$[#]', ?) WHERE id = ?"
    )
    tx.execute(sql, warning, turn)


def interrupt_turns(tx: Transaction, runner: str, error: str) -> None:
    sql = "SELECT id FROM turns WHERE outcome = 'running' AND runner = ?"
    for (turn,) in tx.execute(sql, runner).fetchall():
        _end(tx, turn, Outcome.INTERRUPTED, error)
        # A call may have ended since its runner last wrote.
        tx.execute(
            "UPDATE turns SET is_partly_measured = input_tokens IS NOT NULL WHERE id = ?", turn
        )


def _end(tx: Transaction, turn: int, outcome: Outcome, error: str | None) -> None:
    # A turn that is found interrupted a day later did not run for a day.
    latest = "started_at + time_limit" if outcome is Outcome.INTERRUPTED else "?1"
    tx.execute(
        f"UPDATE turns SET ended_at = max(started_at, min(?1, {latest})),"
        " outcome = ?2, error = ?3, activity = NULL WHERE id = ?4",
        tx.now,
        outcome,
        error,
        turn,
    )
    tx.execute(
        "INSERT INTO attempt_entries (attempt, at, kind, outcome, turn, agent, why, cost_usd,"
        " seconds) SELECT attempt, ended_at, 'turn', outcome, id, agent, coalesce(reason, cause),"
        " cost_usd, ended_at - started_at FROM turns WHERE id = ? AND attempt IS NOT NULL",
        turn,
    )
    approvals.expire(tx, turn, "Its turn has ended.")
    events.record(tx, EventKind.ENDED, turn=turn)


def request_stop(tx: Transaction, agent: AgentConfig, only_turn: int | None) -> list[int]:
    mine = "outcome = 'running' AND agent_key = ? AND id = coalesce(?, id)"
    tx.execute(f"UPDATE turns SET stop_requested = 1 WHERE {mine}", agent.key, only_turn)
    return [
        turn for (turn,) in tx.execute(f"SELECT id FROM turns WHERE {mine}", agent.key, only_turn)
    ]


def request_stop_of_job(tx: Transaction, job: int) -> None:
    tx.update("turns", {"job": job, "outcome": Outcome.RUNNING}, stop_requested=True)


def request_stop_of_turn(tx: Transaction, turn: int | None) -> None:
    tx.update("turns", {"id": turn, "outcome": Outcome.RUNNING}, stop_requested=True)


def stop_requests(tx: Transaction) -> list[int]:
    sql = "SELECT id FROM turns WHERE outcome = 'running' AND stop_requested"
    return [turn for (turn,) in tx.execute(sql)]
