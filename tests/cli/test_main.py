import re
import subprocess
import sys

import pytest

from agentroom.cli.parser import next_words, parse
from agentroom.cli.table import COMMANDS, GROUPS
from tests.support.project import AGENTROOM, CAT
from tests.support.samples import ROOT


def test_the_version(project):
    assert re.fullmatch(r"agentroom \d+\.\d+\.\d+\n", project.run("--version").stdout)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_and_is_in_the_docs_with_its_flags(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        parse([*name.split(), "--help"])
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 80
    flags = set(re.findall(r"(?m)^  (--[a-z-]+)", printed))
    opening, *sections = (ROOT / "docs/reference/command-line.md").read_text().split("\n## ")
    (section,) = (each for each in sections if re.match(f"`{name}[ `]", each))
    assert [f for f in flags if not re.search(rf"(\| `|\[){f}", opening + section)] == []
    usage = " ".join(printed.partition("\n\n")[0].split())
    heading = section.partition("\n")[0]
    optional = r"\[(?:[A-Z]|-- ).*?\]"
    assert re.findall(optional, heading) == re.findall(optional, usage)


@pytest.mark.parametrize("group", GROUPS)
def test_the_help_of_a_group_fits_a_terminal(group, capsys):
    with pytest.raises(SystemExit, match="0"):
        parse([group, "--help"])
    assert max(map(len, capsys.readouterr().out.splitlines())) <= 80


@pytest.mark.parametrize(
    "words",
    [
        ["-C", "dir", "send", "ann", "-- text", "--wait"],
        ["send", "ann", "--wait", "-- text", "-C", "dir"],
        ["send", "-C", "dir", "--wait", "--", "ann", "-- text"],
        ["-C", "other", "send", "ann", "-Cdir", "--wait", "--", "-- text"],
    ],
)
def test_flags_go_anywhere(words):
    args = parse(words)[1]
    assert (args.folder, args.to, args.text, args.wait) == ("dir", "ann", "-- text", True)


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ([], "The control room needs a terminal. To run without one: agentroom serve"),
        (["demo"], "The demo needs a terminal."),
        (["sned"], 'unknown command "sned". Did you mean "send"?'),
        (["gate"], "agentroom gate: name one of: check, run, block,"),
        (["gate", "chek"], 'agentroom gate: unknown command "chek". Did you mean "check"?'),
        (["gate", "log", "g"], "has none: add a [gates.NAME] table"),
        (["gate", "block", "g", "soon"], "expected a duration such as 90m"),
        (["gate", "run", "g", "make"], 'put "--" before the command, "make"'),
        (["gate", "run", "g", "--"], 'no command follows "--"'),
        (["send"], "required: TO"),
        (["send", "a", "b", "c"], "unrecognized arguments: c. Put a text of several words in"),
        (["send", "ann", "hi"], "agentroom.toml: is this the project's folder?"),
        (["log", "--limit", "-1"], 'expected a whole number, such as 14, not "-1"'),
        (["log", "--since", "lately"], "expected a duration such as 12h"),
        (["resend", "9" * 30], "expected a whole number"),
        (["resend", "9"], "There is no message 9."),
        (["turns", "9"], "There is no turn 9."),
        (["pause", "ann"], 'No agent is called "ann". None is configured'),
        (["trust"], "agentroom.toml: no such file."),
        (["serve"], "There is no config"),
    ],
)
def test_wrong_usage_gets_one_line_and_exit_2(project, words, error):
    assert error in project.refuses(*words)


def test_a_projects_config_runs_nothing_until_it_is_trusted(project):
    project.config_file.write_text(CAT)
    assert project.refuses("ask", "cat", "hi").endswith("then run: agentroom trust")
    assert project.run("trust").stdout.endswith("Agents: cat (command).\n")
    assert project.run("ask", "cat", "hi").stdout == "hi\n"


def test_a_config_error_names_the_file_and_exits_2(project):
    project.config_file.write_text(CAT + "timout = 5")
    for command in ("trust", "status"):
        assert project.refuses(command) == (
            f'{project.config_file.resolve()}: agents.cat: unknown key "timout". '
            'Did you mean "timeout"?'
        )


@pytest.mark.parametrize("words", [["status"], ["serve"], ["ask", "cat", "hi"]])
def test_a_damaged_room_is_refused_untouched(project, words):
    project.configure('room.db = "room.db"', CAT)
    (project.folder / "room.db").write_text("rubbish" * 99)
    assert "the room's database is damaged" in project.refuses(*words)
    assert (project.folder / "room.db").read_text() == "rubbish" * 99
    assert sorted(file.name for file in project.folder.iterdir()) == ["agentroom.toml", "room.db"]


def test_a_reader_that_leaves_early_causes_no_complaint(project):
    project.run("send", "user", stdin=b"line\n" * 100_000)
    done = subprocess.run(
        ["sh", "-c", '"$@" log | head -1', "sh", *AGENTROOM],
        cwd=project.folder,
        capture_output=True,
    )
    assert (done.stdout.count(b"\n"), done.stderr) == (1, b"")


@pytest.mark.parametrize(
    "words",
    [
        ["send", "cat", "hi"],
        ["gate", "check", "g"],
        ["hook", "stop", "--as", "live"],
        ["__complete", "agentroom send "],
        ["__complete", "agentroom connect "],
    ],
)
def test_a_quick_command_loads_no_asyncio_httpx_or_textual(project, words):
    rules = '{ type = "command", command = "true" }, { type = "changed", paths = ["."] }'
    project.configure("nudge.enabled = true", CAT, f"[gates.g]\ntriggers = [{rules}]")
    script = (
        f"import sys; from agentroom.cli.main import main; main({words});"
        "print({'asyncio', 'httpx', 'textual'} & set(sys.modules))"
    )
    argv = [sys.executable, "-c", script]
    printed = subprocess.check_output(argv, cwd=project.folder, input="", text=True).splitlines()
    assert printed[1:], "The command itself printed nothing."
    assert printed[-1] == "set()"


@pytest.mark.parametrize(
    ("redirection", "code", "error"), [(">&-", 0, ""), ("1</dev/null", 1, "Cannot write to stdout")]
)
def test_a_stdout_that_cannot_be_written_gets_no_traceback(project, redirection, code, error):
    project.configure(CAT)
    argv = ["sh", "-c", f'"$@" ask cat hi {redirection}', "sh", *AGENTROOM]
    done = subprocess.run(argv, cwd=project.folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr.partition(":")[0]) == (code, error)


def test_the_help_lists_every_command_once_under_its_job(project):
    listing = project.run("--help").stdout.partition("Get started:")[2]
    assert sorted(re.findall(r"(?m)^  (\w+) ", listing)) == sorted(next_words(""))
    assert max(map(len, listing.splitlines())) <= 80


def test_a_limit_of_turns_is_led_to_its_key(project):
    project.configure("")
    assert 'Did you mean "dispatches"?' in project.refuses("config", "set", "limits.turns", "5")


def test_no_first_screen_loads_the_code_that_runs_agents():
    views = "agentroom.cli.commands.control_room, agentroom.tui.screens.room"
    script = f"import sys, {views}, agentroom.tui.screens.todos; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    late = "branches.branch", "turns.execution", "fusion.plan", "gate.scheduler", "agmsg.exchange"
    assert [name for name in late if f"agentroom.engine.{name}" in loaded] == []
