import pytest

from agentroom.engine.agents.interface import Text
from agentroom.engine.store import prune
from agentroom.tui.widgets import inbox
from tests.support.screens import control_room, drive, hangs


def notes(room, *bodies, sender="ci"):
    for body in bodies:
        room.send("user", body, sender=sender)


def test_days_are_marked_and_so_is_what_came_since_the_room_was_last_open(room):
    notes(room, "long ago")
    room.run_for(hours=48)
    notes(room, "read")
    drive(control_room(room), lambda user: user.sees("─ Fri Dec 25 ─", "─ Today ─"))
    notes(room, "first unread", "second unread")

    async def scenario(user):
        await user.sees("second unread")
        assert user.screen.count("─ new ─") == 1
        assert (
            user.screen.index("┃ read")
            < user.screen.index("─ new ─")
            < user.screen.index("┃ first")
        )
        await user.presses("escape")
        await user.waits_until(lambda: "─ new ─" not in user.screen)

    drive(control_room(room), scenario)


def test_what_arrives_while_the_user_has_scrolled_is_counted(room):
    notes(room, "one", "two")

    async def scenario(user):
        await user.presses("tab", "k")
        notes(room, "three", "four", "five")
        await user.sees("3 new below: G")

    drive(control_room(room), scenario)


def test_a_search_narrows_as_it_is_typed_and_goes_on_finding(room, monkeypatch):
    monkeypatch.setattr(inbox, "_STRETCH", 7)
    monkeypatch.setattr(inbox, "_AT_ONCE", 3)
    notes(room, "a\n" * 30 + "最初の決済", *(f"決済 {n}." if n % 2 else "other" for n in range(40)))

    async def scenario(user):
        await user.presses("/", *"決済")
        await user.sees("決済 39.", "+ found")
        assert "┃ other" not in user.screen
        await user.presses("enter")
        while "最初の決済" not in user.screen:
            await user.presses("g")
        await user.sees("21 found")
        notes(room, "other", "新しい決済")
        await user.sees("22 found", "1 new below")
        await user.presses("/", *" is:x")
        await user.sees("is: takes")
        await user.presses("escape", "G")
        await user.sees("┃ other", "m writes")

    drive(control_room(room), scenario)


def test_a_key_shows_only_a_thread_or_a_member(room):
    room.configure(guests=("ci", "cd"))
    notes(room, "built", "tested")
    notes(room, "shipped", sender="cd")

    async def scenario(user):
        await user.presses("w")
        await user.sees("2 found", "/ with:ci")
        await user.presses("t")
        await user.sees("1 found", "/ #2", "tested")
        await user.presses("escape")
        await user.sees("built", "shipped")

    drive(control_room(room), scenario)


def test_a_message_unfolds_opens_on_a_double_click_and_is_copied_exactly(room):
    body = "**Steps**\n" + "\n".join(f"step\t{number}" for number in range(12))
    notes(room, *["filler"] * 9, body, "Done.")

    async def scenario(user):
        await user.sees("shows it all", "step    11")
        await user.presses("up", "z")
        await user.sees("step    5")
        await user.clicks("step    3", times=2)
        await user.sees("Message 10")
        await user.presses("c")
        await user.sees("Copied")
        assert user.app.clipboard == body

    drive(control_room(room), scenario)


def test_a_search_for_a_state_follows_messages_into_it_and_out_of_it(room):
    room.limit(daily_turns=0)
    room.add_agent("ann")
    room.pause()
    room.send("ann", "doomed")

    async def scenario(user):
        await user.presses("/", *"is:dropped")
        await user.sees("0 found")
        room.resume()
        await user.sees("1 found", "doomed")
        room.pause()
        room.send("ann", "held")
        await user.presses("escape", "/", *"is:waiting")
        await user.sees("1 found", "┃ held")
        room.resume()
        await user.sees("0 found")

    drive(control_room(room), scenario)


def test_an_open_search_lets_go_of_what_is_pruned(room):
    notes(room, *["old apple"] * 30)
    room.run_for(hours=72)
    notes(room, "new apple")

    async def scenario(user):
        await user.presses("/", *"apple")
        await user.sees("31 found")
        old = room.store.read(prune.plan_prune, room.clock() - 48 * 3600, with_unread=True)
        prune.prune_room(room.store, old)
        await user.sees(" 1 found", "new apple")

    drive(control_room(room), scenario)


def test_a_turn_of_an_earlier_day_keeps_its_cause_at_80_columns(room):
    room.add_agent("claude-reviewer")
    room.send("claude-reviewer", "Go.")
    room.run_for(hours=48)

    async def scenario(user):
        await user.presses("6")
        await user.sees("message #1 ", "Dec 25 ")

    drive(control_room(room), scenario)


@pytest.mark.parametrize("lines", [40, 4000])
def test_a_folded_message_keeps_its_end_in_view_and_as_code(room, lines):
    notes(
        room, "Start.\n```\n" + "".join(f"# *line* {n}\n" for n in range(lines)) + "```\nShall I?"
    )
    texts = "┃ Start.", "shows it all", f"# *line* {lines - 1}", "┃ Shall I?"
    drive(control_room(room), lambda user: user.sees(*texts))


def test_nothing_is_folded_above_empty_rows(room):
    notes(room, "\n".join(f"step {number}." for number in range(30)), "Done.")

    async def scenario(user):
        await user.sees("step 15.", "Done.")
        assert "shows it all" not in user.screen

    drive(control_room(room), scenario, size=(160, 48))


def test_a_reply_streams_as_markdown_in_the_space_that_there_is(room):
    async def streams(_, emit):
        emit(Text("".join(f"- **point** {number}\n" for number in range(30))))
        await hangs()

    room.add_scripted_agent("ann", streams)
    room.send("ann", "Go on.")
    drive(control_room(room), lambda user: user.sees("┃ Go on.", "• point 19", "• point 29"))


def test_a_thread_that_is_chosen_is_shown_alone(checkout, room):
    checkout.turn("echo 1 > new.txt")
    checkout.turn("echo Second")

    async def scenario(user):
        await user.sees("✓ #1 echo 1 > new.txt", "answered", "+1 −0", "┃ Second")
        await user.clicks("#1 echo 1")
        await user.waits_until(lambda: "┃ Second" not in user.screen and "2 found" in user.screen)
        await user.presses("tab", "up", "enter")
        await user.sees("┃ Second")
        assert "┃ echo 1" not in user.screen

    drive(control_room(room), scenario)
