import shutil
from pathlib import Path

import pytest

from tests.support.project import command_agent, wait_until
from tests.support.runs import SOUND, spawn, states, steer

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
    repo.configure(
        copy=[".env", "missing"], setup="cp .env ready", check=f"{SOUND} && touch coverage"
    )
    run = repo.run(
        [spawn("api", "rm .gitignore; cat ready")], [steer("api", "touch new; cat .env")]
    )
    (child,) = run["children"]
    assert (child["report"], repo.files(child["branch"])) == ("SECRET=1", ["new"])
    assert repo.git("log", "--all", "--oneline", "--", ".env") == ""


@pytest.mark.parametrize(("name", "exits"), [(".env", 0), ("my.log", 1)])
def test_a_copy_that_a_child_commits_itself_does_not_land(repo, name, exits):
    (repo.folder / name).write_text("SECRET=1")
    repo.configure(copy=[name])
    assert repo.files(repo.child(f"touch a; git add -f {name}; {COMMIT}")["branch"]) == ["a"]
    assert ("may hold secrets" in repo.command("merge", "1", exits=exits).stderr) == exits
    assert repo.git("log", "--full-history", "main", "--", name) == ""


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
    repo.configure(check=f'{SOUND} && test -z "$GIT_DIR"')
    monkeypatch.setenv("GIT_DIR", str(repo.folder / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.folder / ".git" / "index"))
    child = repo.child(f"touch a; {COMMIT}; touch b")
    assert child["check"]["passed"]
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
    assert repo.git("log", "-1", "--format=%an: %s", child["branch"]) == "agentroom: Add a"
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
        ": leaves locks",
    ],
)
def test_wherever_a_child_goes_its_work_ends_on_its_own_branch(repo, move):
    repo.git("branch", "theirs")
    commit = "true" if "theirs" in move else COMMIT
    lock = "; cd $(git rev-parse --git-dir); touch index.lock HEAD.lock" * ("lock" in move)
    child = repo.child(f"{move}; touch a; {commit}; touch b{lock}")
    assert (child["state"], repo.files(child["branch"])) == ("done", ["a", "b"])
    assert repo.git("branch", "--show-current", cwd=child["worktree"]) == child["branch"]
    assert ("mine" in repo.git("log", "--format=%s", child["branch"]).split()) == (commit == COMMIT)
    assert repo.files("theirs") == repo.files("main") == []


def test_commits_that_a_child_drops_are_kept_each_under_a_ref(repo):
    drops = ([steer("api", f"git reset -q --hard main; touch {name}")] for name in "bc")
    (child,) = repo.run([spawn("api", "touch a")], *drops)["children"]
    kept = repo.git("for-each-ref", "--format=%(refname)", "refs/agentroom/kept").split()
    assert [repo.files(ref) for ref in (*kept, child["branch"])] == [["a"], ["b"], ["c"]]
    assert child["notes"][-1].endswith(kept[-1])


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


@pytest.mark.parametrize("freeing", [["worktree", "remove", "."], ["checkout", "--detach"]])
def test_a_branch_that_the_user_has_checked_out_is_not_moved_under_them(repo, freeing):
    child = repo.child("touch a")
    repo.git(*freeing, cwd=child["worktree"])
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
    assert "are not committed: lib" in " ".join(child["notes"])


@pytest.mark.parametrize("move", ["git checkout -q wip", "git checkout -q --detach main"])
@pytest.mark.parametrize("has_committed", [True, False])
def test_a_child_that_strays_to_other_work_takes_none_of_it_along(repo, move, has_committed):
    repo.git("checkout", "-b", "wip")
    repo.commit({"wip.txt": ""})
    repo.git("checkout", "main")
    child = repo.child(f"touch a; {COMMIT if has_committed else 'true'}; {move}; touch b")
    assert (repo.files(child["branch"]), repo.files("wip")) == (["a", "b"], ["wip.txt"])


def test_files_in_a_submodules_folder_are_pointed_out_and_outlive_a_discard(repo):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    repo.git("commit", "-m", "A submodule")
    child = repo.child("echo precious > sub/new.c")
    assert "Files in a submodule" in repo.prompts[1]
    repo.command("discard", "1", "--yes")
    assert Path(child["worktree"], "sub", "new.c").exists()


def test_a_repository_that_a_child_made_does_not_land_as_an_empty_folder(repo):
    repo.child(f"git init -q app; cd app; touch x; {COMMIT}")
    assert "made app a repository of its own" in repo.command("merge", "1", exits=1).stderr


def test_a_checkout_that_was_cut_short_is_not_taken_for_deletions(repo):
    child = repo.child("touch a")
    repo.git("worktree", "lock", "--reason", "initializing", child["worktree"])
    Path(child["worktree"], "base.txt").unlink()
    repo.command("merge", "1")
    assert ((repo.folder / "base.txt").exists(), repo.files("main")) == (True, ["a"])
    repo.command("discard", "1", "--yes")


@pytest.mark.parametrize("ending", ["false", "touch {desk}/began; sleep 600"])
def test_what_a_setup_that_failed_or_was_killed_leaves_is_never_committed(repo, ending):
    repo.configure(setup=f"touch secret; {ending.format(desk=repo.desk)}")
    repo.will_reply([spawn("api", "touch a")])
    process = repo.project.start("orchestrate", "start", "Go.", "--yes")
    if ending != "false":
        wait_until((repo.desk / "began").exists)
        process.kill()
    wait_until(lambda: process.poll() is not None and repo.latest["state"] != "running")
    repo.configure()
    repo.command("resume", "1")
    assert repo.files("agentroom-1-api") == ["a"]


def test_what_a_check_changes_in_tracked_files_is_in_the_diff(repo):
    repo.configure(check=f"{SOUND} && echo formatted > base.txt")
    assert repo.child("touch a")["check"]["passed"]
    assert "+formatted" in repo.command("diff", "1").stdout


def test_work_that_git_refuses_fails_the_child_and_is_committed_later(repo):
    repo.commit({".gitattributes": "*.bin filter=broken"})
    repo.git("config", "filter.broken.clean", "false")
    repo.git("config", "filter.broken.required", "true")
    repo.configure(check=SOUND)
    child = repo.child("echo 1 > a.bin; touch b")
    assert "git add failed" in child["error"]
    assert "git add failed" in repo.command("discard", "1", "--yes", exits=1).stderr
    repo.git("config", "filter.broken.clean", "cat")
    repo.command("steer", "1", "api", "true")
    assert repo.files(child["branch"]) == [".gitattributes", "a.bin", "b"]


def test_hidden_and_stashed_changes_are_committed_or_pointed_out(repo):
    stash = "touch b; git -c user.name=K -c user.email=k@k stash -qu"
    child = repo.child(
        f"{stash}; git update-index --assume-unchanged base.txt; echo new > base.txt"
    )
    assert repo.git("show", f"{child['branch']}:base.txt") == "new"
    assert "git stash list" in child["notes"][-1]


def test_copy_takes_patterns_and_folders_and_warns_of_what_matches_nothing(repo):
    repo.commit({"conf/tracked": ""})
    (repo.folder / "a" / "b").mkdir(parents=True)
    for name in ("conf/local.log", "a/b/.env", ".env"):
        (repo.folder / name).touch()
    repo.configure(copy=["**/.env", "conf", "gone"])
    run = repo.run([spawn("api", "ls conf/local.log a/b/.env .env")])
    assert (states(run), repo.files("agentroom-1-api")) == ({"api": "done"}, ["conf/tracked"])
    assert run["warnings"] == ["orchestrate.copy: gone matches no ignored or untracked file."]


def test_discard_leaves_a_branch_that_the_user_has_checked_out_too(repo):
    child = repo.child("touch a")
    repo.git("checkout", "--ignore-other-worktrees", child["branch"])
    assert "is checked out in" in repo.command("discard", "1", "--yes", exits=1).stderr
    assert repo.files("HEAD") == ["a"]


def test_a_link_in_the_repository_leads_no_child_out_of_its_worktree(repo):
    (repo.folder / "web").symlink_to(repo.desk)
    repo.git("add", "web")
    repo.git("commit", "-m", "A link")
    (repo.folder / "web").unlink()
    (repo.folder / "web").mkdir()
    repo.configure(command_agent("ann", "touch out", cwd="web"), agents=["ann"], coordinator="lead")
    repo.run([spawn("api", "Go.", agent="ann")])
    assert (repo.files("agentroom-1-api"), (repo.desk / "out").exists()) == (["out", "web"], False)


@pytest.mark.parametrize("path", ["../x", "/x", ".git/config", "a/../.."])
def test_copy_stays_inside_the_project(project, path):
    project.config_file.write_text(f'orchestrate.copy = ["{path}"]')
    assert "orchestrate.copy: expected a path inside the project" in project.refuses("trust")
