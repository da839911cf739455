"""Jobs wait for the window, in order and in view."""

from collections.abc import Callable
from typing import NamedTuple

from agentroom.engine import guards
from agentroom.engine.config.schema import Limits
from agentroom.engine.store import claims, ledger, pauses, usage
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import AgentroomError

_LOOK_SECONDS = 0.5


class Wait(NamedTuple):
    jobs_ahead: int
    # When the window next has room for a job; None if it has now.
    frees_at: float | None


async def admitted_turn(
    runner: Runner, order: Order, on_wait: Callable[[Wait], None]
) -> tuple[int, Order]:
    """Queues a job of one turn, and returns once that turn is on the ledger."""
    room = runner.room
    job = await room.write(claims.enqueue_job, order.cause, order.agent.name, runner.name)
    order = order._replace(job=job)
    shown = None
    try:
        with room.listen() as changes:
            while not runner.is_shutting_down:
                answer = await room.write(
                    _try, runner.config.limits, runner.locks, order, runner.name
                )
                if not isinstance(answer, Wait):
                    return answer, order
                if answer != shown:
                    on_wait(shown := answer)
                await changes.wait(_LOOK_SECONDS)
        raise AgentroomError("Stopped while waiting for the window. No turn was spent.")
    except AgentroomError:
        await room.write(claims.dequeue_job, job)
        raise


def _try(tx: Transaction, limits: Limits, locks: Locks, order: Order, runner: str) -> int | Wait:
    recovery.recover(tx, locks)
    if hold := pauses.hold_text(tx, order.agent.name):
        raise AgentroomError(hold)
    if spent := guards.daily_limit_reached(usage.current(tx, limits), limits):
        raise AgentroomError(f"The daily limit is reached: {spent}")
    assert order.job is not None
    ahead = sum(waiting.id < order.job for waiting in claims.waiting_jobs(tx))
    slots = guards.slots_for_jobs(limits)
    window = usage.dispatch_window(tx, limits.window, slots)
    if ahead or window.used >= slots:
        return Wait(ahead, window.frees_at if window.used >= slots else None)
    claims.dequeue_job(tx, order.job)
    return ledger.open_turn(tx, order, runner)
