import tomllib

import pytest

from agentroom.engine.config.permissions import (
    lasting_permit,
    passing_permit,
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
        ("python3 -m pytest tests", ["python3 -m pytest *"]),
        ("uv run pytest -x", ["uv run pytest *"]),
        ("CI=1 pytest", ["CI=1 pytest *"]),
        ("npm run build", ["npm run build *"]),
        ("cd web && npm test", ["cd web", "npm test *"]),
        ("ruff check . && pytest -q 2>&1 | tail -5", ["ruff check *", "pytest *", "tail -5"]),
        *((line, [line]) for line in ["git clean -n", "git branch --show-current", "gh pr view"]),
        *((line, [line]) for line in ["make test", "npm run test:reset", "go build-x", "ls"]),
        *((line, [line]) for line in ["git commit -m 'Fix it; really'", "python -c 'print(1)'"]),
        ("cd build && rm -r out", None),
        ("cd /shop && rm -r out", ["cd /shop", "rm -r out"]),
        ("git ls-files -o | xargs rm", None),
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
    ("kind", "command", "once", "always"),
    [
        ("claude", "cd build && rm $(cat list)", True, None),
        ("copilot", "python -m pytest", True, ["python -m pytest *"]),
        ("gemini", "echo hi > out.txt", True, None),
        ("gemini", "cd build && rm -r out", False, None),
        ("gemini", "rm $(cat list)", False, None),
        ("gemini", "rm a?", True, ["rm a?"]),
        ("opencode", "rm a?", False, None),
        ("opencode", "echo hi > out.txt", True, None),
        ("opencode", "cat setup | sh", False, None),
        ("ssh host opencode", "git clean -n", True, ["git clean -n"]),
        ("ssh host gemini", "git clean -n", False, None),
        ("ssh host gemini", "cargo test cart", False, ["cargo test *"]),
        ("ssh host copilot", "python -m pytest", False, None),
        ("ssh host copilot", "pytest -q", False, ["pytest *"]),
    ],
)
def test_a_yes_is_offered_only_where_the_cli_can_be_held_to_it(kind, command, once, always):
    asker, call = agent(kind.split()[-1], command=tuple(kind.split())), shell(command)
    assert passing_permit(asker, call) == (Permit(calls=[call]) if once else None)
    assert lasting_permit(asker, call) == (always and Permit(always))


@pytest.mark.parametrize(
    ("kind", "access", "path", "is_offered"),
    [
        ("claude", Access.EDIT, "/etc/hosts", True),
        ("gemini", Access.READ, "a.py", True),
        ("gemini", Access.READ, "../a.py", False),
        ("opencode", Access.READ, "*.py", False),
        ("copilot", Access.EDIT, "a.py", False),
        ("codex", Access.READ, "a.py", False),
    ],
)
def test_a_single_yes_to_an_edit_is_for_that_file(kind, access, path, is_offered):
    def edit(path):
        return ToolRequest("Write", path, Permission.WRITE, paths=[path])

    permit = passing_permit(asker := agent(kind, access=access), edit(path))
    assert bool(permit) is is_offered
    if permit:
        granted = with_permit(asker, permit)
        assert (permits(granted, edit(path)), permits(granted, edit(f"{path}2"))) == (True, False)
        assert not permits(granted.as_reader(), edit(path))


@pytest.mark.parametrize(("path", "is_read"), [("api/.env", False), (".env.example", True)])
def test_a_reader_is_denied_a_file_of_secrets(path, is_read):
    call = ToolRequest("read", path, Permission.READ, paths=[path])
    assert permits(agent("acp"), call) is is_read
    assert permits(agent("acp", access=Access.EDIT), call)


def test_a_hint_is_toml_that_works_when_pasted():
    named = agent(allow=("ls",))._replace(name="クロード")
    table, line = (
        setting_text(named, Permit(['echo "é\\" *'])).removeprefix("under ").split(", ", 1)
    )
    assert tomllib.loads(f"{table}\n{line}") == {
        "agents": {"クロード": {"allow": ["ls", 'echo "é\\" *']}}
    }
