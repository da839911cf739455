"""The terminal's window is closed."""

import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import termios
from pathlib import Path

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
def close_terminal(project):
    """Starts a command, and closes its terminal once `when` is true of all that it has shown."""
    started = []

    def close(words, when, *, hangs_up):
        window, device = pty.openpty()
        termios.tcsetwinsize(device, (24, 80))
        launcher = [sys.executable, "-c", _TAKES_CONTROL] if hangs_up else []
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], device)
        argv = [*launcher, *AGENTROOM, *words]
        started.append(
            subprocess.Popen(argv, cwd=project.folder, start_new_session=True, **streams)
        )
        os.close(device)
        shown = bytearray()

        def is_time():
            # Until it is still, since a write that fails would tell it of the closing.
            while select.select([window], [], [], 0.3)[0]:
                shown.extend(os.read(window, 65536))
            return when(shown)

        wait_until(is_time)
        os.close(window)
        return started[-1]

    yield close
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def close_terminal_of(project, close_terminal):
    def is_busy(_):
        return len(list(project.folder.glob("*.pid"))) == 4

    def close_once_busy(*words, hangs_up):
        project.configure(agent_with_a_family(), CAT)
        project.run("send", "parent", "stay")
        return close_terminal(words, is_busy, hangs_up=hangs_up), wait_for_family(project.folder)

    return close_once_busy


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


def test_an_idle_control_room_ends_with_no_sighup(project, close_terminal):
    project.configure(CAT)
    process = close_terminal([], lambda shown: b"quit" in shown, hangs_up=False)
    assert process.wait(PATIENCE) == 0


def test_the_question_of_trust_ends_with_no_sighup(project, close_terminal):
    (project.folder / "agentroom.toml").write_text(CAT)
    process = close_terminal([], lambda shown: b"trust" in shown.lower(), hangs_up=False)
    assert process.wait(PATIENCE) == 128 + signal.SIGHUP


@pytest.mark.parametrize("words", [["serve"], []], ids=["serve", "control room"])
def test_it_ends_with_its_agents_though_its_room_is_deleted(project, close_terminal, words):
    project.configure(agent_with_a_family())
    project.run("send", "parent", "stay")
    room = Path(project.status["db"]).parent

    def delete_once_busy(_):
        if is_busy := len(list(project.folder.glob("*.pid"))) == 4:
            shutil.rmtree(room, ignore_errors=True)
        return is_busy

    process = close_terminal(words, delete_once_busy, hangs_up=True)
    assert (process.wait(PATIENCE), survivors(wait_for_family(project.folder))) == (0, [])
