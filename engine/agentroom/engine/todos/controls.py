"""The transactions that add todos, and that send one back to work or stop it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agentroom.engine.bridge.send import require_usable
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.prompts import paragraphs
from agentroom.engine.orchestrate.controls import require_at_rest, worktree_agents
from agentroom.engine.store import jobs, orchestrations, queue, todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import prompts
from agentroom.engine.todos.lists import ListItem
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.orchestrations import Child
from agentroom.engine.values.text import quoted
from agentroom.engine.values.todos import Todo, TodoState, TodoStatus

# One can do without more, and a prompt must hold it with room to spare.
_LONGEST_TEXT = 32_000


class Added(NamedTuple):
    new: Sequence[Todo]
    # Those that had not started, and whose detail has changed in the file.
    updated: Sequence[Todo] = ()
    known: Sequence[Todo] = ()
    # Those that still wait, though their item has been ticked.
    ticked: Sequence[Todo] = ()


def add_todo(tx: Transaction, config: Config, todo: Todo) -> Todo:
    require_usable(todo.text)
    if len(todo.text) > _LONGEST_TEXT:
        raise UsageError(
            f"The todo {quoted(todo.title)} has more than {_LONGEST_TEXT:,} characters. "
            "Commit the detail as a file, and name that."
        )
    if todo.after is not None and todos.read(tx, todo.after).state is TodoState.DISCARDED:
        raise UsageError(f"Todo {todo.after} was discarded, so nothing can follow it.")
    agents = worktree_agents(config, todo.agents, "todo", "for a todo") if todo.agents else ()
    queue.dequeue_job(tx, job := queue.enqueue_job(tx, "todo", "", ""))
    human = todo.added_by or config.humans[0]
    return todos.add(
        tx, todo._replace(id=job, text=todo.text.strip(), agents=agents, added_by=human)
    )


def add_list(tx: Transaction, config: Config, items: Sequence[ListItem], like: Todo) -> Added:
    """Each new one is as `like`. An item is known even if it has moved, or its detail changed."""
    likenesses: list[Callable[[Todo], object]] = [
        lambda todo: (todo.section, todo.text.split()),
        lambda todo: todo.text.split(),
        lambda todo: (todo.file, todo.section, todo.title),
    ]
    wanted = {i: like._replace(text=i.text, section=i.section) for i in items}
    unmatched, twins = todos.in_state(tx, *TodoState), dict[ListItem, Todo]()
    for likeness in likenesses:
        by_likeness = defaultdict(list)
        for todo in unmatched:
            by_likeness[repr(likeness(todo))].append(todo)
        for item, todo in wanted.items():
            if item not in twins and (same := by_likeness[repr(likeness(todo))]):
                twins[item] = same.pop(0)
        unmatched = [todo for same in by_likeness.values() for todo in same]
    new, updated, known = [], [], []
    for item in (item for item in wanted if not item.is_done):
        if (twin := twins.get(item)) is None:
            new.append(add_todo(tx, config, wanted[item]))
        elif twin.text.split() != item.text.split() and _is_untouched(tx, twin):
            updated.append(todos.change(tx, twin.id, text=item.text))
        else:
            known.append(twin)
    ticked = [t for i, t in twins.items() if i.is_done and t.state is TodoState.WAITING]
    return Added(new, updated, known, ticked)


def reply(tx: Transaction, config: Config, todo_id: int, text: str) -> None:
    """An answer to its question, or a request for changes."""
    require_usable(text)
    status = require_open(tx, todo_id)
    todos.change(tx, todo_id, replies=[*status.todo.replies, text])
    _send_back(tx, status, prompts.reply(config.humans[0], text))


def retry(tx: Transaction, todo_id: int) -> None:
    status = require_open(tx, todo_id)
    # A call that was denied, and is now allowed, leaves it an order.
    has_order = status.attempt and status.attempt.order
    if status.todo.state in (TodoState.READY, TodoState.NEEDS_INPUT) and not has_order:
        raise UsageError(
            f"Todo {todo_id} has not failed. Reply to it: agentroom todo reply {todo_id} TEXT"
        )
    _send_back(tx, status, None)


def mend(tx: Transaction, todo_id: int, branch: str) -> None:
    """The branch is merged into the todo's, and its agent makes the two fit."""
    status = require_open(tx, todo_id)
    require_parent_closed(tx, status.todo)
    orchestrations.change_child(tx, todo_id, require_attempt(status).name, to_merge=branch)
    todos.change(tx, todo_id, onto=branch)
    _send_back(tx, status, prompts.mend(branch, status.todo.conflict))


def stop(tx: Transaction, todo_id: int | None) -> str:
    """With None, every night."""
    if todo_id is None:
        stopped = [night for night in todos.live_nights(tx) if jobs.request_stop(tx, night.id)]
        going_on = "All work is kept. Carry on with: agentroom todo run"
        return f"Stopping the todos. {going_on}" if stopped else "No todo is running."
    if todos.read(tx, todo_id).state is not TodoState.RUNNING:
        return f"Todo {todo_id} is not running."
    jobs.request_stop(tx, todo_id)
    return f"Stopping todo {todo_id}. Its work is kept, and the others go on."


def require_open(tx: Transaction, todo_id: int) -> TodoStatus:
    status = todos.status(tx, todo_id)
    if status.todo.state.is_closed:
        raise AgentroomError(
            f"Todo {todo_id} is {status.todo.state}. See: agentroom todo show {todo_id}"
        )
    if status.run:
        require_at_rest(status.run)
    return status


def require_parent_closed(tx: Transaction, todo: Todo) -> None:
    parent = todos.find(tx, todo.after)
    if parent and not parent.state.is_closed:
        raise AgentroomError(
            f"Todo {todo.id} builds on todo {parent.id}, so that goes first: "
            f"agentroom todo merge {parent.id}"
        )


def require_attempt(status: TodoStatus) -> Child:
    if status.attempt is None:
        raise AgentroomError(f"Todo {status.todo.id} has not started.")
    return status.attempt


def require_work(status: TodoStatus) -> Child:
    if not status.attempt or not status.attempt.diffstat.files:
        todo = status.todo.id
        raise AgentroomError(f"Todo {todo} has changed nothing. See: agentroom todo show {todo}")
    return status.attempt


def _send_back(tx: Transaction, status: TodoStatus, order: str | None) -> None:
    """Its latest attempt goes on. It is a human's decision, so it renews the turns."""
    todo, attempt = status.todo, status.attempt
    if attempt and order:
        orchestrations.change_child(
            tx, todo.id, attempt.name, order=paragraphs(attempt.order, order)
        )
    todos.change(
        tx,
        todo.id,
        state=TodoState.WAITING,
        # The night that had it has said its most turns, so it does not get these.
        night=None,
        reason="",
        conflict="",
        turns_before=len(status.turns),
        nudges=0,
        rounds=0,
        given_up={},
    )


def _is_untouched(tx: Transaction, todo: Todo) -> bool:
    return todo.state is TodoState.WAITING and not orchestrations.find(tx, todo.id)
