"""A newer release does not migrate a room under the feet of an older one."""

import os
import subprocess

import pytest

from agentroom.engine.store.migrations import MIGRATIONS
from tests.support.project import PATIENCE, command_agent, wait_until
from tests.support.samples import ROOT

FORMAT_7 = "632937c"
SLOW = command_agent("slow", "touch began; until [ -e go ]; do sleep 0.02; done; echo Paid for.")


@pytest.fixture
def old(tmp_path):
    """The environment in which `agentroom` is the real release of format 7."""
    archive = ["git", "-C", ROOT, "archive", FORMAT_7, "engine", "tui"]
    source = subprocess.run(archive, capture_output=True)
    if source.returncode:
        pytest.skip("this copy has no git history from which to take the release")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=source.stdout, check=True)
    return {**os.environ, "PYTHONPATH": f"{tmp_path}/engine:{tmp_path}/tui"}


def room_format(project):
    return project.sql("PRAGMA user_version", db=project.folder / "room.db")[0][0]


def test_a_room_that_is_served_is_upgraded_only_once_that_process_has_ended(project, old):
    project.configure('room.db = "room.db"', SLOW)
    project.run("send", "slow", "Go.", env=old)
    serving = project.start("serve", env=old)
    wait_until((project.folder / "began").exists)
    for words in (["status"], ["send", "slow", "More."], ["serve"]):
        assert project.refuses(*words).endswith(f"end it with: kill {serving.pid}")
    assert project.run("hook", "stop", "--as", "live", stdin=b"{}").stdout == ""

    (project.folder / "go").touch()
    wait_until(lambda: "last word: slow → user: Paid for." in serving.log.read_text())
    assert "older release" in project.refuses("status")
    assert (room_format(project), serving.poll()) == (7, None)
    serving.terminate()
    assert serving.wait(PATIENCE) == 0
    assert [message["body"] for message in project.json("log")] == ["Go.", "Paid for."]
    assert room_format(project) == len(MIGRATIONS)


def test_a_command_that_runs_a_turn_holds_the_upgrade_back_too(project, old):
    project.configure('room.db = "room.db"', SLOW)
    asking = project.start("ask", "slow", "Why?", env=old)
    wait_until((project.folder / "began").exists)
    assert f"(process {asking.pid})" in project.refuses("turns")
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
