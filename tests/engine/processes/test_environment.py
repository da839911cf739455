"""Every process that agentroom starts gets the same environment."""

import json
import os
import shlex
import subprocess

import pytest

from agentroom.engine.processes.environment import child_environment
from tests.support.project import AGENTROOM, command_agent, wait_until
from tests.support.runs import SOUND, spawn

# It passes only with agentroom on the PATH, and with none of the hook's variables.
PROBE = 'test -z "$GIT_DIR$GIT_INDEX_FILE$GIT_OBJECT_DIRECTORY" && agentroom --version'


@pytest.fixture
def in_a_hook(repo, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.setenv("GIT_DIR", f"{repo.folder}/.git")
    monkeypatch.setenv("GIT_INDEX_FILE", f"{repo.folder}/.git/index")
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", f"{repo.folder}/.git/objects")


def test_of_the_variables_that_git_calls_local_only_the_users_own_settings_are_kept(monkeypatch):
    local = subprocess.check_output(["git", "rev-parse", "--local-env-vars"], text=True).split()
    for name in local:
        monkeypatch.setenv(name, "0")
    assert set(local) & set(child_environment()) == {"GIT_CONFIG_COUNT"}


def test_an_agent_its_check_and_a_live_sessions_check(project, in_a_hook):
    nudge = f"[nudge]\nenabled = true\ncheck = {json.dumps(PROBE)}"
    project.configure(nudge, command_agent("ann", PROBE, nudge=True))
    assert project.json("send", "ann", "Go.", "--wait")[0]["verdict"] == "verified"
    assert project.run("hook", "stop", "--as", "live", stdin=b"{}").stdout == ""


def test_a_childs_setup_and_check(repo, in_a_hook):
    repo.configure(setup=PROBE, check=f"{SOUND} && {PROBE}")
    assert repo.run([spawn("api", "touch api")])["children"][0]["check"]["passed"]


def test_a_gates_trigger_and_its_session(gate, in_a_hook):
    gate.configure({"type": "command", "command": PROBE})
    assert gate.session(PROBE).stdout.startswith("agentroom ")


def test_the_notify_command(project, in_a_hook):
    project.configure(f"notify.command = {json.dumps(f'{PROBE} && touch ../told')}")
    project.run("send", "user", "Look.", "--from", "ci")
    project.serve()
    assert wait_until((project.folder.parent / "told").exists)


def test_an_agents_own_git_leaves_the_index_of_a_commit_alone(project, repo):
    """OpenCode takes such a snapshot before each step."""
    store = repo.desk / "snapshots"
    repo.git("init", "--quiet", "--bare", store)
    project.configure(command_agent("ann", f"git --git-dir={store} --work-tree=. add -A; echo Ok"))
    hook = repo.folder / ".git" / "hooks" / "pre-commit"
    hook.write_text(f"#!/bin/sh\ngit diff --cached | {shlex.join(AGENTROOM)} fuse Review.\n")
    hook.chmod(0o755)
    (repo.folder / "private.txt").write_text("Not staged.")
    repo.commit({"staged.txt": "Staged."})
    assert (repo.files("HEAD"), len(project.json("turns"))) == (["staged.txt"], 1)
    assert "?? private.txt" in repo.git("status", "--porcelain")


def test_a_git_trigger_reads_its_own_repository(gate, repo, monkeypatch):
    repo.git("clone", "--quiet", ".", "../b")
    gate.configure({"type": "git", "repo": "../b"})
    assert gate.is_quiet()
    repo.commit({"new.txt": "Not in b."})
    monkeypatch.setenv("GIT_DIR", f"{repo.folder}/.git")
    assert gate.is_quiet()
