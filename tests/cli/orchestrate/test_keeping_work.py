import shutil
from pathlib import Path

import pytest

from tests.support.project import wait_until
from tests.support.runs import spawn, states, steer

COMMIT = "git add -A; git -c user.name=K -c user.email=k@k commit -q --no-verify -m mine"


def test_every_name_is_made_safe_and_can_still_be_steered(repo):
    names = ["api", "API", "../x", "a..b", "-x", "接口", "Ünï x.lock", "HEAD"]
    repo.configure(max_children=8)
    repo.git("branch", "agentroom")
    repo.git("branch", "agentroom-1-api/old")
    run = repo.run([spawn(name, "touch a") for name in names], [steer("接口", "touch b")])
    assert states(run) == dict.fromkeys(
        ["api", "api-2", "x", "a-b", "x-2", "child", "uni-x-lock", "head"], "done"
    )
    assert len({child["branch"] for child in run["children"]}) == 8
    assert len({Path(child["worktree"]).parent for child in run["children"]}) == 1
    assert repo.files("agentroom-1-child") == ["a", "b"]


def test_uncommitted_changes_are_left_alone_and_warned_about(repo):
    (repo.folder / "base.txt").write_text("mine")
    run = repo.run([spawn("api", "cat base.txt")])
    assert "1 uncommitted change, such as base.txt" in run["warnings"][0]
    assert (run["children"][0]["report"], (repo.folder / "base.txt").read_text()) == (
        "base",
        "mine",
    )


def test_copies_and_what_setup_and_check_leave_are_never_committed(repo):
    (repo.folder / ".env").write_text("SECRET=1")
    repo.configure(copy=[".env", "missing"], setup="cp .env ready", check="touch coverage")
    run = repo.run(
        [spawn("api", "rm .gitignore; cat ready")], [steer("api", "touch new; cat .env")]
    )
    (child,) = run["children"]
    assert (child["report"], repo.files(child["branch"])) == ("SECRET=1", ["new"])
    assert repo.git("log", "--all", "--oneline", "--", ".env") == ""


def test_a_copy_that_a_child_commits_itself_does_not_land(repo):
    (repo.folder / ".env").write_text("SECRET=1")
    repo.configure(copy=[".env"])
    assert repo.files(repo.child(f"touch a; git add -f .env; {COMMIT}")["branch"]) == ["a"]
    assert "may hold secrets" in repo.command("merge", "1", exits=1).stderr


@pytest.mark.parametrize("mishap", ["setup fails", "no worktree can be made"])
def test_whatever_fails_a_child_never_runs_in_the_users_checkout(repo, mishap):
    if mishap == "setup fails":
        repo.configure(setup="echo no network; false")
    else:
        (repo.folder / ".git" / "worktrees").write_text("in the way")
    child = repo.child("touch ran")
    assert (child["state"], repo.causes, (repo.folder / "ran").exists()) == ("failed", "CC", False)
    assert ("no network" if mishap == "setup fails" else "git worktree failed") in repo.prompts[1]


def test_variables_of_a_hook_lead_nothing_to_the_users_checkout(repo, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(repo.folder / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.folder / ".git" / "index"))
    child = repo.child(f"touch a; {COMMIT}; touch b")
    assert (repo.files(child["branch"]), repo.files("main")) == (["a", "b"], [])


def test_a_project_in_a_subfolder_is_worked_on_in_that_subfolder(repo):
    repo.commit({"web/page": "one"})
    repo.will_reply([spawn("api", "touch new")])
    config = ["-C", "web", "--config", "agentroom.toml"]
    repo.command("start", "Go.", "--yes", *config)
    assert repo.files("agentroom-1-api") == ["web/new", "web/page"]


def test_a_failing_hook_a_missing_key_and_a_missing_identity_lose_nothing(repo):
    for name in ("pre-commit", "commit-msg", "post-checkout", "pre-merge-commit"):
        (hook := repo.folder / ".git" / "hooks" / name).write_text("#!/bin/sh\nexit 1")
        hook.chmod(0o755)
    repo.git("config", "commit.gpgSign", "true")
    repo.git("config", "user.useConfigOnly", "true")
    child = repo.child("touch a")
    assert repo.git("log", "-1", "--format=%an: %s", child["branch"]) == "agentroom: api: touch a"
    repo.command("merge", "1")
    assert repo.files("main") == ["a"]


def test_the_users_identity_is_used_where_there_is_one(repo):
    repo.git("config", "user.name", "Bea")
    repo.git("config", "user.email", "bea@example.com")
    assert repo.git("log", "-1", "--format=%an", repo.child("touch a")["branch"]) == "Bea"


@pytest.mark.parametrize(
    "move",
    [
        "true",
        "git branch -m renamed",
        "git checkout -q --detach",
        "git checkout -q -b other",
        "git checkout -q theirs",
        "touch $(git rev-parse --git-dir)/index.lock.later",
    ],
)
def test_wherever_a_child_goes_its_work_ends_on_its_own_branch(repo, move):
    repo.git("branch", "theirs")
    commit = "true" if "theirs" in move else COMMIT
    lock = "; touch $(git rev-parse --git-dir)/index.lock" * ("lock" in move)
    child = repo.child(f"{move}; touch a; {commit}; touch b{lock}")
    assert (child["state"], repo.files(child["branch"])) == ("done", ["a", "b"])
    assert repo.git("branch", "--show-current", cwd=child["worktree"]) == child["branch"]
    assert repo.files("theirs") == repo.files("main") == []


@pytest.mark.parametrize("move", ["git reset -q --hard main", "git checkout -q --detach main"])
def test_commits_that_a_child_leaves_behind_are_kept_under_a_ref(repo, move):
    run = repo.run([spawn("api", "touch a")], [steer("api", f"{move}; touch b")])
    (child,) = run["children"]
    assert (repo.files(child["branch"]), repo.files(child["notes"][-1].split()[-1])) == (
        ["b"],
        ["a"],
    )


def test_a_worktree_that_is_deleted_by_hand_is_made_anew_from_its_commits(repo):
    repo.configure(setup="touch ready.log")
    child = repo.child("touch a")
    repo.git("checkout", "--detach", cwd=child["worktree"])
    Path(child["worktree"], "b").touch()
    repo.git("add", "b", cwd=child["worktree"])
    repo.git("commit", "-m", "Detached", cwd=child["worktree"])
    shutil.rmtree(child["worktree"])
    repo.command("steer", "1", "api", "mv ready.log c")
    assert (repo.files(child["branch"]), repo.files("main")) == (["a", "b", "c"], [])


@pytest.mark.parametrize("harm", ["cd ..; rm -rf api", "rm .git", "echo rubbish > .git"])
def test_a_child_that_breaks_its_own_worktree_loses_nothing_that_still_exists(repo, harm):
    (child,) = repo.run([spawn("api", "touch a")], [steer("api", f"touch b; {harm}")])["children"]
    assert repo.files(child["branch"]) == (["a"] if "-rf" in harm else ["a", "b"])


def test_a_branch_that_the_user_has_checked_out_is_not_moved_under_them(repo):
    child = repo.child("touch a")
    repo.git("worktree", "remove", child["worktree"])
    repo.git("checkout", child["branch"])
    repo.command("steer", "1", "api", "touch b")
    assert "is checked out in" in repo.latest["children"][0]["error"]
    assert repo.files("HEAD") == ["a"]


def test_discard_asks_first(repo):
    child = repo.child("touch a")
    for answer in (b"", b"n\n"):
        assert "Nothing was discarded" in repo.command("discard", "1", stdin=answer, exits=1).stderr
    assert Path(child["worktree"]).exists()
    repo.command("discard", "1", stdin=b"y\n")
    assert (repo.latest["state"], Path(child["worktree"]).exists()) == ("discarded", False)
    assert "was discarded" in repo.command("resume", "1", exits=1).stderr


def test_discard_keeps_commits_uncommitted_and_ignored_files_and_says_how_to_get_them_back(repo):
    (repo.folder / ".env").write_text("SECRET=1")
    repo.git("config", "status.showUntrackedFiles", "no")
    repo.configure(copy=[".env"])
    repo.start_hanging().kill()
    wait_until(lambda: repo.latest["state"] == "interrupted")
    Path(repo.latest["children"][0]["worktree"], "notes.log").write_text("mine")
    back, ignored = repo.command("discard", "1", "--yes").stdout.splitlines()
    assert repo.git("branch", "--list") == "* main"
    assert len(repo.git("worktree", "list").splitlines()) == 1
    repo.git("gc", "--prune=now", "--quiet")
    repo.git(*back.partition(": git ")[2].split())
    assert repo.files("agentroom-1-slow") == ["half.txt"]
    assert [file.name for file in Path(ignored.split()[-1]).iterdir()] == ["notes.log"]


@pytest.mark.parametrize("inner", ["touch x", f"touch x; {COMMIT}"], ids=["no commit", "a commit"])
def test_discard_leaves_a_worktree_that_holds_another_repository(repo, inner):
    child = repo.child(f"touch a; git init -q lib; cd lib; {inner}")
    assert "stays" in repo.command("discard", "1", "--yes").stdout
    assert Path(child["worktree"], "lib", "x").exists()
    assert "a" in repo.files(child["branch"])
