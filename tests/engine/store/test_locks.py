import os

from agentroom.engine.store.locks import SERVE, Locks


def test_one_holder_at_a_time(tmp_path):
    first, second = (Locks(str(tmp_path / "room.db")) for _ in range(2))
    assert not second.is_held(SERVE)
    assert (first.take(SERVE), second.take(SERVE), second.is_held(SERVE)) == (True, False, True)
    first.release(SERVE)
    assert (second.is_held(SERVE), second.take(SERVE)) == (False, True)
    second.release(SERVE)


def test_only_the_files_of_dead_runners_are_removed(tmp_path):
    living, sweeping = (Locks(str(tmp_path / "room.db")) for _ in range(2))
    name = living.take_runner_lock()
    (tmp_path / "room.db.locks" / "runner-dead").touch()
    sweeping.remove_files_of_dead_runners()
    assert os.listdir(tmp_path / "room.db.locks") == [name]
    living.release(name)
