"""Every later release opens the rooms, configs and gate states of the earlier ones."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from agentroom.engine.attention import needs
from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import find_places
from agentroom.engine.gate.check import CheckRequest, check_gate
from agentroom.engine.gate.rules.context import GateSite
from agentroom.engine.store.migrations import MIGRATIONS
from agentroom.engine.store.room import Room
from agentroom.tui.keys import Keymap
from tests.promises.kept_rooms import CONFIGS, RELEASED, ROOMS, load, restore, shown
from tests.support.project import CAT

each_room = pytest.mark.parametrize("kept", ROOMS, ids=lambda path: path.name)


def without_additions(now, then):
    """Later releases may add fields."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_additions(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def test_a_room_of_the_present_format_is_kept():
    assert ROOMS[-1].name == f"room-{len(MIGRATIONS)}", "Run: python -m tests.promises.kept_rooms"


def test_a_room_of_the_first_format_opens_whole_and_goes_on(project):
    with closing(sqlite3.connect(project.folder / "room.db")) as file:
        file.executescript((RELEASED / "room-1.sql").read_text())
    project.configure('room.db = "room.db"', CAT, "[gates.g]")
    assert [(m["from"], m["body"], m["state"]) for m in shown(project, "log")] == [
        ("user", "hello", "done"),
        ("cat", "hello", "done"),
        ("user", "hello", "dropped"),
        ("ci", "later", "waiting"),
    ]
    assert [turn["outcome"] for turn in shown(project, "turns")] == ["ok", "failed", "ok"]
    assert shown(project, "status")[0]["agents"][0]["state"] == "paused"

    project.run("gate", "check", "g", exits=1)
    project.run("resume", "cat")
    project.run("serve", "--until-idle")
    assert shown(project, "turns")[-1]["id"] == 4


@each_room
def test_a_kept_room_shows_all_that_it_showed_and_goes_on(project, kept):
    before = restore(project, kept)
    for command, then in before.items():
        assert without_additions(shown(project, command), then) == then, command

    project.run("resume", "cat")
    project.run("serve", "--until-idle")
    (turn,) = shown(project, "turns")[len(before["turns"]) :]
    (reply,) = shown(project, "log")[len(before["log --verbose"]) :]
    assert (reply["body"], reply["written_by"]) == ("Later.", turn["id"])
    assert "For the guest." in [mail["body"] for mail in shown(project, "inbox --as ci")]


@each_room
def test_a_kept_gate_state_keeps_its_block_its_counts_and_its_marks(project, kept):
    restore(project, kept)
    project.run("resume", "cat")
    config = load_config(find_places(str(project.folder), None))
    gate, state_file = config.gate("triage"), project.folder.parent / "triage.json"
    then = json.loads(state_file.read_text())
    block_ends = datetime.fromisoformat(then["blocked_until"]).timestamp()

    def check_at(time):
        with closing(Room(config.db, lambda: time)) as room:
            checked = check_gate(GateSite(config, gate, room), CheckRequest())
        assert checked.warning is None
        return checked.check

    assert check_at(block_ends - 1).decision == "skip"
    then |= {"skips_in_a_row": 3, "rule_failures": {"missing": 4}}
    assert without_additions(json.loads(state_file.read_text()), then) == then
    assert then["pending_changes"]["news"] in check_at(block_ends + 1).summary


@pytest.mark.parametrize("kept", CONFIGS, ids=lambda path: path.stem)
def test_a_kept_config_loads(project, kept):
    config = load(project, kept)
    assert (config.limits.window, config.agent("claude").timeout) == (600, 5400)
    assert config.gate("triage").schedule == "every 5m"
    assert Keymap(config.keys).shown("pause") == ["ctrl+s"]


@each_room
def test_a_kept_room_still_knows_its_denial_and_that_a_human_paused_its_agent(project, kept):
    restore(project, kept)
    config = load_config(find_places(str(project.folder), None))
    with closing(Room(config.db)) as room:
        by_kind = {need.kind: need for need in room.read(needs.current, config)}
    assert by_kind["denial"].text.startswith("recorded: Write ")
    assert not by_kind["pause"].is_news
