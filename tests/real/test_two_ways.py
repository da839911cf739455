"""Approvals and redirects, with each real CLI."""

import json
import sys
import threading

import psutil
import pytest

from tests.real.vendors import VENDORS, calling, send, sent_to_model
from tests.support.model_server import Say, error
from tests.support.project import is_alive, wait_until

OVER_ACP = ["gemini-acp", "copilot-acp", "opencode-acp"]
RUN = "sh test.sh"
WAITS = {"approvals": {"wait": "5m"}}

each_that_asks = pytest.mark.parametrize("kind", ["claude", *OVER_ACP])


@pytest.fixture(autouse=True)
def script(project):
    (project.folder / "test.sh").write_text("touch tested")


def question(project):
    """Starts a task, and waits until it asks."""
    sender = project.start("send", "ann", "Go.", "--wait")
    wait_until(lambda: project.json("approvals") or sender.poll() is not None)
    (asked,) = project.json("approvals")
    assert asked["state"] == "waiting"
    return sender, asked


def has_run(project):
    return (project.folder / "tested").exists()


@each_that_asks
def test_a_command_waits_and_runs_after_a_yes_from_another_process(agent, project, server, kind):
    vendor = agent(kind, WAITS)
    server.will_answer(*calling(vendor.shell("sh test.sh")))
    sender, asked = question(project)
    assert (asked["subject"], has_run(project)) == ("sh test.sh", False)
    project.run("approve", asked["id"])
    assert (sender.wait(90), has_run(project)) == (0, True)
    assert project.json("log")[-1]["body"] == "Done."


@each_that_asks
def test_a_refused_turn_goes_on_and_hears_the_reason(agent, project, server, kind):
    vendor = agent(kind, WAITS)
    server.will_answer(*calling(vendor.shell("sh test.sh")))
    sender, asked = question(project)
    project.run("refuse", asked["id"], "Use the Makefile.")
    assert (sender.wait(90), has_run(project)) == (0, False)
    assert "Use the Makefile." in sent_to_model(server)
    assert project.json("log")[-1]["body"] == "Done."


@each_that_asks
def test_a_wait_runs_out_and_the_turn_goes_on(agent, project, server, kind):
    vendor = agent(kind, {"approvals": {"wait": 1}})
    server.will_answer(*calling(vendor.shell("sh test.sh")))
    assert (send(project).stdout, has_run(project)) == ("Done.\n", False)
    assert [each["state"] for each in project.json("approvals")] == ["expired"]


@each_that_asks
def test_a_kill_with_a_question_open_leaves_no_process_and_runs_nothing(
    agent, project, server, kind
):
    vendor = agent(kind, WAITS)
    server.will_answer(*calling(vendor.shell("sh test.sh")))
    sender, asked = question(project)
    tree = [process.pid for process in psutil.Process(sender.pid).children(recursive=True)]
    sender.kill()
    wait_until(lambda: not any(map(is_alive, tree)))
    assert "already expired" in project.refuses("approve", asked["id"], exits=1)
    assert not has_run(project)


@each_that_asks
def test_an_agent_that_only_reads_asks_for_its_first_edit_and_shows_it(
    agent, project, server, kind
):
    vendor = agent(kind, WAITS)
    server.will_answer(*calling(*(vendor.write(f"{project.folder}/{name}") for name in "ab")))
    sender, asked = question(project)
    assert "+hi" in asked["detail"].splitlines()
    project.run("approve", asked["id"], "--always")
    assert sender.wait(90) == 0
    assert [(project.folder / name).read_text() for name in "ab"] == ["hi\n"] * 2
    assert 'access = "edit"' in project.config_file.read_text()


@each_that_asks
def test_what_is_allowed_passes_unasked_but_not_in_a_chain(agent, project, server, kind):
    vendor = agent(kind, WAITS, allow=["sh test.sh"])
    server.will_answer(*calling(*map(vendor.shell, ["sh test.sh", "sh test.sh && sh other.sh"])))
    _, asked = question(project)
    assert (asked["subject"], has_run(project)) == ("sh test.sh && sh other.sh", True)
    assert asked["always"]["allow"] == ["sh other.sh"]
    project.run("stop", "ann")


@pytest.mark.parametrize("kind", [*VENDORS, *OVER_ACP])
def test_a_redirect_reaches_the_model_once_and_in_the_same_session(agent, project, server, kind):
    vendor = agent(kind, access="full")
    (project.folder / "nap.sh").write_text("touch napping; until test -e wake; do sleep 0.1; done")
    server.will_answer(*calling(vendor.shell("sh nap.sh")))
    project.serve()
    project.run("send", "ann", "Paint it red.")
    wait_until((project.folder / "napping").exists)
    project.run("send", "ann", "No, blue.", "--now")
    wait_until(lambda: project.json("log")[1]["state"] != "waiting")
    (project.folder / "wake").touch()
    wait_until(lambda: project.json("log")[2:])
    assert [(each["body"], each["state"]) for each in project.json("log")[:2]] == [
        ("Paint it red.", "done"),
        ("No, blue.", "done"),
    ]
    assert (sent_to_model(server).count("No, blue."), "Paint it red." in sent_to_model(server)) == (
        1,
        True,
    )
    turns = project.json("turns")
    assert [t["outcome"] for t in turns] == (["ok"] if kind == "claude" else ["cancelled", "ok"])
    assert len({turn["session_id"] for turn in turns}) == 1


def test_a_redirect_during_claudes_last_call_gets_the_reply(agent, project, server):
    agent("claude")
    has_come = threading.Event()
    server.will_answer(lambda _: has_come.wait(90) and Say("It is red."), Say("It is blue."))
    sender = project.start("send", "ann", "Paint it red.", "--wait")
    wait_until(lambda: server.received)
    project.run("send", "ann", "No, blue.", "--now")
    wait_until(lambda: project.json("log")[1]["state"] == "done")
    has_come.set()
    assert sender.wait(90) == 0
    assert project.json("log")[-1]["body"] == "It is blue."


def say_yes(project, server, denied, then, *options):
    """Allows the calls that a turn was denied. Returns how the next turn's calls have ended."""
    server.will_answer(*calling(*denied), *calling(*then))
    send(project)
    assert [each["state"] for each in project.json("turns", 1)[0]["tools"]] == ["denied"] * len(
        denied
    )
    for each in project.json("approvals"):
        project.run("approve", each["id"], *options)
    project.run("serve", "--until-idle")
    assert len({turn["session_id"] for turn in project.json("turns")}) == 1
    return [each["state"] for each in project.json("turns", 2)[0]["tools"]]


@pytest.mark.parametrize("access", ["read", "edit"])
@pytest.mark.parametrize("kind", ["claude", "gemini", "copilot", "opencode"])
def test_a_single_yes_allows_the_denied_call_and_nothing_like_it(
    agent, repo, project, server, kind, access
):
    vendor = agent(kind, access=access)
    asked = [vendor.shell(f"{RUN} > out.txt"), vendor.shell(f"{RUN} a 2>&1 && {RUN} b")]
    others = [vendor.shell(f"{RUN} {end}") for end in ("> other.txt", "a more", "a; sh -c :")]
    if access == "read":
        asked.append(vendor.write(f"{project.folder}/a.txt"))
        others += [vendor.write(f"{project.folder}/b.txt"), vendor.shell("git branch new")]
        others.append(vendor.shell("grep -r touch ."))
    states = say_yes(project, server, asked, [*others, *asked])
    assert states == ["denied"] * len(others) + ["ok"] * len(asked)
    assert (project.folder / "out.txt").exists()


@pytest.mark.parametrize("kind", ["claude", "gemini", "copilot", "opencode"])
def test_always_for_a_dry_run_allows_no_deletion(agent, repo, project, server, kind):
    repo.commit({".gitignore": ".env"})
    (project.folder / ".env").write_text("A=1")
    vendor = agent(kind, access="edit")
    dry, *others = (f"git clean {end}" for end in ("-n", "-fdx", "-n --no-dry-run -fdx"))
    then = [*map(vendor.shell, [*others, dry])]
    assert say_yes(project, server, then[-1:], then, "--always") == ["denied", "denied", "ok"]
    assert 'allow = ["git clean -n"]' in project.config_file.read_text()
    server.will_answer(*calling(*map(vendor.shell, [f"{dry} && git clean -fdx", f"{dry}; {dry}"])))
    send(project)
    assert [each["state"] for each in project.json("turns", 3)[0]["tools"]] == ["denied", "ok"]
    assert (project.folder / ".env").exists()


def test_codex_takes_no_single_yes_and_goes_on_after_always(agent, project, server):
    call = agent("codex").write("tested")
    server.will_answer(*calling(call), *calling(call))
    send(project)
    assert "cannot be told to allow only this call" in project.refuses("approve", 1)
    project.run("approve", 1, "--always")
    project.run("serve", "--until-idle")
    assert has_run(project)


def test_that_a_codex_which_only_reads_cannot_run_pytest_is_shown(agent, project, server):
    vendor = agent("codex")
    server.will_answer(*calling(vendor.shell(f"{sys.executable} -m pytest -q")))
    assert 'pytest -q. To allow it: under [agents.ann], access = "edit"' in send(project).stderr


@pytest.mark.parametrize("kind", OVER_ACP)
def test_over_acp_a_thread_keeps_its_session_and_a_slash_is_no_command(
    agent, project, server, kind
):
    agent(kind)
    assert (project.json("doctor")[-1]["level"], server.received) == ("ok", [])
    server.will_answer(
        lambda sent: Say("Second." if "/init" in json.dumps(sent.body) else "First.")
    )
    assert [send(project, text).stdout for text in ("Go.", "/init")] == ["First.\n", "Second.\n"]
    first, second = project.json("turns")
    assert first["session_id"] == second["session_id"] is not None
    assert [(turn["input_tokens"], turn["output_tokens"]) for turn in (first, second)] == [
        (100, 20)
    ] * 2


@pytest.mark.parametrize("kind", OVER_ACP)
def test_over_acp_a_401_is_a_failure_and_no_reply(agent, project, server, kind):
    agent(kind)
    server.will_answer(error(401, message="Incorrect API key provided", code=401))
    send(project, exits=1)
    assert [turn["failure"] for turn in project.json("turns")] == ["login"]
