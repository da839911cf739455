import sqlite3
from contextlib import closing

import pytest

from tests.support.project import CAT
from tests.support.samples import ROOT

RELEASED = sorted((ROOT / "tests" / "data" / "released").glob("room-*.sql"))


@pytest.mark.parametrize("dump", RELEASED, ids=lambda path: path.stem)
def test_a_room_of_each_release_opens_whole_and_goes_on(project, dump):
    with closing(sqlite3.connect(project.folder / "room.db")) as file:
        file.executescript(dump.read_text())
    project.configure('room.db = "room.db"', CAT, "[gates.g]")
    assert [(m["from"], m["body"], m["state"]) for m in project.json("log")] == [
        ("user", "hello", "done"),
        ("cat", "hello", "done"),
        ("user", "hello", "dropped"),
        ("ci", "later", "waiting"),
    ]
    assert [turn["outcome"] for turn in project.json("turns")] == ["ok", "failed", "ok"]
    assert project.status["agents"][0]["state"] == "paused"

    project.run("gate", "check", "g", exits=1)
    project.run("resume", "cat")
    project.run("serve", "--until-idle")
    assert project.json("turns")[-1]["id"] == 4
