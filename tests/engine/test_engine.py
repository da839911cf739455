import sqlite3
from contextlib import closing

from agentroom.engine.store import room as room_module
from agentroom.engine.store import room_thread


def lock_out_writers(room, monkeypatch):
    """An outside program holds the write lock, and the engine waits for it in virtual time only."""
    monkeypatch.setattr(room_module, "_BUSY_SECONDS", 0)
    monkeypatch.setattr(room_thread, "_PATIENCE", 0)
    return closing(sqlite3.connect(room.config.db, isolation_level=None))


def test_shutting_down_cancels_what_runs_and_keeps_what_waits(room):
    room.add_agent("ann", turn_takes=100)
    room.send("ann")
    room.send("ann")
    room.run_for(seconds=1)
    room.stop_engine()
    assert [turn.outcome for turn in room.turns] == ["cancelled"]
    assert [message.state for message in room.messages] == ["dropped", "waiting"]
    assert not room.status.is_served


def test_no_turn_starts_while_the_ledger_cannot_be_written(room, monkeypatch):
    room.add_agent("ann")
    room.send("ann")
    with lock_out_writers(room, monkeypatch) as outsider:
        outsider.execute("BEGIN IMMEDIATE")
        room.run_for(minutes=1)
        assert room.requests == []
        assert "another program keeps the room locked" in room.engine.trouble
    room.run_for(seconds=5)
    assert (room.turn_count, room.engine.trouble) == (1, None)


def test_a_reply_that_was_paid_for_outlasts_a_held_lock(room, monkeypatch):
    room.add_agent("ann", "worth keeping", turn_takes=10)
    room.send("ann")
    with lock_out_writers(room, monkeypatch) as outsider:
        room.run_for(seconds=1)
        outsider.execute("BEGIN IMMEDIATE")
        room.run_for(minutes=1)
    room.run_for(seconds=5)
    assert room.messages[-1].body == "worth keeping"


def test_mail_for_an_agent_that_left_the_config_is_dropped_not_stranded(room):
    room.add_agent("ann")
    room.send("ann")
    room.pause("ann")
    room.configure(agents={})
    room.run_for(seconds=1)
    assert room.drop_reasons == ["unknown_recipient"]


def test_mail_for_a_guest_who_became_an_agent_is_dropped_not_stranded(room):
    room.configure(guests=("ann",))
    room.send("ann")
    room.configure(guests=())
    room.add_agent("ann")
    room.run_for(seconds=1)
    room.resend(room.drops[0])
    room.run_for(seconds=5)
    assert (room.drop_reasons, room.turn_count) == (["unknown_recipient"], 1)
