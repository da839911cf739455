"""A project folder, and the real `agentroom` program run in it."""

import json
import os
import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing

import psutil

from agentroom.engine.config.files import read_config_file
from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import find_places
from agentroom.engine.config.trust import grant_trust
from tests.support import fork_server

AGENTROOM = [sys.executable, "-m", "agentroom.cli"]
# Only reached when a test is failing: no assertion depends on how long anything takes.
PATIENCE = 90

CAT = '[agents.cat]\nkind = "command"\ncommand = ["cat"]\nraw = true\n'


def wait_until(condition):
    give_up_at = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < give_up_at, "the condition never came true"
        time.sleep(0.02)
    return result


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def command_agent(name, command, **settings):
    lines = [f"[agents.{name}]", 'kind = "command"', f"command = {json.dumps(command)}"]
    return "\n".join([*lines, *(f"{k} = {json.dumps(v)}" for k, v in settings.items()), ""])


def python_agent(name, source, **settings):
    return command_agent(name, [sys.executable, "-c", textwrap.dedent(source)], **settings)


def _can_fork(env):
    """A fork cannot be started in another way, nor find other modules."""
    return AGENTROOM[0] == sys.executable and "PYTHONPATH" not in env


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.config_file = folder / "agentroom.toml"
        self._started = []
        folder.mkdir()

    def configure(self, *tables):
        self.config_file.write_text("\n".join(tables))
        if not _can_fork(os.environ):
            self.run("trust")
            return
        # What `trust` does, without a process.
        places = find_places(str(self.folder), None)
        grant_trust(places, read_config_file(places.project_file))
        load_config(places)

    def run(self, *words, exits=0, stdin=b"", cwd=None, env=None, **options):
        words, cwd, env = list(map(str, words)), cwd or self.folder, env or os.environ
        if options or not _can_fork(env):
            options |= {"cwd": cwd, "env": env, "input": stdin, "capture_output": True}
            done = subprocess.run([*AGENTROOM, *words], timeout=PATIENCE, **options)
        else:
            done = fork_server.run(words, cwd, env, stdin, PATIENCE)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode in (exits if isinstance(exits, tuple) else [exits]), done.stderr
        return done

    def refuses(self, *words, exits=2, **options):
        """The one line that explains why."""
        done = self.run(*words, exits=exits, **options)
        assert done.stdout == ""
        (line,) = done.stderr.splitlines()
        return line

    def json(self, *words, **options):
        return [
            json.loads(line) for line in self.run(*words, "--json", **options).stdout.splitlines()
        ]

    def start(self, *words, env=None, may_fork=True):
        """In the background, with all its output in `process.log`."""
        words, env = list(map(str, words)), env or os.environ
        log = self.folder.parent / f"process-{len(self._started)}.log"
        with open(os.devnull) as nothing, log.open("wb") as file:
            if may_fork and _can_fork(env):
                files = [nothing.fileno(), file.fileno(), file.fileno()]
                process = fork_server.Fork(words, self.folder, env, files)
            else:
                streams = {"stdin": nothing, "stdout": file, "stderr": file}
                process = subprocess.Popen(
                    [*AGENTROOM, *words],
                    cwd=self.folder,
                    env=env,
                    start_new_session=True,
                    **streams,
                )
        process.log = log
        self._started.append(process)
        return process

    def serve(self):
        process = self.start("serve")
        wait_until(lambda: any(word in process.log.read_text() for word in ("serving", "standby")))
        return process

    @property
    def status(self):
        return self.json("status")[0]

    def sql(self, statement, *parameters, db=None):
        with closing(sqlite3.connect(db or self.status["db"], timeout=PATIENCE)) as file, file:
            return file.execute(statement, parameters).fetchall()

    def end_processes(self):
        for process in self._started:
            process.kill()
            process.wait()
