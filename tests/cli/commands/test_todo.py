import os
import signal
from pathlib import Path

import psutil
import pytest

from tests.support.project import wait_until
from tests.support.todos import CHECK, objects_to, replies, writes

BROKEN = writes("a.txt", "BROKEN")


def test_a_night_of_eight_survives_a_kill_and_leaves_the_checkout_alone(todos, repo, project):
    todos.add_eight()
    (repo.folder / "base.txt").write_text("Half a thought.")

    def checkout():
        asked = (["status", "--porcelain"], ["rev-parse", "HEAD"], ["stash", "list"], ["diff"])
        return [repo.git(*words) for words in asked]

    before, night = checkout(), project.start("todo", "run")
    todos.wait_for_the_hang()
    assert night.log.read_text().startswith("8 todos, for ann, then bob: at most 96 turns")
    night.kill()
    night.wait()
    wait_until(lambda: todos[5]["state"] == "waiting")
    todos.release()

    morning = todos.run(exits=1)

    assert morning.stderr.startswith("4 todos, for ann, then bob: at most 45 turns")
    facts = {
        each["id"]: tuple(each[key] for key in ("state", "agent", "attempts", "review", "turns"))
        for each in project.json("todo", "list")
    }
    assert facts == {
        1: ("ready", "ann", 1, "approved", 2),
        2: ("ready", "ann", 1, "approved", 2),
        3: ("ready", "ann", 1, "approved", 3),
        4: ("ready", "bob", 2, "approved", 5),
        5: ("ready", "ann", 1, "approved", 5),
        6: ("needs_input", "ann", 1, None, 1),
        7: ("failed", "bob", 2, None, 6),
        8: ("ready", "ann", 1, "approved", 2),
    }
    assert (len(todos.causes), checkout()) == (26, before)
    assert repo.files(todos[8]["branch"]) == ["badge.txt", "cart.txt"]
    assert repo.git("show", f"{todos[5]['branch']}:sum.txt") == "items"
    assert repo.git("show", "agentroom-4-ann:coupon.txt") == "BROKEN"
    assert "coupon.txt:1:BROKEN" in todos.prompt(4, "bob")
    assert project.run("report").stdout.splitlines()[:7] == [
        "Todos: 1 with a question, 6 ready to merge, 1 failed; 26 turns, cost unknown",
        "? 6  needs input: Add an export",
        "     no changes · check passes · ann · 1 turn, cost unknown",
        "     CSV or JSON?",
        "     → agentroom todo reply 6 TEXT",
        "✓ 1  ready: Add a cart",
        "     1 file +1 −0 · check passes · approved · ann · 2 turns, cost unknown",
    ]
    (report,) = project.json("report")
    assert [(work["kind"], work["id"]) for work in report["work"]] == [
        ("todo", n) for n in range(1, 9)
    ]
    assert sum(work["turns"] for work in report["work"]) == report["turns"]

    todos.command("reply", 6, "CSV.")
    assert "CSV." in todos.prompt(6, "ann", 1)
    repo.git("checkout", "base.txt")
    for todo in (1, 2, 3, 4, 5, 6, 8):
        todos.command("merge", todo)
    assert len(repo.files("main")) == 7
    assert repo.git("branch", "--format=%(refname:short)").split() == [
        "agentroom-7-ann",
        "agentroom-7-bob",
        "main",
    ]


# The list


def test_adding_a_list_again_adds_only_what_is_new(todos, project):
    file = project.folder / "TODO.md"
    file.write_text("# API\n- [ ] Add tests\n- [x] Old\n# CLI\n- [ ] Add tests\n- [ ] Fix -v\n")
    tried = todos.command("add", "--file", "TODO.md", "--dry-run")
    first = todos.command("add", "--file", "TODO.md")
    assert tried.stdout == first.stdout.replace("Added", "Would add")
    assert first.stdout.splitlines() == [
        "Added todo 1: Add tests",
        "Added todo 2: Add tests",
        "Added todo 3: Fix -v",
    ]
    assert "Skipped 1 item marked as done." in first.stderr

    file.write_text(
        "Some words.\n\n# API\n- [x] Add tests\n# CLI\n* [ ] Fix -v\n  It crashes.\n"
        "* [ ] Add  tests\n# Docs\n1. [ ] Add tests\n"
    )
    again = todos.command("add", "--file", file)

    assert again.stdout == "Added todo 4: Add tests\nUpdated todo 3: Fix -v\n"
    assert "line 1 is part of no item, and is only context: Some words." in again.stderr
    assert "not added again: todo 2." in again.stderr
    assert "Todo 1 is ticked in the list, and still waits" in again.stderr
    assert (todos[3]["text"], todos.causes) == ("Fix -v\nIt crashes.", [])


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["add", " "], "The text is empty"),
        (["add", "x" * 40_000], "more than 32,000 characters"),
        (["add", "x", "--after", "9"], "There is no todo 9"),
        (["add", "x", "--agents", "anne"], "Agents: ann, bob"),
        (["add", "x", "--file", "base.txt"], "Give one of these"),
        (["add", "--file", "base.txt"], "base.txt has no list"),
        (["add", "--file", "gone.md"], "gone.md: No such file"),
        (["run", "--until", "7"], "such as 07:00"),
        (["run", "--until", "2020-01-01"], "a time to come"),
        (["merge", "9"], "There is no todo 9"),
        (["reply", "9", "Hi"], "There is no todo 9"),
    ],
)
def test_bad_input_gets_one_line_and_adds_nothing(todos, project, words, why):
    assert why in project.refuses("todo", *words)
    assert todos.states == {}


def test_a_dry_run_says_the_bound_and_spends_nothing(todos):
    todos.configure(agents=["ann"], check=None, max_turns=5)
    todos.add("One")
    todos.add("Two")
    said = todos.run("--dry-run", "--usd", "15", "--until", "7am").stderr
    for words in (
        "at most 10 turns",
        "after $15.00",
        "07:00",
        "No check will",
        "No review will",
    ):
        assert words in said
    assert todos.states == {1: "waiting", 2: "waiting"}


# One todo


def test_with_no_reviewer_the_row_says_so(todos):
    todos.configure(agents=["ann"])
    todos.ready()
    assert todos.command("list").stdout.splitlines()[1:4] == [
        "✓ 1  ready: Write a.txt",
        "     1 file +1 −0 · check passes · not reviewed · ann · 1 turn, cost unknown",
        "     Not reviewed: there is no other agent.",
    ]


@pytest.mark.parametrize(
    ("lines", "reason", "turns"),
    [
        ({"ann": replies("All done!")}, "It changed nothing.", 3),
        ({"ann": BROKEN}, "The check exited 1", 3),
        ({"ann": "echo fine > a.txt; echo Oops >&2; exit 3"}, "Oops", 3),
        ({"ann": "printf '<<<<<<< x\\n' > a.txt; echo Done"}, "Conflict markers are left", 3),
        ({"ann": writes("a.txt"), "bob_review": "echo LGTM"}, "Two reviews gave no answer", 5),
        (
            {
                "ann": writes("a.txt"),
                "bob_review": objects_to("a.txt", "fine"),
                "ann_fix": "echo No",
            },
            "requests changes: a.txt is off by one",
            3,
        ),
        (
            {
                "ann": writes("a.txt"),
                "bob_review": objects_to("a.txt", "fine"),
                "ann_fix": "echo more >> a.txt; echo Done",
                "bob_recheck": replies(
                    {"still_open": [{"id": 1, "why": "Still."}], "findings": []}
                ),
            },
            "requests changes",
            6,
        ),
        (
            {
                "ann": writes("a.txt"),
                "bob_review": objects_to("a.txt", "fine"),
                "ann_fix": "echo Oops >&2; exit 3",
            },
            "Oops",
            4,
        ),
    ],
)
def test_it_fails_with_the_reason_and_the_next_one_runs(todos, lines, reason, turns):
    todos.add("Try", "--agents", "ann", **lines)
    todos.add("Go on", ann=writes("b.txt"))
    todos.run(exits=1)
    assert (todos.states, todos[1]["turns"]) == ({1: "failed", 2: "ready"}, turns)
    assert reason in todos[1]["reason"]


@pytest.mark.parametrize("most", [1, 2, 3, 4, 5])
def test_no_todo_passes_its_most_turns_and_none_is_ready_unreviewed(todos, most):
    todos.configure(max_turns=most)
    todos.add("Try", ann=BROKEN, bob=writes("a.txt"))
    todos.run(exits=(0, 1))
    assert len(todos.causes) <= most
    assert todos[1]["state"] == ("ready" if most > 2 else "failed")


def test_the_starting_commit_is_tried_once_for_all_and_a_red_one_is_said(todos, repo):
    repo.commit({"old.txt": "BROKEN"})
    todos.configure(
        check=f"test -e new.txt || echo ran >> {todos.desk}/runs; ! grep -q BROKEN old.txt"
    )
    for _ in range(2):
        todos.add("Mend it", ann=f"touch new.txt; {writes('old.txt')}")
    todos.run()
    # Twice in a worktree, and then in the checkout.
    assert (todos.desk / "runs").read_text() == "ran\n" * 3
    assert todos[2]["remarks"] == ["The check already failed before this todo began."]


def test_a_check_that_cannot_start_costs_one_turn_and_a_retry_uses_the_mended_one(todos):
    todos.configure(check=["no-such-program"])
    todos.add("Try", ann=writes("a.txt"))
    todos.run(exits=1)
    assert "Correct todo.check or room.check" in todos[1]["reason"]
    todos.configure()
    todos.command("retry", 1)
    assert todos.causes == ["ann child", "bob review"]


def test_a_setup_that_fails_spends_nothing(todos):
    todos.configure('[orchestrate]\nsetup = "echo No network; exit 1"')
    todos.add("Try", ann=writes("a.txt"))
    todos.run("--anyway", "--until", "4s", exits=1)
    assert ("No network" in todos[1]["reason"], todos.causes) == (True, [])
    assert todos.states == {1: "waiting"}


def test_the_tests_that_existed_and_are_edited_are_listed(todos, repo):
    repo.commit({"tests/test_a.py": "assert a\n", "tests/test_b.py": "assert b\n"})
    todos.ready(line="rm tests/test_a.py; echo 'assert c' >> tests/test_b.py; echo Done")
    assert todos[1]["edited_tests"] == ["tests/test_a.py"]


def test_a_ready_todo_takes_a_request_for_changes_and_is_reviewed_again(todos):
    todos.ready(line=[writes("a.txt"), writes("a.txt", "louder")])
    todos.command("reply", 1, "Louder, please.")
    assert todos.causes == ["ann child", "bob review"] * 2
    assert "Louder, please." in todos.prompt(1, "bob", 1, "review")
    assert "+louder" in todos.command("diff", 1).stdout


@pytest.mark.parametrize(
    ("answer", "state", "remark"),
    [
        ("How loud?", "needs_input", "How loud?"),
        ("I will not.", "ready", "Its last turn changed nothing, and said:\nI will not."),
    ],
)
def test_an_answer_to_a_request_for_changes_is_shown(todos, answer, state, remark):
    todos.ready(line=[writes("a.txt"), replies(answer)])
    todos.command("reply", 1, "Louder.", "--later")
    todos.run(exits=(0, 1))
    assert (todos[1]["state"], todos[1]["remarks"]) == (state, [remark])


def test_what_only_the_check_has_written_is_no_work(todos):
    todos.configure(check=f"{CHECK} && echo formatted > base.txt")
    todos.add("Try", "--agents", "ann", ann=replies("All done!"))
    todos.run(exits=1)
    assert todos[1]["reason"] == "It changed nothing."


def test_a_todo_whose_agent_is_gone_fails_alone(todos):
    todos.add("Try", "--agents", "bob")
    todos.add("Go on", ann=writes("b.txt"))
    todos.configure(agents=["ann"])
    todos.run(exits=1)
    assert todos.states == {1: "failed", 2: "ready"}


def test_a_reply_can_wait_for_the_next_run(todos):
    todos.add("Try", ann=[replies("Shall it be blue?"), writes("a.txt")])
    todos.run(exits=1)
    todos.command("reply", 1, "Yes.", "--later")
    assert (todos.states, len(todos.causes)) == ({1: "waiting"}, 1)
    todos.run()
    assert todos.states == {1: "ready"}


def test_a_follower_waits_for_its_parent_and_fails_if_that_is_discarded(todos):
    todos.add("Ask", ann=replies("Which?"))
    todos.add("Follow", "--after", 1)
    todos.run(exits=1)
    assert todos[2]["reason"] == "It follows todo 1, which is not ready."
    assert "No todo can start" in todos.run().stderr
    todos.command("discard", 1)
    todos.run(exits=1)
    assert todos[2]["reason"] == "It follows todo 1, which was discarded."


def test_todos_run_side_by_side_if_the_config_says_so(todos):
    todos.configure(parallel=2)
    todos.add("Wait", ann=f"{todos.hangs()}; {writes('a.txt')}")
    todos.add("Release", ann=f"touch {todos.desk}/go; {writes('b.txt')}")
    todos.run()
    assert todos.states == {1: "ready", 2: "ready"}


def test_a_second_run_leaves_the_first_ones_todos_alone(todos, project):
    todos.add("Wait", ann=todos.hangs("echo fine > a.txt; echo Done"))
    todos.add("Next", ann=writes("b.txt"))
    night = project.start("todo", "run")
    todos.wait_for_the_hang()
    assert "No todo can start" in todos.run().stderr
    assert "is running" in project.refuses("todo", "discard", 1, exits=1)
    todos.command("discard", 2)
    todos.release()
    assert (night.wait(), todos.states) == (0, {1: "ready", 2: "discarded"})


@pytest.mark.parametrize("where", ["ann", "bob_review"])
@pytest.mark.parametrize(
    ("stop", "states"),
    [
        (["todo", "stop"], ["waiting", "waiting"]),
        (signal.SIGINT, ["waiting", "waiting"]),
        (["todo", "stop", 1], ["failed", "ready"]),
        (["stop"], ["failed", "ready"]),
    ],
)
def test_a_stop_keeps_the_work_and_starts_nothing_that_was_stopped(
    todos, project, stop, states, where
):
    lines = {"ann": writes("a.txt"), "bob_review": replies({"findings": []})}
    todos.add("Wait", **lines | {where: todos.hangs(lines[where])})
    todos.add("Next", ann=writes("b.txt"))
    night = project.start("todo", "run")
    todos.wait_for_the_hang()

    if stop is signal.SIGINT:
        night.send_signal(stop)
    else:
        project.run(*stop, *([where[:3]] if stop == ["stop"] else []))

    assert (night.wait(), [todos[n]["state"] for n in (1, 2)]) == (1, states)
    assert todos[1]["diffstat"]["files"] == 1
    todos.release()
    todos.command("retry", 1)
    assert todos[1]["state"] == "ready"


# The morning


def test_a_commit_says_what_changed_and_a_merge_can_squash_or_leave_a_file_out(todos, repo):
    todos.ready(line=f"echo junk > notes.md; {writes('a.txt')}")
    assert repo.git("log", "-1", "--format=%s", "agentroom-1-ann") == "Add the a.txt feature"
    assert "It does not change" in todos.project.refuses("todo", "merge", 1, "--without", "x")

    todos.command("merge", 1, "--without", "./notes.md")

    assert repo.git("log", "--format=%s").splitlines() == ["Add the a.txt feature", "By hand"]
    assert (repo.files("main"), todos.states) == (["a.txt"], {1: "merged"})
    assert "+junk" in todos.command("diff", 1).stdout


def test_only_a_ready_todo_lands_unless_forced(todos, repo, project):
    todos.add("Try", ann=writes("a.txt"), bob_review="echo LGTM")
    todos.run(exits=1)
    assert "add --force" in project.refuses("todo", "merge", 1, exits=1)
    assert "is a todo" in project.refuses("orchestrate", "merge", 1)
    assert repo.files("main") == []
    todos.command("merge", 1, "--force")
    assert repo.files("main") == ["a.txt"]


def test_a_follower_lands_after_its_parent_without_what_that_left_out(todos, repo, project):
    todos.add("One", ann=f"echo junk > notes.md; {writes('a.txt')}")
    todos.add("Two", "--after", 1, ann=writes("a.txt", "finer"))
    todos.run()
    assert "merge that one first" in project.refuses("todo", "merge", 2, exits=1)
    todos.command("merge", 1, "--without", "notes.md")
    todos.command("merge", 2)
    assert (repo.files("main"), repo.git("show", "main:a.txt")) == (["a.txt"], "finer")


def test_a_follower_that_is_mended_does_not_bring_back_what_its_parent_left_out(todos, repo):
    todos.add("One", ann=f"echo junk > notes.md; {writes('a.txt')}")
    todos.add("Two", "--after", 1, ann=[writes("base.txt", "theirs"), writes("base.txt", "both")])
    todos.run()
    assert "merge that one first" in todos.project.refuses("todo", "mend", 2, exits=1)
    todos.command("merge", 1, "--without", "notes.md")
    repo.commit({"base.txt": "mine\n"})
    todos.command("mend", 2)
    todos.command("merge", 2)
    assert "notes.md" not in repo.git("log", "--name-only", "main")
    assert (repo.folder / "base.txt").read_text() == "both\n"


def test_a_change_by_hand_is_reviewed_before_it_lands(todos, repo, project):
    todos.ready()
    worktree = repo.git("branch", "--list", "agentroom-1-ann", "--format=%(worktreepath)")
    (Path(worktree) / "b.txt").write_text("By hand.\n")
    assert "has changed since its review" in project.refuses("todo", "merge", 1, exits=1)
    todos.run()
    todos.command("merge", 1)
    assert todos.causes == ["ann child", "bob review", "bob review"]
    assert repo.files("main") == ["a.txt", "b.txt"]


def test_a_review_that_a_human_asks_for_counts(todos, project):
    todos.add(
        "Try",
        ann=writes("a.txt"),
        bob_review=[replies({"findings": []}), objects_to("a.txt", "fine")],
    )
    todos.run()
    project.run("review", "--child", "1/ann", "--fresh", exits=1)
    assert (todos[1]["state"], todos[1]["review"]) == ("failed", "changes_requested")


def test_a_conflict_with_main_is_handed_back_and_mended(todos, repo, project):
    todos.ready("base.txt", line=[writes("base.txt", "theirs"), writes("base.txt", "both")])
    repo.commit({"base.txt": "mine\n", "other.txt": "mine\n"})
    assert project.refuses("todo", "merge", 1, exits=1) == (
        "Todo 1 conflicts with main, in base.txt. Nothing was changed. "
        "Hand it back with: agentroom todo mend 1"
    )

    (mended,) = project.json("todo", "mend", 1)

    assert "these files conflict: base.txt" in todos.prompt(1, "ann", 1)
    assert (mended["diffstat"]["files"], mended["review"], mended["turns"]) == (1, "approved", 4)
    todos.command("merge", 1)
    assert (repo.folder / "base.txt").read_text() == "both\n"


def test_a_discarded_todo_can_be_brought_back(todos, repo):
    todos.ready()
    restore = todos.command("discard", 1).stdout.split("with: git ")[1].split()
    assert repo.git("branch", "--list", "agentroom*") == ""
    repo.git(*restore)
    assert repo.files("agentroom-1-ann") == ["a.txt"]


# With the terminal closed


@pytest.fixture
def detach(project):
    """Runs a command that detaches, and gives the process that it leaves, and its log."""
    left = []

    def run(*words):
        said = project.run(*words, "--detach", start_new_session=True).stderr
        locks = Path(f"{project.status['db']}.locks").glob("runner-*")
        left.extend(psutil.Process(int(lock.name.split("-")[1])) for lock in locks)
        return left[-1], Path(said.rpartition("Log: ")[2].strip()), said

    yield run
    for process in left:
        if process.is_running():
            process.kill()


def test_a_detached_night_says_its_bound_first_and_notifies(todos, detach):
    todos.configure(f'[notify]\ncommand = "cat >> {todos.desk}/told"')
    todos.add("Wait", ann=todos.hangs(writes("a.txt")))
    process, log, said = detach("todo", "run")
    assert said.startswith("1 todo, for ann, then bob: at most 12 turns")
    assert os.getsid(process.pid) == process.pid
    todos.wait_for_the_hang()
    todos.release()
    wait_until(lambda: "Todos: 1 ready to merge" in log.read_text())
    assert "todo 1: ready: Wait" in (todos.desk / "told").read_text()


def test_a_detached_run_that_is_refused_says_so_at_the_prompt(todos, project):
    todos.add("Wait")
    project.run("pause")
    refusal = project.refuses("todo", "run", "--detach", exits=1, start_new_session=True)
    assert refusal.startswith("The room is paused")


def test_serve_detaches_once_runs_a_gate_of_todos_and_is_stopped(todos, project, detach):
    todos.configure('[gates.night]\nwork = "todos"\nevery = "1s"')
    _, log, _ = detach("serve")
    assert "already served" in project.run("serve", "--detach").stderr
    todos.script(1, ann=writes("a.txt"))
    todos.add("Write")
    wait_until(lambda: "todo 1: ready" in log.read_text())

    assert project.run("serve", "--stop").stdout == "It has stopped serving.\n"

    assert not project.status["serving"]
    assert project.run("serve", "--stop").stdout.startswith("Nothing serves")


def test_serve_detaches_beside_a_server_that_will_end(todos, detach):
    todos.configure('[gates.night]\nwork = "todos"\nevery = "1h"')
    todos.add("Wait", ann=todos.hangs(writes("a.txt")))
    detach("serve", "--until-idle")
    todos.wait_for_the_hang()
    assert "already served" not in detach("serve")[2]
    todos.release()


def test_a_todo_that_has_only_asked_goes_on_from_main_as_it_is_by_then(todos, repo):
    repo.commit({"old.txt": "BROKEN"})
    todos.add("Ask", ann=[replies("Which?"), writes("a.txt")])
    todos.run(exits=1)
    repo.commit({"old.txt": "mended"})
    (todo,) = todos.project.json("todo", "reply", 1, "That one.")
    assert (todo["state"], todo["diffstat"]["files"], todo["remarks"]) == ("ready", 1, [])
