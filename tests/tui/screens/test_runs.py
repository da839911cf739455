import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from agentroom.engine.agents.interface import AgentError, Text
from agentroom.engine.config.schema import OrchestrateConfig
from agentroom.engine.engine import Engine
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.values.turns import FailureKind, Session
from agentroom.tui.app import ControlRoom
from tests.support.runs import FINISH, spawn
from tests.support.samples import HOSTILE_TEXT, TERMINAL_CONTROLS
from tests.support.screens import User, drive, hangs


@pytest.fixture
def app(room, tmp_path):
    """`hand` adds its prompt's last line to a file, and hangs if that says so."""

    def plans(request, _):
        plan = [spawn("api", "Write the API."), spawn("docs", "Write the manual. Hang.")]
        return json.dumps({"actions": [FINISH] if "REPORT OF" in request.prompt else plan})

    async def works(request, emit):
        if request.session and "Forget." in request.prompt:
            raise AgentError("Gone.", FailureKind.LOST_SESSION)
        emit(Session("s1", {}))
        order = request.prompt.rpartition("\n")[2]
        with Path(request.agent.cwd, f"{Path(request.agent.cwd).name}.txt").open("a") as file:
            file.write(f"{order}\n")
        emit(Text("I have begun on it."))
        await (hangs() if "Hang." in order else asyncio.sleep(0))
        return "It is written."

    shop = tmp_path / "shop"
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", shop], check=True)
    subprocess.run(
        ["git", *identity, "commit", "--quiet", "--allow-empty", "-m", "1"], cwd=shop, check=True
    )
    settings = OrchestrateConfig("lead", ("hand",), check="test -e api.txt")
    room.configure(project=str(shop), folder=str(tmp_path / "data"), orchestrate=settings)
    room.add_agent("lead", plans, turn_takes=0, kind="claude", access="full")
    room.add_scripted_agent(
        "hand", works, kind="codex", timeout=280, has_default_timeout=True, allow=("make *",)
    )
    return ControlRoom(Engine(room.config, RoomThread(room.config.db, room.clock), room.kinds))


async def starts(user):
    await user.presses("o", *"Add refunds", "enter")
    await user.sees("approve the plan?", "5 Todos ?", "docs, on hand")


def test_a_run_from_its_goal_to_its_merge_and_discard(app, room, tmp_path):
    async def scenario(user):
        await starts(user)
        await user.presses("e", *" # checked", "enter")
        await user.sees("api   hand  done", "✓ check", "docs  hand  running 0:00")
        await user.presses("down", "down")
        await user.sees("I have begun on it.▌")
        await user.presses("x", "y")
        await user.sees("docs  hand  stopped", "finished")
        await user.presses("up", "s")
        app.screen.editor.take(f"Forget. {HOSTILE_TEXT}".replace("\n", " ").replace("\r", " "))
        await user.presses("enter")
        await user.sees("finished", "+2   −0")
        await user.presses("right")
        await user.sees("+Write the API.", "+Forget.")
        assert not set(TERMINAL_CONTROLS) & set(user.screen)
        await user.presses("right")
        await user.sees("1  Write the API.", "2 +Forget.")
        await user.presses("right", "M", "y")
        await user.sees("Merged api into main. The check passed.")
        await user.presses("D", "y")
        await user.sees("Get its work back with: git branch agentroom-1-docs")

    drive(app, scenario)
    assert (tmp_path / "shop" / "api.txt").read_text().startswith("Write the API.\nForget.")
    lead, hand = room.requests[:2]
    assert (lead.agent.access, hand.agent.access) == ("read", "edit")
    assert (hand.agent.allow, hand.agent.timeout) == (("make *",), 1800)
    lost, anew = room.requests[4:6]
    assert (lost.session.id, anew.session) == ("s1", None)
    assert ("Write the API." in lost.prompt, "Write the API." in anew.prompt) == (False, True)


def test_a_plan_that_is_refused_starts_no_child_and_a_bad_edit_keeps_its_text(app, room):
    async def scenario(user):
        await starts(user)
        await user.types("yes, but first")
        await user.sees("> yes, but first")
        await user.presses("escape", "5", "e", *"oops", "enter")
        await user.sees("not valid TOML", "oops")
        await user.presses("escape", "x", "y")
        await user.sees("stopped")
        await user.presses("M", "y")
        await user.sees("Run 1 has nothing to land.")

    drive(app, scenario)
    assert room.turn_count == 1


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
@pytest.mark.parametrize("is_approved", [False, True], ids=["plan", "diff"])
def test_the_view(snap_compare, app, size, is_approved):
    async def scenario(pilot):
        user = User(pilot)
        await starts(user)
        if is_approved:
            await user.presses("y")
            await user.sees("api   hand  done", "docs  hand  running")
            await user.presses("down", "right")
            await user.sees("+Write the API.", "1 file")

    assert snap_compare(app, terminal_size=size, run_before=scenario)
