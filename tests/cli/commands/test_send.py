import os
import re
import subprocess

import pytest

from tests.support.project import AGENTROOM, CAT, command_agent
from tests.support.samples import HOSTILE_TEXT, TERMINAL_CONTROLS

ISO_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z"


def test_send_posts_and_says_that_nothing_serves(project):
    project.configure(CAT)
    done = project.run("send", "cat", "hi")
    assert done.stdout == "Sent user → cat in thread #1, as id 1.\n"
    assert "agentroom serve" in done.stderr


def test_send_prints_the_contracts_fields(project):
    project.configure(CAT)
    (sent,) = project.json("send", "CAT", "--from", "ci", stdin=b"from stdin\n")
    assert re.fullmatch(ISO_TIME, sent["at"])
    assert (
        sent.items()
        >= {
            "id": 1,
            "thread": 1,
            "from": "ci",
            "to": "cat",
            "body": "from stdin\n",
            "state": "waiting",
            "reason": None,
            "written_by": None,
            "handled_by": None,
            "verdict": None,
        }.items()
    )


def test_a_thread_is_chosen_by_number_or_continued(project):
    project.configure(CAT)
    choices = [["--continue"], [], ["--continue"], ["--thread", "#1"]]
    assert [project.json("send", "cat", "hi", *c)[0]["thread"] for c in choices] == [1, 2, 2, 1]
    assert "Give one of them" in project.refuses("send", "cat", "hi", "--thread", 1, "--continue")


@pytest.mark.parametrize(
    ("to", "stdin", "error"),
    [
        ("cta", b"hi", 'No member is called "cta". Members: cat, user.'),
        ("cat", b"", "The text is empty."),
        ("cat", b"caf\xe9", "stdin: line 1 is not UTF-8 text."),
        pytest.param("cat", b"x" * (2**20 + 1), "The text on stdin is over 1 MiB.", id="large"),
    ],
)
def test_a_bad_message_exits_2_and_posts_nothing(project, to, stdin, error):
    project.configure(CAT)
    assert project.refuses("send", to, stdin=stdin).startswith(error)
    assert project.json("log") == []


def test_hostile_text_is_stored_and_delivered_exactly_and_does_nothing(project):
    project.configure(CAT, command_agent("fails", "cat >&2; exit 1", raw=True))
    assert project.run("send", "cat", HOSTILE_TEXT, "--wait").stdout == HOSTILE_TEXT + "\n"
    assert [message["body"] for message in project.json("log")] == [HOSTILE_TEXT] * 2
    project.run("send", "fails", HOSTILE_TEXT + TERMINAL_CONTROLS)
    for words in (
        ["serve", "--until-idle"],
        ["log"],
        ["drops"],
        ["inbox"],
        ["turns"],
        ["turns", 2],
    ):
        done = project.run(*words)
        assert "日本語 🎉" in done.stdout + done.stderr
        assert not set(TERMINAL_CONTROLS) & set(done.stdout + done.stderr)
    assert not (project.folder / "pwned").exists()


def test_inbox_gives_a_guest_its_mail_once(project):
    project.configure(CAT)
    project.run("send", "cat", "ping", "--from", "ci")
    project.run("serve", "--until-idle")
    assert [(m["body"], m["state"]) for m in project.json("inbox", "--as", "ci")] == [
        ("ping", "done")
    ]
    assert project.run("inbox", "--as", "ci").stderr == "No new mail for ci.\n"


def test_inbox_tells_a_guest_of_a_refusal_without_handing_it_over(project):
    project.configure('limits.hops = 0\nroom.guests = ["ping", "pong"]')
    project.run("send", "pong", "the ball", "--from", "ping")
    assert project.refuses("inbox", "--as", "pong", exits=0).startswith("ping → pong (hop_window)")


def test_a_drop_names_the_command_that_resends_it(project):
    project.configure(command_agent("flaky", "test -e mended && echo fine"))
    assert project.refuses("send", "flaky", "hi", "--wait", exits=1).endswith("agentroom resend 1")
    (project.folder / "mended").touch()
    assert project.json("resend", 1)[0]["thread"] == 1
    project.run("serve", "--until-idle")
    assert project.json("log")[-1]["body"] == "fine"
    assert "Resent as id 2." in project.run("drops").stdout


def test_a_reader_that_leaves_loses_no_mail_in_silence(project):
    project.configure('room.guests = ["ci"]')
    for body in ("one", "two"):
        project.run("send", "ci", body)
    nobody, pipe = os.pipe()
    os.close(nobody)
    argv = [*AGENTROOM, "inbox", "--as", "ci"]
    done = subprocess.run(argv, cwd=project.folder, stdout=pipe, stderr=subprocess.PIPE)
    os.close(pipe)
    assert (done.returncode, b"Message 1 was fetched" in done.stderr) == (1, True)
    assert [message["body"] for message in project.json("inbox", "--as", "ci")] == ["two"]


def test_a_dash_stands_for_stdin(project):
    project.configure(CAT)
    assert project.run("send", "cat", "-", "--wait", stdin=b"piped").stdout == "piped\n"


def test_several_drops_are_resent_together_or_not_at_all(project):
    project.configure("limits.daily_turns = 0", CAT)
    for text in "abc":
        project.run("send", "cat", text, "--wait", exits=1)
    assert "no message 9" in project.refuses("resend", 1, 9)
    assert "--all" in project.refuses("resend")
    assert [sent["resend_of"] for sent in project.json("resend", 1, 2)] == [1, 2]
    assert [sent["resend_of"] for sent in project.json("resend", "--all")] == [3]


@pytest.mark.parametrize("hard_limit", [False, True])
def test_many_agents_under_a_low_limit_of_files_run_or_say_why(project, hard_limit):
    agents = (command_agent(f"a{number}", "sleep 2") for number in range(12))
    project.configure(*agents)
    limit = f'ulimit {"" if hard_limit else "-S"} -n 36; exec "$@"'
    argv = ["sh", "-c", limit, "sh", *AGENTROOM, "send", "all", "Go.", "--wait"]
    subprocess.run(argv, cwd=project.folder, capture_output=True, timeout=90)
    errors = [turn["error"] for turn in project.json("turns") if turn["error"]]
    assert (bool(errors), all("ulimit -n" in error for error in errors)) == (hard_limit, True)
