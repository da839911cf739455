"""Each real CLI, in a project that `agentroom connect` has set up, against a scripted model."""

import json
import os
import subprocess
from typing import NamedTuple

import pytest
import tomli_w

from tests.real.vendors import agent_table
from tests.support.model_apis import Call
from tests.support.model_server import Say
from tests.support.project import PATIENCE, Project, command_agent


class Session(NamedTuple):
    headless: list
    # What stands in for the user's trusting the folder, and approving the server and the hook.
    approvals: list
    tool_prefix: str = ""
    namespace: str | None = None
    has_hook: bool = True

    def calls(self, tool, **arguments):
        return Say("One moment.", Call(self.tool_prefix + tool, arguments, self.namespace))


SESSIONS = {
    "claude": Session(["-p"], ["--allowedTools=mcp__agentroom"], "mcp__agentroom__"),
    "codex": Session(
        ["exec", "--skip-git-repo-check"],
        ["--trust", "--dangerously-bypass-hook-trust"],
        namespace="mcp__agentroom",
    ),
    "gemini": Session([], ["--allowed-tools=mcp_agentroom_*"], "mcp_agentroom_"),
    "copilot": Session(
        [], ["--trust-folder", "--allow-tool=agentroom-copilot"], "agentroom-copilot-"
    ),
    "opencode": Session(["run", "--title=live"], [], "agentroom_", has_hook=False),
}

each_cli = pytest.mark.parametrize("kind", SESSIONS)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """In a folder that needs quoting, with a room that only a variable leads to."""
    monkeypatch.setenv("AGENTROOM_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    return Project(tmp_path / "ann's shop")


def connect_with_mail_waiting(project, *kinds):
    if "codex" in kinds:
        # Headless, it cannot ask before it calls a tool, and waits only for a required server.
        (project.folder / ".codex").mkdir()
        (project.folder / ".codex" / "config.toml").write_text(
            '[mcp_servers.agentroom]\ndefault_tools_approval_mode = "approve"\nrequired = true\n'
        )
    for kind in kinds:
        project.run("connect", kind, "--write")
        project.run("send", f"{kind}-live", f"A letter for {kind}.")


def messages(project):
    return {(m["from"], m["to"], m["body"]): m["state"] for m in project.json("log")}


@each_cli
def test_a_live_session_sends_and_asks_through_mcp_and_the_hook_brings_its_own_mail(
    project, server, tmp_path, monkeypatch, kind
):
    session, table = SESSIONS[kind], agent_table(kind, tmp_path, server.url)
    monkeypatch.setenv("SHOP_API_KEY", "dummy")
    project.configure(command_agent("bob", ["sh", "-c", 'echo "My key is $SHOP_API_KEY."']))
    # These two read each other's files.
    connected = ["claude", "copilot"] if kind in ("claude", "copilot") else [kind]
    connect_with_mail_waiting(project, *connected)
    server.will_answer(
        session.calls("send", to="user", text="Hello."),
        session.calls("ask", agent="bob", question="Have you a key?"),
        Say("Done."),
    )
    model = [f"--model={table['model']}"] if "model" in table else []
    subprocess.run(
        [*table["command"], *session.headless, *session.approvals, *model],
        input=b"Go.",
        env={**os.environ, **table["env"], "PWD": str(project.folder)},
        cwd=project.folder,
        timeout=PATIENCE,
        check=True,
    )
    assert messages(project) == {
        **{("user", f"{each}-live", f"A letter for {each}."): "waiting" for each in connected},
        ("user", f"{kind}-live", f"A letter for {kind}."): (
            "done" if session.has_hook else "waiting"
        ),
        (f"{kind}-live", "user", "Hello."): "done",
    }
    seen = json.dumps(server.received[-1].body)
    assert "My key is dummy." in seen
    assert (f"A letter for {kind}." in seen) == session.has_hook


@each_cli
def test_the_same_cli_as_an_agent_neither_speaks_as_the_guest_nor_takes_its_mail(
    project, server, tmp_path, kind
):
    session = SESSIONS[kind]
    table = agent_table(kind, tmp_path, server.url, args=session.approvals)
    if kind == "gemini":
        # As under GitHub Actions, where it passes on only the variables that its settings name.
        table["env"]["GITHUB_SHA"] = "0"
    project.configure(tomli_w.dumps({"agents": {"ann": table}}))
    connect_with_mail_waiting(project, kind)
    server.will_answer(session.calls("send", to="user", text="Hello."), Say("Done."))
    project.run("send", "ann", "Go.", "--wait")
    assert messages(project) == {
        ("user", f"{kind}-live", f"A letter for {kind}."): "waiting",
        ("user", "ann", "Go."): "done",
        ("ann", "user", "Hello."): "done",
        ("ann", "user", "Done."): "done",
    }
