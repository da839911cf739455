import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.bridge import send
from agentroom.engine.config.schema import Access
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.turns import FailureKind
from tests.support.simulation import NOON


def test_an_ask_is_one_fresh_read_only_turn_whose_reply_goes_nowhere_else(room):
    room.add_agent("ann", "@bob Because.", access=Access.FULL, allow=("rm *",))
    room.add_agent("bob")
    asking = room.start_asking("ann")
    room.run_for(minutes=1)
    (request,), (turn,) = room.requests, room.turns
    assert asking.result()[1].reply == "@bob Because."
    assert (request.agent.access, request.agent.allow, request.session) == ("read", (), None)
    assert (turn.cause, turn.thread, turn.job, room.messages) == ("ask", None, 1, [])


def test_an_ask_runs_beside_the_agents_task(room):
    room.add_agent("ann", turn_takes=100)
    room.send("ann")
    room.start_asking("ann")
    room.run_for(seconds=5)
    assert [turn.outcome for turn in room.turns] == ["running", "running"]
    room.run_for(minutes=5)


def test_jobs_wait_for_the_window_in_order_and_leave_two_slots_to_humans(room):
    room.add_agent("ann", raw=True)
    for _ in range(10):
        room.send("ann")
    room.run_for(seconds=20)
    waits = []
    room.start_asking("ann", "first")
    room.start_asking("ann", "second", waits.append)
    room.run_for(seconds=20)
    assert (room.turn_count, len(room.status.waiting_jobs)) == (10, 2)
    assert waits == [(1, pytest.approx(NOON + 300, abs=0.01), None)]

    room.send("ann", "a human's")
    room.run_for(minutes=10)
    assert room.prompts[10:] == ["a human's", "first", "second"]
    assert (room.drops, room.status.waiting_jobs) == ([], [])


def test_a_window_of_four_keeps_no_slot_back(room):
    room.limit(dispatches=4)
    room.add_agent("ann")
    for _ in range(4):
        room.start_asking("ann")
    room.run_for(seconds=10)
    assert room.turn_count == 4


@pytest.mark.parametrize(
    ("hold", "reason"),
    [
        (lambda room: room.pause("ann"), "ann is paused .* agentroom resume ann"),
        (lambda room: room.pause(), "The room is paused"),
        (lambda room: room.limit(daily_turns=0), "The daily limit is reached"),
    ],
)
def test_a_pause_or_the_daily_limit_ends_a_job_with_the_reason(room, hold, reason):
    room.add_agent("ann")
    hold(room)
    asking = room.start_asking("ann")
    room.run_for(seconds=5)
    with pytest.raises(AgentroomError, match=reason):
        asking.result()
    assert (room.turns, room.status.waiting_jobs) == ([], [])


def test_a_refused_login_trips_the_breaker_in_an_ask_too(room):
    room.add_agent("ann", AgentError("Log in.", FailureKind.LOGIN))
    room.start_asking("ann")
    room.run_for(seconds=5)
    assert room.status.agents[0].state == "paused"


def test_an_ask_cannot_send(room):
    room.add_agent("ann")
    room.start_asking("ann")
    room.run_for(seconds=0.5)
    with pytest.raises(UsageError, match="cannot send"):
        room.write(send.send_from_turn, ["user"], "hi", 1)
    room.run_for(seconds=5)
