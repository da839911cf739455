"""A throwaway project and home folder to measure in."""

import os
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import tomli_w

AGENTROOM = os.path.join(sysconfig.get_path("scripts"), "agentroom")
# The first folder has a stand-in for the programs that keep a machine awake.
PATH = f"{Path(__file__).parents[1] / 'tests' / 'support' / 'bin'}{os.pathsep}{os.environ['PATH']}"

_CONFIG = """
limits = { dispatches = 9999, daily_turns = 9999 }
agents.ann = { kind = "command", command = ["cat"], raw = true }
agents.bob = { kind = "command", command = ["cat"], raw = true }
agents.cat = { kind = "command", command = ["cat"], raw = true }
"""


class Figure(NamedTuple):
    measure: str
    ours: str
    baseline: str
    target: str
    is_met: bool
    # False for one that only a developer cares for: it is printed, and left off the page.
    is_on_page: bool = True


class Project(NamedTuple):
    folder: Path
    env: dict[str, str]

    def run(self, *argv: str, check: bool = True) -> str:
        return subprocess.run(
            argv,
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=check,
        ).stdout

    def configure(self, **tables: object) -> None:
        (self.folder / "agentroom.toml").write_text(tomli_w.dumps(tables))
        self.run(AGENTROOM, "trust")


@contextmanager
def scratch_project() -> Iterator[Project]:
    with tempfile.TemporaryDirectory(prefix="agentroom-bench-") as home:
        env = {
            "HOME": home,
            "PATH": PATH,
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
        }
        project = Project(Path(home, "shop"), env)
        project.folder.mkdir()
        (project.folder / "agentroom.toml").write_text(_CONFIG)
        project.run("git", "init", "--quiet")
        project.run(AGENTROOM, "trust")
        yield project
