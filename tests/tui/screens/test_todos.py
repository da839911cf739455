import pytest

from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import find_places
from agentroom.engine.engine import Engine
from agentroom.tui.app import ControlRoom
from tests.support.screens import drive
from tests.support.todos import objects_to, replies, writes


@pytest.fixture
def use(project):
    def run(scenario):
        places = find_places(str(project.folder), None)
        drive(ControlRoom(Engine(load_config(places), places=places)), scenario)

    return run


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
        await user.sees("high: a.txt is off by one", "fixed")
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
