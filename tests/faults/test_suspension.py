"""An agent never runs on while the process that meters it cannot."""

import asyncio
import math
import os
import pty
import signal
import termios
import time

import pytest

from agentroom.engine.processes import supervised
from agentroom.engine.processes.workplace import Workplace
from tests.support.families import agent_with_a_family, survivors, wait_for_family
from tests.support.project import CAT, PATIENCE, command_agent, wait_until
from tests.support.suspension import is_frozen, shell_job

WAITS = "echo $$ > pid.new; mv pid.new pid; until [ -e go ]; do sleep 0.02; done; echo Done."


def pid_in(folder):
    wait_until((folder / "pid").exists)
    return int((folder / "pid").read_text())


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP, signal.SIGTTOU])
def test_the_agents_whole_family_stands_still_for_as_long_as_the_engine(project, number):
    project.configure(agent_with_a_family())
    with shell_job(project, "send", "parent", "stay", "--wait") as engine:
        everyone = [engine.pid, *wait_for_family(project.folder)]
        for _ in range(2):
            os.killpg(engine.pid, number)
            wait_until(lambda: all(map(is_frozen, everyone)))
            os.killpg(engine.pid, signal.SIGCONT)
            wait_until(lambda: not any(map(is_frozen, everyone)))


def test_a_turn_goes_on_after_a_suspension_that_is_longer_than_its_limit(project):
    project.configure(command_agent("ann", WAITS, timeout=3, raw=True))
    with shell_job(project, "send", "ann", "Go.", "--wait") as engine:
        agent = pid_in(project.folder)
        os.killpg(engine.pid, signal.SIGTSTP)
        wait_until(lambda: is_frozen(agent))
        time.sleep(3)
        os.killpg(engine.pid, signal.SIGCONT)
        wait_until(lambda: not is_frozen(agent))
        (project.folder / "go").touch()
        assert (engine.wait(PATIENCE), engine.stdout.read()) == (0, b"Done.\n")


def test_ctrl_s_holds_up_no_work_and_loses_no_line(project):
    project.configure(CAT)
    for number in range(3):
        project.run("send", "cat", f"Line {number}.")
    screen, terminal = pty.openpty()
    termios.tcflow(terminal, termios.TCOOFF)
    with shell_job(project, "serve", "--until-idle", stderr=terminal) as engine:
        wait_until(lambda: [turn["outcome"] for turn in project.json("turns")] == ["ok"] * 3)
        termios.tcflow(terminal, termios.TCOON)
        shown = b""
        while b"turn 3 of cat: " not in shown:
            shown += os.read(screen, 4096)
        assert (engine.wait(PATIENCE), shown.count(b"started")) == (0, 3)
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(("longest_freeze", "is_metered"), [(math.inf, True), (None, False)])
def test_a_blocked_event_loop_freezes_an_agent_and_not_a_check(
    tmp_path, longest_freeze, is_metered
):
    def stays_blocked_until_frozen(pid):
        time.sleep(0.6)
        return wait_until(lambda: is_frozen(pid)) if is_metered else is_frozen(pid)

    async def block_the_loop():
        place = Workplace(str(tmp_path), os.environ)
        launch = supervised.Launch(
            ["sh", "-c", WAITS], place, b"", 90, 1, None, None, longest_freeze
        )
        running = asyncio.create_task(supervised.run(launch, print, print))
        pid = await asyncio.to_thread(pid_in, tmp_path)
        was_frozen = stays_blocked_until_frozen(pid)
        (tmp_path / "go").touch()
        return was_frozen, await running

    assert asyncio.run(block_the_loop()) == (is_metered, 0)


@pytest.mark.slow
def test_an_agent_behind_ssh_is_ended_since_no_signal_freezes_it(project):
    (ssh := project.folder / "ssh").write_text(f"#!/bin/sh\n{WAITS}\n")
    ssh.chmod(0o755)
    project.configure(command_agent("far", [str(ssh), "box", "agent"]))
    with shell_job(project, "send", "far", "Go.", "--wait") as engine:
        client = pid_in(project.folder)
        os.killpg(engine.pid, signal.SIGTSTP)
        wait_until(lambda: not survivors([client]))
        os.killpg(engine.pid, signal.SIGCONT)
        assert engine.wait(PATIENCE) == 1
    [turn] = project.json("turns")
    assert turn["failure"] == "sleep"
    assert "cannot freeze an agent behind ssh" in turn["error"]
