import itertools

import pytest
from textual import events

from agentroom.engine.config.schema import Remap
from agentroom.engine.values.errors import ConfigError
from agentroom.tui.keys import GIVE_WAY, KEYS, TOGETHER, VIEW_PLACES, Keymap, Place
from tests.support.screens import control_room, drive, hangs


def remaps(**keys):
    return {action: Remap(tuple(names), "config.toml") for action, names in keys.items()}


def test_no_two_actions_share_a_key_and_an_action_has_the_same_keys_everywhere():
    Keymap({key.action: Remap(tuple(key.keys.split()), "") for key in KEYS})
    for one, other in itertools.combinations(KEYS, 2):
        assert one.action != other.action or one.keys == other.keys
    assert {place for group in TOGETHER for place in group} == set(Place)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("Ctrl+S", "ctrl+s"),
        ("shift+y", "Y"),
        ("+", "+"),
        (",", ","),
        ("F5", "f5"),
        ("e\u0301", "é"),
    ],
)
def test_a_key_may_be_spelled_as_people_do(typed, shown):
    assert Keymap(remaps(pause=[typed])).shown("pause") == [shown]


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"paus": ["z"]}, 'config.toml: keys: unknown action "paus". Did you mean "pause'),
        ({"pause": ["ctrl-p"]}, 'keys.pause: "ctrl-p" is not a key.'),
        ({"pause": [""]}, '"" is not a key.'),
        ({"pause": ["j"]}, '"j" is also the key of down.'),
        ({"pause": ["ctrl+m"]}, '"enter" is also the key of open.'),
        ({"pause": ["ctrl+c"]}, "always quits"),
        ({"leave": []}, "keys.leave: a dialog cannot do without it."),
        ({"submit": ["s"]}, "would be typed as text"),
    ],
)
def test_a_wrong_remap_says_what_and_where(keys, error):
    with pytest.raises(ConfigError) as raised:
        Keymap(remaps(**keys))
    assert error in str(raised.value)


def test_the_key_of_a_later_action_gives_way_to_a_config_that_uses_it():
    keys = Keymap(remaps(only_member=["@"]))
    assert (keys.bound("@", Place).action, keys.shown("write_to")) == ("only_member", [])


def test_every_action_since_the_first_release_gives_way():
    # If this fails for a new action, add that to GIVE_WAY.
    assert len({key.action for key in KEYS if key.keys} - set(GIVE_WAY)) == 66
    assert Keymap(remaps(help=["L"])).shown("merge_ready") == []


def test_a_remap_reaches_the_keys_the_bar_the_help_and_the_commands(room):
    room.add_agent("ann")
    room.configure(keys=remaps(write=["p"], pause=["m"], pause_room=[], submit=["ctrl+s"]))

    async def scenario(user):
        await user.sees("p message", "m pause", "Press p to write")
        await user.presses("m", "p", *"hi", "ctrl+s")
        await user.sees("paused, 1 wait")
        await user.presses("?")
        await user.sees("m            pause or resume the selected agent")
        await user.presses("escape", ":", *"whole room", "ctrl+s")
        await user.sees("The room is paused.")

    drive(control_room(room), scenario)


@pytest.mark.slow
def test_every_key_acts_or_says_why_in_every_view_of_an_empty_room(room):
    moves = {key.action for key in KEYS if key.place is Place.LIST or "pane" in key.action}
    passed_over = {*moves, "quit", "go_back", *(f"show_{p.name.lower()}" for p in VIEW_PLACES)}

    async def scenario(user):
        app = user.app
        for number, place in enumerate(VIEW_PLACES, start=1):
            for key in KEYS:
                is_here = key.place in (place, Place.TEXT) or (
                    number == 1 and key.place is Place.ANYWHERE
                )
                if is_here and key.action not in passed_over:
                    await user.presses(str(number))
                    before = user.screen
                    assert await app.perform(key.action), key
                    await user.waits_until(lambda before=before: user.screen != before)
                    await user.presses("escape")
        await user.presses("1", "b")
        await user.sees("In the Gates view (3), b would block")
        await user.presses("Z")
        await user.sees("Z does nothing here.")

    drive(control_room(room), scenario)


def test_a_command_of_another_view_goes_there_and_a_click_on_the_bar_acts(room):
    room.add_agent("ann")

    async def scenario(user):
        await user.presses(":", *"plot tok", "enter")
        await user.sees("6 Ledger", "u cost")
        await user.clicks("1 Room")
        await user.clicks("p pause")
        await user.sees("ann is paused.")

    drive(control_room(room), scenario)


def test_ctrl_c_quits_from_another_question_and_asks_about_a_dialogs_text(room):
    room.add_panel()
    room.add_scripted_agent("slow", hangs)

    async def scenario(user):
        await user.presses("a", *"why", "ctrl+c")
        await user.sees("Quit, and lose")
        await user.presses("n", "escape", "m", *"@slow hi", "enter")
        await user.sees("slow is answering")
        await user.presses("x", "ctrl+c", "ctrl+c")
        await user.sees("Quit, and cancel")
        await user.presses("n")
        await user.sees("Stop slow?")

    drive(control_room(room), scenario)


def test_a_click_acts_only_while_its_screen_is_still_in_front(room):
    async def scenario(user):
        await user.sees(": commands")
        x = user.screen.split("\n")[-1].index(": commands")
        for _ in range(2):
            user.app.view.key_bar.on_click(events.Click(None, x, 0, 0, 0, 1, *[False] * 3))
        await user.sees("Commands")
        await user.presses("escape")
        assert user.app.screen is user.app.view

    drive(control_room(room), scenario, size=(250, 24))


def test_a_click_on_copy_that_comes_after_the_key_to_write_copies_the_message(room):
    room.send("user", "Done.", sender="ci")

    async def scenario(user):
        await user.sees("Done.")
        await user.presses("m")
        user.app.perform_clicked(user.app.screen, "copy")
        await user.sees("Copied 5 characters.")

    drive(control_room(room), scenario)
