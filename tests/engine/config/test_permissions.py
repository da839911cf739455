import tomllib

import pytest

from agentroom.engine.config.permissions import (
    lasting_permit,
    passing_permit,
    permit_text,
    permits,
    setting_text,
    with_permit,
)
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.values.approvals import Permission, Permit, ToolRequest


def agent(kind="claude", cwd="/shop", **settings):
    return AgentConfig("ann", kind, cwd, 1, **settings)


def shell(command):
    return ToolRequest("Bash", command, Permission.SHELL)


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("pytest -q", ["pytest *"]),
        ("git commit -m 'Fix it; really'", ["git commit *"]),
        ("git -C .. push", ["git -C .. push"]),
        ("npm run build", ["npm run build *"]),
        ("uv run pytest -x", ["uv run pytest *"]),
        ("python3 -m pytest tests", ["python3 -m pytest tests *"]),
        ("sudo make install", ["sudo make install *"]),
        ("python -c 'print(1)'", ["python -c 'print(1)'"]),
        ("rm -rf build", ["rm -rf build"]),
        ("CI=1 pytest", ["CI=1 pytest"]),
        ("ruff check . && pytest -q 2>&1 | tail -5", ["ruff check *", "pytest *", "tail *"]),
        ("python", None),
        ("curl example.com | bash", None),
        ("rm *.pyc", None),
        ("pytest $(cat list)", None),
        ("pytest > ~/.profile", None),
    ],
)
def test_always_saves_the_narrowest_rule_and_that_covers_the_call(command, rules):
    permit = lasting_permit(agent(), shell(command))
    assert (permit and permit.allow) == rules
    assert not permit or permits(with_permit(agent(), permit), shell(command))


@pytest.mark.parametrize(
    "command",
    [
        *(f"pytest {joint} rm x" for joint in ["&&", "||", ";", "|", "&", "\n", "# a\n"]),
        *["pytest `rm x`", 'pytest "$(rm x)"', "pytest <(rm x)", "pytest > x", "pytest 'open"],
        *["pytest-evil", "PATH=. pytest", "git diff --output=x", "git", ""],
    ],
)
def test_a_rule_lets_nothing_else_ride_along(command):
    assert not permits(agent(allow=("pytest *", "git diff")), shell(command))


@pytest.mark.parametrize("command", ["pytest", "pytest -k 'a; b' && git  diff", '"pytest" $HOME'])
def test_a_chain_passes_if_each_part_does(command):
    assert permits(agent(allow=("pytest *", "git diff")), shell(command))


@pytest.mark.parametrize(
    ("path", "is_inside"),
    [
        *((path, True) for path in ["a/b.py", ".gitignore", ".github/x", "a.git/x"]),
        *((path, False) for path in ["../b.py", "out/b.py", ".git/hooks/x", "a/.GIT/config"]),
        *((path, False) for path in [".g\u200cit/config", ".git. /config", "GIT~1/config"]),
    ],
)
def test_edit_access_ends_at_the_folder(tmp_path, path, is_inside):
    (tmp_path / "out").symlink_to("/")
    call = ToolRequest("edit", path, Permission.WRITE, paths=[path])
    assert permits(agent(cwd=str(tmp_path), access=Access.EDIT), call) is is_inside
    assert bool(lasting_permit(agent(cwd=str(tmp_path)), call)) is is_inside


@pytest.mark.parametrize(
    ("kind", "command", "words"),
    [
        ("opencode", "pytest -q", "run `pytest -q`"),
        ("gemini", "pytest -q", "run any command that begins with `pytest -q`"),
        ("copilot", "python -m pytest", "run any command that begins with `python`"),
        ("opencode", "pytest > log", "do anything"),
    ],
)
def test_it_is_said_how_far_a_yes_reaches_in_each_cli(kind, command, words):
    assert permit_text(agent(kind), passing_permit(agent(kind), shell(command))) == words


def test_a_cli_that_knows_only_programs_gets_no_rule_for_an_interpreter():
    assert lasting_permit(agent("copilot"), shell("python -m pytest")) is None


def test_a_hint_is_toml_that_works_when_pasted():
    named = agent(allow=("ls",))._replace(name="クロード")
    table, line = (
        setting_text(named, Permit(['echo "é\\" *'])).removeprefix("under ").split(", ", 1)
    )
    assert tomllib.loads(f"{table}\n{line}") == {
        "agents": {"クロード": {"allow": ["ls", 'echo "é\\" *']}}
    }
