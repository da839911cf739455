"""A room in which a little of everything happens, through the real program."""

import json
import shutil
import subprocess
from pathlib import Path

import tomli_w

from tests.support.agmsg import Agmsg
from tests.support.project import wait_until
from tests.support.runs import FINISH, spawn
from tests.support.samples import DATA

_REPORT = {
    "agreements": [{"claim": "It works", "by": ["A", "B"]}],
    "contradictions": [
        {
            "topic": "Is it safe?",
            "sides": [
                {"by": ["A"], "claim": "It is", "quote": "It is safe."},
                {"by": ["B"], "claim": "It is not", "quote": "It locks."},
            ],
            "likely_right": "A",
            "why": "Answer B overlooks the index.",
        }
    ],
    "unique": [{"claim": "Take a backup", "by": ["B"]}],
    "missed": ["The lag"],
    "risks": ["The disk may fill"],
}


def _agent(command, **settings):
    return {"kind": "command", "command": command, **settings}


def _says(value):
    return f"printf %s '{json.dumps(value)}'"


CONFIG = {
    "room": {"db": "../room.db", "guests": ["ci"]},
    "limits": {"dispatches": 99, "hops": 99, "thread_hops": 2},
    "agents": {
        "cat": _agent(["cat"], raw=True),
        "ann": _agent("echo @bob Is it safe in turn $AGENTROOM_TURN?"),
        "bob": _agent("echo It locks in turn $AGENTROOM_TURN."),
        "broken": _agent("echo No luck. >&2; exit 3"),
        "recorded": {
            "kind": "claude",
            "command": ["sh", "-c", "cat ../recording.jsonl"],
            "nudge": False,
        },
        "forgetful": _agent(
            "if [ $AGENTROOM_CAUSE = nudge ]; then touch ../out; echo It is there.; "
            "else echo I will now write it.; fi",
            nudge=True,
            check="ls ../out",
        ),
        "judy": _agent(f"[ $AGENTROOM_CAUSE = judge ] && {_says(_REPORT)} || echo It is safe."),
        "lead": _agent(
            f"grep -q 'Wrote it' && {_says({'actions': [FINISH]})} "
            f"|| {_says({'actions': [spawn('api', 'Write it.')]})}"
        ),
        "hand": _agent("echo more >> api.txt; echo Wrote it.", access="edit"),
    },
    "gates": {
        "triage": {
            "agent": "cat",
            "prompt": "Triage.",
            "state_file": "../triage.json",
            "triggers": [
                {"type": "command", "name": "news", "command": "cat ../news", "on": "change"},
                {"type": "command", "name": "missing", "command": ["no-such-program"]},
            ],
        }
    },
    "fusion": {"panel": ["ann", "bob"], "judge": "judy"},
    "nudge": {"enabled": True},
    "orchestrate": {"coordinator": "lead", "check": "test -s api.txt"},
    "todo": {"review": False, "check": "test -s api.txt"},
    "agmsg": {"team": "webapp", "root": "../agmsg"},
}


def furnish(project, config):
    """All that the room finds around it."""
    home = project.folder.parent
    shutil.copy(DATA / "claude" / "write_default.jsonl", home / "recording.jsonl")
    Path(home, "news").write_text("one")
    team = Agmsg(home / "agmsg").install(1, "alice", "carol")
    team.send("alice", "carol", "From the team.", at="2026-03-01T10:00:00Z")
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    for words in (["init", "--initial-branch=main"], ["commit", "--allow-empty", "-m", "Begin"]):
        subprocess.run(["git", *identity, *words], cwd=project.folder, capture_output=True)
    project.configure(config)


def fill(project):
    furnish(project, tomli_w.dumps(CONFIG))
    _converse(project)
    _use_the_gate(project)
    project.run("fuse", "Is the migration safe?")
    _orchestrate(project)
    project.run("todo", "add", "Write more.")
    project.run("todo", "run", "--usd", "5")
    project.run("todo", "add", "Write less.")
    project.run("pause", "cat")
    project.run("send", "cat", "Later.")


def follow_an_issue(project, github):
    """A todo goes from an issue, through feedback on its pull request, to a merge."""
    github.connect(project.folder)
    github.open_issue("Write from an issue.", "With a body.")
    todo = project.json("todo", "add", "--issue", 1)[0]["id"]
    project.run("todo", "run", todo)
    project.run("todo", "pr", todo)
    github.set_ci(2, "failure", "1 failed")
    github.comment_on_line(2, "api.txt", 1, "More.")
    github.comment(2, "A remark.")
    project.run("todo", "sync")
    project.run("todo", "run", todo)
    github.merge(2)
    project.run("todo", "sync")


def _converse(project):
    project.run("send", "cat", "Hello, 世界.\n'Quoted'\t\x1b[0m", "--wait")
    project.run("send", "ann", "Ask bob.", "--wait", exits=1)
    project.run("send", "cat", "From a guest.", "--from", "ci", "--wait")
    project.run("send", "broken", "Try.", "--wait", exits=1)
    project.run("send", "recorded", "Write a file.", "--wait")
    project.run("send", "forgetful", "Write it.", "--wait")
    project.run("send", "ci", "For the guest.")
    project.run("send", "user", "From a newcomer.", "--from", "script")
    project.run("ask", "cat", "A question.")
    project.run("serve", "--until-idle")


def _use_the_gate(project):
    project.run("gate", "run", "triage")
    project.run("gate", "check", "triage")
    project.run("gate", "block", "triage", "3650d")
    (project.folder.parent / "news").write_text("two")
    project.run("gate", "check", "triage")


def _orchestrate(project):
    project.run("orchestrate", "start", "Build it.", "--yes")
    unapproved = project.start("orchestrate", "start", "Build more.")
    planned = wait_until(lambda: [r for r in project.json("orchestrate", "list") if r["plan"]])
    project.run("orchestrate", "stop", planned[0]["id"])
    unapproved.wait()
