import pytest

from agentroom.engine.agents.interface import ToolEnded, ToolStarted
from agentroom.engine.values.approvals import Permission
from agentroom.engine.values.turns import ToolState
from tests.support.screens import User, control_room, drive, hangs

COMMAND = "pytest -q tests/test_cart.py && echo '[b]done\x1b[2J'"


@pytest.fixture
def app(room):
    room.add_agent_who_asks("ann", COMMAND, then_takes=0)
    room.send("ann", "Run the tests.")
    return control_room(room)


@pytest.fixture
def unhurried(monkeypatch):
    monkeypatch.setattr("agentroom.tui.screens.approval.QUIET_SECONDS", 0)


def test_a_key_opens_the_whole_call_and_another_allows_it(app, unhurried):
    async def scenario(user):
        await user.sees("ann wants to run pytest -q")
        await user.presses("Y")
        await user.sees("echo '[b]done", '"pytest *"')
        await user.presses("y")
        await user.sees("It ran.")

    drive(app, scenario)


def test_a_no_carries_its_reason(app, unhurried):
    async def scenario(user):
        await user.sees("ann wants to run")
        await user.presses("space", "n", *"Use make.", "enter")
        await user.sees("The human said no. Use make.")

    drive(app, scenario)


def test_keys_that_the_user_was_typing_answer_nothing(app, room, monkeypatch):
    monkeypatch.setattr("agentroom.tui.screens.approval.QUIET_SECONDS", 3600)

    async def scenario(user):
        await user.sees("ann wants to run")
        await user.types("Yay")
        await user.sees("too quickly")
        assert room.approval_states == ["waiting"]

    drive(app, scenario)


def test_once_is_not_offered_where_it_would_allow_more(room, unhurried):
    def tries(_, emit):
        emit(ToolStarted("1", "apply_patch", "", Permission.WRITE))
        emit(ToolEnded("1", ToolState.DENIED))
        return "I could not."

    room.add_agent("ann", tries, kind="codex")
    room.send("ann")

    async def scenario(user):
        await user.sees("I could not.")
        await user.presses("Y")
        await user.sees("cannot be told to allow only this call", 'access = "edit"')
        await user.presses("y")
        await user.sees("--always saves")
        assert room.approval_states == ["waiting"]

    drive(control_room(room), scenario)


def test_the_composer_redirects_a_running_task(room):
    room.add_scripted_agent("ann", hangs)
    room.send("ann", "Paint it red.")

    async def scenario(user):
        await user.waits_until(lambda: room.requests)
        await user.presses("m", *"No, blue.", "ctrl+r")
        await user.waits_until(lambda: room.requests[1:])

    drive(control_room(room), scenario)
    assert [(m.thread, m.redirects) for m in room.messages] == [(1, None), (1, 1)]


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
def test_the_question(app, snap_compare, size):
    async def before(pilot):
        user = User(pilot)
        await user.sees("ann wants to run")
        await user.presses("Y")
        await user.sees("Always: saves")

    assert snap_compare(app, terminal_size=size, run_before=before)
