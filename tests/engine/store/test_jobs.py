"""A new kind of job needs only its line in the list."""

import pytest

from agentroom.engine.store import job_tree, jobs, queue
from agentroom.engine.store.jobs import JobKind, JobTable
from agentroom.engine.store.prune import plan_prune, prune_room
from agentroom.engine.values.times import DAY


def interrupt(tx, poll, error):
    tx.update("polls", {"id": poll}, ending=error)


POLLS = JobKind(
    "polls",
    "polls",
    is_alive="ending IS NULL",
    interrupt=f"{__name__}.interrupt",
    changed_since="SELECT id FROM polls WHERE at >= ?1",
    tables=(JobTable("polls", "id", ("ending",)),),
)


@pytest.fixture
def poll(room, monkeypatch):
    def begin(tx):
        tx.execute("CREATE TABLE polls (id, at, runner, ending)")
        job = queue.open_job(tx, "poll", "gone")
        tx.insert("polls", id=job, at=tx.now, runner="gone")
        return job

    monkeypatch.setattr(jobs, "KINDS", (*jobs.KINDS, POLLS))
    return room.store.write(begin)


def column(room, name):
    return room.store.read(lambda tx: tx.value(f"SELECT {name} FROM polls"))


def prune(room):
    return prune_room(room.store, room.store.read(plan_prune, room.clock() + DAY), lambda: None)


def test_while_it_is_alive_it_is_found_can_be_stopped_and_is_never_pruned(room, poll):
    assert room.store.read(jobs.busy_runners) == ["gone"]
    assert room.store.write(jobs.request_stop, poll)
    assert (prune(room)["polls"], room.store.read(job_tree.is_to_stop, poll)) == (0, True)


def test_once_its_runner_has_died_it_is_recovered_and_can_be_pruned(room, poll):
    room.run_for(seconds=1)
    assert "died" in column(room, "ending")
    assert not room.store.write(jobs.request_stop, poll)
    assert (prune(room)["polls"], column(room, "id")) == (1, None)
