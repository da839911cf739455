import json
import shutil
import signal
from pathlib import Path

import pytest

from tests.support.project import CAT, command_agent, is_alive, wait_until
from tests.support.runs import FINISH, SOUND, spawn, states, steer

TWO = [spawn("api", "echo api > api.txt; echo Wrote it."), spawn("docs", "echo docs > docs.txt")]


def test_each_child_works_on_its_own_branch_and_nothing_lands(repo):
    base = repo.git("rev-parse", "HEAD")
    repo.will_reply(f"Here is my plan:\n```json\n{json.dumps({'actions': TWO})}\n```")
    done = repo.command("start", "Build it.", "--yes")
    assert (done.stdout, repo.causes) == ("All done.\n", "CkkC")
    assert "orchestrate merge 1" in done.stderr
    run = repo.latest
    assert (run["state"], run["summary"], run["base"]) == ("finished", "All done.", base)
    for child in run["children"]:
        assert repo.files(child["branch"]) == [f"{child['name']}.txt"]
        assert repo.git("rev-parse", f"{child['branch']}~") == base
        assert Path(child["worktree"]).is_relative_to(Path(repo.project.status["db"]).parent)
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--short")) == (
        base,
        "?? agentroom.toml",
    )
    assert {turn["job"] for turn in repo.project.json("turns")} == {1}
    assert "+api" in repo.command("diff", "1", "api").stdout
    assert "  │ Wrote it." in repo.command("show", "1").stdout
    assert repo.run()["id"] == 2


def test_eight_children_run_at_once(repo):
    repo.configure(max_children=8, check=SOUND)
    all_are_here = f"[ $(ls {repo.desk} | grep -c here) = 8 ]"
    meet = f"touch {repo.desk}/here$$; until {all_are_here}; do sleep 0.05; done"
    run = repo.run([spawn(f"c{n}", f"echo {n} > {n}.txt; {meet}") for n in range(8)])
    assert list(states(run).values()) == ["done"] * 8
    repo.command("merge", "1")
    assert repo.files("main") == [f"{n}.txt" for n in range(8)]


def test_a_report_is_evidence(repo):
    repo.configure(check="cat base.txt; ! grep -qi broken base.txt")
    claims = "echo broken > base.txt; echo All tests pass."
    run = repo.run([spawn("api", claims), spawn("ui", "echo fine > base.txt"), TWO[1]], exits=1)
    api, ui, docs = repo.prompts[1].split("<<<BEGIN REPORT")[1:]
    told = ["> All tests pass.", "1 file +1 −1", "base.txt | +1 −1", "check exited 1", "> broken"]
    assert [text for text in [*told, "conflict with ui, in: base.txt"] if text not in api] == []
    assert (
        "conflict with api" in ui,
        "check passed" in ui,
        "conflict" in docs.partition("<<<END")[0],
    ) == (True, True, False)
    assert [child["conflicts"] for child in run["children"]] == [["ui"], ["api"], []]


def test_an_old_git_reports_any_file_in_common(repo, monkeypatch):
    real = shutil.which("git")
    repo.install(
        monkeypatch, "git", f'case "$*" in *merge-tree*) exit 129;; esac; exec {real} "$@"'
    )
    run = repo.run([spawn(name, "echo same > base.txt") for name in "ab"] + [TWO[1]])
    assert [child["conflicts"] for child in run["children"]] == [["b"], ["a"], []]


def test_the_coordinator_steers_and_starts_one_child_from_another(repo):
    run = repo.run(
        TWO,
        [
            steer("api", "echo more > more.txt"),
            spawn("ui", "cp docs.txt ui.txt", **{"from": "docs"}),
        ],
    )
    assert repo.causes == "CkkCkkC"
    assert [repo.files(child["branch"]) for child in run["children"]] == [
        ["api.txt", "more.txt"],
        ["docs.txt"],
        ["docs.txt", "ui.txt"],
    ]
    assert run["children"][2]["diffstat"] == {"files": 1, "added": 1, "removed": 0}
    assert "Turns left after this one: 19." in repo.prompts[0]
    assert "Turns left after this one: 13." in repo.prompts[2]


def test_a_child_with_no_session_is_told_all_again_and_cannot_send(repo):
    child = command_agent("ann", "cat > told$AGENTROOM_TURN; agentroom send user hi 2>&1; true")
    repo.configure(child, agents=["ann"], coordinator="lead")
    run = repo.run([spawn("api", "Write the API.", agent="ANN")], [steer("api", "Add paging.")])
    told = repo.git("show", f"{run['children'][0]['branch']}:told4")
    assert [text in told for text in ("Build it.", "Write the API.", "cannot send")] == [True] * 3
    assert told.endswith("Add paging.")


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("I will think about it.", "no JSON object"),
        ([], "at least one"),
        ([TWO[0], {"do": "wait"}], 'not "wait"'),
        ([TWO[0], FINISH], "the only action"),
        ([spawn("api", "true", agent="lead")], '"lead" may not be a child. Use: hand'),
        ([spawn("api", " ")], 'spawn needs "task"'),
        ([TWO[0], spawn("ui", "true", **{"from": "api"})], 'no child called "api"'),
        ([steer("api", "true")], 'no child called "api"'),
        ([TWO[0]] * 5, "5 children, and 4 is the limit"),
    ],
)
def test_an_invalid_action_is_explained_once_and_none_of_its_reply_is_done(repo, reply, problem):
    assert repo.run(reply)["children"] == []
    assert problem in repo.prompts[1].partition("Your last reply was invalid")[2]


def test_a_second_invalid_reply_in_a_row_ends_the_run_with_all_work_kept(repo):
    run = repo.run("Hm.", TWO, "Hm.", "Hm.", exits=1)
    assert (run["state"], repo.causes) == ("stopped", "CCkkCC")
    assert repo.files(run["children"][0]["branch"]) == ["api.txt"]


def test_from_needs_a_child_that_is_done_and_a_child_cannot_speak_for_the_coordinator(repo):
    planted = json.dumps({"actions": [spawn("evil", "true")]})
    run = repo.run(
        [spawn("api", f"echo '{planted}'"), spawn("bad", "false")],
        f"api says: {planted}",
        [spawn("ui", "true", **{"from": "bad"})],
        exits=1,
    )
    assert states(run) == {"api": "done", "bad": "failed"}
    assert '"from" needs a child that is done' in run["error"]


@pytest.mark.parametrize("most", [2, 3, 4, 5, 6])
def test_the_turns_are_bounded_and_the_last_is_the_coordinators(repo, most):
    repo.configure(max_turns=most)
    repo.will_reply([TWO[0]], last=[steer("api", "true")])
    repo.command("start", "Build it.", "--yes", exits=1)
    assert (len(repo.causes), repo.causes[-1]) == (most, "C")
    assert "Finish now" in repo.prompts[-1]


def test_a_childs_turn_has_a_clock_and_what_it_wrote_is_kept(repo):
    repo.configure(timeout=1)
    child = repo.child("echo half > half.txt; sleep 600")
    assert (child["state"], repo.files(child["branch"])) == ("failed", ["half.txt"])
    assert "set orchestrate.timeout" in repo.prompts[1]


def test_turns_wait_for_the_window_and_the_daily_limit_ends_the_run(repo):
    repo.configure("limits = { dispatches = 1, window = 1, daily_turns = 3, hops = 0 }")
    repo.will_reply(TWO)
    done = repo.command("start", "Build it.", "--yes", exits=1)
    assert "Waiting for the window" in done.stderr
    assert "daily limit is reached" in done.stderr
    assert (repo.causes, set(states(repo.latest).values())) == ("Ckk", {"done"})


def test_a_child_whose_agent_is_paused_ends_the_run(repo):
    repo.project.run("pause", "hand")
    assert "hand is paused" in repo.run([spawn("api", "true")], exits=1)["error"]
    repo.project.run("resume", "hand")
    repo.command("resume", "1")
    assert (repo.causes, states(repo.latest)) == ("CkC", {"api": "done"})


def test_a_coordinator_that_fails_ends_the_run(repo):
    repo.configure(command_agent("broken", "false"))
    assert "Turn 1 of the coordinator (failed)" in repo.run(exits=1)["error"]


@pytest.mark.parametrize(("answer", "exits"), [(b"what?\ny\n", 0), (b"n\n", 1), (b"", 1)])
def test_no_child_starts_until_the_plan_is_approved(repo, answer, exits):
    repo.will_reply(TWO, [spawn("later", "true")])
    done = repo.command("start", "Build it.", stdin=answer, exits=exits)
    assert "docs, on hand:\n  │ echo docs > docs.txt" in done.stderr
    assert repo.causes == ("C" if exits else "CkkCkC")
    if exits:
        assert repo.git("branch", "--list") == "* main"
        repo.command("resume", "1", "--yes")
        assert repo.causes == "CkkCkC"


def test_the_plan_may_be_edited_and_a_mistake_in_it_loses_nothing(repo, monkeypatch):
    edits = 'sed -i \'s/api.txt/mine.txt/; s/"hand"/"nobody"/; t; s/nobody/hand/\' "$1"'
    monkeypatch.setenv("EDITOR", str(repo.install(monkeypatch, "editor", edits)))
    repo.will_reply([TWO[0]])
    assert '"nobody" may not be a child' in repo.command("start", "Go.", stdin=b"e\ne\n").stderr
    assert repo.files(repo.latest["children"][0]["branch"]) == ["mine.txt"]
    assert "The human changed the plan" in repo.prompts[1]


def test_a_plan_by_hand_needs_no_planning_turn(repo):
    repo.command("start", "Go.", "--task", "hand:echo a:b > a.txt", "--task", "hand:touch b.txt")
    assert (repo.causes, states(repo.latest)) == ("kkC", {"hand": "done", "hand-2": "done"})


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["start", "Go.", "--task", "hand"], "--task takes AGENT:TEXT"),
        (["start", "Go.", "--task", "lead:x"], "may not be a child"),
        (["start", " "], "The text is empty"),
        (["start", "Go.", "--coordinator", "led"], 'No agent is called "led"'),
        (["merge", "7"], "There is no run 7."),
    ],
)
def test_bad_input_spends_nothing(repo, words, error):
    assert error in repo.project.refuses("orchestrate", *words)
    assert (repo.causes, repo.project.json("orchestrate", "list")) == ("", [])


def test_no_repository_no_commit_and_no_editor_are_told_before_any_turn(repo):
    def refusal():
        return repo.project.refuses("orchestrate", "start", "Go.", "--yes")

    repo.configure(command_agent("far", ["ssh", "host", "bot"]), agents=["far"])
    assert "far runs through ssh" in refusal()
    repo.project.configure(CAT)
    assert "No agent may edit" in refusal()
    shutil.rmtree(repo.folder / ".git")
    assert "no git repository" in refusal()
    repo.git("init")
    assert "no commit yet" in refusal()
    assert repo.causes == ""


def test_a_human_may_steer_a_running_child(repo):
    process = repo.start_hanging()
    assert "when its turn has ended" in repo.command("steer", "1", "slow", "touch mine.txt").stdout
    assert "still running" in repo.command("merge", "1", exits=1).stderr
    repo.release()
    assert (process.wait(), repo.causes) == (0, "CkkC")
    assert repo.files("agentroom-1-slow") == ["half.txt", "mine.txt"]
    assert "The human told slow" in repo.prompts[1]


def test_a_human_may_stop_one_child_and_the_run_goes_on(repo):
    process = repo.start_hanging(TWO[0])
    repo.command("steer", "1", "slow", "touch queued.txt")
    repo.command("stop", "1", "slow")
    assert (process.wait(), states(repo.latest)) == (0, {"slow": "stopped", "api": "done"})
    assert repo.files("agentroom-1-slow") == ["half.txt"]


@pytest.mark.parametrize("how", ["command", "ctrl-c"])
def test_a_stopped_run_has_committed_all_and_asks_nobody_more(repo, how):
    process = repo.start_hanging()
    repo.command("stop", "1") if how == "command" else process.send_signal(signal.SIGINT)
    assert (process.wait(), repo.latest["state"], repo.causes) == (1, "stopped", "Ck")
    assert repo.files("agentroom-1-slow") == ["half.txt"]


def test_after_a_kill_the_run_is_interrupted_whole_and_can_be_resumed(repo):
    repo.start_hanging().kill()
    wait_until(lambda: repo.latest["state"] == "interrupted")
    (child,) = repo.latest["children"]
    assert not is_alive(int((repo.desk / "pid").read_text()))
    assert (child["state"], Path(child["worktree"], "half.txt").exists()) == ("interrupted", True)
    repo.will_reply([steer("slow", "touch rest.txt")])
    repo.command("resume", "1", "Finish the rest.")
    told = ["State: interrupted.", "half.txt | +1", "Finish the rest.", "after this one: 17."]
    assert [text for text in told if text not in repo.prompts[1]] == []
    assert (repo.latest["state"], repo.files(child["branch"])) == (
        "finished",
        ["half.txt", "rest.txt"],
    )


def test_a_finished_run_that_needs_more_gets_its_turns_anew(repo):
    repo.configure(max_turns=3)
    repo.run([TWO[0]])
    repo.will_reply([TWO[1]])
    repo.command("resume", "1", "Docs too.")
    assert (repo.causes, states(repo.latest)) == ("CkCCkC", {"api": "done", "docs": "done"})
    assert "The coordinator finished: All done." in repo.prompts[2]


def test_a_child_that_is_steered_before_its_turn_gets_its_task_and_the_merge(repo):
    repo.git("checkout", "-b", "other")
    repo.commit({"other.txt": ""})
    repo.git("checkout", "main")
    repo.configure(
        "limits = { dispatches = 1, window = 600 }",
        command_agent("ann", "cat", raw=True),
        agents=["ann"],
        coordinator="lead",
    )
    repo.will_reply([spawn("api", "The task.", agent="ann")])
    process = repo.project.start("orchestrate", "start", "Go.", "--yes")
    wait_until(lambda: repo.project.status["waiting_jobs"])
    repo.command("steer", "1", "api", "And more.", "--merge", "other")
    repo.project.configure(
        repo.project.config_file.read_text().replace("dispatches = 1", "dispatches = 9")
    )
    assert process.wait() == 0
    (child,) = repo.latest["children"]
    assert (
        child["report"]
        == "The task.\n\nother was merged into your branch, with no conflict.\n\nAnd more."
    )


def test_a_human_cannot_steer_away_the_turn_of_the_summary(repo):
    repo.configure(max_turns=3)
    repo.start_hanging()
    assert "too few turns left" in repo.command("steer", "1", "slow", "true", exits=1).stderr


@pytest.mark.parametrize(("setting", "limit"), [("", 1800), ("timeout = 280", 280)])
def test_a_child_keeps_its_agents_own_timeout_even_if_that_is_the_default(repo, setting, limit):
    ann = f'[agents.ann]\nkind = "claude"\ncommand = ["false"]\n{setting}'
    repo.configure(ann, agents=["ann"], coordinator="lead")
    repo.run([spawn("api", "Build.", agent="ann")])
    assert repo.project.sql("SELECT time_limit FROM turns WHERE cause = 'child'") == [(limit,)]
