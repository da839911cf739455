from pathlib import Path

import pytest

from agentroom.engine.config.places import find_places
from tests.support.project import CAT, command_agent, wait_until


def test_status_has_the_contracts_fields_in_the_configs_order(project):
    project.configure(command_agent("zed", "sleep 600"), CAT, command_agent("ann", "true"))
    assert project.status["serving"] is False
    project.serve()
    project.run("pause", "cat")
    project.run("send", "cat", "hi")
    project.run("send", "zed", "hi", "--from", "ci")
    wait_until(lambda: project.json("turns"))
    status = project.status
    assert status["serving"] is True
    assert [(a["name"], a["state"], a["pause_reason"], a["waiting"]) for a in status["agents"]] == [
        ("zed", "running", None, 0),
        ("cat", "paused", "paused by user", 1),
        ("ann", "idle", None, 0),
    ]
    assert {name: (w["used"], w["limit"]) for name, w in status["windows"].items()} == {
        "dispatches": (1, 12),
        "hops": (1, 6),
    }
    assert "  cat  paused, 1 waiting, paused by user\n" in project.run("status").stdout


def test_a_pause_outlasts_the_engine_and_resume_wakes_it(project):
    project.configure(CAT)
    project.run("pause")
    assert "The room is paused." in project.run("send", "cat", "hi").stderr
    project.run("serve", "--until-idle")
    assert project.json("turns") == []
    project.serve()
    project.run("resume")
    assert wait_until(lambda: project.json("inbox"))[0]["body"] == "hi"


def test_stopping_an_idle_agent_says_so(project):
    project.configure(CAT)
    assert "nothing to stop" in project.refuses("stop", "cat", exits=0)


@pytest.mark.parametrize("edit", ["untrusted", "broken", "the user's is broken"])
def test_a_bad_edit_of_the_config_leaves_a_running_room_its_brakes(project, edit):
    project.configure('room.db = "../own.db"', command_agent("Ann", "sleep 600"), CAT)
    good = project.config_file.read_text()
    engine = project.serve()
    project.run("send", "ann", "Go.")
    wait_until(lambda: project.json("turns"))
    users = Path(find_places(str(project.folder), None).user_file)
    users.parent.mkdir(parents=True, exist_ok=True)
    bad = users if edit.startswith("the user") else project.config_file
    bad.write_text(f"{good}# note" if edit == "untrusted" else "[[")

    assert "still runs under its last good config" in project.run("pause", "ann").stderr
    assert project.run("stop", "ann").stdout == "Turn 1 of Ann has ended: cancelled.\n"
    assert "pause the room: agentroom pause" in project.run("pause", "anm", exits=2).stderr
    project.run("pause")
    project.refuses("resume")
    engine.terminate()
    engine.wait()
    assert str(bad) in project.refuses("pause")

    users.write_text("")
    project.config_file.write_text(good)
    status = project.status
    assert (status["paused"], status["agents"][0]["pause_reason"]) == (True, "paused by user")
