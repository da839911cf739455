"""What `--json` prints. A release fixes each field: add freely, and never rename or remove."""

from agentroom.engine.values.changes import Diffstat
from agentroom.engine.values.messages import Message
from agentroom.engine.values.tasks import TaskStep
from agentroom.engine.values.times import iso_time
from agentroom.engine.values.turns import Totals, Turn, TurnDetail

Fields = dict[str, object]


def time_field(at: float | None) -> str | None:
    return None if at is None else iso_time(at)


def changes_field(stat: Diffstat | None) -> Fields | None:
    return stat and {"files": stat.files, "added": stat.added, "removed": stat.removed}


def spent_fields(totals: Totals) -> Fields:
    """Returns the tokens and the cost, and how many turns those figures leave out."""
    return {
        "tokens": totals.tokens,
        "cost_usd": totals.usd,
        "unmeasured_turns": totals.unmeasured,
        "unpriced_turns": totals.unpriced,
        "partly_measured_turns": totals.partial,
    }


def message_fields(message: Message) -> Fields:
    drop = message.drop
    counts = drop.counts if drop else None
    return {
        "id": message.id,
        "thread": message.thread,
        "from": message.sender.name,
        "to": message.recipient.name,
        "body": message.body,
        "at": iso_time(message.at),
        "state": message.state,
        "reason": drop.reason if drop else None,
        "written_by": message.written_by,
        "handled_by": message.handled_by,
        "verdict": message.verdict,
        "detail": drop.detail if drop else None,
        "dropped_at": time_field(message.dropped_at),
        "counts": counts and {name: count._asdict() for name, count in counts._asdict().items()},
        "hop": message.hop,
        "last_word": message.is_last_word,
        "resend_of": message.resend_of,
        "redirects": message.redirects,
    }


def step_fields(step: TaskStep) -> Fields:
    return {**step._asdict(), "at": iso_time(step.at)}


def turn_fields(turn: Turn) -> Fields:
    return {
        "id": turn.id,
        "agent": turn.agent,
        "cause": turn.cause,
        "thread": turn.thread,
        "job": turn.job,
        "session_id": turn.session_id,
        "started_at": iso_time(turn.started_at),
        "ended_at": time_field(turn.ended_at),
        "outcome": turn.outcome,
        "error": turn.error,
        "tool_calls": turn.tool_calls,
        "input_tokens": turn.cost.input_tokens,
        "output_tokens": turn.cost.output_tokens,
        "cached_tokens": turn.cost.cached_tokens,
        "partly_measured": turn.cost.is_partial,
        "model": turn.cost.model,
        "cost_usd": turn.cost.usd,
        "cost_basis": turn.cost.basis,
        "failure": turn.failure,
        "warnings": turn.warnings,
        "changes": changes_field(turn.change.stat),
        "changes_note": turn.change.note,
        "undo": turn.change.undo,
    }


def turn_detail_fields(detail: TurnDetail) -> Fields:
    return {
        **turn_fields(detail.turn),
        "prompt": detail.prompt,
        "output": detail.output,
        "stderr": detail.stderr,
        "tools": [tool._asdict() for tool in detail.tools],
    }
