import pytest

from agentroom.engine.config.schema import NudgeConfig
from tests.support.screens import User, control_room, drive, hangs


@pytest.fixture
def forgetful(room, tmp_path):
    """It writes the file only for a nudge, and hangs in the nudge of a later thread."""

    async def script(request, _):
        if request.env["AGENTROOM_CAUSE"] != "nudge":
            (tmp_path / "cart.py").unlink(missing_ok=True)
            return "I will now write it."
        if "Hang." in request.prompt:
            await hangs()
        (tmp_path / "cart.py").touch()
        return "It is there now."

    room.add_scripted_agent("ann", script, nudge=True)
    room.configure(nudge=NudgeConfig(check="test -e cart.py || ! echo no cart.py", verbose=True))
    return room


def test_n_switches_nudging_and_a_replys_detail_shows_why_it_ended(forgetful):
    async def scenario(user):
        await user.presses("n")
        await user.sees("Agents 1, nudging on")
        await user.presses("m", *"Write it.", "enter")
        await user.sees("ann → user  ✓ verified")
        await user.presses("enter")
        await user.sees(
            "┃ no cart.py", "↻ nudge 1/2: the check failed (turn 2)", "the check passed"
        )
        await user.presses("escape", "m", *"Hang.", "enter")
        await user.sees("ann was sent back")
        await user.presses("x")
        await user.sees("Its nudge is cancelled")
        await user.presses("y")
        await user.sees("✕ check failed")
        await user.presses("n")
        await user.sees("Nudging is off.")

    drive(control_room(forgetful), scenario)


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
def test_a_nudge(snap_compare, forgetful, size):
    async def scenario(pilot):
        user = User(pilot)
        await user.presses("n", "m", *"Write it.", "enter")
        await user.sees("✓ verified")
        await user.presses("m", *"Hang.", "enter")
        await user.sees(
            "░ nudge 1/2", "ann was sent back for user", "↻ nudge 1/2: the check failed"
        )

    assert snap_compare(control_room(forgetful), terminal_size=size, run_before=scenario)
