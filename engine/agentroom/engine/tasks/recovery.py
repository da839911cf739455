"""Closes the work of runners that died. It is never run again: only a human resends."""

from agentroom.engine.store import claims, ledger, messages, threads
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.messages import Drop, DropReason

_DIED = "The agentroom process that ran it died. The agent may have done part of the work."


def dead_runners(tx: Transaction, locks: Locks) -> list[str]:
    return [runner for runner in claims.busy_runners(tx) if not locks.is_held(runner)]


def recover(tx: Transaction, locks: Locks) -> None:
    for runner in dead_runners(tx, locks):
        # Here, so that `send` does not wait for them to load.
        from agentroom.engine.store import fusions, gate_checks

        ledger.interrupt_turns(tx, runner, _DIED)
        claims.dequeue_jobs_of(tx, runner)
        fusions.interrupt(tx, runner, _DIED)
        gate_checks.interrupt_sessions(tx, runner, _DIED)
        for message_id in claims.messages_in_hand(tx, runner):
            message = tx.one(messages.by_id(message_id))
            detail = f"Turn {message.handled_by} of {message.recipient.name}: {_DIED}"
            messages.drop(tx, message.id, Drop(DropReason.INTERRUPTED, detail))
            claims.unlock_agent(tx, message.recipient)
            threads.settle(tx, message.thread)
