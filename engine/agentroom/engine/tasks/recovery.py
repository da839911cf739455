"""Closes the work of runners that died. It is never run again: only a human resends."""

from agentroom.engine.store import claims
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.transaction import Transaction


def dead_runners(tx: Transaction, locks: Locks) -> list[str]:
    return [runner for runner in claims.busy_runners(tx) if not locks.is_held(runner)]


def recover(tx: Transaction, locks: Locks) -> None:
    for runner in dead_runners(tx, locks):
        # Here, so that `send` does not wait for all that a runner can have in hand to load.
        from agentroom.engine.tasks.interrupting import interrupt_work

        interrupt_work(tx, runner)
