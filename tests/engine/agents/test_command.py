import os

import pytest

from tests.support.agents import run_agent
from tests.support.samples import HOSTILE_TEXT


@pytest.mark.parametrize(
    "command", [("cat",), "cat | cat", ("cat", "{prompt_file}"), "cat {prompt_file} -"]
)
def test_the_prompt_arrives_exactly_and_runs_nothing(tmp_path, command):
    assert run_agent("command", HOSTILE_TEXT, command=command, cwd=tmp_path).reply == HOSTILE_TEXT
    assert not (tmp_path / "pwned").exists()


def test_the_prompt_file_is_removed_afterwards():
    path = run_agent("command", command="test -s {prompt_file} && printf %s {prompt_file}").reply
    assert path.endswith("prompt.txt")
    assert not os.path.exists(path)


@pytest.mark.parametrize("command", [("printf", "%s|"), "printf '%s|'"])
def test_args_follow_the_command_as_they_are(command):
    assert run_agent("command", command=command, args=("$HOME", "a b")).reply == "$HOME|a b|"


def test_it_runs_in_its_folder_and_pwd_says_so(tmp_path):
    (tmp_path / "here").touch()
    assert "here" in run_agent("command", command=("ls",), cwd=tmp_path).reply
    assert run_agent("command", command=("printenv", "PWD"), cwd=tmp_path).reply == f"{tmp_path}\n"


def test_invalid_utf8_is_replaced_and_a_character_split_between_writes_is_not():
    command = r"printf 'a\377 \346\227'; sleep 0.05; printf '\245 \346'"
    assert run_agent("command", command=command).reply == "a\ufffd 日 \ufffd"


def test_a_large_prompt_harms_no_agent_that_ignores_it_or_streams_it_back():
    prompt = "x" * 2**20
    assert run_agent("command", prompt, command="echo ignored").reply == "ignored\n"
    assert run_agent("command", prompt, command=("cat",)).reply == prompt


def test_a_pipeline_ends_quietly_as_it_does_in_a_shell():
    ran = run_agent("command", command="yes | head -1")
    assert (ran.reply, ran.trace.stderr) == ("y\n", "")


@pytest.mark.parametrize(
    ("command", "kind", "text"),
    [
        (("no-such-bot",), "not_installed", '"no-such-bot" was not found. Install it, or correct'),
        ("no-such-bot", "not_installed", "It exited with code 127: "),
        (("/etc/passwd",), "crash", '"/etc/passwd" cannot be started: Permission denied.'),
        ("echo half; echo a >&2; echo boom >&2; exit 3", "crash", "It exited with code 3: boom"),
        ("kill -9 $$", "crash", "It was ended by signal 9"),
        (("yes",), "crash", "It wrote more than 64 MiB"),
        ("yes >&2", "crash", "It wrote more than 64 MiB"),
    ],
)
def test_a_failure_says_what_happened(command, kind, text):
    failure = run_agent("command", command=command).failure
    assert (failure.kind, failure.text[: len(text)]) == (kind, text)


def test_a_missing_folder_is_not_mistaken_for_a_missing_program(tmp_path):
    failure = run_agent("command", command=("cat",), cwd=tmp_path / "gone").failure
    assert failure.text.endswith("gone does not exist. Correct agents.ann.cwd.")
