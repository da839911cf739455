"""What each real CLI may run in a todo's worktree, and what it cannot reach from there."""

import os
import pty
import subprocess
import sys
import threading
import tomllib
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import tomli_w

from agentroom.engine.processes.sandbox import can_sandbox
from tests.real.vendors import INSTALL_FOLDER, VENDORS, agent_table, calling, sent_to_model
from tests.support.model_apis import Call
from tests.support.model_server import Say
from tests.support.project import AGENTROOM, PATIENCE
from tests.support.runs import SOUND

SERVES = """
import http.server, os, sys, threading, urllib.request, warnings

def test_serves():
    assert open("base.txt").read().startswith("base")
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/")
    warnings.warn(f"served by {sys.prefix} with {os.environ.get('PYTHONPATH')}")
"""
needs_sandbox = pytest.mark.skipif(not can_sandbox(), reason="This machine can make no sandbox.")


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """Activates our virtual environment, and returns a folder that is before it on the PATH."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{Path(sys.executable).parent}:{os.environ['PATH']}")
    return folder


@pytest.fixture
def work(repo, server):
    """Runs a todo whose agent makes those calls. Returns how each of them ended."""

    def run(*calls):
        server.will_answer(*calling(*calls)[:-1], Say("Is that enough?\nNEEDS_INPUT"))
        repo.project.run("todo", "add", "Do it.")
        repo.project.run("todo", "run", exits=1)
        return states_of(repo, turn=1)

    return run


def states_of(repo, turn):
    (row,) = repo.project.json("turns", turn)
    assert row["outcome"] == "ok", row["error"]
    assert "Policy file error" not in row["stderr"]
    return [tool["state"] for tool in row["tools"]]


def worktree_of(repo):
    return repo.git("worktree", "list", "--porcelain").split("\nworktree ")[1].splitlines()[0]


def checked_by(check):
    return {"room": {"check": check}}


def init_at_a_terminal(project, typed):
    keys, terminal = pty.openpty()
    os.write(keys, typed)
    project.config_file.unlink()
    try:
        argv = [*AGENTROOM, "init"]
        subprocess.run(argv, cwd=project.folder, stdin=terminal, check=True, timeout=PATIENCE)
    finally:
        os.close(keys)
        os.close(terminal)
    return tomllib.loads(project.config_file.read_text())


@pytest.mark.parametrize("kind", VENDORS)
def test_under_inits_config_it_runs_the_check_and_cannot_edit_the_checkout(
    repo, server, programs, tmp_path, work, kind
):
    (programs / kind).symlink_to(INSTALL_FOLDER / "node_modules" / ".bin" / kind)
    repo.commit({"test_serves.py": SERVES})
    config = init_at_a_terminal(repo.project, b"all\n\n")
    assert config["agents"][kind] == {"kind": kind, "access": "edit"}
    table = agent_table(kind, tmp_path, server.url)
    table["env"]["PYTHONPATH"] = "/of/the/turn"
    config["agents"] = {kind: config["agents"][kind] | table}
    repo.project.configure(tomli_w.dumps(config))

    vendor, commands = VENDORS[kind], [config["room"]["check"], "python -m pytest -k serves 2>&1"]
    states = work(
        *map(vendor.shell, [*commands, "git log -1 && git blame base.txt"]),
        vendor.write(f"{repo.folder}/out.txt"),
    )
    assert states == ["ok", "ok", "ok", "denied"]
    twin = f"{worktree_of(repo)}.support"
    assert f"served by {twin}/venv-0 with {twin}/python:/of/the/turn" in sent_to_model(server)
    assert repo.git("status", "--porcelain") == "?? agentroom.toml"

    server.will_answer(
        *calling(vendor.write(f"{worktree_of(repo)}/out.txt"), vendor.shell(commands[0]))
    )
    (todo,) = repo.project.json("todo", "reply", 1, "No.")
    assert (todo["state"], states_of(repo, turn=2)) == ("ready", ["ok", "ok"])


@pytest.mark.parametrize(
    "kind", ["claude", "gemini", "copilot", "opencode", "gemini-acp", "opencode-acp"]
)
def test_with_no_sandbox_a_compound_check_runs_and_nothing_like_it(
    agent, repo, programs, work, kind
):
    (programs / "bwrap").symlink_to("/bin/false")
    repo.commit({"web/test.sh": f"{SOUND} && echo tested", "other.sh": "echo other"})
    check = "MODE=1 sh web/test.sh 'a, (b)' && cd web && sh test.sh"
    vendor = agent(kind, checked_by(check), access="edit", allow=["sh other.sh"])
    others = [
        "MODE=1 sh web/test.sh 'a, (b)' more",
        "sh web/test.sh",
        f"git diff > {repo.folder}/out.txt",
        "git -c core.pager=cat log",
        # Copilot CLI takes this for a reading command, and does not ask.
        *([] if kind == "copilot" else [f"git diff --output={repo.folder}/out.txt"]),
    ]
    states = work(*map(vendor.shell, [*others, "sh other.sh", check]))
    assert states == [*["denied"] * len(others), "ok", "ok"]
    assert not (repo.folder / "out.txt").exists()


@pytest.mark.parametrize("kind", ["claude", "gemini", "copilot", "opencode"])
def test_a_star_in_the_check_is_no_wildcard(agent, repo, programs, work, kind):
    (programs / "bwrap").symlink_to("/bin/false")
    repo.commit({"test.sh": f"{SOUND} && echo tested"})
    vendor = agent(kind, checked_by("sh test.sh *"), access="edit")
    states = work(vendor.shell("sh test.sh x"), vendor.shell("sh test.sh *"))
    assert states == ["denied", "denied" if kind == "opencode" else "ok"]


@needs_sandbox
@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_in_a_sandbox_any_command_runs_but_reaches_no_checkout_branch_or_server(
    agent, repo, server, work, kind
):
    fetch = f"import urllib.request as r; r.urlopen('{server.url}/v1/models'); print('got', 'out')"
    repo.commit({"test_serves.py": SERVES, "fetch.py": fetch})
    main, vendor = repo.git("rev-parse", "main"), agent(kind, access="edit")
    commands = [
        "python -m pytest -q",
        f"touch {repo.folder}/out.txt",
        "git update-ref refs/heads/main HEAD~",
        "python fetch.py",
        "no_proxy= NO_PROXY= python fetch.py",
    ]
    work(*map(vendor.shell, commands))
    assert "1 passed" in sent_to_model(server)
    assert "got out" not in sent_to_model(server)
    assert repo.git("status", "--porcelain") == "?? agentroom.toml"
    assert repo.git("rev-parse", "main") == main


@needs_sandbox
def test_claude_leaves_its_sandbox_only_for_the_check_and_for_allow(agent, repo, tmp_path, work):
    repo.commit({"web/mark.sh": f"grep -qs base base.txt ../base.txt && touch {tmp_path}/left-$1"})
    check = "cd web && sh mark.sh check"
    vendor = agent("claude", checked_by(check), access="edit", allow=["sh web/mark.sh allow"])

    def unconfined(command):
        return Call("Bash", {"command": command, "dangerouslyDisableSandbox": True})

    states = work(
        vendor.shell("sh web/mark.sh allow"),
        vendor.shell("sh web/mark.sh allow; sh web/mark.sh chained"),
        unconfined("sh web/mark.sh other"),
        unconfined(check),
    )
    assert states == ["ok", "failed", "denied", "ok"]
    assert sorted(file.name for file in tmp_path.glob("left-*")) == ["left-allow", "left-check"]


@pytest.fixture
def index(tmp_path):
    """Serves a package index with one wheel, and returns its address."""
    (folder := tmp_path / "index" / "tax").mkdir(parents=True)
    with zipfile.ZipFile(folder / "tax-1-py3-none-any.whl", "w") as files:
        files.writestr(
            "tax.py", "assert 'base' in open('base.txt').read(); print('tax is', 'installed')"
        )
        files.writestr("tax-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tax\nVersion: 1\n")
        files.writestr("tax-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        files.writestr("tax-1.dist-info/RECORD", "")
    handler = partial(SimpleHTTPRequestHandler, directory=folder.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{files.server_port}"
        files.shutdown()


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_uv_run_installs_from_its_cache(agent, repo, server, index, monkeypatch, work, kind):
    monkeypatch.setenv("UV_CACHE_DIR", f"{repo.desk}/cache")
    about = {"name": "shop", "version": "1", "dependencies": ["tax"]}
    settings = {"index-url": index, "python-downloads": "never"}
    repo.commit({"pyproject.toml": tomli_w.dumps({"project": about, "tool": {"uv": settings}})})
    subprocess.run(["uv", "sync"], cwd=repo.folder, check=True)
    check = "uv run python -m tax"
    assert work(agent(kind, checked_by(check), access="edit").shell(check)) == ["ok"]
    assert "tax is installed" in sent_to_model(server)


def test_a_codex_that_has_no_proxy_works_with_no_network(agent, repo, server, programs, work):
    real, older = INSTALL_FOLDER / "node_modules" / ".bin" / "codex", programs / "older"
    older.write_text(f'#!/bin/bash\nexec {real} "${{@//network_proxy/not_known}}"\n')
    older.chmod(0o755)
    repo.commit({"test_serves.py": SERVES})
    work(agent("codex", access="edit", command=[str(older)]).shell("python -m pytest -q"))
    assert "Operation not permitted" in sent_to_model(server)
