"""Jobs wait for the window, in order and in view."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from agentroom.engine import guards
from agentroom.engine.config.schema import Config
from agentroom.engine.store import pauses, queue, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.turns import admission
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import counted, joined
from agentroom.engine.values.times import duration_text
from agentroom.engine.values.turns import Cause

T = TypeVar("T")

_LOOK_SECONDS = 0.5


class Wait(NamedTuple):
    jobs_ahead: int
    # When the window next has room for a job; None if it has now.
    frees_at: float | None
    # The agent, if nothing else is in the way.
    busy_agent: str | None = None


class Demand(NamedTuple):
    """What a job needs for its next step."""

    cause: Cause
    # Whose pause ends the wait, besides the room's.
    agent: str
    # How many turns the window must have room for.
    turns: Callable[[Transaction], int] = lambda tx: 1
    # For a job that has been in the queue before.
    job: int | None = None
    # Several turns of its job may wait at once, so each that must gets a place of its own.
    waits_apart: bool = False
    may_wait: bool = True
    # A reason of the job's own to end the wait.
    objection: Callable[[Transaction, Config], str | None] = lambda tx, config: None


async def admitted(
    runner: Runner,
    demand: Demand,
    start: Callable[[Transaction, Config, int], T | None],
    on_wait: Callable[[Wait], None],
) -> T:
    """Queues a job. Once the guards allow, `start` gets its id and puts its turns on the ledger.

    That returns None while the agent is busy.
    """
    room = runner.room
    job = demand.job or await room.write(queue.enqueue_job, demand.cause, demand.agent, runner.name)
    place = None if demand.waits_apart else job

    def attempt(tx: Transaction, config: Config) -> tuple[T | Wait, int | None]:
        recovery.recover(tx, runner.locks)
        if spent := admission.budget_refusal(tx, job):
            raise AgentroomError(spent)
        answer = _wait(tx, config, demand, place) or start(tx, config, job)
        if answer is None:
            answer = Wait(0, None, demand.agent)
        if not isinstance(answer, Wait):
            queue.dequeue_job(tx, place)
            return answer, place
        if not demand.may_wait:
            raise AgentroomError(f"It was told not to wait. {wait_text(answer, tx.now)}")
        queued = place or queue.enqueue_job(tx, demand.cause, demand.agent, runner.name)
        queue.requeue_job(tx, queued, demand.cause, demand.agent, runner.name)
        queue.note_wait(tx, queued, answer.busy_agent, answer.frees_at)
        return answer, queued

    shown = None
    try:
        with room.listen() as changes:
            while not runner.is_shutting_down:
                answer, place = await runner.write_retrying(partial(attempt, config=runner.config))
                if not isinstance(answer, Wait):
                    return answer
                if answer != shown:
                    on_wait(shown := answer)
                await changes.wait(_LOOK_SECONDS)
        raise AgentroomError("Stopped while waiting. No turn was spent.")
    except AgentroomError:
        await runner.write_retrying(lambda tx: queue.dequeue_job(tx, place))
        raise


def wait_text(wait: Wait, now: float) -> str:
    facts = [
        wait.busy_agent and f"{wait.busy_agent} is busy.",
        wait.frees_at and f"Next slot in {duration_text(wait.frees_at - now)}.",
        wait.jobs_ahead and f"{counted(wait.jobs_ahead, 'job')} ahead.",
    ]
    return joined(" ", facts) or "Other fusions need the rest of the window."


def _wait(tx: Transaction, config: Config, demand: Demand, place: int | None) -> Wait | None:
    limits = config.limits
    refusal = pauses.hold_text(tx, demand.agent) or admission.daily_refusal(tx, limits)
    if refusal := refusal or demand.objection(tx, config):
        raise AgentroomError(refusal)
    ahead = queue.jobs_ahead(tx, place)
    # The window has room for all of them once fewer than this many are used.
    slots = guards.slots_for_jobs(limits) - demand.turns(tx) + 1
    window = usage.dispatch_window(tx, limits.window, slots)
    if ahead or window.used >= slots:
        return Wait(ahead, window.frees_at if window.used >= slots else None)
    return None
