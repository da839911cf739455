"""Jobs wait for the window, in order and in view."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from agentroom.engine import guards
from agentroom.engine.config.schema import Config
from agentroom.engine.store import claims, pauses, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.turns import admission
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.turns import Cause

T = TypeVar("T")

_LOOK_SECONDS = 0.5


class Wait(NamedTuple):
    jobs_ahead: int
    # When the window next has room for a job; None if it has now.
    frees_at: float | None
    # The agent, if nothing else is in the way.
    busy_agent: str | None = None


async def admitted(
    runner: Runner,
    cause: Cause,
    agent: str,
    start: Callable[[Transaction, Config, int], T | None],
    on_wait: Callable[[Wait], None],
) -> T:
    """Queues a job. Once the guards allow, `start` gets its id and puts its turn on the ledger.

    That returns None while the agent is busy.
    """
    room = runner.room
    job = await room.write(claims.enqueue_job, cause, agent, runner.name)

    def attempt(tx: Transaction, config: Config) -> T | Wait:
        recovery.recover(tx, runner.locks)
        answer = _wait(tx, config, agent, job) or start(tx, config, job) or Wait(0, None, agent)
        if isinstance(answer, Wait):
            claims.note_busy_agent(tx, job, answer.busy_agent)
        else:
            claims.dequeue_job(tx, job)
        return answer

    shown = None
    try:
        with room.listen() as changes:
            while not runner.is_shutting_down:
                answer = await room.write(attempt, runner.config)
                if not isinstance(answer, Wait):
                    return answer
                if answer != shown:
                    on_wait(shown := answer)
                await changes.wait(_LOOK_SECONDS)
        raise AgentroomError("Stopped while waiting. No turn was spent.")
    except AgentroomError:
        await runner.record(lambda tx: claims.dequeue_job(tx, job))
        raise


def _wait(tx: Transaction, config: Config, agent: str, job: int) -> Wait | None:
    limits = config.limits
    if refusal := pauses.hold_text(tx, agent) or admission.daily_refusal(tx, limits):
        raise AgentroomError(refusal)
    ahead = claims.jobs_ahead(tx, job)
    slots = guards.slots_for_jobs(limits)
    window = usage.dispatch_window(tx, limits.window, slots)
    if ahead or window.used >= slots:
        return Wait(ahead, window.frees_at if window.used >= slots else None)
    return None
