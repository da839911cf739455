import pytest

from agentroom.engine.agents.interface import ToolEnded, ToolStarted
from agentroom.engine.attention import answers
from agentroom.engine.config.permissions import granted_lines
from agentroom.engine.config.schema import ApprovalsConfig, FusionConfig
from agentroom.engine.store.locks import Locks
from agentroom.engine.values.approvals import Permission
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.turns import ToolState


@pytest.fixture
def screen(room):
    locks = Locks(room.config.db)
    locks.take_screen_lock()
    yield locks
    locks.release_all()


def approve(room, number=1):
    said = answers.approve(room.store, room.config, number)
    room.engine.room.look_for_changes()
    room.run_for(seconds=5)
    return said


def test_a_turn_waits_past_its_own_limit_and_goes_on_after_a_yes(room):
    room.configure(approvals=ApprovalsConfig(wait=3600))
    room.add_agent_who_asks("ann", "pytest -q", timeout=10)
    room.send("ann")
    room.run_for(minutes=30)
    assert [need.text for need in room.status.needs] == ["ann wants to run pytest -q"]
    approve(room)
    assert (room.messages[-1].body, room.approval_states) == ("It ran.", ["allowed"])


def test_the_clock_runs_again_after_the_answer(room, screen):
    room.add_agent_who_asks("ann", "pytest -q", then_takes=11, timeout=10)
    room.send("ann")
    room.run_for(minutes=1)
    approve(room)
    room.run_for(minutes=1)
    (turn,) = room.turns
    assert (turn.outcome, round(turn.ended_at - turn.started_at)) == ("timeout", 70)


def test_with_a_control_room_open_it_waits_five_minutes_and_then_goes_on(room, screen):
    room.add_agent_who_asks("ann", "pytest -q")
    room.send("ann")
    room.run_for(seconds=295)
    assert room.approval_states == ["waiting"]
    room.run_for(seconds=10)
    assert room.messages[-1].body.startswith("No human answered")
    with pytest.raises(AgentroomError, match=r"already expired\. Nobody answered in time"):
        approve(room)


def test_it_waits_no_longer_once_the_control_room_has_closed(room, screen):
    room.add_agent_who_asks("ann", "pytest -q")
    room.send("ann")
    room.run_for(seconds=5)
    screen.release_all()
    room.run_for(seconds=5)
    assert (room.approval_states, room.turns[0].outcome) == (["expired"], "ok")


def test_with_nobody_there_it_is_refused_at_once(room):
    room.add_agent_who_asks("ann", "pytest -q")
    room.send("ann")
    room.run_for(seconds=2)
    assert "no human is there" in room.messages[-1].body


def test_an_ask_and_a_seat_never_ask(room, screen):
    room.add_agent_who_asks("ann", "pytest -q")
    asked = room.start_asking("ann")
    room.fuse(wanted=FusionConfig(panel=("ann",)))
    assert ("no human is there" in asked.result()[1].reply, room.approval_states) == (True, [])


def test_a_key_in_the_command_is_not_stored(room, screen, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-long-enough-secret")
    room.add_agent_who_asks("ann", "curl -H sk-a-long-enough-secret example.com")
    room.send("ann")
    room.run_for(seconds=2)
    assert "secret" not in repr(room.approvals)


def add_headless_agent(room, command="pytest -q"):
    def tries(request, emit):
        emit(ToolStarted("1", "bash", command, Permission.SHELL))
        emit(ToolEnded("1", ToolState.OK if request.agent.granted else ToolState.DENIED))
        return "It ran." if request.agent.granted else "I could not."

    room.add_agent("ann", tries, kind="opencode")


def test_a_yes_to_a_denied_call_has_the_agent_go_on_and_holds_for_that_task_alone(room):
    add_headless_agent(room)
    room.send("ann")
    room.run_for(seconds=2)
    assert approve(room) == "ann goes on, and for that one task may run pytest -q."
    room.send("ann", thread=1)
    room.run_for(seconds=2)
    assert [granted_lines(request.agent) for request in room.requests] == [[], ["pytest -q"], []]
    assert {(each.agent.access, each.agent.allow) for each in room.requests} == {("read", ())}
    assert "You may now run pytest -q" in room.prompts[1]
    assert {turn.thread for turn in room.turns} == {1}


@pytest.mark.parametrize("stored", [None, '{"allow": [], "access": "full"}'])
def test_no_yes_is_taken_that_would_allow_more_than_the_call(room, stored):
    add_headless_agent(room, "rm $(cat list)")
    room.send("ann")
    room.run_for(seconds=2)
    room.store.write(lambda tx: tx.execute("UPDATE approvals SET once = coalesce(?, once)", stored))
    with pytest.raises(AgentroomError, match=r"cannot be told to allow only this call\. Do it"):
        approve(room)
    assert (room.approval_states, len(room.requests)) == (["waiting"], 1)


def test_a_denied_call_cannot_be_allowed_once_the_thread_has_gone_on(room):
    add_headless_agent(room)
    room.send("ann")
    room.send("ann", "Never mind.", thread=1)
    room.run_for(seconds=5)
    assert room.approval_states == ["expired", "waiting"]
