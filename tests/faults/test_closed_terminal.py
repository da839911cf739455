"""The terminal's window is closed while an agent works."""

import os
import pty
import select
import subprocess
import sys
import termios

import pytest

from tests.support.families import agent_with_a_family, survivors, wait_for_family
from tests.support.project import AGENTROOM, CAT, PATIENCE, wait_until

# Only the process that a terminal controls gets SIGHUP from it. A disowned job gets none.
_TAKES_CONTROL = """
import fcntl, os, signal, sys, termios
signal.signal(signal.SIGHUP, signal.SIG_DFL)
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture
def close_terminal_of(project):
    started = []

    def close_once_busy(*words, hangs_up):
        project.configure(agent_with_a_family(), CAT)
        project.run("send", "parent", "stay")
        window, device = pty.openpty()
        termios.tcsetwinsize(device, (24, 80))
        launcher = [sys.executable, "-c", _TAKES_CONTROL] if hangs_up else []
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], device)
        argv = [*launcher, *AGENTROOM, *words]
        started.append(
            subprocess.Popen(argv, cwd=project.folder, start_new_session=True, **streams)
        )
        os.close(device)

        def is_busy():
            while select.select([window], [], [], 0)[0]:
                os.read(window, 65536)
            return len(list(project.folder.glob("*.pid"))) == 4

        wait_until(is_busy)
        os.close(window)
        return started[-1], wait_for_family(project.folder)

    yield close_once_busy
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize(
    ("words", "hangs_up"),
    [(["serve"], True), ([], True), ([], False)],
    ids=["serve", "control room", "control room with no SIGHUP"],
)
def test_it_cancels_its_turns_and_leaves_the_room_to_the_next(
    project, close_terminal_of, words, hangs_up
):
    process, family = close_terminal_of(*words, hangs_up=hangs_up)
    assert (process.wait(PATIENCE), survivors(family)) == (0, [])
    assert project.json("turns")[0]["outcome"] == "cancelled"
    assert project.run("send", "cat", "hi", "--wait").stdout == "hi\n"


def test_serve_goes_on_if_it_was_disowned(project, close_terminal_of):
    process, family = close_terminal_of("serve", hangs_up=False)
    assert project.run("send", "cat", "hi", "--wait").stdout == "hi\n"
    assert (project.status["serving"], survivors(family)) == (True, family)
    process.terminate()
    assert (process.wait(PATIENCE), survivors(family)) == (0, [])
