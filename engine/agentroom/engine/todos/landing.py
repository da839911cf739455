"""Lands or discards the branches of todos, and closes those todos."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import NamedTuple

from agentroom.engine.branches import summary
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.land import Landing, MisfitError, land
from agentroom.engine.branches.owner import alone
from agentroom.engine.branches.remove import jobs_with_remains, remove
from agentroom.engine.jobs.job import Job
from agentroom.engine.store import todos
from agentroom.engine.todos import controls
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import joined
from agentroom.engine.values.todos import Doubt, Reason, ReasonKind, Todo, TodoState


class Consent(NamedTuple):
    """What a human lets land although it is not ready."""

    # The doubts that they were shown, and have accepted.
    doubts: Sequence[Doubt] = ()
    # The work as it is, whatever its state.
    is_forced: bool = False


NO_CONSENT = Consent()


def locked(runner: Runner, todo: int) -> AbstractAsyncContextManager[None]:
    """Takes an open todo's lock, so that no merge and no night gets to it meanwhile."""
    return alone(runner, todo, partial(controls.require_open, todo_id=todo))


def branch_of(runner: Runner, todo: Todo, attempt: Work) -> Branch:
    return Branch(Job(todo.id, runner), controls.owner_of(runner.config, todo, attempt))


async def merge(runner: Runner, todo_id: int, landing: Landing, consent: Consent) -> str:
    async with locked(runner, todo_id):
        todo = await runner.room.read(todos.read, todo_id)
        await runner.room.read(controls.require_parent_closed, todo)
        branch, _ = await fit_to_land(runner, todo_id, consent)
        # Its history holds work that the user's branch has only as a squash.
        is_squashed = landing.is_squashed or todo.is_apart
        try:
            landed = await land([branch], landing._replace(is_squashed=is_squashed))
        except MisfitError as error:
            await runner.write_retrying(
                todos.change, todo_id, conflict=error.why, conflict_output=error.output
            )
            raise
        notes = await close(runner, todo_id, TodoState.MERGED)
    return joined(" ", [landed.text, *notes])


async def close(runner: Runner, todo_id: int, state: TodoState) -> list[str]:
    """Closes a todo whose lock is held, and removes its worktrees. Returns the notes of that."""
    await runner.write_retrying(controls.close, todo_id, state)
    try:
        removed = await _remove(runner, todo_id)
    except AgentroomError as error:
        return [f"Its worktrees stay. {error}"]
    return [f"{work.name}: {note}" for work in removed for note in summary.remarks(work)]


async def discard(runner: Runner, todo_id: int) -> list[Work]:
    """Discards an open todo, or finishes the removal of a closed one's branches."""
    status = await runner.room.read(todos.status, todo_id)
    works = [(todo_id, work) for work in status.attempts if not work.stays]
    has_remains = False
    if status.todo.state.is_closed:
        looking = partial(jobs_with_remains, runner.config.project, works)
        has_remains = todo_id in await runner.room.in_thread(looking)
    require = todos.read if has_remains else controls.require_open
    async with alone(runner, todo_id, lambda tx: require(tx, todo_id)):
        removed = await _remove(runner, todo_id)
        if not status.todo.state.is_closed:
            await runner.write_retrying(controls.close, todo_id, TodoState.DISCARDED)
    return removed


async def _remove(runner: Runner, todo_id: int) -> list[Work]:
    status = await runner.read_retrying(todos.status, todo_id)
    branches = [branch_of(runner, status.todo, attempt) for attempt in status.attempts]
    return await remove(Job(todo_id, runner), branches)


async def fit_to_land(runner: Runner, todo_id: int, consent: Consent) -> tuple[Branch, Work]:
    """Commits edits made by hand, and returns the branch if it is ready with them."""
    status = await runner.room.read(todos.status, todo_id)
    todo, branch = status.todo, branch_of(runner, status.todo, controls.require_work(status))
    is_forced = consent.is_forced
    if (unseen := [d.text for d in todo.doubts if d not in consent.doubts]) and not is_forced:
        advice = "To take its work as it is, add --force."
        raise AgentroomError("\n".join([f"Todo {todo.id} needs a look.", *unseen, advice]))
    if not todo.state.is_finished and not is_forced:
        raise AgentroomError(
            f"Todo {todo.id} is not ready: its state is {todo.state.label}. "
            "To take its work as it is, add --force."
        )
    await branch.save("Keep changes made by hand")
    status = await runner.room.read(todos.status, todo_id)
    if todo.review and not status.verdict and not is_forced:
        reason = Reason(ReasonKind.WAIT, "It has changed since its review.")
        await runner.write_retrying(todos.change, todo.id, state=TodoState.WAITING, reason=reason)
        raise AgentroomError(
            f"Todo {todo.id} has changed since its review. Have it checked and reviewed again "
            "with: agentroom todo run. To take it as it is, add --force."
        )
    return branch, controls.require_work(status)
