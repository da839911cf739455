import re

import pytest

from agentroom.engine.config.schema import Rule
from agentroom.engine.gate import check
from agentroom.engine.gate.rules.context import GateSite
from tests.support.screens import User, control_room, drive


@pytest.fixture
def two_gates(room):
    room.add_agent("ann", "All is well.", turn_takes=0)
    room.add_gate("triage", agent="ann")
    room.add_gate("deps", agent="ann", prompt="Update.")
    return room


def test_f_forces_the_selected_gate_after_a_yes_but_not_past_a_pause(two_gates):
    async def scenario(user):
        await user.presses("f", "n", "f", "y")
        await user.sees("gate:triage → ann", "All is well.", "forced by user")
        await user.presses("3", "down", "1", "f", "y")
        await user.sees("gate:deps → ann", "Forced a session of deps.")
        await user.waits_until(lambda: two_gates.checks("deps")[0].session == "ok")
        await user.presses("P", "f", "y")
        await user.sees("✕ The room is paused.")

    drive(control_room(two_gates), scenario)
    assert two_gates.turn_count == 2


def test_the_time_to_a_check_is_in_minutes_until_the_last_one(room):
    room.add_agent("ann")
    room.add_gate("triage", agent="ann", every=300)

    async def scenario(user):
        for seconds, text in ((0, " in 5m "), (239, " in 2m "), (31, " 0:30 ")):
            room.loop.elapsed += seconds
            user.app.state.room.wake_listeners()
            await user.waits_until(lambda text=text: re.search(f"triage.*{text}", user.screen))

    drive(control_room(room), scenario)


def test_the_keys_say_so_where_there_is_no_gate_or_no_agent(room):
    async def says(user, key, text):
        await user.presses("3", *key)
        await user.sees(text)

    drive(control_room(room), lambda user: says(user, "b", "There is no gate."))
    room.add_gate("alone")
    drive(control_room(room), lambda user: says(user, "fy", "The gate alone has no agent."))


def test_b_blocks_for_the_chosen_time_and_u_unblocks(two_gates):
    async def scenario(user):
        await user.presses("3", "b", "escape", "b", "2")
        await user.sees("triage is blocked for 4h, until 16:00. A block does not hold the floor")
        await user.presses("1")
        await user.sees("blocked until 16:00")
        await user.presses("3", "u")
        await user.sees("triage is unblocked.")

    drive(control_room(two_gates), scenario)
    assert two_gates.status.gates[0].blocked_until is None


def test_another_processs_checks_appear_live_and_s_hides_the_skips(room):
    room.add_gate("g", max_skip=1)
    site = GateSite(room.config, room.config.gate("g"), room.store)

    async def scenario(user):
        await user.presses("3")
        await user.sees("never checked")
        check.check_gate(site, check.CheckRequest())
        await user.sees("SKIP nothing new", "1 of 1 skips")
        check.check_gate(site, check.CheckRequest())
        await user.sees(
            "12:00 ·■ 12:00", "1 run in 2 checks: max_skip 1", "■ fired  max_skip: the floor"
        )
        await user.presses("s")
        await user.waits_until(lambda: "SKIP" not in user.screen)

    drive(control_room(room), scenario)


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
@pytest.mark.parametrize("keys", [[], ["3", "tab", "up"]], ids=["home", "view"])
def test_a_day_of_two_gates(snap_compare, room, tmp_path, size, keys):
    room.add_agent("claude", "Two jobs fail for one reason: the cache key.", 40, model="sonnet")
    nights = Rule("blocked_window", "blocked_window", start=23 * 3600, end=7 * 3600)
    watch = Rule("changed", paths=("jobs.log",))
    room.add_gate("triage", watch, agent="claude", every=1800, max_skip=24, suppressors=(nights,))
    room.add_gate("deps", Rule("inbox", member="bot"), agent="claude", every=4 * 3600)
    for hours in (1.1, 2, 1, 5, 6, 3.5):
        room.run_for(hours=hours)
        (tmp_path / "jobs.log").write_text(str(hours))
    room.run_for(minutes=35)

    async def scenario(pilot):
        user = User(pilot)
        await user.sees("3 Gates !", "! inbox failed 5×", "a change in jobs.log")
        await user.presses(*keys)
        if keys:
            await user.sees(
                "5 runs in 39 checks: changed 5",
                "7 held back: blocked_window 7",
                "□ held   changed: ",
            )

    assert snap_compare(control_room(room), terminal_size=size, run_before=scenario)
