import pytest

from agentroom.engine.store import todos
from agentroom.engine.todos import adding, prompts
from agentroom.engine.todos.lists import read_list
from agentroom.engine.values.todos import Todo, TodoState, TodoStatus


@pytest.fixture
def add(room):
    def add_plan(*tasks, file="PLAN.md", after=None, goal="Go."):
        """A task in capitals is ticked."""
        text = "".join(
            f"## Task {number}: {task.lower()}\n- [{'x' if task.isupper() else ' '}] Do it\n"
            for number, task in enumerate(tasks, 1)
        )
        found = read_list(f"{goal}\n{text}", file)
        like = Todo(0, 0, "", file=file, after=after, context=found.context)
        return room.write(adding.add_list, found.items, like)

    return add_plan


def order(room):
    return {todo.id: todo.after for todo in room.store.read(todos.open_ones)}


def test_tasks_follow_each_other_and_only_the_first_follows_the_named_todo(room, add):
    room.write(adding.add_todo, Todo(0, 0, "First."))
    add("A", "b", "C", "d", after=1)
    assert order(room) == {1: None, 2: 1, 3: 2}

    assert not add("A", "b", "C", "d").updated
    add("A", "d", "new", "b", "last")
    assert order(room) == {1: None, 3: 1, 4: 3, 2: 4, 5: 2}


@pytest.mark.parametrize(
    ("task", "state", "followed"),
    [
        ("b", TodoState.FAILED, 2),
        ("B", TodoState.READY, 2),
        ("B", TodoState.WAITING, 1),
        ("b", TodoState.DISCARDED, 1),
    ],
)
def test_a_task_follows_the_last_one_that_has_work_to_give(room, add, task, state, followed):
    add("a", "b", "c")
    room.store.write(todos.change, 2, state=state)
    assert not add("a", task, "c").new
    assert order(room)[3] == followed


def test_an_order_that_a_human_chose_stands(room, add):
    add("a", "b", "c")
    room.store.write(todos.change, 3, after=1)
    add("a", "b", "c")
    assert order(room)[3] == 1


def test_a_moved_plan_is_known_and_another_with_the_same_last_task_is_not(room, add):
    add("a", "b", "test")
    assert not add("a", "b", "test", file="moved.md").new
    add("c", "d", "test", file="other.md")
    assert order(room) == {1: None, 2: 1, 3: 2, 4: None, 5: 4, 6: 5}


def test_the_agent_gets_the_latest_context_and_a_pull_request_gets_none(room, add):
    add("a")
    add("a", goal="Prices are cents.")
    todo = room.store.read(todos.read, 1)
    assert "> Prices are cents." in prompts.task(TodoStatus(todo), [], "")
    assert "cents" not in prompts.goal(todo)
