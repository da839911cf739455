"""The transactions that add todos."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from agentroom.engine.branches.authors import worktree_agents
from agentroom.engine.bridge.send import require_usable
from agentroom.engine.config.schema import Config
from agentroom.engine.store import queue, todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos.lists import ListItem, without_number
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.forge import FoundIssues
from agentroom.engine.values.text import quoted
from agentroom.engine.values.todos import LONGEST_TEXT, Todo, TodoChanges, TodoState, circle_in


class Added(NamedTuple):
    new: Sequence[Todo]
    # Those that had not started, and whose detail or order has changed in the file.
    updated: Sequence[Todo] = ()
    known: Sequence[Todo] = ()
    # Those that still wait, though their item has been ticked.
    ticked: Sequence[Todo] = ()


def require_fit_text(todo: Todo) -> None:
    require_usable(todo.text)
    # The task of a plan may hold all of its code.
    most = LONGEST_TEXT * 3 // 2 if todo.file else LONGEST_TEXT
    if len(todo.text) > most:
        raise UsageError(
            f"The todo {quoted(todo.title)} has more than {most:,} characters. "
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


def sources(tx: Transaction) -> dict[str, Todo]:
    """Returns the latest todo of each issue, by the issue's address."""
    return {todo.source: todo for todo in todos.every(tx) if todo.source}


def add_issues(tx: Transaction, config: Config, found: FoundIssues, like: Todo) -> Added:
    """Adds the new issues, each as `like`. A discarded one comes back only if it is named."""
    earlier, new, known = sources(tx), [], []
    for issue in [*found.named, *found.labelled]:
        twin = earlier.get(issue.address)
        if twin and not (twin.state is TodoState.DISCARDED and issue in found.named):
            known.append(twin)
        else:
            new.append(add_todo(tx, config, like._replace(text=issue.text, source=issue.address)))
    return Added(new, known=known)


def add_list(tx: Transaction, config: Config, items: Sequence[ListItem], like: Todo) -> Added:
    """Adds the new items, each as `like`. But each task of a plan follows the one before it."""
    stored = {todo.id: todo for todo in todos.every(tx)}
    wanted = {i: like._replace(text=i.text, section=i.section) for i in items}
    twins = _twins(wanted, list(stored.values()))
    last = like.after or _start_of_plan([t for i, t in twins.items() if i.is_in_order], stored)
    new, updated, known, ticked = [], [], [], []
    for item, todo in wanted.items():
        if item.is_in_order:
            todo = todo._replace(after=last, listed_after=last)
        if (twin := twins.get(item)) and item.is_done:
            ticked += [twin] if twin.state is TodoState.WAITING or twin.waits_to_start else []
        elif twin and (changed := _update(tx, twin, todo, is_in_order=item.is_in_order)):
            updated.append(changed)
        elif twin:
            known.append(twin)
        elif not item.is_done:
            new.append(twin := add_todo(tx, config, todo))
        if twin and item.is_in_order and _can_lead(twin, item):
            last = twin.id
    return Added(new, updated, known, ticked)


def _twins(wanted: Mapping[ListItem, Todo], stored: Sequence[Todo]) -> dict[ListItem, Todo]:
    """Finds the todo of each item that has one, even if it moved, or its detail changed."""
    likenesses: list[Callable[[Todo], object]] = [
        lambda todo: (todo.section, _listed(todo).text.split()),
        lambda todo: _listed(todo).text.split(),
        lambda todo: (todo.file, todo.section, _listed(todo).title),
        lambda todo: (todo.file, todo.section, without_number(_listed(todo).title)),
    ]
    unmatched, twins = _candidates(wanted, stored), dict[ListItem, Todo]()
    for likeness in likenesses:
        by_likeness = defaultdict(list)
        for todo in unmatched:
            by_likeness[repr(likeness(todo))].append(todo)
        for item, todo in wanted.items():
            if item not in twins and (same := by_likeness[repr(likeness(todo))]):
                twins[item] = same.pop(0)
        unmatched = [todo for same in by_likeness.values() for todo in same]
    return twins


def _candidates(wanted: Mapping[ListItem, Todo], stored: Sequence[Todo]) -> Sequence[Todo]:
    """Leaves out the todos of other plans, since many a plan ends with the same "Run the tests".

    A file that gave mostly the same tasks is this plan, before it was moved.
    """
    if not any(item.is_in_order for item in wanted):
        return stored
    titles, files = {t.title for t in wanted.values()}, {t.file for t in wanted.values()}
    in_all = Counter(todo.file for todo in stored)
    shared = Counter(todo.file for todo in stored if _listed(todo).title in titles)
    return [t for t in stored if t.file in files or 2 * shared[t.file] > in_all[t.file]]


def _listed(todo: Todo) -> Todo:
    return todo._replace(text=todo.listed_text) if todo.listed_text else todo


def _start_of_plan(tasks: Sequence[Todo], stored: Mapping[int, Todo]) -> int | None:
    """Returns the todo that --after named when the plan was added before."""
    named = {task.listed_after or 0 for task in tasks} - {task.id for task in tasks}
    others = (stored[each] for each in named & stored.keys())
    files = {task.file for task in tasks}
    usable = (t.id for t in others if t.file not in files and t.state is not TodoState.DISCARDED)
    return max(usable, default=None)


def _can_lead(todo: Todo, item: ListItem) -> bool:
    """Says whether the next task can follow it. One that is ticked and stuck was done by hand."""
    has_work = todo.state.is_finished or todo.state in (TodoState.RUNNING, TodoState.MERGED)
    return has_work or not (item.is_done or todo.state is TodoState.DISCARDED)


def _update(tx: Transaction, twin: Todo, todo: Todo, *, is_in_order: bool) -> Todo | None:
    """Brings a todo that has not started up to date. Returns it if its text or order changed."""
    if not twin.waits_to_start:
        return None
    changes = TodoChanges()
    if twin.text.split() != todo.text.split() and not twin.listed_text:
        require_fit_text(todo)
        changes["text"] = todo.text
    # An order that a human has chosen stands, until the file's own order changes.
    if is_in_order and todo.after != twin.listed_after:
        require_followable(tx, todo.after)
        if circle_in({each.id: each.after for each in todos.open_ones(tx)} | {twin.id: todo.after}):
            raise UsageError(
                f"Todo {twin.id} cannot follow todo {todo.after}, which builds on it. "
                "Change their order with: agentroom todo edit"
            )
        changes["after"] = changes["listed_after"] = todo.after
    if twin.file == todo.file and twin.context != todo.context:
        todos.change(tx, twin.id, context=todo.context)
    return todos.change(tx, twin.id, **changes) if changes else None
