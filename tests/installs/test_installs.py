"""Each way to install gives a program that works away from the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
import venv
from pathlib import Path

import pytest

from bench.scratch import Project
from bench.terminal import on_terminal
from tests.support.gates import ALWAYS
from tests.support.project import command_agent
from tests.support.runs import SOUND
from tests.support.samples import ROOT

# What using or testing agentroom leaves in a checkout.
STRAYS = (
    "agentroom.toml",
    "room.db",
    ".env",
    "snapshot_report.html",
    ".vendor-clis/installed",
    "engine/agentroom/engine/__pycache__/guards.pyc",
)
THEMES = ("dark", "colour-blind", "high-contrast", "light")
FROM_THE_FIRST_SCENE = "Export the orders"


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Of the checkout as it is now, with what is not yet committed."""
    folder = tmp_path_factory.mktemp("clone")
    git = ["git", "-C", folder, "-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    env = {"PATH": os.environ["PATH"]}
    run(*git, "init", env=env)
    run(*git, f"--work-tree={ROOT}", "add", "--all", env=env)
    run(*git, "commit", "--message", "As it is", env=env)
    run(*git, "reset", "--hard", env=env)
    for stray in STRAYS:
        (folder / stray).parent.mkdir(exist_ok=True)
        (folder / stray).write_text("stray")
    return folder


@pytest.fixture(scope="module")
def sources(clone, tmp_path_factory):
    built = tmp_path_factory.mktemp("built")
    run(sys.executable, "-m", "build", "--sdist", "--wheel", "--outdir", built, clone)
    (wheel,), (sdist,) = built.glob("*.whl"), built.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{clone.as_uri()}"}


@pytest.fixture(scope="module", params=["wheel", "sdist", "git"])
def agentroom(request, sources, tmp_path_factory):
    """Of module scope, so that pip still has the user's settings."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    options = ["--no-compile", "--constraint", ROOT / "constraints.txt"]
    run(*pip, "install", *options, sources[request.param], cwd=folder)
    return str(folder / "bin" / "agentroom")


def background_of(theme):
    """As a terminal is told it."""
    colour = tomllib.loads((ROOT / "themes" / f"{theme}.toml").read_text())["background"]
    return ";".join(map(str, [48, 2, *bytes.fromhex(colour[1:])]))


def test_the_demo_runs_in_each_theme(agentroom, project):
    env = {**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
    with on_terminal(Project(project.folder, env), agentroom, "demo") as terminal:
        terminal.shows(FROM_THE_FIRST_SCENE)
        terminal.shows(background_of(THEMES[0]))
        terminal.press("\x14")
        for theme in THEMES:
            terminal.shows(theme)
        for theme in THEMES[1:]:
            terminal.press("\x1b[B").shows(background_of(theme))


def test_without_its_extra_mcp_says_how_to_get_it(agentroom, project):
    argv = [agentroom, "mcp", "--as", "live"]
    done = subprocess.run(argv, cwd=project.folder, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith("pipx install --force '.[mcp]'\n")


def test_the_sdist_holds_the_sources_and_no_stray_file(clone, sources):
    with tarfile.open(sources["sdist"]) as archive:
        held = {str(Path(*Path(name).parts[1:])) for name in archive.getnames()}
    committed = set(run("git", "-C", clone, "ls-files", "-z").split("\0")) - {"", *STRAYS}
    assert held - committed == {"PKG-INFO"}
    assert committed - held <= {".ci/run"}, "Add it to the sdist in pyproject.toml."


@pytest.fixture(scope="module")
def conda_agentroom(sources, tmp_path_factory):
    """conda-forge builds its Python with fewer of the system's calls."""
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed")
    folder = tmp_path_factory.mktemp("conda") / "env"
    channel = ["--override-channels", "--channel", "conda-forge"]
    run("micromamba", "create", "--yes", "--prefix", folder, *channel, "python=3.12", "pip")
    options = ["--no-compile", "--constraint", ROOT / "constraints.txt"]
    run(folder / "bin" / "python", "-m", "pip", "install", *options, sources["wheel"])
    return str(folder / "bin" / "agentroom")


def test_every_way_to_start_a_process_works_on_conda_forges_python(
    conda_agentroom, repo, gate, monkeypatch
):
    monkeypatch.setattr("tests.support.project.AGENTROOM", [conda_agentroom])
    repo.configure(check=f"{SOUND} && agentroom --version")
    assert repo.child("touch api")["check"]["passed"]
    ann = command_agent("ann", "echo Done.", nudge=True, check="true")
    gate.configure(ALWAYS, beside=f"nudge.enabled = true\n{ann}")
    assert list(gate.runs()) == ["always"]
    assert repo.project.json("send", "ann", "Go.", "--wait")[0]["verdict"] == "verified"
    assert "✓ ann" in repo.project.run("doctor").stdout
