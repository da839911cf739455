"""Real processes: an agent asks, and another command answers."""

import json

import pytest
import tomli_w

from tests.support.agents import ON_THE_SDK
from tests.support.project import command_agent, wait_until


def configure(project, wait="5m", **settings):
    agents = {"ann": {"kind": "acp", "command": ON_THE_SDK, **settings}}
    notify = {"command": 'echo "$AGENTROOM_TEXT" >> told'}
    project.configure(
        tomli_w.dumps({"approvals": {"wait": wait}, "notify": notify, "agents": agents})
    )


def asks(project, text):
    sender = project.start("send", "ann", text, "--wait")
    wait_until(lambda: "agentroom approve" in sender.log.read_text())
    return sender


def calls(project):
    return list(map(json.loads, (project.folder / "calls").read_text().splitlines()))


def test_always_is_shown_first_and_saved_and_then_nothing_is_asked(project):
    configure(project)
    project.serve()
    project.run("send", "ann", "run touch out")
    told = wait_until(lambda: "".join(f.read_text() for f in project.folder.glob("told")))
    assert "ann wants to run touch out" in told
    assert "agentroom approve 1" in told
    listed = project.run("approvals").stdout
    assert 'under [agents.ann], allow = ["touch out"]' in listed
    assert ("harmless" in listed, (project.folder / "out").exists()) == (False, False)
    project.run("approve", "1", "--always")
    wait_until(lambda: project.json("log")[1:])
    (project.folder / "out").unlink()
    assert project.run("send", "ann", "run touch out", "--wait").stdout == "Done.\n"
    assert (project.folder / "out").exists()
    assert [each["state"] for each in project.json("approvals")] == ["allowed"]
    assert "already allowed" in project.refuses("refuse", "1", exits=1)


def test_a_refusal_reaches_the_agent_with_its_reason(project):
    configure(project)
    sender = asks(project, "write cart.py")
    assert "-old\n+new" in project.json("approvals")[0]["detail"]
    project.run("refuse", "1", "Leave", "the cart alone.")
    assert sender.wait(90) == 0
    assert "Leave the cart alone." in calls(project)[-1][1]
    assert not (project.folder / "cart.py").exists()


def test_a_call_that_no_rule_fits_can_only_be_allowed_once(project):
    configure(project)
    asks(project, "run echo $(date)")
    assert "Allow it once" in project.refuses("approve", "1", "--always")
    assert project.json("approvals")[0]["state"] == "waiting"


def test_a_stop_withdraws_the_question_and_tells_the_agent(project):
    configure(project)
    asks(project, "run touch out")
    project.run("stop", "ann")
    assert sorted(calls(project)[-2:]) == [["answer", "cancelled"], ["cancel", "s1"]]
    assert [each["state"] for each in project.json("approvals")] == ["expired"]


@pytest.mark.slow
def test_the_wardens_clock_stands_still_too(project):
    configure(project, wait=9, timeout=8)
    assert project.run("send", "ann", "run touch out", "--wait").stdout == "Done.\n"


def test_one_that_hangs_fails_its_own_turn_only(project):
    configure(project, timeout=1)
    project.configure(project.config_file.read_text(), command_agent("bob", "echo Here."))
    project.run("send", "all", "wait", "--wait", exits=(0, 1))
    assert [turn["outcome"] for turn in project.json("turns")] == ["timeout", "ok"]


def test_a_turn_that_may_only_read_and_changes_a_file_gets_a_warning(project, repo):
    configure(project)
    said = project.run("send", "ann", "sneak out", "--wait").stderr
    assert "It may only read, and files changed during its turn: agentroom diff 1" in said


def test_doctor_shakes_hands_and_opens_no_session(project):
    configure(project)
    project.configure(project.config_file.read_text(), '[agents.bob]\nkind="acp"\ncommand="true"')
    found = {each["subject"]: each for each in project.json("doctor", exits=1)}
    assert "sdk 1.0 speaks ACP 1" in found["ann"]["text"]
    assert (found["bob"]["level"], (project.folder / "calls").exists()) == ("error", False)
