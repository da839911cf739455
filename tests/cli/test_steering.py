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
