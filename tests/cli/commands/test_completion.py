import os
import pty
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agentroom.cli.commands.completion import offer_for
from agentroom.cli.table import COMMANDS
from tests.support.project import CAT, PATIENCE, command_agent

CONFIG = ['room.guests = ["ci"]', CAT, command_agent('"クロード"', "cat"), "[gates.triage]"]
# What is typed before Tab, and the words that the line then has.
TYPED = {
    "orchestrate disc": "orchestrate discard",
    "gate check tr": "gate check triage",
    "send ク": "send クロード",
    "send cat --from=us": "send cat --from=user",
    "prune --old": "prune --older-than",
    "fuse --panel cat,c": "fuse --panel cat,cat",
    "orchestrate start --task c": "orchestrate start --task cat:",
    "fuse --file my": "fuse --file my notes.txt",
    "fuse --file=my": "fuse --file=my notes.txt",
    "-C sub": "-C subfolder",
    "--config other.toml ask o": "--config other.toml ask otto",
    "ask cat my": "ask cat my",
    "nonsense my": "nonsense my",
}


@pytest.fixture
def configured(project, monkeypatch):
    project.configure(*CONFIG)
    (project.folder / "other.toml").write_text(command_agent("otto", "cat"))
    (project.folder / "my notes.txt").touch()
    (project.folder / "subfolder").mkdir()
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    return project


def offered(line):
    return list(offer_for(f"agentroom {line}").words)


def test_every_command_and_flag_in_the_table_is_offered():
    for name, command in COMMANDS.items():
        assert name.split()[-1] in offered(name[:-1])
        flags = {each.name for each in command.arguments if each.name.startswith("-")}
        assert {*flags, "-C", "--config", "--agmsg", "--help"} == set(offered(f"{name} -"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("nudge o", ["on", "off"]),
        ("help gate un", ["unblock"]),
        ("connect co", ["codex", "copilot"]),
        ("send ", ["cat", "クロード", "user", "ci", "all"]),
        ("send --wait --thread 3 'c", ["cat", "ci"]),
        ("send cat -- --f", []),
        ("inbox --as ", ["user", "ci"]),
        ("open 3 c", ["cat"]),
        ("gate -C . run ", ["triage"]),
        ("gate run triage -- make --f", []),
        ("pause --config=other.toml ", ["otto"]),
        ("-C subfolder stop ", []),
        ("-C nowhere stop ", []),
        ("send u\\", ["user"]),
    ],
)
def test_an_argument_is_offered_what_it_takes(configured, line, words):
    assert offered(line) == words


def test_names_come_from_the_room_which_is_never_created_and_no_error_shows(configured):
    before = set(Path.home().rglob("*"))
    assert configured.run("__complete", "agentroom send u").stdout == "words\nuser\thuman\n"
    assert set(Path.home().rglob("*")) == before
    configured.run("send", "user", "hi", "--from", "visitor")
    assert offered("send v") == ["visitor"]
    Path(configured.status["db"]).write_text("rubbish" * 99)
    assert offered("send u") == ["user"]
    configured.config_file.write_text(CAT)
    done = configured.run("__complete", "agentroom send c")
    assert (done.stdout, done.stderr) == ("words\n", "")


def after_tab(argv, set_up):
    """Types each line at a real terminal, and has the shell write down the words it ends with."""
    Path("set-up").write_text(f'{set_up}\nnote() {{ shift; echo "$*" >> lines; echo NOTED; }}')
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(
        argv, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )

    def enter(keys):
        os.write(ours, keys.encode())
        shown = b""
        while b"READY" not in shown.partition(b"NOTED")[2]:
            assert select.select([ours], [], [], PATIENCE)[0], shown
            shown += os.read(ours, 4096)

    try:
        enter("PS1=REA''DY; . ./set-up; note first\n")
        for typed in TYPED:
            enter(f"agentroom {typed}\t\x01note \n")
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)
    return [line.rstrip("/") for line in Path("lines").read_text().splitlines()[1:]]


def test_bash(configured):
    lines = after_tab(["bash", "--norc", "-i"], 'eval "$(agentroom completion bash)"')
    assert lines == list(TYPED.values())


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
@pytest.mark.parametrize(
    "set_up",
    [
        'compinit -u; eval "$(agentroom completion zsh)"',
        "agentroom completion zsh > ~/_agentroom; fpath+=(~); compinit -u",
    ],
)
def test_zsh(configured, set_up):
    lines = after_tab(["zsh", "-fi"], f"bindkey -e; autoload compinit; {set_up}")
    assert lines == list(TYPED.values())


@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_fish(configured):
    script = "agentroom completion fish | source; for l in $argv; complete -C$l; echo .; end"
    argv = ["fish", "--no-config", "-c", script, *(f"agentroom {typed}" for typed in TYPED)]
    answers = subprocess.check_output(argv, text=True).split(".\n")
    for (typed, whole), answer in zip(TYPED.items(), answers[:-1], strict=True):
        start, _, token = typed.rpartition(" ")
        word = answer.partition("\t")[0].strip().rstrip("/") or token
        assert f"{start} {word}" == whole
