import os
import resource
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from agentroom.engine.store import room as room_module
from agentroom.engine.store.migrations import APPLICATION_ID, MIGRATIONS
from agentroom.engine.store.room import Room
from tests.support.project import CAT, PATIENCE

PRUNE = ("prune", "--older-than", "30d")


@pytest.fixture
def db(project):
    """A room of format 1, whose only row is still in the write-ahead log."""
    project.configure(CAT)
    (path := Path(project.status["db"])).unlink()
    marks = [f"PRAGMA application_id = {APPLICATION_ID}", "PRAGMA user_version = 1"]
    with closing(sqlite3.connect(path, isolation_level=None)) as file:
        file.executescript(";".join([*MIGRATIONS[0], *marks, "PRAGMA journal_mode = WAL"]))
        file.execute("INSERT INTO guests VALUES ('kim', 'Kim')")
        yield path


def copies(db):
    return sorted(db.parent.glob("room.db.format-*"))


def test_racing_commands_keep_one_whole_and_private_copy(project, db):
    racers = [project.start("log") for _ in range(4)]
    assert [each.wait(PATIENCE) for each in racers] == [0] * 4
    (copy,) = copies(db)
    assert sum(each.log.read_text().count(str(copy)) for each in racers) == 1
    assert copy.stat().st_mode & 0o777 == 0o600
    assert project.sql("SELECT * FROM guests, pragma_user_version", db=copy) == [("kim", "Kim", 1)]
    assert len(project.json("rooms")) == 1


@pytest.mark.parametrize("words", [["hook", "stop", "--as", "live"], ["mcp", "--as", "live"]])
def test_the_copy_is_told_of_on_stderr_alone(project, db, words):
    done = project.run(*words, stdin=b"")
    assert (done.stdout, "room.db.format-1" in done.stderr) == ("", True)


def test_a_room_is_not_upgraded_if_no_copy_can_be_kept(project, db):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    assert "is not upgraded" in project.refuses("log", exits=1, preexec_fn=fill_the_disk)
    assert (copies(db), project.sql("PRAGMA user_version", db=db)) == ([], [(1,)])


def test_prune_frees_a_copy_that_is_old_enough(project, db):
    assert "Kept, since it is newer" in project.run(*PRUNE, "--yes").stderr
    (copy,) = copies(db)
    os.utime(copy, (long_ago := time.time() - 31 * 86400, long_ago))
    told = project.run(*PRUNE, "--dry-run").stdout
    assert f"To be removed: the database from before an upgrade, {copy}" in told
    project.run(*PRUNE, stdin=b"n\n", exits=1)
    assert copies(db) == [copy]
    assert project.run(*PRUNE, "--yes").stdout.startswith("Removed 1 old database.")
    assert copies(db) == []


def test_the_copy_moves_with_an_adopted_room(project, db):
    project.run("log")
    project.folder = project.folder.rename(project.folder.with_name("renamed"))
    project.run("trust")
    project.run("adopt")
    assert (len(copies(db)), len(copies(Path(project.status["db"])))) == (0, 1)


def test_a_step_may_be_a_function_and_the_copy_is_no_change_to_the_project(room, monkeypatch):
    steps = ["CREATE TABLE later (id)", lambda tx: tx.insert("later", id=7)]
    monkeypatch.setattr(room_module, "MIGRATIONS", [*MIGRATIONS, steps])
    with closing(Room(room.config.db)) as upgraded:
        assert upgraded.read(lambda tx: tx.value("SELECT id FROM later")) == 7
    (copy,) = copies(Path(room.config.db))
    assert room.config.is_own_file(str(copy))
