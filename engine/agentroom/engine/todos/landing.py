"""Lands or discards the branches of todos, and closes those todos."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from functools import partial
from textwrap import indent
from typing import NamedTuple

from agentroom.engine.branches import summary
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.fitness import MisfitError, reason_text
from agentroom.engine.branches.land import (
    Landing,
    land_those_that_fit,
    left_with,
)
from agentroom.engine.branches.owner import alone
from agentroom.engine.branches.remove import jobs_with_remains, remove
from agentroom.engine.jobs.job import Job
from agentroom.engine.store import branches, todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import controls
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import AgentroomError, StoppedError
from agentroom.engine.values.reviews import Comment
from agentroom.engine.values.text import counted, joined
from agentroom.engine.values.todos import Doubt, Todo, TodoState, parents_first


class Consent(NamedTuple):
    """What a human lets land although it is not ready."""

    # The doubts that they were shown, and have accepted.
    doubts: Sequence[Doubt] = ()
    # The work as it is, whatever its state.
    is_forced: bool = False
    # Their own comments, which they were told will not be sent.
    comments: Sequence[Comment] = ()


NO_CONSENT = Consent()


class Ready(NamedTuple):
    """What `todo merge --ready` does with the ready todos."""

    # In the order in which they land.
    taken: Sequence[Todo]
    # Those that a merge would refuse, each with what must happen first.
    held: Mapping[int, str]
    # Those that land with a pull request, and not here.
    published: Sequence[int]

    @property
    def notes(self) -> list[str]:
        return [f"Todo {t} is skipped: merge its pull request instead." for t in self.published]


class Merged(NamedTuple):
    """What has landed, in words, and why each other todo has not."""

    text: str
    left: Mapping[int, AgentroomError]

    @property
    def reasons(self) -> list[str]:
        """Says why the todos are left, and gives a reason that several share only once."""
        by_reason: dict[str, list[str]] = {}
        for todo, error in self.left.items():
            by_reason.setdefault(reason_text(error), []).append(str(todo))
        return [
            f"Not merged: todo {', '.join(ids)}\n{indent(reason, '  ')}"
            for reason, ids in by_reason.items()
        ]


def locked(runner: Runner, todo: int) -> AbstractAsyncContextManager[None]:
    """Takes an open todo's lock, so that no merge and no night gets to it meanwhile."""
    return alone(runner, todo, partial(controls.require_open, todo_id=todo))


def branch_of(runner: Runner, todo: Todo, attempt: Work) -> Branch:
    return Branch(Job(todo.id, runner), controls.owner_of(runner.config, todo, attempt))


def ready(tx: Transaction) -> Ready:
    found, held, published = [], {}, []
    for each in (todo for todo in todos.open_ones(tx) if todo.state is TodoState.READY):
        if branches.of_job(tx, each.id)[-1].pull_request:
            published.append(each.id)
        elif each.comments:
            held[each.id] = "send your comments on it first"
        else:
            found.append(each.id)
    taken: dict[int, Todo] = {}
    for todo, parent in _in_order(tx, found).items():
        if parent and parent not in taken:
            held[todo] = f"todo {parent} must land first"
        else:
            taken[todo] = todos.read(tx, todo)
    return Ready(list(taken.values()), held, published)


def _in_order(tx: Transaction, ids: Sequence[int]) -> dict[int, int | None]:
    """Puts each todo after the open one that it builds on, and gives it that one's id."""
    parents = {todo: controls.parent_of(tx, todos.read(tx, todo)) for todo in ids}
    after = {todo: p.id if p and not p.state.is_closed else None for todo, p in parents.items()}
    return {todo: after[todo] for todo in parents_first(after)}


async def merge(
    runner: Runner, consents: Mapping[int, Consent], how: Landing, tell: Callable[[str], None]
) -> Merged:
    """Lands those of the todos that fit, with one move of the user's branch."""
    parents = await runner.room.read(_in_order, list(consents))
    said = await _finish_merged(runner)
    fit, left = dict[int, Branch](), dict[int, AgentroomError]()
    async with AsyncExitStack() as locks:
        for todo_id, parent in parents.items():
            todo = await runner.room.read(todos.read, todo_id)
            if todo.state is TodoState.MERGED and (len(parents) > 1 or todo_id in said):
                said.setdefault(todo_id, f"Todo {todo_id} is already merged.")
                continue
            try:
                await locks.enter_async_context(locked(runner, todo_id))
                if parent in left:
                    raise left_with(f"todo {parent}")
                await runner.room.read(_require_comments_sent, todo_id, consents[todo_id])
                if parent not in fit:
                    await runner.room.read(controls.require_parent_closed, todo)
                fit[todo_id], _ = await fit_to_land(runner, todo_id, consents[todo_id])
            except StoppedError:
                raise
            except AgentroomError as error:
                left[todo_id] = error
        landed = await _land(runner, fit, parents, how, tell) if fit else Merged("", {})
    left.update(landed.left)
    in_order = {todo: left[todo] for todo in parents if todo in left}
    return Merged(joined(" ", [landed.text, *said.values()]), in_order)


def _require_comments_sent(tx: Transaction, todo_id: int, consent: Consent) -> None:
    unsent = [each for each in todos.read(tx, todo_id).comments if each not in consent.comments]
    if unsent and not consent.is_forced:
        raise AgentroomError(
            f"Todo {todo_id} has {counted(len(unsent), 'unsent comment')}. Send your comments "
            f"with: agentroom todo reply {todo_id} TEXT. To merge it as it is, add --force."
        )


async def _land(
    runner: Runner,
    fit: Mapping[int, Branch],
    parents: Mapping[int, int | None],
    how: Landing,
    tell: Callable[[str], None],
) -> Merged:
    labels = {todo: branch.owner.label for todo, branch in fit.items()}
    follows = {labels[t]: labels[p] for t in fit if (p := parents[t]) is not None and p in fit}
    landed, errors = await land_those_that_fit(
        list(fit.values()), how, follows, runner.config.todo.check, tell
    )
    left, notes = {todo: errors[label] for todo, label in labels.items() if label in errors}, []
    for todo in fit:
        if isinstance(error := left.get(todo), MisfitError):
            await runner.write_retrying(
                todos.change, todo, conflict=error.why, conflict_output=error.output
            )
        elif not error:
            own = await close(runner, todo, TodoState.MERGED)
            notes += [f"\nTodo {todo}: {note}" if len(fit) > 1 else f" {note}" for note in own]
    return Merged("".join([landed.text, *notes]) if landed else "", left)


async def _finish_merged(runner: Runner) -> dict[int, str]:
    """Removes the worktrees that a kill has left of merged todos, and says so for each."""

    def works(tx: Transaction) -> list[tuple[int, Work]]:
        merged = (todo.id for todo in todos.every(tx) if todo.state is TodoState.MERGED)
        return [(t, work) for t in merged for work in branches.of_job(tx, t) if not work.stays]

    # A branch alone is no sign of that, since a human may have brought it back.
    found = await runner.room.read(works)
    unfinished = {todo for todo, w in found if not w.is_removed or os.path.lexists(w.worktree)}
    said = {}
    for todo in sorted(unfinished):
        # Its own merge has told why they stay, or is still at work on them.
        with suppress(AgentroomError):
            removed = await discard(runner, todo)
            notes = (note for work in removed for note in summary.remarks(work))
            said[todo] = joined(
                " ", [f"Todo {todo} was merged. Its worktree is now removed.", *notes]
            )
    return said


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
    own = [branch_of(runner, status.todo, attempt) for attempt in status.attempts]
    return await remove(Job(todo_id, runner), own)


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
    if not is_forced and (why := await runner.write_retrying(todos.reopen_if_stale, todo_id)):
        raise AgentroomError(
            f"Todo {todo.id} is no longer ready. {why} Have it checked and reviewed again with: "
            "agentroom todo run. To take it as it is, add --force."
        )
    return branch, await branch.read()
