import pytest

from agentroom.engine.engine import Engine
from agentroom.engine.store.room_thread import RoomThread
from agentroom.tui.app import ControlRoom
from tests.support.screens import User, drive

EDIT = "sed -i 's/line 2$/two/; s/line 19/[b]nineteen/' cart.py; mkdir docs; seq 40 > docs/new.md"


def opened(room):
    room.stop_engine()
    return ControlRoom(Engine(room.config, RoomThread(room.config.db, room.clock), room.kinds))


def test_one_key_opens_a_replys_change_and_others_go_through_it(room, checkout):
    checkout.turn("echo first > first.txt")
    checkout.turn(EDIT, thread=1)

    async def scenario(user):
        await user.sees("2 files +42 −2", "thread: 3 files +43 −2", "V diff")
        await user.presses("V")
        await user.sees("-line 2", "+two", "+[b]nineteen")
        await user.presses("]", "]")
        assert "+two" not in user.screen
        await user.presses("n", "n")
        await user.sees("docs/new.md  +40 −0", "That was the last file.")
        await user.presses("G")
        await user.sees("40 +40")
        await user.presses("right")
        await user.sees("cart.py · 1 of 3 files +43 −2")
        await user.presses("n", "n")
        await user.sees("+first")
        await user.presses("escape", "6", "V")
        await user.sees("Turn 2", "+two")

    drive(opened(room), scenario)


def test_a_key_undoes_a_change_after_asking_and_brings_it_back(room, checkout):
    checkout.turn("echo new > new.txt")

    async def scenario(user):
        await user.presses("U")
        await user.sees("Undo turn 1?", "[x] new.txt", "+0 −1")
        await user.presses("n")
        assert "new.txt" in checkout.files
        await user.presses("U", "y")
        await user.sees("1 file +1 −0  undone", "Undid turn 1")
        assert "new.txt" not in checkout.files
        await user.presses("V")
        await user.sees("Turn 1 is undone.")
        await user.presses("U", "y")
        await user.sees("Brought back turn 1")
        checkout.write({"new.txt": "mine\n"})
        await user.presses("U")
        await user.sees("A later edit overlaps", "new.txt")

    drive(opened(room), scenario)


def test_the_question_leaves_out_a_file_that_overlaps_and_one_that_is_chosen(room, checkout):
    checkout.turn("for name in a b c; do echo new > $name.txt; done")
    checkout.write({"a.txt": "mine\n"})

    async def scenario(user):
        await user.presses("U")
        await user.sees("A later edit overlaps", "Left out: a.txt.", "[x] b.txt")
        await user.presses("down", "t")
        await user.sees("[ ] c.txt")
        await user.presses("y")
        await user.sees("Undid turn 1")
        assert set(checkout.files) == {".gitignore", "cart.py", "a.txt", "c.txt"}

    drive(opened(room), scenario)


def test_with_no_record_the_key_says_why(room):
    room.add_agent("ann")
    room.send("ann")
    room.run_for(seconds=2)

    async def scenario(user):
        await user.presses("V")
        await user.sees("Its folder is in no git repository.")

    drive(opened(room), scenario, size=(160, 48))


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
def test_the_diff_view(room, checkout, snap_compare, size):
    checkout.turn(f"{EDIT}; printf '\\000' > logo.png; chmod +x cart.py")

    async def before(pilot):
        user = User(pilot)
        await user.presses("V")
        await user.sees("+two", "3 files")

    assert snap_compare(opened(room), terminal_size=size, run_before=before)
