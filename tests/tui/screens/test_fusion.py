import asyncio

import pytest

from agentroom.engine.agents.interface import Text
from agentroom.engine.config.schema import FusionConfig
from agentroom.engine.engine import Engine
from agentroom.engine.fusion.plan import FusionRequest
from agentroom.engine.store.room_thread import RoomThread
from tests.support.panels import ANSWERS, agreement_on
from tests.support.samples import HOSTILE_TEXT, TERMINAL_CONTROLS
from tests.support.screens import User, control_room, drive, hangs

each_size = pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])


def quick_panel(room):
    room.add_panel()
    for name in ANSWERS:
        room.add_agent(name, f"{name} says {HOSTILE_TEXT}", turn_takes=0)
    room.add_agent("judy", lambda request, _: agreement_on(request.prompt), turn_takes=0)
    room.add_agent("syd", "Go ahead.", turn_takes=0)


def slow_panel(room):
    async def streams(request, emit):
        emit(Text(ANSWERS[request.agent.name]))
        await hangs()

    quick_panel(room)
    room.add_agent("ann", ANSWERS["ann"], turn_takes=0)
    room.add_scripted_agent("bob", streams)
    room.add_scripted_agent("cy", streams)


def test_a_asks_the_panel_and_each_answer_is_a_key_away(room):
    async def scenario(user):
        await user.presses("a", "enter")
        await user.sees("It takes 5 turns", "The text is empty.")
        await user.presses(*"q? 1", "escape", "a", "ctrl+j", *"more", "enter")
        await user.sees("All is well (3 of 3 agree)", "Go ahead.")
        await user.presses("right", "right")
        await user.sees("bob says", "to the judge")
        assert not set(TERMINAL_CONTROLS) & set(user.screen)
        await user.presses("w")
        await user.sees("100%", "ann + bob")
        await user.presses("escape", "1")
        await user.sees("◆ q? 1 more", "0 disputed, 1 agreed")

    quick_panel(room)
    drive(control_room(room), scenario)
    assert room.prompts[0].endswith("--- Task ---\nq? 1\nmore")


@pytest.mark.parametrize(
    ("keys", "is_about_it"), [(["a"], False), (["a", "ctrl+t"], True), (["tab", "a"], True)]
)
def test_the_panel_can_be_asked_about_the_selected_message(room, keys, is_about_it):
    async def scenario(user):
        await user.presses(*keys, *"Why?", "enter")
        await user.sees("Go ahead.")

    quick_panel(room)
    room.send("user", "The cache is to blame.", sender="ci")
    drive(control_room(room), scenario)
    assert ("The cache is to blame." in room.prompts[0]) == is_about_it


def test_another_processs_fusion_appears_live_and_x_stops_it(room):
    async def scenario(user):
        await user.presses("4")
        await user.sees("No reviews or fusions yet.")
        async with Engine(room.config, RoomThread(room.config.db, room.clock), room.kinds) as other:
            _, running = await other.fuse(FusionRequest("From afar"))
            await user.sees("From afar", "Take a backup", "for an hour.▌", "✓")
            await user.presses("x", "y")
            assert (await asyncio.wait_for(running, 90)).stage == "cancelled"
        await user.sees("It was stopped.", "cy has no answer (cancelled)")

    slow_panel(room)
    drive(control_room(room), scenario, size=(160, 48))


@each_size
def test_the_seats(snap_compare, room, size):
    async def scenario(pilot):
        user = User(pilot)
        await user.presses("a", *"Is the migration safe?", "enter")
        await user.sees("first.▌", "hour.▌", "✓ 0:00", "Next, judy judges.")

    slow_panel(room)
    assert snap_compare(control_room(room), terminal_size=size, run_before=scenario)


@each_size
def test_the_grid(snap_compare, room, size):
    async def scenario(pilot):
        user = User(pilot)
        await user.presses("4")
        await user.sees(
            "ann bob cy  Disputed: Does it lock?",
            " ★   ★   ·  It does not (2 of 3 agree, likelier)",
            " ·   ·   ●  It does (1 of 3)",
            "This quote is not in the answer.",
        )

    room.add_panel()
    room.fuse("Is the migration safe?", seed=1)
    assert snap_compare(control_room(room), terminal_size=size, run_before=scenario)


def test_seats_whose_names_do_not_fit_are_numbered(room):
    async def scenario(user):
        await user.presses("4")
        await user.sees("1 a-model-with-a-long-name-0  2 a-model", "1  2  3  4  Agreed")
        await user.presses("left")
        await user.sees("─  a-model-with-a-long-name-3")

    quick_panel(room)
    names = tuple(f"a-model-with-a-long-name-{number}" for number in range(4))
    for name in names:
        room.add_agent(name)
    room.fuse(wanted=FusionConfig(names))
    drive(control_room(room), scenario)
