import json

from tests.support.model_server import chat
from tests.support.project import CAT, command_agent, wait_until

LOOP = command_agent("ann", "echo @bob again") + command_agent("bob", "echo @ann again")


def notify(command):
    return f"[notify]\ncommand = {json.dumps(command)}"


def test_the_report_has_what_needs_you_and_then_each_thread_and_job(project, server):
    server.will_answer(chat("Fine."))
    paid = f'[agents.paid]\nkind = "openai"\nbase_url = "{server.url}/v1"\nmodel = "m"'
    project.configure(LOOP, paid, "price = { input = 1000, output = 0 }", "[gates.g]")
    project.run("send", "ann", "Begin.", "--wait")
    project.run("send", "paid", "Well?", "--wait")
    project.run("ask", "paid", "Sure?")
    project.run("fuse", "Is it safe?", "--panel", "paid")
    project.run("gate", "run", "g", "--", "true")
    project.run("gate", "check", "g")
    (report,) = project.json("report", "--since", "12h")
    assert [(w["kind"], w["outcome"], w["turns"], w["cost_usd"]) for w in report["work"]] == [
        ("thread", "answered", 3, None),
        ("thread", "answered", 1, 0.1),
        ("ask", "ok", 1, 0.1),
        ("fusion", "one answer, unchecked", 1, 0.1),
        ("gate", "ok", 0, None),
    ]
    assert [(need["kind"], need["thread"]) for need in report["needs"]] == []
    assert [(a["name"], a["turns"]) for a in report["agents"]] == [
        ("paid", 3),
        ("ann", 2),
        ("bob", 1),
    ]
    assert [tuple(each.values()) for each in report["refused"]] == [
        ("guard", "echo", 1),
        ("g", "skipped", 1),
    ]
    text = project.run("report").stdout
    assert text.index("Nothing needs you") < text.index("$0.10  user: Well?")
    assert "No thread or job." in project.run("report", "--since", "2999-01-01").stdout


def test_needs_names_the_command_for_each_and_clears_what_was_only_to_be_seen(project):
    project.configure(CAT)
    project.run("send", "user", "Built.", "--from", "ci")
    project.run("pause", "cat")
    assert project.run("needs").stdout.splitlines()[1::2] == [
        "    agentroom resume cat",
        "    agentroom log --thread 1",
    ]
    assert [need["kind"] for need in project.json("needs", "--clear")] == ["pause"]


def test_log_searches(project):
    for body in ("決済が二重", "other"):
        project.run("send", "user", body, "--from", "ci")
    assert [m["body"] for m in project.json("log", "--search", "from:ci 二重")] == ["決済が二重"]
    assert "is: takes waiting" in project.refuses("log", "--search", "is:x")


def test_notify_is_told_once_of_each_need_and_of_nothing_else(project):
    project.configure(CAT, notify('{ echo "$AGENTROOM_TITLE"; cat; } >> told'))
    project.run("pause", "cat")
    project.run("serve", "--until-idle")
    project.run("resume", "cat")
    project.run("send", "cat", "$(touch pwned)\x1b[2J")
    for _ in range(2):
        project.run("serve", "--until-idle")
    assert (project.folder / "told").read_text() == (
        "agentroom, shop: last word\nlast word in #1: cat → user: $(touch pwned)␛[2J\n"
    )


def test_a_notify_command_that_fails_is_logged_and_tried_again(project):
    project.configure(CAT, notify("[ -e online ] || { echo no route; exit 7; }; cat > told"))
    project.run("send", "cat", "hello")
    assert "the command exited 7" in project.run("serve", "--until-idle").stderr
    (project.folder / "online").touch()
    project.serve()
    wait_until(lambda: (project.folder / "told").exists())


def test_doctor_checks_the_keys_and_the_themes(project, tmp_path):
    (themes := tmp_path / "home" / ".config" / "agentroom" / "themes").mkdir(parents=True)
    (themes / "mine.toml").write_text('text = "white"')
    project.configure(CAT, '[keys]\npause = "m"')
    printed = project.run("doctor", exits=1).stdout
    assert 'keys.pause: "m" is also the key of write.' in printed
    assert "mine.toml: text: expected a colour" in printed
