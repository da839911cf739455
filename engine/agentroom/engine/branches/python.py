"""Gives a worktree the user's Python packages, with the worktree's own code in place of theirs.

Each virtual environment gets a thin twin. It finds the packages of the original, and takes
whatever is installed in the worktree, so the original never changes. A Python that is used with no
virtual environment, such as conda's, gets one for the same reason.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from agentroom.engine.branches import redirect, worktrees
from agentroom.engine.processes.git import run_program

# For each lock file, the command that names an environment which lies outside the project.
_MANAGERS = {"poetry.lock": ("poetry", "env", "info", "--path"), "Pipfile": ("pipenv", "--venv")}
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
_LONGEST_SCRIPT = 64_000
_INTERPRETER = re.compile(rb"""(/[^\0\n'"]*)/bin/(python|pypy)""")
# Read now, since an upgrade may replace the file while we run.
_REDIRECT = Path(redirect.__file__).read_text(encoding="utf-8")


def provide(project: str, top: str, worktree: str, untracked: Sequence[str]) -> dict[str, str]:
    """Writes the redirection and the twins. Returns each twin, by its original."""
    venvs = [each for each in untracked if _is_venv(f"{top}/{each}")]
    hook = Path(worktrees.support_of(worktree), "python", "sitecustomize.py")
    hook.parent.mkdir(parents=True, exist_ok=True)
    stay = [each for each in untracked if "__pycache__" not in each]
    hook.write_text(f"{_REDIRECT}\nredirect({top!a}, {worktree!a}, {stay!a})\n", encoding="utf-8")
    twins = {f"{top}/{each}".rstrip("/"): f"{worktree}/{each}".rstrip("/") for each in venvs}
    for number, venv in enumerate(_outside_venvs(project, has_own=bool(venvs))):
        twins.setdefault(venv, f"{worktrees.support_of(worktree)}/venv-{number}")
    for venv, twin in twins.items():
        _make_twin(Path(venv), Path(twin), {venv: twin, f"{top}/": f"{worktree}/"}, hook)
    if not twins and any(os.path.exists(f"{project}/{name}") for name in _MANIFESTS):
        _make_venv(project, _new_venv(worktree))
    return twins


def variables(env: Mapping[str, str], worktree: str, twins: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that load the redirection, and that activate a manager's twin."""
    hook = f"{worktrees.support_of(worktree)}/python"
    found = {
        "PYTHONPATH": os.pathsep.join(filter(None, [hook, env.get("PYTHONPATH")])),
        # A setup that makes its own environment may replace the twin.
        "UV_VENV_CLEAR": "1",
    }
    managed = [twin for venv, twin in twins.items() if venv not in active_venvs()]
    outside = [twin for twin in managed if not twin.startswith(f"{worktree}/")]
    if not twins and _is_venv(new := _new_venv(worktree)):
        outside.append(new)
        found["PATH"] = f"{new}/bin{os.pathsep}{env.get('PATH', os.defpath)}"
    if outside and not env.get("VIRTUAL_ENV"):
        found["VIRTUAL_ENV"] = outside[0]
        # Under conda's base environment, poetry takes no notice of VIRTUAL_ENV.
        if env.get("CONDA_DEFAULT_ENV") == "base":
            found["CONDA_DEFAULT_ENV"] = ""
    return found


def active_venvs() -> list[str]:
    """Returns the virtual environments that the user's variables name."""
    named = [os.environ.get(name, "") for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")]
    named += map(os.path.dirname, os.environ.get("PATH", "").split(os.pathsep))
    found = (os.path.realpath(path) for path in named if os.path.isabs(path) and _is_venv(path))
    return list(dict.fromkeys(found))


def _outside_venvs(project: str, *, has_own: bool) -> Iterator[str]:
    yield from active_venvs()
    for lock, command in _MANAGERS.items():
        if not has_own and os.path.exists(f"{project}/{lock}") and shutil.which(command[0]):
            path = os.fsdecode(run_program(command, project).stdout).strip()
            if path and _is_venv(path):
                yield os.path.realpath(path)


def _is_venv(path: str) -> bool:
    return os.path.isfile(f"{path}/pyvenv.cfg") and os.path.isdir(f"{path}/bin")


def _new_venv(worktree: str) -> str:
    return f"{worktrees.support_of(worktree)}/venv"


def _make_venv(project: str, venv: str) -> None:
    """Makes a virtual environment that finds the packages of the Python on the PATH."""
    python = shutil.which("python") or shutil.which("python3")
    if not python or _is_venv(venv):
        return
    run_program([python, "-Im", "venv", "--system-site-packages", "--without-pip", venv], project)
    for name in ("pip", "pip3") if _is_venv(venv) else ():
        Path(venv, "bin", name).write_bytes(_script(f"{venv}/bin/python", "-m", "pip"))
        Path(venv, "bin", name).chmod(0o755)


def _make_twin(venv: Path, twin: Path, moves: Mapping[str, str], hook: Path) -> None:
    """Makes the twin, or adds the programs that it lacks. It leaves alone what a setup has made."""
    sites = list(venv.glob("lib/*/site-packages"))
    links = [twin / site.relative_to(venv) / "zz-agentroom.pth" for site in sites]
    if twin.exists() and not any(link.exists() for link in links):
        return
    for site, link in zip(sites, links, strict=True):
        link.parent.mkdir(parents=True, exist_ok=True)
        # By the first line, pip knows to hide those packages from a build.
        link.write_text(
            f"{site}\nimport site; site.addsitedir({str(site)!a})\n"
            f"import pathlib; exec(pathlib.Path({str(hook)!a}).read_bytes(), {{'__name__': ''}})\n"
        )
    (twin / "bin").mkdir(parents=True, exist_ok=True)
    (twin / ".gitignore").write_text("*\n")
    if not os.path.lexists(twin / "lib64"):
        (twin / "lib64").symlink_to("lib")
    for program in (venv / "bin").iterdir():
        if program.is_file() and not os.path.lexists(twin / "bin" / program.name):
            _copy_program(program, twin / "bin" / program.name, moves)
    shutil.copy(venv / "pyvenv.cfg", twin)


def _copy_program(program: Path, copy: Path, moves: Mapping[str, str]) -> None:
    if program.name.rstrip("0123456789.t") in ("python", "pypy"):
        copy.symlink_to(program.resolve())
        return
    content = program.read_bytes() if program.stat().st_size < _LONGEST_SCRIPT else b""
    # A script may name its environment by way of a link.
    named = os.fsdecode(found[1]) if (found := _INTERPRETER.search(content)) else ""
    if named and os.path.realpath(named) == os.path.realpath(program.parents[1]):
        moves = {named: str(copy.parents[1]), **moves}
    if os.fsencode(next(iter(moves))) in content and b"\0" not in content:
        content = moved_text(content, moves)
    else:
        # No link, through which an installer could write over the original.
        content = _script(str(program))
    copy.write_bytes(content)
    shutil.copymode(program, copy)


def _script(*argv: str) -> bytes:
    return os.fsencode(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')


def moved_text(content: bytes, moves: Mapping[str, str]) -> bytes:
    """Replaces each path in a script by its counterpart, in one pass."""
    pairs = {os.fsencode(old): os.fsencode(new) for old, new in moves.items()}
    return re.sub(b"|".join(map(re.escape, pairs)), lambda found: pairs[found[0]], content)
