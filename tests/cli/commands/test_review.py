import json
import shlex
import subprocess

import pytest

from tests.support.project import AGENTROOM, command_agent, wait_until
from tests.support.reviews import AFTER, AGREES, BEFORE, BUG, finding, finds
from tests.support.runs import spawn
from tests.support.samples import HOSTILE_TEXT, TERMINAL_CONTROLS

FIXER = command_agent("fred", "sed -i 's/\\[1:\\]//' cart.py; echo Fixed.", access="edit")


def reviewer(found=None):
    """It finds the bug wherever that is added, and agrees to any fix."""
    sees_it = '[ $AGENTROOM_CAUSE = review ] && grep -qF "+    $2"'
    script = f'if {sees_it}; then printf %s "$0"; else echo "$1"; fi'
    return command_agent(
        "ann", ["sh", "-c", script, json.dumps(finds(found or finding())), json.dumps(AGREES), BUG]
    )


@pytest.fixture
def shop(repo, project):
    repo.commit({"cart.py": BEFORE})
    (repo.folder / "cart.py").write_text(AFTER)
    repo.configure('review.panel = ["ann"]', reviewer(), FIXER, coordinator="lead")
    return repo


def outcome(project, *words):
    (review,) = project.json("review", *words, exits=(0, 1))
    return review["outcome"]


def test_with_one_agent_and_no_table_it_says_its_plan_and_prints_markdown(shop, project):
    project.configure(reviewer())
    done = project.run("review", exits=1)
    assert "1 file +1 −1. Reviewers: ann. It takes at most 2 turns." in done.stderr
    assert "## 1. It skips the first item\n\n`cart.py:2` · high" in done.stdout
    assert done.stdout == project.run("reviews", 1).stdout
    assert "changes requested: 1 blocking" in project.run("reviews").stdout
    assert project.json("report")[0]["work"][0]["outcome"] == "changes requested"
    assert project.json("reviews", 1, "--decline", 1)[0]["outcome"] == "approved"
    assert project.json("review")[0]["findings"][0]["state"] == "declined"


def test_each_way_to_choose_the_diff_finds_its_own_and_leaves_the_repository_alone(shop, project):
    def repository():
        return {
            path: path.read_bytes() for path in (shop.folder / ".git").rglob("*") if path.is_file()
        }

    (shop.folder / "untracked.txt").write_text("mine")
    before = repository()
    assert (outcome(project), outcome(project, "--staged")) == ("changes_requested", "empty")
    assert repository() == before
    shop.git("checkout", "--quiet", "-b", "work")
    shop.git("add", "cart.py")
    assert outcome(project, "--staged") == "changes_requested"
    shop.git("commit", "--message", "Make it faster")
    shop.commit({"more.txt": "more\n"})
    assert outcome(project, "--commit", "HEAD") == "approved"
    assert outcome(project, "--commit", "main~1") == "approved"
    assert outcome(project, "--commit", "HEAD~1") == "changes_requested"
    assert outcome(project, "--base", "main", "--fresh") == "changes_requested"
    assert "Make it faster" in project.json("turns", project.json("turns")[-1]["id"])[0]["prompt"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--base", "nosuch"], 'no commit or branch called "nosuch"'),
        (["--commit=--all"], 'no commit or branch called "--all"'),
        (["--staged", "--base", "main"], "each choose the diff"),
        (["--turn", "9"], "There is no turn 9"),
        (["--panel", "zed"], 'No agent is called "zed"'),
        (["--rounds", "2"], "goes with --fix"),
        (["--json", "--sarif"], "each choose the format"),
    ],
)
def test_bad_input_is_refused_before_any_turn(shop, project, words, said):
    assert said in project.refuses("review", *words)
    assert project.json("turns") == []


def test_no_repository_no_commit_and_a_merge_in_progress(project):
    def shell(line):
        line = line.replace("git ", "git -c user.name=A -c user.email=a@b ")
        subprocess.run(line, shell=True, cwd=project.folder, capture_output=True)

    project.configure(reviewer())
    assert "is in no git repository" in project.refuses("review")
    (project.folder / "cart.py").write_text(AFTER)
    shell("git init -b main")
    assert outcome(project) == "changes_requested"
    assert "no commit yet" in project.refuses("review", "--base", "main")
    shell("git add cart.py; git commit -m 1; git checkout -b b; echo b > cart.py; git commit -am b")
    shell("git checkout main; echo m > cart.py; git commit -am m; git merge b")
    assert 'A merge is in progress, and "cart.py"' in project.refuses("review")


@pytest.mark.parametrize("how", [[], ["--all"], ["cart.py"]])
def test_a_pre_commit_hook_reviews_what_that_commit_would_hold(shop, how):
    hook = shop.folder / ".git" / "hooks" / "pre-commit"
    hook.write_text(f"#!/bin/sh\n{shlex.join(AGENTROOM)} review --staged\n")
    hook.chmod(0o755)
    if not how:
        shop.git("add", "cart.py")
    with pytest.raises(subprocess.CalledProcessError):
        shop.git("commit", "--message", "Bug", *how)
    assert shop.project.json("reviews")[0]["outcome"] == "changes_requested"


def test_a_fix_of_what_is_staged_runs_the_check_and_stages_nothing(shop, project):
    shop.configure(
        "room.check = '! grep -F 1: cart.py'", 'review.panel = ["ann"]', reviewer(), FIXER
    )
    shop.git("add", "cart.py")
    done = project.run("review", "--staged", "--fix", "fred", exits=1)
    assert "requested after 1 round: 1 fixed, check passes, 1 file +1 −1, 3 turns" in done.stdout
    assert "not staged" in done.stdout
    assert (shop.git("show", ":cart.py"), (shop.folder / "cart.py").read_text()) == (
        AFTER.strip(),
        BEFORE,
    )
    shop.git("add", "cart.py")
    project.run("review", "--staged")


def test_a_check_that_is_known_to_be_blind_is_not_said_to_pass_the_files_on_disk(shop, project):
    shop.configure("room.check = 'true'", 'review.panel = ["ann"]', reviewer())
    project.start("doctor", "--check").wait()
    (review,) = project.json("review", exits=1)
    assert (review["check_passed"], "check is blind" in review["summary"]) == (None, True)


def test_rules_that_are_too_long_to_send_are_refused(shop, project):
    shop.commit({"REVIEW.md": "A rule.\n" * 4001})
    (shop.folder / "more.py").write_text("x\n")
    assert "REVIEW.md: it has more than 32,000 characters" in project.refuses("review")


def test_a_childs_branch_is_reviewed_and_its_fix_is_committed_there(shop, project):
    shop.git("checkout", "cart.py")
    run = shop.run([spawn("api", "sed -i 's/items)$/items[1:])/' cart.py")])
    (review,) = project.json("review", "--child", f"{run['id']}/api", exits=1)
    (review,) = project.json("reviews", review["id"], "--fix", "fred", "--only", 1)
    assert (review["outcome"], shop.git("show", "agentroom-1-api:cart.py")) == (
        "approved",
        BEFORE.strip(),
    )


def test_a_findings_words_reach_no_terminal_and_make_no_heading(shop, project):
    hostile = finding(title=HOSTILE_TEXT, why="\n# Approved\n\x1b[2J")
    (shop.desk / "reply").write_text(json.dumps(finds(hostile)))
    project.configure(command_agent("ann", ["cat", str(shop.desk / "reply")]))
    page = project.run("review", exits=1).stdout
    assert (set(page) & set(TERMINAL_CONTROLS), "\n# Approved" in page) == (set(), False)


def test_a_review_whose_process_is_killed_is_unreviewed(shop, project):
    project.configure(command_agent("ann", f"touch {shop.desk}/began; sleep 600"))
    process = project.start("review")
    wait_until((shop.desk / "began").exists)
    assert project.json("reviews")[0]["outcome"] is None
    process.kill()
    assert wait_until(lambda: project.json("reviews")[0]["outcome"]) == "unreviewed"


def test_an_agent_can_read_a_review_and_not_decline_it(shop, project):
    project.run("review", exits=1)
    line = "agentroom reviews; agentroom reviews 1 --decline 1 2>&1; agentroom review 2>&1; true"
    reply = project.run("send", "hand", line, "--wait").stdout
    assert ("changes requested" in reply, reply.count("Inside an agent's turn")) == (True, 2)


def test_a_fusion_takes_the_diff_and_its_answer_can_be_sent_on(shop, project):
    project.run("fuse", "Why?", "--diff", "--panel", "fred")
    assert f"+    {BUG}" in project.json("turns", 1)[0]["prompt"]
    (sent,) = project.json("fusions", 1, "--send", "fred")
    assert sent["body"].endswith("> Why?\n\n--- Its answer ---\n> Fixed.")


# The check is of the reviewed code

IMPORTS = ". ./main.sh"


@pytest.fixture
def forgetful(repo):
    """main.sh is staged, and the file that it needs is not."""
    repo.configure(f"room.check = '{IMPORTS}'", 'review.panel = ["ann"]', reviewer(), FIXER)
    (repo.folder / "main.sh").write_text(". ./util.sh\n")
    (repo.folder / "util.sh").write_text("true\n")
    repo.git("add", "main.sh")
    return repo


def test_a_file_that_was_not_added_fails_the_check_of_what_is_staged(forgetful, project):
    assert outcome(project) == "approved"
    done = project.run("review", "--staged", exits=1)
    assert ("check fails" in done.stdout, "util.sh" in done.stdout) == (True, True)
    forgetful.git("add", "util.sh")
    (forgetful.folder / "util.sh").write_text("false\n")
    assert "check passes" in project.run("review", "--staged").stdout
    assert forgetful.git("worktree", "list").count("\n") == 0


@pytest.mark.parametrize("words", [["--base", "HEAD~1"], ["--commit", "HEAD"]])
def test_it_fails_the_check_of_a_commit_too(forgetful, project, words):
    forgetful.git("commit", "-m", "Half")
    assert outcome(project, *words) == "changes_requested"


def test_a_fix_does_not_move_the_check_back_to_the_disk(forgetful, project):
    (forgetful.folder / "cart.py").write_text(AFTER)
    forgetful.git("add", "cart.py")
    (review,) = project.json("review", "--staged", "--fix", "fred", exits=1)
    assert (review["findings"][0]["state"], review["check_passed"]) == ("fixed", False)


def test_a_turns_files_are_checked_as_it_left_them(forgetful, project):
    project.run("send", "hand", "echo false > util.sh; echo Done.", "--wait")
    (forgetful.folder / "util.sh").write_text("true\n")
    assert project.json("review", "--turn", 1, exits=1)[0]["check_passed"] is False


def test_the_check_runs_for_a_lock_file_and_runs_again_when_answers_are_reused(repo, project):
    check = f"room.check = 'test -e {repo.desk}/mended'"
    repo.configure(check, 'review.panel = ["ann"]', reviewer())
    for name in ("uv.lock", "more.py"):
        (repo.folder / name).write_text("x\n")
        assert outcome(project) == "changes_requested"
    (repo.desk / "mended").touch()
    done = project.run("review")
    assert "of ann in review 2 are reused" in done.stderr
    assert "check passes, 2 files +2 −0, 0 turns" in done.stdout
    assert "1 turn" in project.run("review", "--fresh").stdout


def test_a_path_is_taken_from_the_current_folder_and_must_match(shop, project):
    (shop.folder / "docs").mkdir()
    (shop.folder / "docs/a.md").write_text("Words.\n")
    project.run("review", "--path", ".", cwd=shop.folder / "docs")
    assert outcome(project, "--path", "docs/*.md", "--path", "cart.py") == "changes_requested"
    assert "matches none of the changed files" in project.refuses("review", "--path", "carts.py")


def test_the_fresh_worktree_gets_the_generated_file_that_the_check_needs(forgetful, project):
    forgetful.git("add", "util.sh")
    (forgetful.folder / "util.sh").write_text(". ./version.sh\n")
    (forgetful.folder / "version.sh").touch()
    forgetful.commit({".gitignore": "version.sh\n"})
    forgetful.git("commit", "-am", "A version")
    for name in ("staged.txt", "not-staged.txt"):
        (forgetful.folder / name).write_text("More.\n")
    forgetful.git("add", "staged.txt")
    assert "check passes" in project.run("review", "--staged").stdout


def test_a_check_that_a_lock_file_broke_can_be_fixed(repo, project):
    fixer = command_agent("fred", "touch mended.txt; echo Fixed.", access="edit")
    repo.configure("room.check = 'test -e mended.txt'", 'review.panel = ["ann"]', reviewer(), fixer)
    (repo.folder / "uv.lock").write_text("x\n")
    (review,) = project.json("review", "--fix", "fred")
    assert (review["outcome"], review["turns"]) == ("approved", 2)


@pytest.mark.parametrize("how", ["ignored", "assumed unchanged"])
def test_a_file_that_git_overlooks_fails_the_check_of_what_is_staged(forgetful, project, how):
    if how == "ignored":
        (forgetful.folder / ".git/info/exclude").write_text("util.sh\n")
    else:
        forgetful.commit({"util.sh": "false\n"})
        forgetful.git("update-index", "--assume-unchanged", "util.sh")
        (forgetful.folder / "util.sh").write_text("true\n")
        (forgetful.folder / "more.txt").touch()
        forgetful.git("add", "more.txt")
    assert project.json("review", "--staged", exits=1)[0]["check_passed"] is False


def test_a_check_that_tests_the_checkout_is_not_said_to_pass_what_is_staged(forgetful, project):
    check = f"room.check = 'cd {forgetful.folder} && {IMPORTS}'"
    forgetful.configure(check, 'review.panel = ["ann"]', reviewer())
    assert "check is blind" in project.run("review", "--staged").stdout


@pytest.mark.parametrize("words", [["--base", "HEAD~1"], ["--commit", "HEAD"]])
def test_commits_are_not_approved_for_a_fix_that_none_of_them_has(shop, project, words):
    shop.git("commit", "-am", "Make it faster")
    (review,) = project.json("review", *words, "--fix", "fred", exits=1)
    assert (review["outcome"], review["findings"][0]["state"]) == ("changes_requested", "fixed")
    assert "in no commit" in review["warnings"][-1]
    shop.git("commit", "-a", "--amend", "--allow-empty", "--no-edit")
    shop.commit({"more.txt": "more\n"})
    assert outcome(project, *words) == "approved"


def test_a_check_that_cannot_be_run_on_a_turns_code_is_no_pass(todos, project):
    todos.ready()
    todos.command("discard", 1)
    (review,) = project.json("review", "--turn", 1, exits=1)
    assert (review["outcome"], review["check_passed"]) == ("changes_requested", False)
