import subprocess

import pytest

from agentroom.engine.config.remote import Route

ARGS, VARIABLES = ["--allow=Bash(ls *)", "$HOME"], {"RULE": '{"a": "b c"}'}


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("tool", "behaviour"),
    [
        ("ssh", 'shift; exec env -i sh -c "$*"'),
        ("kubectl", 'shift; exec env -i "$@"'),
        ("sudo", 'shift; exec env -i "$@"'),
    ],
)
def test_arguments_and_variables_arrive_whole_on_the_other_side(tmp_path, tool, behaviour, as_text):
    for name, script in [(tool, behaviour), ("cli", 'printf "%s\\n" "$RULE" "$@"')]:
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    words = [f"{tmp_path}/{tool}", "there", f"{tmp_path}/cli"]
    argv = Route(" ".join(words) if as_text else words, "cli").argv(ARGS, VARIABLES)
    assert subprocess.check_output(argv, text=True).splitlines() == [VARIABLES["RULE"], *ARGS]


def test_a_container_is_given_variables_as_options_whatever_its_image_is_called():
    argv = Route(["docker", "run", "-i", "makers/cli"], "cli").argv(["go"], {"A": "b"})
    assert argv == ["docker", "run", "--env=A=b", "-i", "makers/cli", "go"]


def test_a_local_command_is_not_rewritten():
    assert Route(["npx", "cli"], "cli").argv(ARGS, VARIABLES) == ["npx", "cli", *ARGS]


@pytest.mark.parametrize(
    ("command", "interactive"),
    [
        ("ssh -i key host cli", "ssh -t -i key host cli"),
        ("docker exec -i box cli", "docker exec -i -t box cli"),
        ("npx -i cli", "npx -i cli"),
    ],
)
def test_an_interactive_session_gets_a_terminal(command, interactive):
    assert Route(command.split(), "cli").on_a_terminal().argv([], {}) == interactive.split()
