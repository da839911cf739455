"""The transactions that add todos."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agentroom.engine.branches.authors import worktree_agents
from agentroom.engine.bridge.send import require_usable
from agentroom.engine.config.schema import Config
from agentroom.engine.store import queue, todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos.lists import ListItem
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import quoted
from agentroom.engine.values.todos import LONGEST_TEXT, Todo, TodoState


class Added(NamedTuple):
    new: Sequence[Todo]
    # Those that had not started, and whose detail has changed in the file.
    updated: Sequence[Todo] = ()
    known: Sequence[Todo] = ()
    # Those that still wait, though their item has been ticked.
    ticked: Sequence[Todo] = ()


def require_fit_text(todo: Todo) -> None:
    require_usable(todo.text)
    if len(todo.text) > LONGEST_TEXT:
        raise UsageError(
            f"The todo {quoted(todo.title)} has more than {LONGEST_TEXT:,} characters. "
            "Commit the detail as a file, and name that."
        )


def require_followable(tx: Transaction, todo: int | None) -> None:
    if todo is not None and todos.read(tx, todo).state is TodoState.DISCARDED:
        raise UsageError(f"Todo {todo} was discarded, so nothing can follow it.")


def add_todo(tx: Transaction, config: Config, todo: Todo) -> Todo:
    require_fit_text(todo)
    require_followable(tx, todo.after)
    agents = worktree_agents(config, todo.agents, "todo", "for a todo") if todo.agents else ()
    job = queue.open_job(tx, "todo", "")
    human = todo.added_by or config.humans[0]
    return todos.add(
        tx, todo._replace(id=job, text=todo.text.strip(), agents=agents, added_by=human)
    )


def add_list(tx: Transaction, config: Config, items: Sequence[ListItem], like: Todo) -> Added:
    """Adds the new items, each as `like`. One is known even if it moved, or its detail changed."""
    likenesses: list[Callable[[Todo], object]] = [
        lambda todo: (todo.section, todo.text.split()),
        lambda todo: todo.text.split(),
        lambda todo: (todo.file, todo.section, todo.title),
    ]
    wanted = {i: like._replace(text=i.text, section=i.section) for i in items}
    unmatched = [todo._replace(text=todo.listed_text or todo.text) for todo in todos.every(tx)]
    twins = dict[ListItem, Todo]()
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
        elif (
            twin.text.split() != item.text.split() and twin.waits_to_start and not twin.listed_text
        ):
            updated.append(todos.change(tx, twin.id, text=item.text))
        else:
            known.append(twin)
    ticked = [
        t
        for i, t in twins.items()
        if i.is_done and (t.state is TodoState.WAITING or t.waits_to_start)
    ]
    return Added(new, updated, known, ticked)
