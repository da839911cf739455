import pytest

from agentroom.engine.config.permissions import (
    lasting_permit,
    may_run,
    passing_permit,
    setting_text,
    takes_sandbox,
)
from agentroom.engine.config.schema import Access, AgentConfig, InWorktree
from agentroom.engine.values.approvals import Permission, Permit, ToolRequest


def author(check, kind="claude", access=Access.EDIT, **settings):
    worktree = InWorktree(check, "/shop")
    return AgentConfig("ann", kind, "/work", 1, access=access, worktree=worktree, **settings)


@pytest.mark.parametrize(
    ("check", "allowed", "denied"),
    [
        ("ruff check . && pytest -q", "pytest -k cart && ruff check .", "ruff check --fix ."),
        ("cd web && npm test", "npm test", "npm test -- -u"),
        ("make test", "make test 2>&1", "make deploy"),
        ("uv run pytest -q", "uv run pytest a.py", "uv run python a.py"),
        ("uv run --frozen pytest", "uv run --frozen pytest a.py", "uv run --frozen pytest-x"),
        ("A=1 '/a b/python' -m pytest -q", "A=1 '/a b/python' -m pytest", "A=2 pytest"),
        ("go test ./...", "go test -run Cart .", "go run ."),
        ("cargo test", "cargo test cart", "cargo test; cargo publish"),
        ("sh test.sh *", "sh test.sh *", "sh test.sh x"),
        ("pytest $(cat list) > log", "git status", "pytest $(cat other)"),
        *(("", "git diff --ours", f"git {words}") for words in ["", "stash", "-c a=b log"]),
        *(("", "git grep -n Order", f"git grep {o} a") for o in ["-O", "-nOvi", "--open=vi"]),
        *(("", "git show @{1}", f"git log {o}") for o in ["--ou'tput'=a", "$A", "{--output=a,}"]),
        ("", "git status", ""),
    ],
)
def test_an_author_may_run_the_check_its_test_runner_and_gits_readers(check, allowed, denied):
    agent = author(check)
    assert may_run(agent, check or allowed)
    assert may_run(agent, allowed)
    assert not may_run(agent, denied)
    assert not may_run(agent.as_reader(), allowed)


def test_what_a_worktree_grants_is_never_saved_with_another_rule():
    agent, call = author("pytest -q"), ToolRequest("Bash", "pytest && mypy", Permission.SHELL)
    advice = setting_text(agent, lasting_permit(agent, call))
    assert advice == 'under [agents.ann], allow = ["mypy *"]'


def test_a_check_that_the_cli_denies_all_the_same_needs_no_full_access():
    agent, call = author("pytest t*", "opencode"), ToolRequest("bash", "pytest", Permission.SHELL)
    assert lasting_permit(agent, call) == Permit(["pytest *"])
    assert passing_permit(agent, call) == Permit(calls=[call])


def test_the_sandbox_is_left_off_with_full_access_or_the_users_own_settings():
    assert takes_sandbox(author(""))
    assert not takes_sandbox(author("", access=Access.FULL))
    assert not takes_sandbox(author("", args=("--settings=mine.json",)))
