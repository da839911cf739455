"""A process whose files are replaced finishes what it runs, and starts nothing more."""

import os
import shutil

import pytest
import tomli_w

from tests.support.gates import ALWAYS
from tests.support.project import CAT, PATIENCE, command_agent, wait_until
from tests.support.samples import ROOT
from tests.support.todos import writes
from tests.tui.test_terminal import Terminal

WAITS = "touch began; until [ -e go ]; do sleep 0.02; done"
WHY = "agentroom's files were replaced"


class Installed:
    """A copy of agentroom, and the environment in which that copy runs."""

    def __init__(self, folder):
        self.folder = folder
        for root in ("engine", "tui"):
            shutil.copytree(ROOT / root, folder, dirs_exist_ok=True)
        self.env = {**os.environ, "PYTHONPATH": str(folder)}

    def upgrade(self):
        for path in self.folder.rglob("*.py"):
            path.write_text("raise ImportError('This is of another release.')")

    def delete(self):
        shutil.rmtree(self.folder)


@pytest.fixture
def installed(tmp_path):
    return Installed(tmp_path / "site-packages")


def serve(project, installed):
    serving = project.start("serve", env=installed.env)
    wait_until(lambda: "serving" in serving.log.read_text())
    return serving


@pytest.mark.parametrize("replace", [Installed.upgrade, Installed.delete])
def test_serve_finishes_its_task_and_leaves_the_next_message_waiting(project, installed, replace):
    # The task still needs a check, a nudge and a second check.
    check = "test -e checked || { touch checked; false; }"
    ann = command_agent("ann", f"{WAITS}; echo Paid for.", nudge=True, check=check)
    project.configure("nudge.enabled = true", ann, CAT)
    serving = serve(project, installed)
    project.run("send", "ann", "Go.")
    wait_until((project.folder / "began").exists)
    replace(installed)
    project.run("send", "cat", "Next.")
    wait_until(lambda: WHY in serving.log.read_text())
    assert serving.poll() is None
    (project.folder / "go").touch()
    assert serving.wait(PATIENCE) == 1
    log = {message["to"]: message for message in project.json("log")}
    assert (log["user"]["verdict"], log["cat"]["state"]) == ("verified", "waiting")
    assert "Traceback" not in serving.log.read_text()


def test_a_serve_that_has_run_nothing_yet_drops_no_message(project, installed):
    project.configure(CAT)
    serving = serve(project, installed)
    (installed.folder / "agentroom/engine/agents/command.py").unlink()
    project.run("send", "cat", "Next.")
    assert (serving.wait(PATIENCE), WHY in serving.log.read_text()) == (1, True)
    assert [message["state"] for message in project.json("log")] == ["waiting"]


def test_a_gates_session_ends_and_no_other_starts(gate, installed):
    project, ann = gate.project, command_agent("ann", f"{WAITS}; echo @cat Go on.")
    later = {"agent": "ann", "prompt": "No.", "every": 1, "state_file": "later.json"}
    later["triggers"] = [{"type": "exists", "paths": ["began"]}]
    gate.write("later.json", gate.state_file.read_text())
    others = ann + CAT + tomli_w.dumps({"gates": {"later": later}})
    gate.configure(ALWAYS, agent="ann", prompt="Work.", every="1h", beside=others)
    serving = serve(project, installed)
    wait_until(
        lambda: project.sql("SELECT 1 FROM jobs WHERE is_waiting AND busy_agent_key = 'ann'")
    )
    installed.upgrade()
    (project.folder / "go").touch()
    assert serving.wait(PATIENCE) == 1
    assert [(turn["agent"], turn["outcome"]) for turn in project.json("turns")] == [("ann", "ok")]
    assert project.json("log")[-1]["state"] == "waiting"


def test_a_detached_night_finishes_its_todo_and_starts_no_other(todos, installed):
    todos.configure(parallel=1)
    first = todos.add("Write a", ann=f"{todos.hangs()}; {writes('a.txt')}")
    second = todos.add("Write b", ann=writes("b.txt"))
    todos.command("run", "--detach", env=installed.env)
    todos.wait_for_the_hang()
    installed.upgrade()
    todos.release()
    wait_until(lambda: todos.project.sql("SELECT ended_at FROM nights")[0][0])
    assert todos.states == {first: "ready", second: "waiting"}
    assert WHY in todos[second]["reason"]


def test_the_control_room_says_why_and_can_still_be_used(project, installed, monkeypatch):
    project.configure(CAT)
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", installed.env["PYTHONPATH"])
        terminal = Terminal(project.folder)
    try:
        project.run("send", "cat", "First.")
        wait_until(lambda: project.json("log")[0]["state"] == "done")
        installed.upgrade()
        project.run("send", "cat", "Next.")
        # The settings are a screen that is loaded only now.
        terminal.on(WHY, ",")
        terminal.on("Settings")
        assert project.json("log")[2]["state"] == "waiting"
        project.run("serve", "--until-idle")
        assert project.json("log")[2]["state"] == "done"
    finally:
        terminal.close()
