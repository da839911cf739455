import os
import signal
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.project import CAT, PATIENCE, command_agent, wait_until

SENDER = """
import sqlite3, sys
from agentroom.cli.main import main

name, db = sys.argv[1:]
for number in range(5):
    to, body = f"agent{number % 3}", f"{name}-{number}"
    if number == 4:
        with sqlite3.connect(db, timeout=90) as room:
            columns = "from_agent, to_agent, body"
            room.execute(f"INSERT INTO inbox ({columns}) VALUES ('user', ?, ?)", (to, body))
    else:
        assert main(["send", to, body]) == 0
"""


def test_serve_logs_a_line_an_event(project):
    project.configure(CAT)
    project.run("send", "cat", "one\ntwo")
    lines = [
        line.split(None, 2)[2] for line in project.run("serve", "--until-idle").stderr.splitlines()
    ]
    assert [line.partition(" after ")[0] for line in lines] == [
        f"serving  {project.folder.resolve()} with cat",
        "started  #1 turn 1 of cat, for user",
        "ended    #1 turn 1 of cat: ok",
        "posted   #1 cat → user: one two",
        "quiet    #1 last word: cat → user: one two",
    ]


@pytest.mark.parametrize(
    ("number", "reason"), [(signal.SIGTERM, "cancelled"), (signal.SIGKILL, "interrupted")]
)
def test_a_second_engine_stands_by_and_takes_over(project, number, reason):
    project.configure(command_agent("ann", 'test "$(cat)" = hang && sleep 600; echo ok', raw=True))
    first, second = project.serve(), project.serve()
    assert "standing by" in second.log.read_text()
    project.run("send", "ann", "hang")
    project.run("send", "ann", "next")
    wait_until(lambda: project.json("turns"))
    first.send_signal(number)
    wait_until(lambda: "last word: ann → user" in second.log.read_text())
    assert [(m["body"], m["reason"]) for m in project.json("log")] == [
        ("hang", reason),
        ("next", None),
        ("ok", None),
    ]
    assert len(project.json("turns")) == 2


@pytest.mark.slow
def test_twenty_senders_beside_two_engines_lose_nothing_and_run_nothing_twice(project):
    records = 'printf "%s\\n" "$(cat)" >> handled; echo NO_REPLY'
    agents = [command_agent(f"agent{number}", records, raw=True) for number in range(3)]
    project.configure("limits.dispatches = 1000", *agents)
    project.serve()
    project.serve()
    db = project.status["db"]
    senders = [
        subprocess.Popen(
            [sys.executable, "-c", SENDER, str(name), db],
            cwd=project.folder,
            stdout=subprocess.DEVNULL,
        )
        for name in range(20)
    ]
    assert [sender.wait(PATIENCE) for sender in senders] == [0] * 20
    project.run("serve", "--until-idle")

    once_each = {f"{name}-{number}": 1 for name in range(20) for number in range(5)}
    assert Counter((project.folder / "handled").read_text().split()) == once_each
    assert Counter(m["body"] for m in project.json("log") if m["state"] == "done") == once_each
    assert len(project.json("turns")) == 100
    assert project.sql("PRAGMA integrity_check") == [("ok",)]


def test_many_first_commands_create_one_room_and_run_one_turn_at_a_time(project):
    alone = "mkdir busy || exit 1; cat; rmdir busy"
    project.configure(command_agent("ann", alone, raw=True))
    senders = [project.start("send", "ann", f"message {number}", "--wait") for number in range(8)]
    assert [sender.wait(PATIENCE) for sender in senders] == [0] * 8
    assert [sender.log.read_text() for sender in senders] == [f"message {n}\n" for n in range(8)]
    assert os.listdir(project.status["db"] + ".locks") == []


def test_a_changed_config_applies_to_the_next_turn_and_a_bad_one_does_not(project):
    project.configure(command_agent("ann", "echo old"))
    engine = project.serve()
    project.configure(command_agent("ann", "echo new"), CAT)
    assert [project.run("send", to, "hi", "--wait").stdout for to in ("ann", "cat")] == [
        "new\n",
        "hi\n",
    ]

    db = project.status["db"]
    project.config_file.write_text(command_agent("ann", "echo untrusted"))
    project.sql(
        "INSERT INTO inbox (from_agent, to_agent, body) VALUES ('user', 'ann', 'hi')", db=db
    )
    wait_until(lambda: engine.log.read_text().count("last word: ann → user: new") == 2)
    assert "keeping the last good one" in engine.log.read_text()
