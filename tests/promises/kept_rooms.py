"""Keeps a room of the present format, for every later release to open.

Usage: python -m tests.promises.kept_rooms
"""

import io
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing, redirect_stdout
from pathlib import Path

from agentroom.cli.main import main
from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import find_places
from tests.promises import busy_room
from tests.support.github import FAKE_GH, GitHub
from tests.support.project import Project
from tests.support.samples import DATA

RELEASED = DATA / "released"
ROOMS = sorted(
    (path for path in RELEASED.glob("room-*") if path.is_dir()),
    key=lambda room: int(room.name.removeprefix("room-")),
)
CONFIGS = sorted(RELEASED.glob("config-*.toml"))
# It stands for the folder around the project.
_HOME = "/home/ann"
_MARKS = ("application_id", "user_version")
# The rest of `status` depends on the time.
_LASTING_STATUS = ("paused", "nudge", "agents", "guests")


def shown(project, command):
    """What a command that runs no turn prints. In this process, since there are many."""
    with redirect_stdout(io.StringIO()) as output:
        assert main(["-C", str(project.folder), *command.split(), "--json"]) == 0
    return [json.loads(line) for line in output.getvalue().splitlines()]


def restore(project, room):
    """Returns what each command showed when the room was kept."""
    home = project.folder.parent

    def kept(name):
        return _moved((room / name).read_text(), _HOME, str(home))

    with closing(sqlite3.connect(home / "room.db")) as file:
        file.executescript(kept("room.sql"))
    (home / "triage.json").write_text(kept("gate-state.json"))
    busy_room.furnish(project, kept("agentroom.toml"))
    return json.loads(kept("shown.json"))


def load(project, config_file):
    shutil.copy(config_file, project.config_file)
    (project.folder / "rules.md").write_text("Finish.")
    return load_config(find_places(str(project.folder), str(project.config_file)))


def keep(project):
    home = project.folder.parent
    with closing(sqlite3.connect(home / "room.db")) as file:
        marks = {p: file.execute(f"PRAGMA {p}").fetchone()[0] for p in _MARKS}
        dump = [*(f"PRAGMA {name} = {value};" for name, value in marks.items()), *file.iterdump()]
    lasting = {command: project.json(*command.split()) for command in _commands(project)}
    lasting["status"] = [
        {key: value for key, value in project.status.items() if key in _LASTING_STATUS}
    ]
    room = RELEASED / f"room-{marks['user_version']}"
    if room.exists():
        sys.exit(f"{room} is kept already.")
    room.mkdir()
    for name, text in {
        "room.sql": "\n".join(dump) + "\n",
        "agentroom.toml": project.config_file.read_text(),
        "gate-state.json": (home / "triage.json").read_text(),
        "shown.json": _one_object_a_line(lasting),
    }.items():
        (room / name).write_text(_moved(text, str(home), _HOME))


def _commands(project):
    turns = {turn["agent"]: turn["id"] for turn in project.json("turns")}
    return [
        *("log --verbose", "drops", "turns", f"turns {turns['recorded']}"),
        *(f"turns {turns['broken']}", "gate log triage", "fusions", "fusions --agreement"),
        *("orchestrate list", "todo list"),
    ]


def _one_object_a_line(by_command):
    lists = (
        f'"{command}": [\n' + ",\n".join(map(json.dumps, objects)) + "\n]"
        for command, objects in by_command.items()
    )
    return "{\n" + ",\n".join(lists) + "\n}\n"


def _moved(text, old, new):
    """A dump has some paths in hexadecimal."""
    return text.replace(old, new).replace(old.encode().hex().upper(), new.encode().hex().upper())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        variables = {
            "PATH": f"{FAKE_GH.parent}:{os.environ['PATH']}",
            "HOME": str(scratch),
            "LANG": "C.UTF-8",
        }
        os.environ.clear()
        os.environ.update(variables)
        shop = Project(scratch / "shop")
        try:
            busy_room.fill(shop)
            with GitHub(scratch / "github") as github:
                os.environ.update(github.environment)
                busy_room.follow_an_issue(shop, github)
            keep(shop)
        finally:
            shop.end_processes()
