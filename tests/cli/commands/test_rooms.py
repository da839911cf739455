import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agentroom.engine.store.migrations import APPLICATION_ID, MIGRATIONS
from tests.support.project import CAT, Project


@pytest.fixture
def other(tmp_path):
    made = Project(tmp_path / "blog")
    made.configure('room.db = "kept.db"', CAT)
    return made


def rooms(project, *fields):
    return [tuple(room[field] for field in fields) for room in project.json("rooms", cwd="/")]


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_room_is_listed_with_what_it_spent_wherever_its_database_is(project, other):
    project.configure(CAT)
    project.serve()
    for _ in range(3):
        other.run("ask", "cat", "hi")
    other.sql("UPDATE turns SET input_tokens = 1000, output_tokens = 500, cost_usd = 0.25")
    other.sql("UPDATE turns SET is_partly_measured = 1 WHERE id = 2")
    other.sql("UPDATE turns SET started_at = started_at - 90000 WHERE id = 1")
    assert rooms(project, "project", "serving", "turns", "tokens", "cost_usd") == [
        (str(other.folder.resolve()), False, 2, 3000, 0.5),
        (str(project.folder.resolve()), True, 0, None, None),
    ]
    assert rooms(project, "unmeasured_turns", "partly_measured_turns")[0] == (0, 1)
    row = project.run("rooms").stdout.splitlines()[1]
    assert row.split()[:7] == ["blog", "no", "2", "3.0k", "at", "least", "$0.50"]


def test_it_needs_no_trust_and_changes_nothing(project, other, tmp_path):
    assert project.run("rooms").stderr.startswith("No rooms.")
    other.run("status")
    other.config_file.write_text("not trusted, nor TOML")
    before = files_under(tmp_path)
    assert len(other.json("rooms")) == 1
    assert files_under(tmp_path) == before


def test_a_room_of_an_earlier_release_is_listed_and_not_migrated(project):
    db = Path(project.status["db"])
    shutil.rmtree(db.parent)
    db.parent.mkdir()
    with closing(sqlite3.connect(db)) as file:
        marks = [f"PRAGMA application_id = {APPLICATION_ID}", "PRAGMA user_version = 1"]
        file.executescript(";".join([*MIGRATIONS[0], *marks]))
    assert rooms(project, "name", "project", "turns", "error") == [("shop", None, 0, None)]
    assert project.sql("PRAGMA user_version", db=db) == [(1,)]


@pytest.mark.parametrize("fault", ["damaged", "newer release", "locked", "missing"])
def test_one_bad_room_is_named_and_hides_no_other(project, other, fault):
    project.run("status")
    db = Path(other.status["db"])
    with closing(sqlite3.connect(db)) as file:
        if fault == "damaged":
            db.write_text("rubbish" * 99)
        elif fault == "newer release":
            file.execute("PRAGMA user_version = 999")
        elif fault == "locked":
            file.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; DELETE FROM inbox; BEGIN EXCLUSIVE"
            )
        else:
            shutil.rmtree(other.folder)
        (turns, error), good = rooms(project, "turns", "error")
        assert (turns, fault in error, good) == (None, True, (0, None))
        assert error in project.run("rooms").stdout


def test_a_project_that_is_gone_is_named_and_its_name_stays_text(project, tmp_path):
    gone = Project(tmp_path / "a\x1b[2J\nb")
    gone.run("status")
    gone.folder.rmdir()
    assert rooms(project, "project_exists", "turns") == [(False, 0)]
    assert "/a␛[2J b (gone)\n" in project.run("rooms").stdout


def test_a_project_with_two_configs_has_two_rooms_and_one_never_opened_has_none(project, other):
    other.refuses("gate", "log", "none")
    for name in ("one", "two", "one"):
        (project.folder / "my.toml").write_text(f'room.db = "{name}.db"')
        project.run("--config", "my.toml", "status")
    assert [os.path.basename(db) for (db,) in rooms(project, "db")] == ["one.db", "two.db"]


def test_the_record_is_written_once(project):
    (record,) = Path(project.status["db"]).parent.glob("*.where")
    inode = record.stat().st_ino
    project.run("send", "user", "hi")
    assert record.stat().st_ino == inode
