import pytest

from agentroom.engine.agents.interface import ToolEnded
from agentroom.engine.agents.streams import Json
from agentroom.engine.agents.vendor_cli import tool_started
from agentroom.engine.branches.authors import may_have_left_worktree
from agentroom.engine.config.kinds import UNCONFINED_SHELL
from agentroom.engine.config.schema import Access, AgentConfig, InWorktree
from agentroom.engine.turns.progress import TurnProgress
from agentroom.engine.values.turns import ToolState

CHECK = "ruff check . && pytest -q"


def author(kind, access=Access.EDIT, allow=(), is_sandboxed=False):
    worktree = InWorktree(CHECK, "/shop", is_sandboxed)
    return AgentConfig("ann", kind, "/work", 1, access=access, allow=allow, worktree=worktree)


FULL = author("gemini", Access.FULL)
SANDBOXED = author("claude", allow=("docker *",), is_sandboxed=True)


@pytest.mark.parametrize(
    ("agent", "call", "may_have_left"),
    [
        (author("command"), None, True),
        (author("acp"), None, True),
        (author("openai"), None, False),
        (author("codex"), ("shell", "rm -rf /shop"), False),
        (author("codex", Access.FULL), ("shell", "rm -rf /shop"), True),
        (SANDBOXED, ("Bash", "rm -rf /shop"), False),
        (SANDBOXED, ("Bash", "ls && docker run x"), True),
        (SANDBOXED, (UNCONFINED_SHELL, "rm -rf /shop"), True),
        (SANDBOXED, (UNCONFINED_SHELL, CHECK), False),
        (SANDBOXED._replace(access=Access.FULL), ("Bash", "rm -rf /shop"), True),
        (SANDBOXED, ("Write", "/shop/a.py"), True),
        (author("opencode", allow=("sh *",)), ("bash", "git status"), False),
        (author("opencode", allow=("sh *",)), ("bash", "sh fix.sh"), True),
        (author("opencode"), ("bash", "sh fix.sh", ToolState.DENIED), False),
        (author("opencode"), ("apply_patch", ""), False),
        (author("opencode", Access.FULL), ("apply_patch", ""), True),
        (FULL, None, False),
        (FULL, ("read_file", "/shop/a.py"), False),
        (FULL, ("write_file", "/work/a.py"), False),
        (FULL, ("write_file", "../shop/a.py"), True),
        (FULL, ("run_shell_command", CHECK), False),
        (FULL, ("run_shell_command", "pytest -k cart && git log -3"), False),
        (FULL, ("run_shell_command", "git stash pop", ToolState.FAILED), True),
        (FULL, ("run_shell_command", "git diff --output=/shop/a.py"), True),
        (FULL, ("run_shell_command", "git log\nrm -rf /shop"), True),
        (FULL, ("run_shell_command", f"git log {'a ' * 300}; rm -rf /shop"), True),
        (FULL, ("invoke_agent", "Do it."), True),
    ],
)
def test_only_a_sandbox_or_harmless_calls_rule_out_damage_outside(agent, call, may_have_left):
    progress = TurnProgress(agent, ())
    if call:
        name, subject, state = (*call, ToolState.OK)[:3]
        progress.apply(tool_started("1", name, Json({"command": subject})))
        progress.apply(ToolEnded("1", state))
    assert may_have_left_worktree(agent, progress.final().tools, CHECK) is may_have_left
