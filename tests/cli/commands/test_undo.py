import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.project import wait_until
from tests.support.runs import spawn


def work(repo, line, *words):
    return repo.project.run("send", "hand", f"{line}; echo Done.", "--wait", *words)


def test_a_change_is_listed_printed_undone_and_brought_back(repo, project):
    sent = work(repo, "echo more >> base.txt; echo new > new.txt")
    assert "2 files +2 −0. See it with: agentroom diff --thread 1" in sent.stderr
    assert project.json("turns")[0]["changes"] == {"files": 2, "added": 2, "removed": 0}
    assert project.json("report")[0]["work"][0]["changes"]["files"] == 2
    for words in (["turns"], ["turns", 1], ["report"], ["export", "thread", 1]):
        assert "2 files +2 −0" in project.run(*words).stdout
    patch = project.run("diff", 1).stdout
    assert (
        patch
        == project.run("diff", "--thread", 1).stdout
        == project.json("export", "thread", 1)[0]["diff"]
    )
    subprocess.run(
        ["git", "apply", "--reverse", "--check"], input=patch.encode(), cwd=repo.folder, check=True
    )

    asked = project.run("undo", 1, stdin=b"n\n", exits=1).stderr
    assert "Undo turn 1?" in asked
    assert "new.txt | +0 −1" in asked
    assert (repo.folder / "new.txt").exists()
    assert project.run("undo", 1, stdin=b"y\n").stdout == "Undid turn 1: 2 files +0 −2.\n"
    assert not (repo.folder / "new.txt").exists()
    project.run("redo", "--thread", 1, "--yes")
    assert (repo.folder / "base.txt").read_text() == "base\nmore\n"


def test_an_undo_leaves_out_the_files_that_are_named(repo, project):
    work(repo, "mkdir docs; echo a > docs/a.md; echo b > b.txt; echo c > c.txt")
    assert "matches none of the changed files: b.txt" in project.refuses(
        "undo", 1, "--without", "x"
    )
    without = ("--without", "docs/", "--without", repo.folder / "b.txt")
    done = project.run("undo", 1, *without, "--yes").stdout
    assert done == "Undid turn 1: 1 file +0 −1. Left out: b.txt and docs/a.md.\n"
    assert [(repo.folder / name).exists() for name in ("b.txt", "c.txt")] == [True, False]


def test_an_ignored_file_is_named_and_its_text_is_not_given_away(repo, project):
    (repo.folder / ".git/info/exclude").write_text("local.cfg\n")
    (repo.folder / "local.cfg").write_text("password=hunter2\n")
    work(repo, "echo debug=1 >> local.cfg")
    for words in (["diff", 1], ["export", "thread", 1]):
        shown = project.run(*words).stdout
        assert ("local.cfg +1 −0" in shown, "hunter2" in shown) == (True, False)


@pytest.mark.parametrize("command", ["diff", "undo", "redo"])
def test_it_takes_one_turn_or_one_thread_that_exists(project, command):
    assert "either a turn's id or --thread" in project.refuses(command)
    assert "either a turn's id or --thread" in project.refuses(command, 1, "--thread", 1)
    assert "There is no turn 9" in project.refuses(command, 9)
    assert "There is no thread 9" in project.refuses(command, "--thread", 9)


def test_an_agent_can_read_a_change_and_not_undo_it(repo, project):
    work(repo, "echo new > new.txt")
    reply = work(repo, "agentroom diff 1; agentroom undo 1 --yes 2>&1").stdout
    assert "+new" in reply
    assert "Inside an agent's turn" in reply


@pytest.mark.parametrize("finder", [["status"], ["serve", "--until-idle"]])
def test_the_change_of_a_turn_whose_engine_is_killed_is_recorded(repo, project, finder):
    server = project.serve()
    project.run("send", "hand", "echo half > half.txt; sleep 600")
    wait_until((repo.folder / "half.txt").exists)
    server.kill()
    wait_until(lambda: project.run(*finder) and project.sql("SELECT 1 FROM changes"))
    (turn,) = project.json("turns")
    assert (turn["outcome"], turn["changes"]["files"]) == ("interrupted", 1)
    assert "includes any edits made since" in turn["warnings"][0]


def test_an_export_holds_no_key_that_a_turn_wrote(repo, project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-0123456789abcdefghij")
    work(repo, "echo $SHOP_API_KEY > key.txt")
    assert "+[redacted]" in project.run("export", "thread", 1).stdout


def test_prune_frees_the_copies_of_what_goes_and_keeps_the_others(repo, project):
    work(repo, "head -c 3000000 /dev/urandom > big.bin")
    project.sql("UPDATE turns SET started_at = 1, ended_at = 2")
    project.sql("UPDATE messages SET at = 1, delivered_at = 1")
    project.sql("UPDATE events SET at = 1")
    work(repo, "echo kept >> base.txt")
    (pruned,) = project.json("prune", "--older-than", "2d", "--yes", "--include-unread")
    assert pruned["bytes_before"] > 3_000_000 > 1_000_000 > pruned["bytes_after"]
    project.run("undo", 2, "--yes")
    assert (repo.folder / "base.txt").read_text() == "base\n"
    assert "1 file +1 −0" in work(repo, "echo x > after.txt").stderr


def test_a_change_can_be_undone_after_its_project_has_moved(repo, project):
    work(repo, "echo new > new.txt")
    os.rename(repo.folder, moved := Path(f"{repo.folder}2"))
    project.folder = moved
    project.run("adopt")
    project.run("undo", 1, "--yes")
    assert not (moved / "new.txt").exists()


def test_the_rooms_check_is_the_default_of_nudging_and_of_a_run(repo, project):
    repo.configure('room.check = "test -e ok"', "nudge.enabled = true")
    project.configure(project.config_file.read_text().replace("raw =", "nudge = true\nraw ="))
    assert repo.child("touch ok")["check"]["passed"] is True
    work(repo, "touch ok")
    assert project.json("log")[-1]["verdict"] == "verified"


def test_a_merge_with_no_check_says_so_first(repo):
    run = repo.run([spawn("api", "echo x > x.txt")])
    assert "No check will run" in repo.command("merge", run["id"]).stderr


def test_with_the_copies_deleted_all_else_still_works(repo, project):
    work(repo, "echo one > one.txt")
    shutil.rmtree(project.status["db"] + ".changes")
    (repo.folder / "one.txt").unlink()
    work(repo, "echo two > two.txt", "--continue")
    assert project.json("turns")[1]["changes_note"] is None
    assert "are no longer in" in project.run("export", "thread", 1).stderr
    project.run("prune", "--older-than", "2d")
