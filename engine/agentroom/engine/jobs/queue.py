"""Jobs wait for the window, in order and in view."""

from collections.abc import Callable
from typing import NamedTuple

from agentroom.engine import guards
from agentroom.engine.config.schema import Config, Limits
from agentroom.engine.store import fusions, queue, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import counted, joined
from agentroom.engine.values.times import duration_text
from agentroom.engine.values.turns import Cause

# Gives a reason of the job's own why its next turn must not start.
Objection = Callable[[Transaction, Config], str | None]


class Wait(NamedTuple):
    jobs_ahead: int
    # When the window next has room for a job; None if it has now.
    frees_at: float | None
    # The agent, if nothing else is in the way.
    busy_agent: str | None = None


OnWait = Callable[[Wait], None]


class Demand(NamedTuple):
    """What a job needs for its next step."""

    cause: Cause
    # Whose pause ends the wait, besides the room's.
    agent: str
    # How many turns the window must have room for.
    turns: Callable[[Transaction], int] = lambda tx: 1
    # Several turns of its job may wait at once, so each that must gets a place of its own.
    waits_apart: bool = False
    may_wait: bool = True
    objection: Objection = lambda tx, config: None


def wait_text(wait: Wait, now: float) -> str:
    facts = [
        wait.busy_agent and f"{wait.busy_agent} is busy.",
        wait.frees_at and f"Next slot in {duration_text(wait.frees_at - now)}.",
        wait.jobs_ahead and f"{counted(wait.jobs_ahead, 'job')} ahead.",
    ]
    return joined(" ", facts) or "Other fusions need the rest of the window."


def wait_for(tx: Transaction, config: Config, demand: Demand, place: int | None) -> Wait | None:
    """Says what the job at that place in the queue must wait for. Raises if waiting cannot help."""
    limits = config.limits
    admission.require_turn(tx, limits, demand.agent)
    if refusal := demand.objection(tx, config):
        raise AgentroomError(refusal)
    ahead = queue.jobs_ahead(tx, place)
    # The window has room for all of them once fewer than this many are used.
    slots = guards.slots_for_jobs(limits) - demand.turns(tx) + 1
    window = usage.dispatch_window(tx, limits.window, slots)
    if ahead or window.used >= slots:
        return Wait(ahead, window.frees_at if window.used >= slots else None)
    return None


def daily_shortfall(tx: Transaction, limits: Limits, turns: int, job: int = 0) -> str | None:
    """Says why the day has no room for so many turns. What other fusions owe counts as used."""
    cap = guards.fewest_turns_left(usage.current(tx, limits), limits)
    left = int(cap.left) - fusions.turns_owed(tx, job)
    if turns <= left:
        return None
    return (
        f"It needs {counted(turns, 'turn')}, and the daily limit leaves {max(0, left)} "
        f"({cap.key}). Try later, or with fewer seats."
    )
