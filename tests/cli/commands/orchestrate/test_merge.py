import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.github import WEB
from tests.support.project import wait_until
from tests.support.runs import SOUND, spawn, states

TWO = [spawn("api", "echo api > api.txt; echo Wrote it."), spawn("docs", "echo docs > docs.txt")]


def refused_merge(repo, *words):
    before = (
        repo.git("rev-parse", "HEAD"),
        repo.git("status", "--short"),
        repo.git("worktree", "list"),
    )
    said = repo.command("merge", "1", *words, exits=1).stderr
    assert (
        repo.git("rev-parse", "HEAD"),
        repo.git("status", "--short"),
        repo.git("worktree", "list"),
    ) == before
    assert repo.latest["state"] == "finished"
    return said


def test_merge_checks_the_combined_work_elsewhere_and_then_moves_the_branch(repo):
    (repo.folder / ".env").write_text("")
    repo.run(TWO)
    repo.commit({"later.txt": ""})
    seen = f"ls -A > {repo.desk}/seen; ls {repo.folder} > {repo.desk}/yours"
    repo.configure(copy=[".env"], setup="touch ready", check=seen)
    assert repo.command("merge", "1").stdout.startswith(
        "Merged api and docs into main. The check passed."
    )
    assert {".env", "ready", "api.txt", "docs.txt", "later.txt"} < set(
        (repo.desk / "seen").read_text().split()
    )
    assert "api.txt" not in (repo.desk / "yours").read_text()
    assert repo.files("main") == ["api.txt", "docs.txt", "later.txt"]
    assert ((repo.folder / "api.txt").read_text(), repo.latest["state"]) == ("api\n", "merged")


def test_one_child_may_be_merged_and_one_that_failed_only_by_name(repo):
    repo.configure(check=SOUND)
    run = repo.run([*TWO, spawn("bad", "touch bad.txt; false"), spawn("idle", "true")])
    Path(run["children"][0]["worktree"], "by-hand.txt").touch()
    repo.command("merge", "1", "api")
    assert (repo.files("main"), repo.latest["state"]) == (["api.txt", "by-hand.txt"], "finished")
    assert [child["check"] is None for child in repo.latest["children"][:2]] == [True, False]
    assert "bad is failed, so it is left out" in repo.command("merge", "1").stdout
    repo.command("merge", "1", "bad")
    assert states(repo.latest) == {
        "api": "merged",
        "docs": "merged",
        "bad": "merged",
        "idle": "done",
    }


@pytest.mark.parametrize("rival", ["api", "main"])
def test_a_conflict_changes_nothing_and_the_advice_mends_it(repo, rival):
    mine = spawn("ui", "echo ui > base.txt")
    repo.run([spawn("api", "echo api > base.txt"), mine] if rival == "api" else [mine])
    if rival == "main":
        repo.commit({"base.txt": "main\n"})
    said = refused_merge(repo)
    assert f"ui conflicts with {rival}, in base.txt. Nothing was changed." in said
    words = shlex.split(said.partition("Hand it back with: agentroom ")[2])
    words[4] = "true"
    repo.project.run(*words)
    assert "ui has conflict markers in base.txt" in refused_merge(repo)
    repo.command("steer", "1", "ui", "echo both > base.txt")
    repo.command("merge", "1")
    assert (repo.folder / "base.txt").read_text() == "both\n"


def test_a_check_that_fails_only_on_the_combination_changes_nothing(repo):
    repo.configure(check=f"echo clash; {SOUND} && ! ls api.txt docs.txt")
    assert [child["check"]["passed"] for child in repo.run(TWO)["children"]] == [True, True]
    said = refused_merge(repo)
    assert said.startswith("clash\n")
    assert "orchestrate steer 1 docs 'Make the check pass' --merge api" in said


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("base.txt", "uncommitted changes, such as base.txt"),
        ("api.txt", "api.txt"),
        ("api.log", "api.log"),
    ],
)
def test_a_dirty_checkout_changes_nothing_and_no_file_is_written_over(repo, name, why):
    repo.child("touch api.txt api.log; git add -f api.log")
    (repo.folder / name).write_text("mine")
    assert why in refused_merge(repo)
    assert (repo.folder / name).read_text() == "mine"


def test_a_checkout_that_is_detached_or_moves_during_the_check_is_not_touched(repo):
    repo.run(TWO)
    repo.configure(check=f"git -C {repo.folder} checkout -q -B elsewhere")
    assert "moved on meanwhile" in repo.command("merge", "1", exits=1).stderr
    repo.configure(
        check=f"git -C {repo.folder} -c user.name=A -c user.email=a@b commit --allow-empty -m m"
    )
    assert "moved on meanwhile" in repo.command("merge", "1", exits=1).stderr
    repo.git("checkout", "--detach")
    assert "on no branch" in refused_merge(repo)
    assert repo.files("main") == repo.files("elsewhere") == []


@pytest.fixture
def remote(repo, github):
    github.connect(repo.folder)
    return github.bare


def test_pr_pushes_and_opens_one_pull_request_a_child_once(repo, remote, github):
    repo.run(TWO, [spawn("ui", "touch ui", **{"from": "api"})])
    printed = repo.command("pr", "1").stdout
    assert printed.splitlines()[1] == f"docs: {WEB}/pull/2"
    github.push("agentroom-1-docs", {"theirs": ""})
    repo.command("steer", "1", "docs", "touch more")
    assert repo.command("pr", "1", "docs").stdout in printed
    assert [(pull["head"]["ref"], pull["base"]["ref"]) for pull in github.pulls.values()] == [
        ("agentroom-1-api", "main"),
        ("agentroom-1-docs", "main"),
        ("agentroom-1-ui", "agentroom-1-api"),
    ]
    assert "## Report of hand\n\nWrote it." in github.pull(1)["body"]
    assert "theirs" in repo.git("ls-tree", "agentroom-1-docs", cwd=remote)
    assert "more" in repo.git("ls-tree", "agentroom-1-docs", cwd=remote)
    assert repo.files("main") == []


def test_a_run_whose_check_is_red_fails_and_is_not_pushed(repo, remote):
    repo.configure(check=SOUND)
    run = repo.run([TWO[0], spawn("bad", "echo BROKEN > base.txt")], exits=1)
    assert "On the work of bad, the check exited 1" in repo.command("pr", 1, exits=1).stderr
    Path(run["children"][0]["worktree"], "base.txt").write_text("BROKEN")
    assert "On the work of api" in repo.command("pr", 1, "api", exits=1).stderr
    assert repo.git("branch", cwd=remote) == "* main"
    repo.command("pr", 1, "--force")


def test_a_red_child_that_another_has_made_green_fails_no_run(repo):
    repo.configure(check=SOUND)
    mends = spawn("ui", "echo fine > base.txt", **{"from": "api"})
    assert repo.run([spawn("api", "echo BROKEN > base.txt")], [mends])["state"] == "finished"


@pytest.mark.parametrize("merges", [[()], [("ui",)], [("api",), ("ui",)]])
def test_a_merge_on_another_branch_lands_the_work_and_none_of_mains(repo, merges):
    repo.git("branch", "release")
    repo.commit({"unreleased.txt": ""})
    repo.run([TWO[0]], [spawn("ui", "echo ui | tee api.txt > ui.txt", **{"from": "api"})])
    repo.git("checkout", "--quiet", "release")
    for children in merges:
        repo.command("merge", 1, *children)
    assert repo.files("release") == ["api.txt", "ui.txt"]
    assert (repo.folder / "api.txt").read_text() == "ui\n"


def test_pr_says_what_is_missing_or_has_failed(repo, remote, github, monkeypatch):
    repo.run(TWO)
    assert "no remote fork" in repo.command("pr", "1", "--remote", "fork", exits=1).stderr
    github.fail(429, after=2)
    assert "is pushed, but has no pull request yet" in repo.command("pr", "1", exits=1).stderr
    github.recover()
    repo.command("pr", "1", "api")
    assert github.pull(1)["head"]["ref"] == "agentroom-1-api"
    (repo.desk / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(repo.desk))
    assert "gh, GitHub's CLI, is not installed" in repo.command("pr", "1", exits=1).stderr


def test_a_merge_that_is_killed_in_its_check_leaves_nothing_for_long(repo):
    repo.run(TWO)
    repo.configure(check=f"touch {repo.desk}/began; sleep 600")
    merging = repo.project.start("orchestrate", "merge", "1")
    wait_until((repo.desk / "began").exists)
    assert "is being merged" in repo.command("discard", "1", "--yes", exits=1).stderr
    merging.kill()
    merging.wait()
    repo.command("discard", "1", "--yes")
    assert (len(repo.git("worktree", "list").splitlines()), repo.files("main")) == (1, [])


def test_conflict_markers_do_not_land_by_way_of_another_child(repo):
    marks = spawn("api", "echo '<<<<<<< ours' > base.txt")
    repo.run([marks], [spawn("ui", "touch ui", **{"from": "api"})])
    assert "conflict markers in base.txt" in refused_merge(repo, "ui")


def test_a_link_that_stands_for_an_ignored_folder_is_not_committed(repo):
    repo.commit({".gitignore": "node_modules/\n"})
    (repo.folder / "node_modules").mkdir()
    child = repo.child(f"ln -s {repo.folder}/node_modules node_modules; ln -s . here")
    assert repo.files(child["branch"]) == ["here"]
    assert Path(child["worktree"], "node_modules").is_symlink()
    repo.command("merge", 1)


def test_conflict_markers_in_a_fixture_do_not_block_the_merge(repo):
    repo.child("mkdir tests; printf '<<<<<<< HEAD\\na\\n=======\\n>>>>>>> x\\n' > tests/case.txt")
    repo.command("merge", 1)
    assert repo.files("main") == ["tests/case.txt"]


def test_markers_that_a_merge_left_in_a_test_do_block_it(repo):
    api, ui = (spawn(name, f"mkdir -p tests; echo {name} > tests/a.py") for name in ("api", "ui"))
    repo.run([api, ui], [{"do": "steer", "name": "ui", "text": "true", "merge": "api"}])
    assert "conflict markers in tests/a.py" in refused_merge(repo, "ui")


def test_an_interrupted_run_needs_a_human_until_it_is_dealt_with(repo):
    process = repo.start_hanging()
    process.kill()
    wait_until(lambda: repo.latest["state"] == "interrupted")
    assert [(need["kind"], need["run"]) for need in repo.project.json("needs", "--clear")] == [
        ("run", 1)
    ]
    repo.command("discard", 1, "--yes")
    assert repo.project.json("needs") == []
