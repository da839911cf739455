import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios

import pytest

from tests.support import panels
from tests.support.model_server import Say, error
from tests.support.panels import ANSWERS
from tests.support.project import (
    AGENTROOM,
    CAT,
    PATIENCE,
    command_agent,
    is_alive,
    python_agent,
    wait_until,
)
from tests.support.samples import HOSTILE_TEXT, TERMINAL_CONTROLS

HANGS = "sleep 600 & echo $! > pid.new; mv pid.new pid; wait"
FUSION = '[fusion]\npanel = ["ann", "bob", "cy"]\njudge = "judy"\nsynthesizer = "syd"'


def judge(function="report_on"):
    found = f"runpy.run_path({panels.__file__!r})[{function!r}]"
    source = f"import runpy, sys; print({found}(sys.stdin.read()))"
    return command_agent("judy", [sys.executable, "-c", source])


def configure(project, fusion=FUSION, **agents):
    usual = {name: command_agent(name, ["printf", "%s", text]) for name, text in ANSWERS.items()}
    usual |= {"judy": judge(), "syd": command_agent("syd", "echo Go ahead.")}
    project.configure("limits.dispatches = 99", *(usual | agents).values(), fusion)


def test_the_answer_alone_goes_to_stdout_and_the_rest_to_stderr(project):
    configure(project)
    done = project.run("fuse", "Is it safe?")
    assert done.stdout == "Go ahead.\n"
    told = [
        "It takes 5 turns, 6 at most.",
        "✓ bob ",
        "✓ judge: judy",
        "total ",
        "Disputed: Does it",
    ]
    assert [text for text in told if text not in done.stderr] == []
    assert "verified" not in done.stderr


def test_the_report_is_markdown_when_piped_and_can_be_shown_again(project):
    configure(project)
    printed = project.run("fuse", "Is it safe?", "--report").stdout
    assert printed.startswith(
        "Go ahead.\n\n## Disputed\n\n- **Does it lock?**\n"
        "  - It does not (2 of 3 agree: ann, bob, likelier)\n"
        "    - “The index is built concurrently.”\n"
        "  - It does (1 of 3: cy)\n"
        "    - “It locks everything” This quote is not in the answer.\n"
        "  - The judge sides with ann. cy overlooks `CONCURRENTLY`.\n\n## Agreed\n"
    )
    assert project.run("fusions", "1").stdout == printed
    assert "## Answer of cy\n\n> It locks" in project.run("fusions", "1", "--answers").stdout
    assert project.run("fusions").stdout.endswith("1 disputed, 1 agreed, 1 risk\n")
    assert "There is no fusion 9." in project.refuses("fusions", "9")


def test_json(project):
    configure(project)
    (fusion,) = project.json("fuse", "Is it safe?")
    assert (fusion["task"], fusion["answer"], fusion["state"]) == (
        "Is it safe?",
        "Go ahead.",
        "done",
    )
    assert [(s["agent"], s["outcome"], s["text"]) for s in fusion["panel"]] == [
        (name, "ok", text) for name, text in ANSWERS.items()
    ]
    assert fusion["report"]["contradictions"][0]["sides"][1] == {
        "by": ["cy"],
        "claim": "It does",
        "quote": "It locks everything",
        "quote_found": False,
    }
    assert [(s["stage"], s["turns"], s["tokens"]) for s in fusion["stages"]][::3] == [
        ("panel", 3, None),
        ("total", 5, None),
    ]
    assert project.json("fusions") == [fusion]


def test_stdin_and_files_go_with_the_task_or_stdin_is_the_task(project):
    project.configure(CAT)
    (project.folder / "a.sql").write_bytes("CREATE é".encode("utf-8-sig"))
    done = project.run("fuse", "Review this", "--file", "a.sql", stdin="+ café\n".encode())
    lines = [line.rpartition(" ")[0] if "<<<" in line else line for line in done.stdout.split("\n")]
    assert lines[:4] == ["Review this", "", "<<<BEGIN FILE a.sql", "CREATE é"]
    assert lines[6:8] == ["<<<BEGIN STDIN", "+ café"]
    assert "nobody checked this answer" in done.stderr
    assert project.run("fuse", stdin=b"Why?").stdout == "Why?\n"


def test_a_silent_stdin_is_said_to_be_waited_for(project):
    project.configure(CAT)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*AGENTROOM, "fuse", "Review"], cwd=project.folder, **pipes) as process:
        assert select.select([process.stderr], [], [], PATIENCE)[0]
        assert process.stderr.readline().startswith(b"Waiting for input")
        assert b"late" in process.communicate(b"late")[0]


def test_with_no_table_it_picks_and_says_whom(project):
    configure(project, fusion="")
    said = project.run("fuse", "Is it safe?", "--synthesizer", "syd").stderr
    assert "Panel: ann, bob, cy. Judge: judy. Synthesizer: syd." in said
    assert "Picked for you" in said


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["x", "--panel", "ann,bbo"], 'No agent is called "bbo". Agents: ann, bob'),
        (["x", "--panel", ","], "expected names"),
        (["x", "--panel", "ann," * 27], "at most 26 seats"),
        (["x", "--file", "gone"], "gone: No such file"),
        (["x", "--file", "/dev/zero"], "over 1 MiB"),
        (["x", "--file", "nul"], "nul: line 1 is not UTF-8 text"),
        ([" ", "--panel", "ann"], "The text is empty"),
    ],
)
def test_bad_input_spends_nothing(project, words, error):
    configure(project)
    (project.folder / "nul").write_text("a\0b")
    assert error in project.run("fuse", *words, exits=2).stderr
    assert project.json("turns") == []


def test_an_unknown_agent_in_the_table_is_named_with_its_place(project):
    project.config_file.write_text(CAT + '[fusion]\npanel = ["cat", "dog"]')
    assert 'fusion.panel: No agent is called "dog"' in project.refuses("trust")


@pytest.mark.parametrize(
    ("last_line", "code"), [("VERDICT: pass", 0), ("VERDICT: fail", 1), ("Hm.", 1)]
)
def test_with_a_verdict_only_a_pass_exits_0(project, last_line, code):
    says = f"grep -q 'VERDICT: fail' && echo 'Well.\n{last_line}'"
    configure(project, syd=command_agent("syd", says))
    assert project.run("fuse", "Fit?", "--verdict", exits=code).stdout == f"Well.\n{last_line}\n"


def test_with_no_answer_the_user_gets_all_that_there_is_and_exit_1(project):
    configure(project, syd=command_agent("syd", "false"))
    done = project.run("fuse", "Is it safe?", exits=1)
    assert done.stdout.startswith("## Disputed")
    assert "## Answer of bob\n\n> Safe enough." in done.stdout
    assert "The synthesizer, syd, failed." in done.stderr
    few = project.run("fuse", "Is it?", "--panel", "ann,syd", "--min-seats", "2", exits=1)
    assert "Only 1 of the 2 seats" in few.stderr
    assert project.run("fuse", "Is it?", "--panel", "syd", exits=1).stdout == ""


def test_no_wait_exits_1_where_it_would_wait(project):
    project.configure("limits.dispatches = 1", CAT)
    project.run("fuse", "one", "--no-wait")
    assert "told not to wait" in project.run("fuse", "two", "--no-wait", exits=1).stderr
    waiting = project.start("fuse", "three")
    wait_until(lambda: "Waiting for the window. Next slot in" in waiting.log.read_text())
    project.run("fusions", "3", "--stop")
    assert (waiting.wait(), len(project.json("turns"))) == (1, 1)


@pytest.mark.parametrize(
    ("number", "state"), [(signal.SIGINT, "cancelled"), (signal.SIGKILL, "interrupted")]
)
def test_ctrl_c_or_a_kill_ends_every_seat_and_keeps_what_has_come_back(project, number, state):
    configure(project, cy=command_agent("cy", HANGS))
    fusing = project.start("fuse", "Is it safe?")
    wait_until(lambda: fusing.log.read_text().count("✓") == 2 and (project.folder / "pid").exists())
    fusing.send_signal(number)
    assert fusing.wait() != 0
    wait_until(lambda: project.json("fusions")[0]["state"] == state)
    assert not is_alive(int((project.folder / "pid").read_text()))
    assert [(seat["outcome"], seat["text"]) for seat in project.json("fusions")[0]["panel"]] == [
        ("ok", ANSWERS["ann"]),
        ("ok", ANSWERS["bob"]),
        (state, None),
    ]
    assert ("> Safe enough." in fusing.log.read_text()) == (state == "cancelled")


def test_a_seat_cannot_send(project):
    project.configure(command_agent("ann", "agentroom send user psst 2>&1; true"))
    assert "(panel) cannot send" in project.run("fuse", "Hi").stdout


def test_what_a_judge_writes_stays_text(project):
    claim = f"<img src=x> [a](b)\n## Ours {HOSTILE_TEXT}"
    report = json.dumps({"agreements": [], "contradictions": [], "risks": [claim]})
    configure(project, judy=python_agent("judy", f"print({report!r})"))
    done = project.run("fuse", "Is it safe?", "--report")
    assert r"- \<img src=x\> \[a\](b) ## Ours" in done.stdout
    assert not set(TERMINAL_CONTROLS) & set(done.stdout + done.stderr)


def test_a_line_of_progress_is_cut_to_the_terminals_width(project, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    configure(project)
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 20))
    subprocess.run(
        [*AGENTROOM, "fuse", "Safe?"], cwd=project.folder, stderr=device, timeout=PATIENCE
    )
    drawn = re.findall(r"\x1b\[2K([^\r\n]*)", os.read(screen, 4096).decode(errors="replace"))
    os.close(screen)
    os.close(device)
    assert (len(drawn[0]), drawn[0][-1]) == (20, "…")


def test_how_often_each_pair_agreed(project):
    configure(project)
    project.run("fuse", "Is it safe?")
    configure(project, judy=judge("agreement_on"))
    for _ in range(4):
        project.run("fuse", "Is it safe?", "--panel", "bob,ann,ann")
    assert project.run("fusions", "--agreement").stdout.splitlines() == [
        "agreed  of points  fusions  with a dispute  pair",
        "  100%      10/10        5               0  ann + bob: no dispute, so one may be enough",
        "  100%        4/4        4               0  ann + ann",
        "    0%        0/1        1               1  ann + cy",
        "    0%        0/1        1               1  bob + cy",
    ]


@pytest.mark.parametrize(
    ("kind", "field"), [("openai", "response_format"), ("anthropic", "output_config")]
)
@pytest.mark.parametrize(
    "refusals", [[], [error(400)], [error(500, {"retry-after": "0"})] * 2], ids=len
)
def test_an_http_judge_is_held_to_the_schema_where_its_server_can(
    project, server, kind, field, refusals
):
    judy = f'[agents.judy]\nkind = "{kind}"\nbase_url = "{server.url}/v1"\nmodel = "m"'
    configure(project, judy=judy)
    server.will_answer(*refusals, Say('{"agreements": [], "contradictions": [], "risks": ["r"]}'))
    assert project.json("fuse", "Is it safe?")[0]["report"]["risks"] == ["r"]
    assert '"enum": ["A", "B", "C"]' in json.dumps(server.received[0].body[field])
    assert (field in server.received[-1].body, len(project.json("turns"))) == (not refusals, 5)
