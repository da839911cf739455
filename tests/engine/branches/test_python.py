"""Whatever installs in a worktree, or builds there, keeps apart from the user's Python."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from agentroom.engine.branches import python

PACKAGES = "import sysconfig; print(sysconfig.get_path('purelib'))"


class Folders:
    def __init__(self, root):
        self.root, self.top, self.worktree = root, root / "top", root / "worktree"
        self.top.mkdir()
        self.worktree.mkdir()

    def venv(self, name):
        subprocess.run(
            [sys.executable, "-m", "venv", "--without-pip", self.root / name], check=True
        )
        return self.root / name

    def output_of(self, *argv):
        top, worktree = str(self.top), str(self.worktree)
        twins = python.provide(top, top, worktree, [f"{name}/" for name in os.listdir(top)])
        env = os.environ | python.variables(os.environ, worktree, twins)
        return subprocess.check_output(argv, cwd=worktree, env=env, text=True).strip()


@pytest.fixture
def folders(tmp_path):
    return Folders(tmp_path.resolve())


def test_a_python_with_no_venv_installs_beside_the_worktree_and_finds_that(folders, monkeypatch):
    base = Path(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info))
    (folders.root / "python").symlink_to(base)
    monkeypatch.setenv("PATH", str(folders.root))
    (folders.top / "pyproject.toml").touch()
    packages = Path(folders.output_of("python", "-c", PACKAGES))
    assert packages.is_relative_to(f"{folders.worktree}.support")
    (packages / "tax.py").write_text("print('found')")
    assert folders.output_of(base, "-c", "import tax") == "found"


def test_a_program_that_names_its_venv_by_a_link_runs_in_the_twin(folders):
    venv = folders.venv("top/.venv")
    (folders.root / "link").symlink_to(folders.top)
    (venv / "bin/pip").write_text(f"#!{folders.root}/link/.venv/bin/python\n{PACKAGES}")
    (venv / "bin/pip").chmod(0o755)
    assert Path(folders.output_of(".venv/bin/pip")).is_relative_to(folders.worktree)
