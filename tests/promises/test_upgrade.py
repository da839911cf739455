"""A newer release can stop an older one, but does not migrate a room under its feet."""

import os
import subprocess

import pytest

from agentroom.engine.store.migrations import MIGRATIONS
from tests.support.project import CAT, PATIENCE, command_agent, wait_until
from tests.support.samples import ROOT
from tests.support.todos import writes

# The commit of each release, by the format of its rooms.
RELEASES = {7: "632937c", 11: "8ce3fcd"}
SLOW = command_agent("slow", "touch began; until [ -e go ]; do sleep 0.02; done; echo Paid for.")


@pytest.fixture(params=RELEASES)
def old_format(request):
    if request.param == len(MIGRATIONS):
        pytest.skip("that release has the present format")
    return request.param


@pytest.fixture
def old(tmp_path_factory, old_format):
    """The environment in which `agentroom` is the real older release. It is compiled only once."""
    folder = tmp_path_factory.getbasetemp() / f"release-{old_format}"
    if not folder.exists():
        archive = ["git", "-C", ROOT, "archive", RELEASES[old_format], "engine", "tui"]
        source = subprocess.run(archive, capture_output=True)
        if source.returncode:
            pytest.skip("this copy has no git history from which to take the release")
        folder.mkdir()
        subprocess.run(["tar", "-x", "-C", folder], input=source.stdout, check=True)
    return {**os.environ, "PYTHONPATH": f"{folder}/engine:{folder}/tui"}


def serve_a_slow_turn(project, old):
    project.configure('room.db = "room.db"', SLOW, CAT)
    project.run("send", "slow", "Go.", env=old)
    serving = project.start("-C", project.folder, "serve", env=old)
    wait_until((project.folder / "began").exists)
    return serving


def room_format(project):
    return project.sql("PRAGMA user_version", db=project.folder / "room.db")[0][0]


def test_a_room_that_is_served_is_upgraded_only_once_that_process_has_ended(
    project, old, old_format
):
    serving = serve_a_slow_turn(project, old)
    for words in (["status"], ["send", "slow", "More."], ["serve"], ["resume"]):
        refusal = project.refuses(*words)
        assert ("serve --stop" in refusal, refusal.endswith(f"kill {serving.pid}")) == (True, True)
    assert project.run("hook", "stop", "--as", "live", stdin=b"{}").stdout == ""

    (project.folder / "go").touch()
    wait_until(lambda: "last word: slow → user: Paid for." in serving.log.read_text())
    assert "older release" in project.refuses("status")
    assert (room_format(project), serving.poll()) == (old_format, None)
    serving.terminate()
    assert serving.wait(PATIENCE) == 0
    assert [message["body"] for message in project.json("log")] == ["Go.", "Paid for."]
    assert room_format(project) == len(MIGRATIONS)


def test_a_command_that_runs_a_turn_holds_the_upgrade_back_too(project, old):
    project.configure('room.db = "room.db"', SLOW)
    asking = project.start("ask", "slow", "serve", env=old)
    wait_until((project.folder / "began").exists)
    assert f"(process {asking.pid})" in project.refuses("turns")
    assert f"(process {asking.pid})" in project.run("serve", "--stop").stderr
    (project.folder / "go").touch()
    assert (asking.wait(PATIENCE), asking.log.read_text()) == (0, "Paid for.\n")
    assert [turn["outcome"] for turn in project.json("turns")] == ["ok"]


def test_a_reply_that_a_killed_older_process_held_is_delivered(project, old):
    check = "touch began; sleep 600"
    ann = command_agent("ann", "echo Held.", nudge=True, check=check)
    project.configure('room.db = "room.db"', "nudge.enabled = true", ann)
    sending = project.start("send", "ann", "Go.", "--wait", env=old)
    wait_until((project.folder / "began").exists)
    sending.kill()
    # Its warden holds its lock for a moment longer.
    wait_until(lambda: project.run("status", exits=(0, 2)).returncode == 0)
    assert [(m["to"], m["body"]) for m in project.json("log")][1:] == [("user", "Held.")]


@pytest.mark.parametrize("words", [[], ["cat"], ["--all"]], ids=["room", "agent", "all"])
def test_an_older_release_obeys_a_pause(project, old, old_format, words):
    serving = serve_a_slow_turn(project, old)
    for _ in range(2):
        assert "is paused" in project.run("pause", *words).stdout
    project.run("send", "cat", "Wait.", env=old)
    (project.folder / "go").touch()
    wait_until(lambda: "last word" in serving.log.read_text())
    assert (serving.log.read_text().count(" paused  "), room_format(project)) == (1, old_format)
    project.run("serve", "--stop")
    assert [m["state"] for m in project.json("log") if m["to"] == "cat"] == ["waiting"]
    assert project.sql("SELECT is_by_a_human FROM pauses") == [(1,)]


def test_an_older_release_obeys_stop_and_serve_stop_even_with_a_bad_config(
    project, old, old_format
):
    serving = serve_a_slow_turn(project, old)
    project.config_file.write_text(project.config_file.read_text(), encoding="utf-16")
    assert project.run("stop", "slow").stdout == "Turn 1 of slow has ended: cancelled.\n"
    assert project.run("todo", "stop").stdout == "No todo is running.\n"
    stopped = project.run("serve", "--stop")
    assert (stopped.stdout, "kill" in stopped.stderr) == ("It has stopped serving.\n", False)
    assert (serving.wait(PATIENCE), room_format(project)) == (0, old_format)


@pytest.mark.parametrize("old_format", [11], indirect=True)
@pytest.mark.parametrize("step", ["work", "check", "review"])
@pytest.mark.parametrize("words", [[], [1]], ids=["all", "one"])
def test_an_older_release_obeys_todo_stop(todos, old, old_format, step, words):
    project, hang = todos.project, todos.hangs()
    todos.configure(check=f"test ! -e a.txt || {{ {hang}; }}" if step == "check" else "true")
    for text in ("Write a", "Write b"):
        project.run("todo", "add", text, env=old)
    todos.script(1, ann=hang if step == "work" else writes("a.txt"), bob_review=hang)
    todos.script(2, ann=writes("b.txt"))
    running = project.start("todo", "run", env=old)
    todos.wait_for_the_hang()
    assert "Stopping" in todos.command("stop", *words).stdout
    running.wait(PATIENCE)
    (db,) = [room["db"] for room in project.json("rooms")]
    assert project.sql("PRAGMA user_version", db=db) == [(old_format,)]
    assert todos.states == ({1: "failed", 2: "ready"} if words else {1: "waiting", 2: "waiting"})


def test_the_older_release_opens_the_copy_that_the_upgrade_keeps(project, old, old_format):
    project.configure('room.db = "room.db"', CAT)
    project.run("send", "cat", "Before.", env=old)
    copy = project.folder / f"room.db.format-{old_format}"
    assert project.run("send", "cat", "After.").stderr.splitlines()[0].endswith(f"kept as {copy}")
    assert "newer release" in project.refuses("log", env=old)
    for log in project.folder.glob("room.db-*"):
        log.unlink()
    copy.replace(project.folder / "room.db")
    assert [message["body"] for message in project.json("log", env=old)] == ["Before."]
