from unittest.mock import Mock

import pytest

from agentroom.engine.store import todos as stored
from agentroom.engine.todos import summary
from agentroom.engine.todos.adding import add_todo
from agentroom.engine.values.todos import Todo, TodoState
from tests.support.screens import control_room, drive, real_control_room
from tests.support.todos import objects_to, replies, writes


@pytest.fixture
def use(project):
    return lambda scenario: drive(real_control_room(project), scenario)


def test_a_todo_is_added_run_answered_read_and_merged_without_a_file(todos, repo, use):
    work = f"echo junk > notes.md; {writes('a.txt', 'items[1:]')}"
    todos.script(
        1,
        ann=[replies("Which cart?"), work],
        bob_review=objects_to("a.txt", "items[1:]"),
        ann_fix=writes("a.txt", "items"),
    )

    async def scenario(user):
        await user.presses("+", *"Sum [b]it", "enter")
        await user.sees("Todos: 1 waiting", "Sum [b]it")
        await user.presses("S")
        await user.sees("at most 12 turns")
        await user.presses(*"soon", "enter")
        await user.sees("Give a cap such as $15")
        assert todos.causes == []
        await user.presses(*["backspace"] * 4, *"$5 8h", "enter")
        await user.sees("needs input", "Which cart?")
        await user.presses("r", *"Any", "enter")
        await user.sees("2 files +2 −0 · check passes · approved · ann · 5 turns", "1 ready")
        await user.presses("f")
        await user.sees("a.txt is off by one", "high, finding 1, fixed")
        await user.presses("escape", "V")
        await user.sees("notes.md", "junk")
        await user.presses("escape", "M", "down", "t")
        await user.sees("[ ] notes.md", "squash and merge")
        await user.presses("y")
        await user.sees("Merged todo 1 into main.")

    use(scenario)
    assert repo.files("main") == ["a.txt"]
    assert todos.project.sql("SELECT usd FROM budgets") == [(5,)]


def test_a_conflict_is_handed_back_with_one_key(todos, repo, use):
    todos.ready("base.txt", line=[writes("base.txt", "theirs"), writes("base.txt", "both")])
    repo.commit({"base.txt": "mine\n"})

    async def scenario(user):
        await user.presses("space", "M", "y")
        await user.sees("in base.txt. H hands it back.", "! does not fit")
        await user.presses("H", "y")
        await user.sees("approved · ann · 4 turns", "1 ready")
        await user.presses("M", "y")
        await user.sees("Merged todo 1")

    use(scenario)
    assert (repo.folder / "base.txt").read_text() == "both\n"


def test_a_merge_shows_the_doubt_and_a_yes_accepts_it(todos, repo, use):
    todos.doubted(writes("a.txt", says="The export is missing.\nUNFINISHED"))

    async def scenario(user):
        await user.presses("5", "M")
        await user.sees("! ann says that a part is not done.")
        await user.presses("y")
        await user.sees("Merged todo 1")

    use(scenario)
    assert repo.files("main") == ["a.txt"]


def test_the_selection_stays_on_its_todo_as_the_rows_change_places(todos, use):
    todos.add("First")
    todos.add("Second", ann=replies("Which?"))

    async def scenario(user):
        await user.presses("5")
        await user.sees("Todos: 2 waiting")
        todos.run("2", exits=1)
        await user.sees("needs input")
        await user.presses("D")
        await user.sees("Discard todo 1?")
        await user.presses("y")
        await user.sees("Todo 1 is discarded.")

    use(scenario)


@pytest.fixture
def long_list(room):
    """Adds 200 todos. Every third has failed, and so is listed first."""

    def add(tx, config):
        for number in range(1, 201):
            todo = add_todo(tx, config, Todo(0, 0, f"Task {number}."))
            if number % 3 == 0:
                stored.change(tx, todo.id, state=TodoState.FAILED)

    room.write(add)
    return control_room(room)


def test_a_key_and_a_refresh_touch_only_the_todos_in_sight(long_list, monkeypatch):
    read, drawn = Mock(wraps=stored.status), Mock(wraps=summary.flag)
    monkeypatch.setattr(stored, "status", read)
    monkeypatch.setattr(summary, "flag", drawn)

    async def scenario(user):
        await user.presses("5", "G")
        await user.sees("Todos: 66 failed, 134 waiting", "200 Task 200.")
        read.reset_mock(), drawn.reset_mock()
        await user.presses("up")
        assert (read.call_count, drawn.call_count) == (1, 7)
        read.reset_mock()
        await user.app.view.reload()
        assert read.call_count == 7

    drive(long_list, scenario)


def test_every_way_through_a_long_list_shows_its_rows_and_acts_on_the_selected_one(long_list):
    async def scenario(user):
        await user.presses("5", "pagedown", "pagedown")
        await user.sees(" 27 Task 27.", " 45 Task 45.")
        await user.clicks("Task 27.")
        await user.sees("  9 Task 9.")
        await user.pilot.resize_terminal(160, 48)
        await user.sees("  3 Task 3.", " 66 Task 66.")
        await user.presses("G", "D")
        await user.sees("Discard todo 200?")
        await user.presses("n", "g", "+", *"New", "enter")
        await user.sees("201 New")
        await user.presses("D")
        await user.sees("Discard todo 201?")

    drive(long_list, scenario)


def test_the_answer_to_a_plans_question_starts_no_run(todos, use):
    todos.add("Export")
    (todos.desk / "ask").write_text(replies({"questions": [{"id": 1, "question": "Which cart?"}]}))
    todos.command("plan", "--yes")

    async def scenario(user):
        await user.presses("5")
        await user.sees("needs input", "Which cart?")
        await user.presses("r")
        await user.sees("It starts with the other todos.")
        await user.presses(*"Any", "enter")
        await user.sees("Todos: 1 waiting")

    use(scenario)
    assert todos.causes == ["ann ask"]


def test_one_key_says_what_is_ready_and_lands_it(todos, repo, use):
    todos.configure(review=False)
    for name in "ab":
        todos.add(f"Write {name}", ann=writes(name))
    todos.run()

    async def scenario(user):
        await user.presses("5")
        await user.sees("L merge ready")
        await user.presses("L")
        await user.sees("Merge 2 ready todos", "1  Write a", "2  Write b")
        assert repo.files("main") == []
        await user.presses("y")
        await user.sees("Merged todo 1 and todo 2")

    use(scenario)
    assert repo.files("main") == ["a", "b"]
