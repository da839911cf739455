import os
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from agentroom.engine.store import room as room_module
from agentroom.engine.store.migrations import MIGRATIONS
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import RoomRefusedError, RoomUnavailableError


@pytest.fixture
def db(tmp_path):
    return tmp_path / "a ?#% folder" / "room.db"


def post(tx, body="hi"):
    tx.insert("inbox", from_agent="a", to_agent="b", body=body)


def count(tx):
    return tx.value("SELECT count(*) FROM inbox")


def make_room(db):
    with closing(Room(str(db))) as room:
        room.write(post)


def change_outside(db, sql):
    with closing(sqlite3.connect(db, isolation_level=None)) as outsider:
        outsider.execute(sql)


def test_a_new_room_is_durable_and_private(db):
    with closing(Room(str(db))) as room:
        settings = room.read(
            lambda tx: [tx.value(f"PRAGMA {p}") for p in ("journal_mode", "synchronous")]
        )
        modes = {stat.S_IMODE(file.stat().st_mode) for file in db.parent.iterdir()}
    assert settings == ["wal", 2]
    assert (modes, stat.S_IMODE(db.parent.stat().st_mode)) == ({0o600}, 0o700)


def test_a_write_that_fails_leaves_nothing_behind(db):
    with closing(Room(str(db))) as room:
        with pytest.raises(ZeroDivisionError):
            room.write(lambda tx: post(tx) or 1 / 0)
        assert room.read(count) == 0


def overwrite(db, offset, data):
    with db.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def another_programs_database(db):
    db.unlink()
    change_outside(db, "CREATE TABLE orders (id)")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda db: db.write_text("not a database, " * 99), "is damaged"),
        (lambda db: os.truncate(db, 9000), "is damaged"),
        (lambda db: overwrite(db, 4096 * 5, b"\xff" * 8192), "is damaged"),
        (lambda db: change_outside(db, "PRAGMA user_version = 999"), "a newer release"),
        (another_programs_database, "is not an agentroom database"),
    ],
    ids=["garbage", "truncated", "overwritten", "newer", "foreign"],
)
def test_a_database_that_is_not_ours_to_write_is_refused_untouched(db, spoil, message):
    make_room(db)
    spoil(db)
    before = {file.name: file.read_bytes() for file in db.parent.iterdir()}
    with pytest.raises(RoomRefusedError, match=message):
        Room(str(db))
    assert {file.name: file.read_bytes() for file in db.parent.iterdir()} == before


def test_the_log_that_a_newer_release_left_is_not_folded_in(db, tmp_path):
    with closing(Room(str(db))) as newer:
        newer.write(lambda tx: tx.execute("PRAGMA user_version = 999"))
        crashed = shutil.copytree(db.parent, tmp_path / "crashed")
    files = [crashed / "room.db", crashed / "room.db-wal"]
    before = [file.read_bytes() for file in files]
    with pytest.raises(RoomRefusedError, match="a newer release"):
        Room(str(files[0]))
    assert [file.read_bytes() for file in files] == before


def test_a_room_that_a_newer_release_migrates_while_it_is_open_takes_no_more_writes(db):
    with closing(Room(str(db))) as room:
        change_outside(db, "PRAGMA user_version = 999")
        with pytest.raises(RoomRefusedError, match="a newer release"):
            room.write(post)


def test_a_later_migration_is_applied_once_and_keeps_the_rows(db, monkeypatch):
    make_room(db)
    monkeypatch.setattr(room_module, "MIGRATIONS", [*MIGRATIONS, ["CREATE TABLE later (id)"]])
    make_room(db)
    with closing(Room(str(db))) as room:
        assert room.read(lambda tx: (count(tx), tx.value("SELECT count(*) FROM later"))) == (2, 0)


@pytest.mark.parametrize("sql", ["DROP TABLE inbox", "ALTER TABLE inbox DROP COLUMN body"])
def test_tables_that_were_changed_from_outside_count_as_damage(db, sql):
    make_room(db)
    change_outside(db, sql)
    with closing(Room(str(db))) as room, pytest.raises(RoomRefusedError, match="is damaged"):
        room.write(post)


def test_a_full_disk_is_explained(db):
    with closing(Room(str(db))) as room:
        room.read(lambda tx: tx.value("PRAGMA max_page_count = 1"))
        with pytest.raises(RoomUnavailableError, match="the disk is full"):
            room.write(post, "x" * 100_000)


def test_a_folder_in_place_of_the_database_is_explained(tmp_path):
    with pytest.raises(RoomUnavailableError, match="It must be a file"):
        Room(str(tmp_path))


def test_the_log_is_folded_in_and_stays_small(db):
    with closing(Room(str(db))) as room:
        for _ in range(60):
            room.write(post, "x" * 200_000)
        assert os.path.getsize(f"{db}-wal") < 3 * 2**20
        assert room.read(count) == 60


def test_a_checkpoint_runs_only_while_no_other_connection_can_commit(db):
    could_commit = []

    def try_to_commit(sql):
        if "wal_checkpoint" in sql:
            try:
                outsider.execute("DELETE FROM inbox")
                could_commit.append(True)
            except sqlite3.OperationalError:
                could_commit.append(False)

    with closing(Room(str(db))) as room, closing(sqlite3.connect(db, timeout=0)) as outsider:
        room._connection.set_trace_callback(try_to_commit)
        assert room.read(lambda tx: tx.value("PRAGMA wal_autocheckpoint")) == 0
        room.write(post, "x" * 3 * 2**20)
    assert could_commit == [False]
