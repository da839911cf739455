"""Closes the work of runners that died. It is never run again: only a human resends."""

from agentroom.engine.store import (
    jobs,
    ledger,
    messages,
    tasks,
)
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.messages import Drop, DropReason, Message
from agentroom.engine.values.tasks import StepKind, TaskStep, Verdict

_DIED = "The agentroom process that ran it died. The agent may have done part of the work."


def dead_runners(tx: Transaction, locks: Locks) -> list[str]:
    return [runner for runner in jobs.busy_runners(tx) if not locks.is_held(runner)]


def recover(tx: Transaction, locks: Locks) -> None:
    for runner in dead_runners(tx, locks):
        ledger.interrupt_turns(tx, runner, _DIED)
        jobs.interrupt(tx, runner, _DIED)
        for message_id in tasks.messages_in_hand(tx, runner):
            _interrupt_task(tx, tx.one(messages.by_id(message_id)))


def _interrupt_task(tx: Transaction, message: Message) -> None:
    reply = tasks.held(tx, message)
    if reply is None:
        detail = f"Turn {message.handled_by} of {message.recipient.name}: {_DIED}"
        tasks.end_task(tx, message, Drop(DropReason.INTERRUPTED, detail), None)
        return
    steps = tx.all(tasks.steps_for(message.id))
    has_failed = any(step.kind is StepKind.CHECK_FAILED for step in steps)
    verdict = Verdict.FAILED if has_failed else Verdict.UNVERIFIED
    text = f"{verdict.label}: the agentroom process that ran it died"
    tasks.add_step(tx, message, TaskStep(tx.now, StepKind.STOPPED, text), is_logged=True)
    tasks.end_task(tx, message, reply, verdict)
