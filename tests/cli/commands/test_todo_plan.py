"""`todo plan` and `todo edit`."""

import os
import pty
import subprocess

from tests.support.project import AGENTROOM, PATIENCE
from tests.support.todos import replies, writes

ASKS = [{"id": 1, "question": "CSV or JSON?"}, {"id": 1, "question": "Which folder?"}]


def plans(todos, answer):
    (todos.desk / "ask").write_text(replies(answer))


def at_a_terminal(todos, typed, *words):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    words = [*AGENTROOM, "todo", *words]
    done = subprocess.run(words, cwd=todos.repo.folder, timeout=PATIENCE, **streams)
    os.close(keyboard)
    os.close(terminal)
    return done.returncode


def test_a_plan_changes_nothing_until_it_is_accepted_and_is_paid_for_once(todos):
    (todos.desk / "ask").write_text(replies('{"todos": [{"text": "Add an exp'))
    assert "gave no plan" in todos.command("plan", "Export", "--yes", exits=1).stderr
    plans(todos, {"todos": [{"text": "Document it", "after": 2}, "Export"], "questions": ASKS})
    assert "New todo 1, after new todo 2" in todos.command("plan", "Export").stdout
    assert todos.project.json("todo", "list") == []
    (plan,) = todos.project.json("todo", "plan", "Export", "--yes")
    export, document = plan["todos"]
    assert (export["text"], document["after"]) == ("Export", export["id"])
    assert todos[document["id"]]["reason"] == "CSV or JSON?\nWhich folder?"
    assert len(todos.project.json("turns")) == 2


def test_the_answers_reach_the_agent_and_the_reviewer_and_an_open_question_costs_nothing(todos):
    todos.add("Export", ann=replies("Hm."), bob=writes("a.txt"))
    todos.add("Prepare", ann=writes("b.txt"))
    plans(todos, {"todos": [{"id": 1, "after": 2}], "questions": ASKS})
    assert at_a_terminal(todos, b"n\n", "plan") == 1
    assert (todos[1]["state"], todos[1]["after"]) == ("waiting", None)
    assert at_a_terminal(todos, b"y\nCSV, Please\n\n", "plan") == 0
    assert (todos[1]["state"], todos[1]["reason"]) == ("needs_input", "Which folder?")
    assert "Todo 1 does not start until you answer" in todos.run("--dry-run").stderr
    todos.command("reply", 1, "In out/")
    assert len(todos.project.json("turns")) == 2
    todos.run()
    # An answer before the start does not bind the todo to its first agent.
    assert (todos[1]["state"], todos[1]["agent"]) == ("ready", "bob")
    assert "b.txt" in todos.repo.files(todos[1]["branch"])
    for prompt in (todos.prompt(1, "bob"), todos.prompt(1, "ann", cause="review")):
        assert "CSV or JSON?\nA human answered: CSV, Please" in prompt
        assert "Which folder?\nA human answered: In out/" in prompt
    assert "has started" in todos.command("edit", 1, "Import", exits=1).stderr


def test_a_todo_that_has_changed_meanwhile_is_left_as_it_is(todos):
    for text in ("One", "Two", "Three"):
        todos.add(text)
    plans(todos, {"todos": [{"id": 1, "after": 3}, {"id": 2, "after": 3}]})
    todos.command("plan")
    todos.command("edit", 1, "Uno")
    assert "Todo 1 has changed" in todos.command("plan", "--yes", exits=1).stdout
    assert [todo["after"] for todo in todos.project.json("todo", "list")] == [None, 3, None]


def test_an_edit_makes_no_circle_and_outlasts_adding_the_list_again(todos, repo):
    (repo.folder / "PLAN.md").write_text("- One\n- Two\n")
    todos.command("add", "--file", "PLAN.md")
    todos.command("edit", 1, "Uno", "--after", 2)
    assert "comes after it" in todos.command("edit", 2, "Dos", "--after", 1, exits=2).stderr
    todos.command("add", "--file", "PLAN.md")
    listed = todos.project.json("todo", "list")
    assert [(todo["text"], todo["after"]) for todo in listed] == [("Uno", 2), ("Two", None)]
    todos.command("discard", 2)
    todos.run(exits=1)
    (freed,) = todos.project.json("todo", "edit", 1, "--after", "none")
    assert (freed["state"], freed["after"], freed["reason"]) == ("waiting", None, None)
