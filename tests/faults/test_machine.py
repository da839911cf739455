"""What a machine does to a room overnight. LOCK_SECONDS says how long the lock is held."""

import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import psutil
import pytest

from tests.support import project as project_module
from tests.support.project import AGENTROOM, PATIENCE, command_agent, is_alive, wait_until

LOCK_SECONDS = float(os.environ.get("LOCK_SECONDS", "0"))
WAITS_FOR_GO = (
    'body=$(cat); echo $body >> runs; until [ -e go ]; do sleep 0.02; done; echo "re $body"'
)
TROUBLE, RELIEF = "No turn can start", "The room works again."


class SmallDisk:
    """A file system of 4 MiB that only the commands of this test can see."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        mount = 'mount -t tmpfs -o size=4m small "$0" && echo mounted && read _'
        self._holder = subprocess.Popen(
            ["sh", "-c", 'exec unshare --map-root-user --mount sh -c "$@"', "sh", mount, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.is_mounted = self._holder.stdout.readline() == b"mounted\n"
        self.way_in = [
            "nsenter",
            f"--target={self._holder.pid}",
            "-U",
            "-m",
            "--preserve-credentials",
        ]

    def fill(self):
        self._shell('test "$(stat -f -c %T "$0")" = tmpfs && ! head -c 5M /dev/zero > "$0/filler"')

    def free(self):
        self._shell('rm "$0/filler"')

    def remount(self, mode):
        self._shell(f'mount -o remount,bind,{mode} "$0"')

    def close(self):
        self._holder.communicate()

    def _shell(self, line):
        subprocess.run([*self.way_in, "sh", "-c", line, self.folder], check=True)


@pytest.fixture
def disk(project, tmp_path, monkeypatch):
    with closing(SmallDisk(tmp_path / "disk")) as small:
        if not small.is_mounted:
            pytest.skip("this machine lets no user mount a file system in a namespace")
        inside = [*small.way_in, "env", "-C", str(project.folder), *AGENTROOM]
        monkeypatch.setattr(project_module, "AGENTROOM", inside)
        project.configure(f'room.db = "{small.folder}/room.db"', agent("ann"), agent("bob"))
        yield small


def agent(name, **settings):
    return command_agent(name, WAITS_FOR_GO, raw=True, **settings)


def runs(project):
    file = project.folder / "runs"
    return file.read_text().split() if file.exists() else []


def start_a_turn(project):
    engine = project.serve()
    project.run("send", "ann", "paid")
    wait_until(lambda: runs(project))
    return engine


def let_agents_answer(project):
    (project.folder / "go").touch()


def wait_for(engine, text):
    wait_until(lambda: text in engine.log.read_text() or engine.poll() is not None)
    assert text in engine.log.read_text()


def complaints(engine):
    """All but the lines of events, which begin with a date."""
    return [line for line in engine.log.read_text().splitlines() if not line[:4].isdigit()]


def replies(project):
    return sorted(message["body"] for message in project.json("log") if message["to"] == "user")


def test_a_reply_outlasts_a_full_disk_and_no_turn_starts_meanwhile(project, disk):
    engine = start_a_turn(project)
    project.run("send", "ann", "next")
    disk.fill()
    let_agents_answer(project)
    wait_for(engine, TROUBLE)
    assert "the disk is full" in project.refuses("send", "bob", "refused", exits=1)
    assert "the disk is full" in project.refuses("ask", "bob", "refused", exits=1)
    assert runs(project) == ["paid"]

    disk.free()
    wait_for(engine, "ann → user: re next")
    assert (runs(project), replies(project)) == (["paid", "next"], ["re next", "re paid"])
    assert complaints(engine) == [
        f"{TROUBLE}: {disk.folder}/room.db: the disk is full. Free some space.",
        RELIEF,
    ]
    project.run("doctor")


def test_a_gate_that_falls_due_on_a_full_disk_runs_once_there_is_space(project, disk):
    gate = """
    [gates.g]
    agent = "ann"
    prompt = "Look."
    every = "1s"
    triggers = [{ type = "command", command = "test -e due" }]
    """
    answers = command_agent("ann", "rm due; echo gate >> runs; echo Seen.")
    project.configure(f'room.db = "{disk.folder}/room.db"', answers, gate)
    (project.folder / "due").touch()
    engine = project.serve()
    wait_for(engine, "session ok")
    disk.fill()
    (project.folder / "due").touch()
    wait_for(engine, TROUBLE)
    assert runs(project) == ["gate"]
    disk.free()
    wait_until(lambda: replies(project) == ["Seen.", "Seen."])
    assert complaints(engine) == [
        f"{TROUBLE}: {disk.folder}/room.db: the disk is full. Free some space.",
        RELIEF,
    ]


def test_an_engine_that_is_ended_on_a_full_disk_says_so_and_runs_nothing_again(project, disk):
    engine = start_a_turn(project)
    disk.fill()
    engine.terminate()
    assert engine.wait(PATIENCE) == 1
    assert complaints(engine) == [f"{disk.folder}/room.db: the disk is full. Free some space."]
    disk.free()
    project.run("serve", "--until-idle")
    assert [message["reason"] for message in project.json("log")] == ["interrupted"]
    assert runs(project) == ["paid"]


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_nothing_starts_on_a_disk_that_takes_no_writes(project, disk, fault):
    let_agents_answer(project)
    project.run("send", "ann", "waiting")
    disk.fill() if fault == "full" else disk.remount("ro")
    for words in (["serve"], ["send", "ann", "refused", "--wait"], ["ask", "ann", "refused"]):
        assert project.refuses(*words, exits=1).startswith(f"{disk.folder}/room.db")
    assert runs(project) == []

    disk.free() if fault == "full" else disk.remount("rw")
    project.run("serve", "--until-idle")
    assert replies(project) == ["re waiting"]


@pytest.mark.slow
def test_a_reply_outlasts_a_write_lock_and_no_turn_starts_meanwhile(project):
    project.configure(agent("ann"))
    engine, db = start_a_turn(project), project.status["db"]
    project.run("send", "ann", "next")
    with closing(sqlite3.connect(db, timeout=PATIENCE, isolation_level=None)) as outsider:
        outsider.execute("BEGIN IMMEDIATE")
        let_agents_answer(project)
        wait_for(engine, TROUBLE)
        time.sleep(LOCK_SECONDS)
        assert (runs(project), replies(project)) == (["paid"], [])
    wait_for(engine, "ann → user: re next")
    assert (runs(project), replies(project)) == (["paid", "next"], ["re next", "re paid"])
    assert complaints(engine) == [
        f"{TROUBLE}: {db}: another program keeps the room locked. End its transaction.",
        RELIEF,
    ]


@pytest.mark.slow
def test_after_a_sleep_an_answer_is_kept_an_overdue_turn_is_ended_and_the_room_goes_on(project):
    limit = 5
    hangs = "echo $$ > hung.new; mv hung.new hung; exec sleep 600"
    project.configure(agent("ann", timeout=limit), command_agent("bob", hangs, timeout=limit))
    engine = project.serve()
    project.run("send", "all", "paid")
    wait_until(lambda: runs(project) and (project.folder / "hung").exists())
    hung = psutil.Process(int((project.folder / "hung").read_text()))
    sleepers = [psutil.Process(engine.pid), hung.parent(), hung]
    try:
        for process in sleepers:
            process.send_signal(signal.SIGSTOP)
        # It answers as the lid closes, with nobody left awake to read that.
        let_agents_answer(project)
        time.sleep(limit + 1)
    finally:
        for process in reversed(sleepers):
            process.send_signal(signal.SIGCONT)

    assert project.run("send", "ann", "next", "--wait").stdout == "re next\n"
    wait_for(engine, "of bob: timeout")
    assert replies(project) == ["re next", "re paid"]
    assert (is_alive(hung.pid), complaints(engine)) == (False, [])
