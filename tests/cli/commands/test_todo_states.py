"""How finished work ends, and what its author and its reviewer are told."""

import os
import pty
import subprocess

import pytest

from tests.support.project import AGENTROOM, PATIENCE
from tests.support.todos import CHECK, objects_to, replies, writes

NOT_NEEDED = replies("Commit a1b2 has fixed it.\nSee cart.py.\n\n**NO_CHANGE_NEEDED**")
HALF = writes("a.txt", says="The export is missing.\n\nUNFINISHED\nCommit: Add half of it")


def test_a_todo_that_needs_no_change_takes_one_turn_and_is_a_need_until_it_is_discarded(todos):
    todos.add("Fix the total", ann=NOT_NEEDED)
    todos.add("Follow", "--after", 1, ann=writes("a.txt"))
    todos.add("Follow later", "--after", 1, ann=writes("b.txt"))
    assert todos.run(1, 2).stdout.splitlines()[4:] == [
        "= 1  not needed: Fix the total",
        "     no changes · check passes · ann · 1 turn, cost unknown",
        "     Commit a1b2 has fixed it.",
        "     See cart.py.",
        "     → agentroom todo discard 1",
    ]
    todos.command("merge", 2)
    assert [need["todo"] for need in todos.project.json("needs")] == [1]
    todos.command("discard", 1)
    assert todos.project.json("needs") == []
    todos.run()
    assert todos[3]["state"] == "ready"


def test_no_change_is_not_enough_while_the_check_fails_and_the_reason_is_shown(todos, repo):
    repo.commit({"old.txt": "BROKEN"})
    todos.add("Fix it", "--agents", "ann", ann=NOT_NEEDED)
    assert "Commit a1b2 has fixed it." in todos.run(exits=1).stdout
    assert (todos[1]["state"], todos[1]["reason"][:18]) == ("failed", "The check exited 1")
    assert todos[1]["turns"] == 2


def test_a_task_that_is_left_wholly_undone_is_a_question(todos):
    todos.add("Call the bank", ann=replies("I have no account there.\n\nUNFINISHED"))
    todos.run(exits=1)
    row = todos[1]
    assert (row["state"], row["turns"]) == ("needs_input", 1)
    assert row["reason"] == "I have no account there."


def test_no_later_report_takes_back_that_a_part_is_not_done(todos, repo):
    todos.add("Nudged", ann=[f"echo BROKEN > b.txt; {HALF}", writes("b.txt")])
    todos.add("Mended", ann=[HALF, replies("It fits.")])
    todos.add(
        "Fixed",
        ann=writes("a.txt", "items[1:]"),
        bob_review=objects_to("a.txt", "items[1:]"),
        ann_fix=HALF,
    )
    todos.run(exits=1)
    repo.commit({"c.txt": "new"})
    todos.command("mend", 2, exits=1)
    assert todos.states == dict.fromkeys((1, 2, 3), "needs_look")
    assert all("The export is missing." in todos[each]["reason"] for each in (1, 2, 3))


@pytest.mark.parametrize(
    ("settings", "line", "kind", "words"),
    [
        ({}, HALF, "unfinished", "The export is missing."),
        ({}, writes("a.txt", says="**UNFINISHED:** no export.\nAll else."), "unfinished", "no ex"),
        ({"check": None, "review": False}, writes("a.txt"), "unchecked", "Neither a check nor"),
        ({"check": None}, NOT_NEEDED, "unchecked", "Commit a1b2 has fixed it."),
        (
            {},
            f"echo x > $(git rev-parse --git-common-dir)/../base.txt; {writes('a.txt')}",
            "damage",
            "base.txt",
        ),
        ({}, f"git init -q sub; touch sub/a; {writes('a.txt')}", "uncommitted", "sub/"),
    ],
)
def test_finished_work_with_a_doubt_needs_a_look(todos, settings, line, kind, words):
    todos.configure(**settings)
    todos.add("Try", ann=line)
    assert words in todos.run(exits=1).stdout
    row = todos[1]
    assert (row["state"], [doubt["kind"] for doubt in row["doubts"]]) == ("needs_look", [kind])
    assert words in row["reason"]


def test_followers_go_on_and_a_merge_shows_the_doubt_and_asks(todos, repo, project):
    todos.add("Half", ann=HALF)
    todos.add("Follow", "--after", 1, ann=writes("b.txt"))
    todos.run(exits=1)
    assert todos.states == {1: "needs_look", 2: "ready"}
    for command in ("merge", "pr"):
        assert "The export is missing." in todos.command(command, 1, exits=1).stderr

    for answer, files in ((b"\n", []), (b"y\n", ["a.txt"])):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.DEVNULL}
        subprocess.run(
            [*AGENTROOM, "todo", "merge", "1"], cwd=repo.folder, timeout=PATIENCE, **streams
        )
        assert b"The export is missing." in os.read(keyboard, 4000)
        assert repo.files("main") == files
        os.close(keyboard)
        os.close(terminal)


def test_a_reply_that_finishes_the_work_ends_the_doubt(todos):
    todos.add("Half", ann=[HALF, writes("b.txt")])
    todos.run(exits=1)
    todos.command("reply", 1, "Add the export too.")
    assert (todos[1]["state"], todos[1]["doubts"]) == ("ready", [])


def test_the_author_and_the_reviewer_get_what_they_need_and_the_commit_gets_none_of_it(todos, repo):
    (repo.folder / "PLAN.md").write_text("# Reports\n- Add an export\n- Add a logo\n")
    todos.command("add", "--file", "PLAN.md")
    todos.script(1, ann=[replies("CSV or JSON?\nNEEDS_INPUT"), writes("a.txt")])
    todos.run(1, exits=1)
    todos.command("reply", 1, "The first.")

    for words in (
        "add one that fails without",
        "stop and ask",
        "Add a logo\n<<<END OTHER TASKS",
        "UNFINISHED",
    ):
        assert words in todos.prompt(1, "ann")
    asked = todos.prompt(1, "bob", cause="review")
    for words in ("is the task done?", "CSV or JSON?\nA human answered: The first.", "**works**"):
        assert words in asked
    todos.command("merge", 1, "--squash")
    assert repo.git("log", "-1", "--format=%B") == "Add the a.txt feature\n\nAdd an export"


def test_a_long_question_is_shown_whole(todos, project):
    question = f"First this.\n{'I have read the code. ' * 300}\nShall it be CSV or JSON?"
    todos.add("Ask", ann=replies(f"{question}\n\nNEEDS_INPUT\n\nCommit: Nothing yet"))
    todos.run(exits=1)
    assert todos[1]["reason"] == question
    for command in ("report", "needs"):
        shown = project.run(command).stdout
        assert all(line.strip() in shown for line in question.splitlines())


def test_mend_gives_the_agent_the_output_of_the_check_that_failed(todos, repo):
    todos.configure(check=f"{CHECK} && ! cat a.txt b.txt")
    todos.ready(line=[writes("a.txt"), f"mv a.txt c.txt; {replies('Moved.')}"])
    repo.commit({"b.txt": "These two clash."})
    todos.command("merge", 1, exits=1)
    todos.command("mend", 1)
    assert "These two clash." in todos.prompt(1, "ann", 1)


def test_a_check_that_fails_once_is_flaky_and_costs_no_nudge(todos):
    todos.configure(check=f"{CHECK} && ! {{ test -e a.txt && mkdir {todos.desk}/once; }}")
    todos.ready()
    assert todos.causes == ["ann child", "bob review"]
    assert todos[1]["remarks"] == [
        "The check is flaky: it failed, and then passed on the same code."
    ]


def test_retry_takes_several_todos_or_all_that_failed(todos, project):
    todos.configure(agents=["ann"], max_turns=2)
    for name in "abc":
        todos.add(name, ann=[writes(name, "BROKEN")] * 2 + [writes(name)])
    todos.run(exits=1)
    todos.command("retry", 1)
    assert "Todo 1 has not failed" in project.refuses("todo", "retry", 2, 1)
    assert "--failed" in project.refuses("todo", "retry")
    assert todos.states == {1: "ready", 2: "failed", 3: "failed"}
    todos.command("retry", "--failed")
    assert set(todos.states.values()) == {"ready"}
    assert todos.command("retry", "--failed").stderr == "No todo has failed.\n"


def test_the_machine_is_kept_awake_while_the_night_runs_or_that_is_said(todos, repo, monkeypatch):
    awake = todos.desk / "awake"
    repo.install(monkeypatch, "caffeinate", f'echo $$ > {awake}; shift; exec "$@"')
    todos.ready(line=f"kill -0 $(cat {awake}) && {writes('a.txt')}")
    assert todos.causes == ["ann child", "bob review"]
    with pytest.raises(ProcessLookupError):
        os.kill(int(awake.read_text()), 0)

    repo.install(monkeypatch, "caffeinate", "echo Access denied >&2; exit 1")
    todos.add("More")
    said = todos.run("--dry-run").stderr
    assert "! Nothing keeps this machine awake: caffeinate failed: Access denied." in said
