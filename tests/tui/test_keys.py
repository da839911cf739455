import asyncio
import sqlite3
from contextlib import closing

import pytest
from textual import events

from agentroom.engine.agents.interface import AgentError, Text, ToolEnded, ToolStarted
from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import find_places
from agentroom.engine.engine import Engine
from agentroom.engine.store.locks import SERVE, Locks
from agentroom.engine.values.approvals import Permission
from agentroom.engine.values.turns import ToolState
from agentroom.tui.app import ControlRoom
from tests.support.project import CAT, command_agent
from tests.support.samples import HOSTILE_TEXT, TERMINAL_CONTROLS
from tests.support.screens import control_room, drive, hangs


def with_agents(room, *names):
    for name in names:
        room.add_agent(name, f"answer of {name}", turn_takes=0)
    return room


def sent(room):
    return [(m.recipient.name, m.body, m.thread) for m in room.messages if not m.sender.is_bot]


def test_a_message_goes_to_the_selected_agent_unless_it_begins_with_names(room):
    async def scenario(user):
        await user.presses("down", "m", *"quit? dx", "enter")
        await user.sees("answer of bob")
        await user.presses("m", *"@a", "tab", *"@bob: two", "ctrl+j", *"lines", "enter")
        await user.sees("answer of ann")

    drive(control_room(with_agents(room, "ann", "bob")), scenario)
    assert sent(room) == [
        ("bob", "quit? dx", 1),
        ("ann", "two\nlines", 2),
        ("bob", "two\nlines", 2),
    ]


def test_keys_that_arrive_all_at_once_are_taken_in_order(room):
    async def scenario(user):
        await user.sees("No messages yet")
        for key in ["m", *"ab", "backspace", "c", "ctrl+j", "d", "enter", "P"]:
            user.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await user.sees("The room is paused")

    drive(control_room(with_agents(room, "ann")), scenario)
    assert sent(room) == [("ann", "ac\nd", 1)]


def test_a_reply_continues_the_thread_until_it_is_switched(room):
    with_agents(room, "ann", "bob").send("bob", "first")

    async def scenario(user):
        await user.sees("answer of bob")
        await user.presses("r")
        await user.sees("to bob", "continues #1")
        await user.presses(*"second", "enter", "r", "ctrl+t")
        await user.sees("new thread ─")
        await user.presses(*"third", "enter")

    drive(control_room(room), scenario)
    assert sent(room) == [("bob", "first", 1), ("bob", "second", 1), ("bob", "third", 2)]


def test_a_draft_survives_a_refusal_and_a_look_elsewhere(room):
    async def scenario(user):
        await user.presses("m", *"@nobody hello", "enter")
        await user.sees('No member is called "nobody". Members: ann, user.')
        await user.presses("escape", "d")
        await user.sees("Nothing has been dropped")
        await user.presses("m", "!")
        await user.sees("> @nobody hello!")

    drive(control_room(with_agents(room, "ann")), scenario)
    assert room.messages == []


def test_a_follow_up_goes_to_the_agent_last_written_to(room):
    async def scenario(user):
        await user.presses("m", *"@bob hi", "enter", "m", *"thanks", "enter")

    drive(control_room(with_agents(room, "ann", "bob")), scenario)
    assert [to for to, _, _ in sent(room)] == ["bob", "bob"]


def test_a_click_or_a_paste_starts_a_message_and_quitting_asks_about_it(room):
    async def scenario(user):
        await user.sees("No messages yet")
        await user.pilot.click(offset=(50, 21))
        await user.presses(*"Pq", "escape")
        user.app.post_message(events.Paste(" pasted"))
        await user.sees("> Pq pasted")
        await user.presses("ctrl+c")
        await user.sees("lose the message")

    drive(control_room(with_agents(room, "ann")), scenario)
    assert not room.status.is_paused


def test_an_agent_that_stays_silent_is_not_mistaken_for_a_lost_message(room):
    room.add_agent("ann", "NO_REPLY", turn_takes=0)
    room.send("ann")
    drive(control_room(room), lambda user: user.sees("user → ann  no reply"))
    assert room.messages[0].had_no_reply


def test_p_pauses_and_resumes_the_selected_agent(room):
    async def scenario(user):
        await user.presses("j", "p", "m", *"hi", "enter")
        await user.sees("paused, 1 wait", "p resume")
        assert [agent.state for agent in room.status.agents] == ["idle", "paused"]
        await user.presses("p")
        await user.sees("answer of bob")

    drive(control_room(with_agents(room, "ann", "bob")), scenario)


def test_x_stops_a_task_only_after_asking(room):
    room.add_scripted_agent("ann", hangs)
    room.send("ann")

    async def scenario(user):
        await user.sees("ann is answering user")
        await user.presses("x")
        await user.sees("Stop ann?")
        await user.presses("n")
        assert room.turns[0].outcome == "running"
        await user.presses("x", "y")
        await user.sees("dropped: cancelled")
        await user.presses("x")
        await user.sees("The selected agent, ann, is not running.")

    drive(control_room(room), scenario)


def test_quitting_while_a_turn_runs_asks_and_then_cancels_it(room):
    room.add_scripted_agent("ann", hangs)
    room.send("ann")

    async def scenario(user):
        await user.sees("ann is answering user")
        await user.presses("q", "escape")
        assert not user.app.state.engine.is_shutting_down
        await user.presses("m", *"half", "ctrl+c")
        await user.sees("you were writing")
        await user.presses("y")
        await user.waits_until(lambda: user.app.return_code == 0)

    drive(control_room(room), scenario)
    assert (room.drop_reasons, room.status.is_served) == (["cancelled"], False)


def test_r_resends_the_selected_drop_in_either_view(room):
    room.add_agent("ann", [AgentError("down"), AgentError("down"), "up", "up"], turn_takes=0)
    room.send("ann", "first")
    room.send("ann", "second")
    room.run_for(seconds=1)

    async def scenario(user):
        await user.sees("r resend")
        await user.presses("r", "y", "d", "up", "r", "y")
        await user.sees("Resent user → ann in thread #1")
        await user.presses("r", "y")
        await user.sees("already resent")

    drive(control_room(room), scenario)
    assert [body for _, body, _ in sent(room)] == ["first", "second", "second", "first"]


def test_a_second_control_room_stands_by_with_working_keys_and_takes_over(room):
    app = control_room(with_agents(room, "ann"))
    first = Locks(room.config.db)
    first.take(SERVE)

    async def scenario(user):
        await user.presses("m", *"hi", "enter")
        await user.sees("standing by", "waiting")
        first.release(SERVE)
        await user.sees("you  ● \n", "answer of ann")

    drive(app, scenario)


def test_the_inbox_holds_only_a_page_and_follows_unless_the_user_has_scrolled(room):
    for number in range(400):
        room.insert_at_the_door("ci", "user", f"note {number}.")
    room.run_for(seconds=1)

    async def scenario(user):
        await user.sees("note 399.")
        await user.presses("tab", "g", "pagedown", "down")
        await user.sees("note 5.", "newer below")
        inbox = user.app.view.inbox
        selected = inbox.selected
        room.send("user", "the latest", sender="ci")
        await inbox.reload()
        assert (inbox.selected, "the latest" in user.screen) == (selected, False)
        assert len(inbox._items) <= 50
        await user.presses("G")
        room.send("user", "later still", sender="ci")
        await user.sees("the latest", "later still")

    drive(control_room(room), scenario)


def test_a_gauge_empties_as_time_passes(room):
    with_agents(room, "ann").send("ann")

    async def scenario(user):
        await user.sees("1/12", "next frees in 5:00")
        room.loop.elapsed += 290
        await user.sees("next frees in 0:10")
        room.loop.elapsed += 11
        await user.sees("0/12")

    drive(control_room(room), scenario)


def test_a_long_message_is_folded_and_opens_whole(room):
    room.send("user", "start\0" + "語" * 300_000 + " the end", sender="ci")

    async def scenario(user):
        await user.sees("start␀語", "… enter shows it all")
        await user.presses("enter")
        await user.sees("Message 1")
        await user.presses("G")
        await user.sees("end")

    drive(control_room(room), scenario)


def test_hostile_text_does_nothing_in_any_view_and_is_sent_exactly(room):
    async def hostile(_, emit):
        emit(Text(HOSTILE_TEXT))
        emit(ToolStarted("1", "[/x]", HOSTILE_TEXT))
        await hangs()

    room.add_scripted_agent("ann", hostile, model="[/x]\x1b")
    room.add_agent("bob", AgentError(HOSTILE_TEXT), turn_takes=0)
    room.insert_at_the_door("[/x]\x1b[2J", "[bold]\x9b", HOSTILE_TEXT)
    room.send("all", HOSTILE_TEXT)
    pasted = HOSTILE_TEXT.replace("\r", "")

    async def scenario(user):
        await user.sees("is answering", "2 Drops (2)")
        await user.presses("m")
        user.app.post_message(events.Paste(pasted))
        await user.sees("> it's")
        for keys in ([], ["enter"], ["enter"], ["escape", "d"], ["up"], ["6"], ["up"]):
            await user.presses(*keys)
            await user.sees("see [/tmp/x] [@click=app.quit]here[/]")
            assert not set(TERMINAL_CONTROLS) & set(user.screen)

    drive(control_room(room), scenario, size=(160, 48))
    assert room.messages[-1].body == pasted


@pytest.mark.slow
def test_a_tiny_terminal_crashes_no_view(room):
    room.add_scripted_agent("ann", hangs)
    room.send("ann", "語" * 99)
    room.insert_at_the_door("user", "nobody", "hi")

    async def scenario(user):
        await user.sees("is answering")
        for size in [(20, 6), (3, 2), (1, 1), (250, 70), (80, 24)]:
            await user.pilot.resize_terminal(*size)
            await user.presses(
                *"d3456",
                "left",
                ":",
                "escape",
                "/",
                "a",
                "escape",
                "z",
                "?",
                "escape",
                "1",
                "m",
                "a",
                "escape",
                "x",
                "n",
            )
        await user.sees("> aaa")

    drive(control_room(room), scenario)


def test_a_room_that_is_spoilt_while_it_is_open_ends_the_app_with_one_message(room):
    app = control_room(with_agents(room, "ann"))

    async def scenario(user):
        await user.sees("No messages yet")
        room.write(lambda tx, _: tx.execute("DROP TABLE turns"))
        await user.waits_until(lambda: app.failure)

    drive(app, scenario)
    assert "the room's database is damaged" in str(app.failure)


def test_a_denied_call_shows_under_the_reply_and_other_limits_show_what_they_miss(room):
    def is_denied(_, emit):
        emit(ToolStarted("1", "Bash", "pytest -q", Permission.SHELL))
        emit(ToolEnded("1", ToolState.DENIED))
        return "Done."

    room.limit(daily_usd=5)
    room.add_agent("ann", is_denied, turn_takes=0)
    room.send("ann")
    texts = (
        '! Denied: Bash pytest -q. To allow it: under [agents.ann], allow = ["pytest *"]',
        "$5 + unknown",
    )
    drive(control_room(room), lambda user: user.sees(*texts), size=(160, 48))
    assert room.messages[1].body == "Done."


def test_an_edited_config_applies_on_screen_once_it_is_good_and_trusted(project):
    project.configure(CAT)
    places = find_places(str(project.folder), None)

    async def scenario(user):
        await user.sees("Agents 1")
        project.config_file.write_text(CAT + "[agents.ann]\nknd = 1")
        await user.sees("agentroom.toml has changed", "press T")
        await user.presses("T")
        await user.sees("Do you trust this config?", "knd = 1")
        await user.presses("y")
        await user.sees("The last good config still applies.", "Agents 1")
        project.configure(command_agent("ann", "echo from the new one"), CAT)
        await user.sees("Agents 2")
        await user.presses("g", "m", *"hi", "enter")
        await user.sees("from the new one")
        assert "last good config" not in user.screen

    drive(ControlRoom(Engine(load_config(places), places=places)), scenario)


def test_a_guest_is_listed_with_its_mail_and_can_be_written_to_but_not_paused(room):
    room.add_agent("ann")
    room.send("user", "hello", sender="codex-live")
    room.send("codex-live")
    room.run_for(minutes=5)

    async def scenario(user):
        await user.sees("Agents 1, guests 1", "◇ codex-live   1 new 5m")
        await user.presses("down", "p")
        await user.sees("codex-live is a guest")
        await user.presses("m", "x", "enter")
        await user.sees("2 new")

    drive(control_room(room), scenario)


def test_a_message_that_is_typed_with_no_key_before_it_is_sent_and_asks_no_panel(room):
    room.add_agent("claude", "Because.")

    async def scenario(user):
        await user.presses(*"@claude Why does checkout charge twice?", "enter")
        await user.sees("user → claude", "┃ Why does checkout charge twice?", "Because.")

    drive(control_room(room), scenario)


def test_a_key_that_waits_for_a_locked_room_says_so(room):
    room.add_agent("ann", "Hello.")

    async def scenario(user):
        await user.presses("m", *"hi")
        with closing(sqlite3.connect(room.config.db, isolation_level=None)) as outsider:
            outsider.execute("BEGIN IMMEDIATE")
            pressing = asyncio.ensure_future(user.presses("enter"))
            await user.sees("Waiting for the room")
        await pressing
        await user.sees("Hello.")
        assert "Waiting" not in user.screen

    drive(control_room(room), scenario)


def test_one_key_forwards_a_reply_to_whom_it_mentions_and_the_composer_needs_no_space(room):
    room.add_agent("ann", ["I'd like @bob to look."], turn_takes=0)
    room.add_agent("bob", "NO_REPLY", turn_takes=0)
    room.send("ann")
    room.run_for(seconds=1)

    async def scenario(user):
        await user.sees("F forward to bob")
        await user.presses("F", "y")
        await user.sees("Forwarded ann → bob")
        await user.presses("m", *"@bob请看", "enter")
        await user.sees("user → bob")

    drive(control_room(room), scenario)
    assert (room.routes[2:], room.messages[-1].body) == (["ann → bob", "user → bob"], "请看")
