"""What a todo's branch goes through, wherever the turn or the check comes from."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import find_places
from agentroom.engine.engine import Engine
from agentroom.engine.todos.night import NightRequest
from tests.support.project import AGENTROOM, PATIENCE, wait_until
from tests.support.reviews import AGREES, finding, finds
from tests.support.todos import CHECK, objects_to, replies, writes

APPROVES = replies(finds())
INSTALLS = '[orchestrate]\nsetup = "cp deps.lock installed.log"'
IS_INSTALLED = f"{CHECK} && cmp deps.lock installed.log"


def worktree_of(todos, todo=1):
    return todos[todo]["history"][-1]["worktree"]


# Getting ready


def test_a_fix_in_a_worktree_that_was_deleted_is_set_up_first(todos):
    todos.configure('[orchestrate]\nsetup = "touch deps.log"', check=f"{CHECK} && test -e deps.log")
    fixes = ["echo No.", f"test -e deps.log && {writes('a.txt', 'mended')}"]
    todos.add("Try", ann=writes("a.txt"), bob_review=objects_to("a.txt", "fine"), ann_fix=fixes)
    todos.run(exits=1)
    shutil.rmtree(worktree_of(todos))
    todos.command("retry", 1)
    assert todos.causes == ["ann child", "bob review", "ann fix", "ann fix", "bob recheck"]


def test_a_lone_check_and_a_review_set_up_a_worktree_that_was_deleted(todos, project):
    setup = '[orchestrate]\nsetup = "touch deps.log"'
    todos.configure(setup, check=["no-such-program"])
    todos.add("Try", ann=writes("a.txt"), bob_review=f"test -e deps.log && {APPROVES}")
    todos.run(exits=1)
    shutil.rmtree(worktree_of(todos))
    todos.configure(setup, check=f"{CHECK} && test -e deps.log")
    todos.command("retry", 1)
    shutil.rmtree(worktree_of(todos))
    project.run("review", "--child", "1/ann", "--fresh")
    assert todos.causes == ["ann child", "bob review", "bob review"]


def test_a_mend_sets_up_what_it_has_merged(todos, repo):
    repo.commit({"deps.lock": "one\n"})
    todos.configure(INSTALLS, check=IS_INSTALLED)
    todos.ready()
    repo.commit({"deps.lock": "two\n"})
    todos.command("mend", 1)
    assert todos.causes == ["ann child", "bob review"] * 2


def test_a_dependency_that_the_agent_adds_is_set_up_before_the_check(todos, repo):
    repo.commit({"deps.lock": "one\n"})
    todos.configure(INSTALLS, check=IS_INSTALLED)
    todos.ready("deps.lock")
    assert todos.causes == ["ann child"]


def test_other_changes_do_not_repeat_the_setup(todos):
    todos.configure(f'[orchestrate]\nsetup = "echo ran >> {todos.desk}/runs"', check=None)
    todos.ready(line=[replies("Done."), writes("a.txt")])
    assert (todos.desk / "runs").read_text() == "ran\n"


def test_an_agent_may_mend_a_setup_that_its_own_change_has_broken(todos, repo):
    repo.commit({"package.json": "fine\n"})
    todos.configure('[orchestrate]\nsetup = "grep fine package.json || ! echo Bad JSON"')
    todos.ready(line=[writes("package.json", "{"), writes("package.json", "finer")])
    assert "Bad JSON" in todos.prompt(1, "ann", 1)


def test_a_conflict_in_what_the_setup_reads_reaches_the_agent(todos, repo):
    repo.commit({"deps.lock": "one\n"})
    todos.configure('[orchestrate]\nsetup = "! grep ==== deps.lock"')
    todos.ready(line=[writes("deps.lock", "theirs"), writes("deps.lock", "both")])
    repo.commit({"deps.lock": "mine\n"})
    todos.command("mend", 1)
    assert "these files conflict: deps.lock" in todos.prompt(1, "ann", 1)


def test_no_setup_or_check_can_act_for_the_human(todos, repo, project):
    tries = f"agentroom pause 2>> {todos.desk}/said; agentroom send ann Hi 2>> {todos.desk}/said"
    todos.configure(f'[orchestrate]\nsetup = "{tries}; true"', check=f"{tries}; {CHECK}")
    todos.ready()
    todos.command("merge", 1)
    (repo.folder / "a.txt").write_text("More.")
    project.run("review")
    said = (todos.desk / "said").read_text()
    # Both, in the trial, the attempt, its commit and the merge; then the check on broken code,
    # and the review's.
    assert said.count("only these commands work") == said.count("cannot send") == 10
    assert (project.status["paused"], project.json("log")) == (False, [])


# Nudges


def test_an_agent_that_progresses_in_each_turn_gets_four(todos):
    todos.configure(check=f"{CHECK} && (test ! -e a.txt || test $(wc -l < a.txt) = 4)")
    todos.ready(line="echo step >> a.txt; echo Done.")
    assert todos.causes == ["ann child"] * 4 + ["bob review"]


def test_nudges_leave_two_turns_for_the_next_agent_and_two_for_the_review(todos):
    todos.configure(max_turns=8)
    todos.add("Try", ann="echo BROKEN >> a.txt", bob=[writes("a.txt", "BROKEN"), writes("a.txt")])
    todos.run()
    assert todos.causes == ["ann child"] * 4 + ["bob child"] * 2 + ["ann review"]


# Reviews


@pytest.mark.parametrize("panel", [["bob", "cy"], ["ann", "bob", "cy"]])
def test_a_todo_and_a_human_get_the_same_reviewers_and_judge(todos, project, panel):
    todos.configure(f"[review]\npanel = {panel}", agents=["ann", "bob", "cy", "dee"])
    todos.ready()
    project.run("review", "--child", "1/ann")
    records = [json.loads(each) for (each,) in project.sql("SELECT record FROM reviews")]
    casts = [([seat["agent"] for seat in each["panel"]], each["judge"]) for each in records]
    assert casts == [(["bob", "cy"], "dee")] * 2


def test_a_slow_review_does_not_approve_what_came_after_it(todos, repo, project):
    todos.add(
        "Try",
        ann=[writes("a.txt"), writes("a.txt", "a bug")],
        bob_review=[APPROVES, todos.hangs(APPROVES), objects_to("a.txt", "a bug")],
        ann_fix="echo No.",
    )
    todos.run()
    slow = project.start("review", "--child", "1/ann", "--fresh")
    todos.wait_for_the_hang()
    todos.command("reply", 1, "More.", exits=1)
    todos.release()
    assert slow.wait(PATIENCE) == 0

    assert (todos[1]["state"], todos[1]["review"]) == ("failed", "changes_requested")
    todos.command("retry", 1, exits=1)
    assert "is not ready" in project.refuses("todo", "merge", 1, exits=1)


def test_a_review_is_not_fixed_once_its_branch_has_moved_on(todos, project):
    lines = [writes("a.txt"), writes("a.txt", "unread")]
    todos.add("Try", ann=lines, bob_review=objects_to("a.txt", "fine"), ann_fix="echo No.")
    todos.run(exits=1)
    review = todos[1]["review_id"]
    todos.configure(review=False)
    todos.command("reply", 1, "More.")
    assert (todos[1]["state"], todos[1]["review"]) == ("ready", None)
    refusal = project.run("reviews", review, "--fix", "ann", exits=1)
    assert "has changed since" in refusal.stdout + refusal.stderr
    assert todos.causes.count("ann fix") == 1


def test_a_review_of_an_edit_by_hand_checks_it_too(todos, project):
    todos.ready()
    Path(worktree_of(todos), "b.txt").write_text("BROKEN")
    project.run("review", "--child", "1/ann", exits=1)
    assert (todos[1]["state"], todos[1]["check_passed"]) == ("failed", False)


def ready_with_a_minor_finding(todos, **lines):
    minor = replies(finds(finding(file="a.txt", line=1, quote="fine", severity="low")))
    todos.add("Try", ann=writes("a.txt"), bob_review=[minor, replies(AGREES)], **lines)
    todos.run()
    return "reviews", todos[1]["review_id"], "--fix", "ann", "--only", 1


@pytest.mark.parametrize(
    ("recheck", "exits", "state"), [(replies(AGREES), 0, "ready"), ("exit 1", 1, "waiting")]
)
def test_a_todo_stays_ready_through_a_later_fix_only_if_that_is_approved(
    todos, project, recheck, exits, state
):
    fix = ready_with_a_minor_finding(todos, ann_fix=writes("a.txt", "new"), bob_recheck=recheck)
    project.run(*fix, exits=exits)
    assert todos.states == {1: state}
    todos.run()
    todos.command("merge", 1)
    assert todos.causes.count("bob review") == 1 + exits


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_a_todo_is_no_longer_ready_if_a_later_fix_is_cut_short_unread(todos, project, end):
    lines = {"ann_fix": writes("a.txt", "new"), "bob_recheck": todos.hangs()}
    fixing = project.start(*ready_with_a_minor_finding(todos, **lines))
    todos.wait_for_the_hang()
    getattr(fixing, end)()
    fixing.wait(PATIENCE)
    wait_until(lambda: "running" not in [turn["outcome"] for turn in project.json("turns")])
    assert (todos[1]["state"], todos[1]["reason"]) == (
        "waiting",
        "Its review no longer approves it.",
    )


def test_a_finding_that_is_opened_again_blocks_its_todo_again(todos, project):
    todos.add(
        "Try", ann=writes("a.txt"), bob_review=objects_to("a.txt", "fine"), ann_fix="echo No."
    )
    todos.run(exits=1)
    project.run("reviews", review := todos[1]["review_id"], "--decline", 1)
    todos.command("retry", 1)
    assert "--stop cannot" in project.refuses("reviews", review, "--reopen", 1, "--stop")
    project.run("reviews", review, "--reopen", 1)
    assert todos.states == {1: "failed"}


def test_an_edit_by_hand_is_checked_before_it_leaves_also_with_no_reviewer(todos, project):
    todos.configure(review=False)
    todos.ready()
    Path(worktree_of(todos), "b.txt").write_text("BROKEN")
    assert "No check has passed on its latest commit" in project.refuses("todo", "pr", 1, exits=1)
    assert todos.states == {1: "waiting"}


# The morning


def test_a_slow_push_holds_up_no_other_todo(todos, repo, github):
    github.connect(repo.folder)
    (hook := repo.folder / ".git/hooks/pre-push").write_text(f"#!/bin/sh\n{todos.hangs()}")
    hook.chmod(0o755)
    todos.ready()
    other = todos.add("Other", ann=writes("b.txt"))

    async def push_and_run():
        async with Engine(load_config(find_places(str(repo.folder), None))) as engine:
            pushing = asyncio.create_task(engine.todos.publish(1, "origin", print))
            try:
                await asyncio.to_thread(todos.wait_for_the_hang)
                _, night = await engine.todos.start(NightRequest())
                await asyncio.wait([night], timeout=PATIENCE)
                return night.done(), pushing.done()
            finally:
                todos.release()
                await pushing

    assert (asyncio.run(push_and_run()), todos[other]["state"]) == ((True, False), "ready")


def test_a_diff_with_a_binary_file_applies(todos, repo):
    todos.ready(line=r"printf '\0\1\377' > logo.png; printf 'caf\351\r\n' > menu.txt; echo Done")
    line = f"agentroom todo diff 1 | git apply && git diff --no-index logo.png {worktree_of(todos)}"
    program = f'agentroom() {{ {" ".join(AGENTROOM)} "$@"; }}'
    subprocess.run(f"{program}; {line}/logo.png", shell=True, cwd=repo.folder, check=True)
    assert (repo.folder / "menu.txt").read_bytes() == b"caf\xe9\r\n"


def test_a_todo_is_no_run(todos, project):
    todos.ready()
    for command in ("show", "diff", "stop", "resume", "merge", "pr", "discard"):
        assert "agentroom todo show 1" in project.refuses("orchestrate", command, 1), command


def test_an_attempt_keeps_its_result_when_its_worktree_goes(todos):
    todos.add("Try", ann=writes("a.txt", "BROKEN"), bob=writes("a.txt"))
    todos.run()
    todos.command("merge", 1)
    assert [(each["state"], each["removed"]) for each in todos[1]["history"]] == [
        ("discarded", True),
        ("merged", True),
    ]


def test_a_second_asking_counts_in_the_todos_turns(todos):
    todos.configure(max_turns=2)
    todos.add("Try", ann=writes("a.txt"), bob_review=[replies("It looks wrong."), APPROVES])
    todos.run(exits=1)
    assert todos.causes == ["ann child", "bob review"]


def test_a_finding_outside_a_fix_fails_the_todo_and_buys_no_round(todos):
    caller = finding(file="base.txt", line=1, quote="base", title="It breaks the caller")
    todos.add(
        "Try",
        ann=writes("a.txt"),
        bob_review=objects_to("a.txt", "fine"),
        ann_fix=writes("a.txt", "better"),
        bob_recheck=replies({"still_open": [], **finds(caller)}),
    )
    todos.run(exits=1)
    assert (todos.causes[2:], "breaks the caller" in todos[1]["reason"]) == (
        ["ann fix", "bob recheck"],
        True,
    )


def test_a_review_of_some_files_never_approves_a_todo(todos, project):
    line = f"touch b.txt; {writes('a.txt')}"
    todos.add("Try", ann=line, bob_review=objects_to("a.txt", "fine"), ann_fix="echo No.")
    todos.run(exits=1)
    todos.script(1, bob_review=[APPROVES] * 2)
    project.run("review", "--child", "1/ann", "--path", "b.txt")
    assert todos[1]["review"] == "changes_requested"


def test_reviewers_are_told_the_whole_command_of_the_check(todos):
    check = f"{CHECK} && true {'--and-more ' * 30}--the-end"
    todos.configure(check=check)
    todos.ready()
    assert check in todos.prompt(1, "bob", cause="review")
