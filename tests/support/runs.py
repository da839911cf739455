"""A real repository with a scripted coordinator. A child's task is a shell line that it runs."""

import json
import os
import subprocess
from pathlib import Path

import tomli_w

from tests.support.project import command_agent, wait_until

# A check that fails on broken code, and so passes its trial.
SOUND = "! grep -qs BROKEN base.txt"
FINISH = {"do": "finish", "summary": "All done."}
# It keeps each prompt, and gives the reply of the same number; or else it finishes.
_COORDINATOR = (
    'n=$(ls "$0" | grep -c prompt); cat > "$0/prompt$n"; cat "$0/reply$n" || cat "$0/last"'
)


def spawn(name, task, **more):
    return {"do": "spawn", "name": name, "agent": "hand", "task": task, **more}


def steer(name, text, **more):
    return {"do": "steer", "name": name, "text": text, **more}


class Repository:
    def __init__(self, project):
        self.project = project
        self.folder = project.folder
        self.desk = project.folder.parent / "desk"
        self.desk.mkdir()
        self.git("init", "--initial-branch=main")
        self.commit({"base.txt": "base\n", ".gitignore": ".env\n*.log\n"})
        self.configure()
        self.will_reply()

    def configure(self, *tables, **settings):
        lead = command_agent("lead", ["sh", "-c", _COORDINATOR, str(self.desk)])
        hand = command_agent("hand", 'eval "$(tail -1)"', raw=True, access="edit")
        limits = (
            "" if any(table.startswith("limits") for table in tables) else "limits.dispatches = 99"
        )
        self.project.configure(
            limits, *tables, lead, hand, tomli_w.dumps({"orchestrate": settings})
        )

    def will_reply(self, *replies, last=(FINISH,)):
        """From its next turn on. Each is a list of actions, or text."""
        numbered = {f"reply{len(self.prompts) + n}": each for n, each in enumerate(replies)}
        for name, reply in {**numbered, "last": last}.items():
            text = reply if isinstance(reply, str) else json.dumps({"actions": reply})
            (self.desk / name).write_text(text)

    @property
    def prompts(self):
        count = len(list(self.desk.glob("prompt*")))
        return [(self.desk / f"prompt{number}").read_text() for number in range(count)]

    def git(self, *words, cwd=None):
        identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
        return subprocess.check_output(
            ["git", *identity, *words], cwd=cwd or self.folder, text=True
        ).strip()

    def commit(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", *files)
        self.git("commit", "--message", "By hand")

    def files(self, ref):
        return sorted(
            set(self.git("ls-tree", "-r", "--name-only", ref).split()) - {".gitignore", "base.txt"}
        )

    def command(self, *words, **options):
        return self.project.run("orchestrate", *words, **options)

    def run(self, *replies, exits=0):
        self.will_reply(*replies)
        (run,) = self.project.json("orchestrate", "start", "Build it.", "--yes", exits=exits)
        return run

    def child(self, task):
        """Of a run that has only it."""
        return self.run([spawn("api", task)])["children"][0]

    def start_hanging(self, *others):
        """A run whose child `slow` has written a file, and waits for `release`."""
        task = f"echo half > half.txt; cd {self.desk}; echo $$ > pid.new; mv pid.new pid"
        waits = f"until [ -e {self.desk}/go ]; do sleep 0.02; done"
        self.will_reply([spawn("slow", f"{task}; {waits}"), *others])
        process = self.project.start("orchestrate", "start", "Build it.", "--yes")
        wait_until((self.desk / "pid").exists)
        return process

    def release(self):
        (self.desk / "go").touch()

    @property
    def latest(self):
        return self.project.json("orchestrate", "list")[-1]

    @property
    def causes(self):
        return "".join(
            "C" if turn["cause"] == "coordinator" else "k" for turn in self.project.json("turns")
        )

    def add_remote(self):
        """A bare repository as `origin`, which has `main` as it is now."""
        self.git("init", "--quiet", "--bare", remote := self.desk / "remote.git")
        self.git("remote", "add", "origin", remote)
        self.git("push", "--quiet", "origin", "main")
        return remote

    def install(self, monkeypatch, name, script):
        """A stand-in for a program, first on the PATH."""
        program = Path(self.desk, "bin", name)
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
        return program


def states(run):
    return {child["name"]: child["state"] for child in run["children"]}
