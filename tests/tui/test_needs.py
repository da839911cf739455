from agentroom.engine.agents.interface import AgentError
from agentroom.engine.config.schema import NotifyConfig, Rule
from agentroom.engine.values.turns import FailureKind
from tests.support.screens import control_room, drive


def test_one_key_goes_through_all_that_needs_the_user(room):
    room.add_agent("ann")
    room.add_agent("poor", AgentError("No login.", FailureKind.LOGIN))
    room.add_gate("deps", Rule("inbox", member="nobody"), agent="ann", every=60)
    room.send("poor")
    room.send("user", "The build is red.", sender="ci")
    room.run_for(minutes=4)
    room.configure(guests=("cd",))
    for _ in range(20):
        room.send("cd")

    async def scenario(user):
        await user.sees("4 need you")
        await user.presses("space")
        await user.sees("Paused agent: p resumes it. 3 more")
        assert user.app.view.agents.selected.name == "poor"
        await user.presses("space")
        await user.sees("Broken rule", "deps, last 24h")
        await user.presses("space")
        await user.sees("The build is red.", "3 need you")
        await user.presses("C", "y", "N", *"poor", "enter", "p")
        await user.sees("poor is resumed", "1 needs you")

    drive(control_room(room), scenario)


def test_what_is_on_screen_counts_as_seen_once_the_user_presses_a_key(room):
    room.send("user", "Done.", sender="ci")

    async def scenario(user):
        await user.sees("Done.", "1 needs you")
        await user.presses("tab")
        await user.sees("● serving")
        await user.presses("space")
        await user.sees("Nothing needs you.")

    drive(control_room(room), scenario)
    assert room.fetch("user") == []


def test_only_a_new_need_rings_and_several_in_a_row_ring_together(room, monkeypatch):
    room.configure(guests=("cd",), notify=NotifyConfig(desktop=False))
    room.add_agent("ann")
    room.send("user", "old news", sender="ci")
    app, rings = control_room(room), []
    monkeypatch.setattr(app, "bell", lambda: rings.append(len(app.state.status.needs)))

    async def scenario(user):
        await user.sees("old news")
        room.pause("ann")
        room.send("cd", "not for the user", sender="ci")
        await user.sees("not for the user")
        for number in range(3):
            room.send("user", f"news {number}", sender="ci")
            await user.sees(f"news {number}")
        assert rings == [3]
        room.loop.elapsed += 11
        await user.waits_until(lambda: rings == [3, 5])

    drive(app, scenario)


def test_a_click_on_the_inbox_counts_as_seeing_it(room):
    room.send("user", "Done.", sender="ci")

    async def scenario(user):
        await user.sees("1 needs you")
        await user.clicks("┃ Done.")
        await user.sees("● serving")

    drive(control_room(room), scenario)


def test_a_message_of_which_no_text_is_on_screen_is_not_seen(room):
    for number in range(12):
        room.insert_at_the_door(f"ci{number}", "user", f"note {number}.")
    room.run_for(seconds=1)

    async def scenario(user):
        await user.app.view.inbox.action_first()
        await user.sees("note 0.")
        off_screen = sum(f"┃ note {number}." not in user.screen for number in range(12))
        await user.presses("tab")
        await user.waits_until(lambda: len(user.app.state.status.needs) < 12)
        assert len(user.app.state.status.needs) == off_screen

    drive(control_room(room), scenario, size=(80, 25))


def test_the_names_of_the_views_are_whole_in_a_crowded_top_bar(room):
    room.add_agent("poor", AgentError("Down."))
    room.send("poor")
    room.run_for(minutes=1)
    for number in range(12):
        room.insert_at_the_door(f"ci{number}", "user", "Done.")
    room.run_for(seconds=1)
    app = control_room(room, project="/home/user/a-project-with-a-very-long-name")

    async def scenario(user):
        await user.sees("1 Room  2 Drops (1)  3 Gates  4 Reviews  5 Todos  6 Ledger", "13 need you")

    drive(app, scenario)
