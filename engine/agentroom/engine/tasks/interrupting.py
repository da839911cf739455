"""Ends all that a dead runner had in hand, and keeps what was already paid for."""

from agentroom.engine.store import (
    claims,
    fusions,
    gate_checks,
    ledger,
    messages,
    nudging,
    orchestrations,
)
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import replying
from agentroom.engine.values.messages import Drop, DropReason, Message
from agentroom.engine.values.steps import StepKind, TaskStep, Verdict

_DIED = "The agentroom process that ran it died. The agent may have done part of the work."


def interrupt_work(tx: Transaction, runner: str) -> None:
    ledger.interrupt_turns(tx, runner, _DIED)
    claims.dequeue_jobs_of(tx, runner)
    fusions.interrupt(tx, runner, _DIED)
    orchestrations.interrupt(tx, runner, _DIED)
    gate_checks.interrupt_sessions(tx, runner, _DIED)
    for message_id in claims.messages_in_hand(tx, runner):
        _interrupt_task(tx, tx.one(messages.by_id(message_id)))


def _interrupt_task(tx: Transaction, message: Message) -> None:
    reply = nudging.held(tx, message)
    if reply is None:
        detail = f"Turn {message.handled_by} of {message.recipient.name}: {_DIED}"
        replying.end_task(tx, message, Drop(DropReason.INTERRUPTED, detail), None)
        return
    steps = tx.all(nudging.steps_for(message.id))
    has_failed = any(step.kind is StepKind.CHECK_FAILED for step in steps)
    verdict = Verdict.FAILED if has_failed else Verdict.UNVERIFIED
    text = f"{verdict.label}: the agentroom process that ran it died"
    nudging.add_step(tx, message, TaskStep(tx.now, StepKind.STOPPED, text), is_logged=True)
    replying.end_task(tx, message, reply, verdict)
