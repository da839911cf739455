"""Gives a worktree what the project needs and git does not have, and leads its paths there."""

import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from agentroom.engine.branches import python, submodules, worktrees
from agentroom.engine.config.schema import Config
from agentroom.engine.processes.environment import GIT_VARIABLES
from agentroom.engine.processes.git import Git
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.values.commands import command_text

INCLUDE_FILE = ".worktreeinclude"
_INSTALLS_NODE_PACKAGES = re.compile(r"\b(npm|pnpm|yarn|bun)( +-\S+)* +(ci|i|install)\b")
# These name the user's own places, even where their home folder is the checkout.
_NOT_MOVED = ("HOME", "XDG_", "AGENTROOM_", "OLDPWD")


def top_of(config: Config) -> str:
    return Git(config.project).top


def copies(config: Config) -> list[str]:
    """Returns the untracked paths that `copy` or .worktreeinclude names, from the top."""
    git, top = Git(config.project), Git(top_of(config))
    found = [
        path for each in config.orchestrate.copy for path in worktrees.files_to_copy(git, each)
    ]
    if os.path.isfile(rules := f"{top.folder}/{INCLUDE_FILE}"):
        named = worktrees.untracked_entries(top, "--ignored", f"--exclude-from={rules}")
        asked = top.attempt("check-ignore", "-z", "--stdin", stdin="\0".join(named))
        found += [path.rstrip("/") for path in os.fsdecode(asked.stdout).split("\0") if path]
    return list(dict.fromkeys(found))


def provide(config: Config, worktree: str, paths: Sequence[str]) -> None:
    """Fills the submodules, provides the installed packages, and copies those untracked paths."""
    top, support = top_of(config), worktrees.support_of(worktree)
    untracked = worktrees.untracked_entries(Git(top))
    # A sparse worktree, or an older commit, may lack the folder that an entry lies in.
    placed = [each for each in untracked if Path(worktree, each).parent.is_dir()]
    submodules.fill(top, worktree)
    twins = python.provide(config.project, top, worktree, untracked)
    Path(support, "moves.json").write_text(json.dumps({"top": top, "twins": twins}))
    if not _INSTALLS_NODE_PACKAGES.search(command_text(config.orchestrate.setup)):
        for path in (each for each in placed if Path(each).name == "node_modules"):
            # The user may have installed more since the last copy.
            shutil.rmtree(Path(worktree, path), ignore_errors=True)
            _copy(top, worktree, path.rstrip("/"))
    for path in paths:
        _copy(top, worktree, path)


def workplace_in(
    config: Config, worktree: str, cwd: str, env: Mapping[str, str | None] = {}
) -> Workplace:
    """Returns the worktree's counterpart of `cwd`, for every turn, setup and check there.

    Each variable that leads into the user's checkout leads to its counterpart instead.
    """
    folder = worktrees.work_folder(config.project, worktree, cwd)
    # Not even an agent's own config may lead its git out of the worktree. And cargo, in a build
    # folder that worktrees share, would take one's build for another's.
    place = Workplace.at(folder, env, dict.fromkeys([*GIT_VARIABLES, "CARGO_TARGET_DIR"]))
    try:
        known = json.loads(Path(worktrees.support_of(worktree), "moves.json").read_text())
    except FileNotFoundError:
        return place
    moves = {worktree: worktree, **known["twins"], known["top"]: worktree}
    place = place.with_variables(
        {
            name: os.pathsep.join(_moved(path, moves) for path in value.split(os.pathsep))
            for name, value in place.env.items()
            if not name.startswith(_NOT_MOVED)
        }
    )
    return place.with_variables(python.variables(place.env, worktree, known["twins"]))


def _moved(path: str, moves: Mapping[str, str]) -> str:
    """Returns the path's counterpart, if it has one that exists."""
    real = os.path.realpath(path) if os.path.isabs(path) else ""
    for old, new in moves.items():
        if f"{real}/".startswith(f"{old}/"):
            there = new + real.removeprefix(old)
            return there if os.path.exists(there) else path
    return path


def _copy(top: str, worktree: str, path: str) -> None:
    """Copies a file or a folder, whole or not at all, unless the worktree has one of that name."""
    source, target = Path(top, path), Path(worktree, path)
    if os.path.lexists(target) or not source.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if not source.is_dir():
        shutil.copy2(source, target)
        return
    draft = Path(worktrees.support_of(worktree), "draft")
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(source, draft, symlinks=True)
    _lead_into_worktree(draft, source, top, worktree)
    draft.rename(target)


def _lead_into_worktree(copy: Path, source: Path, top: str, worktree: str) -> None:
    """Mends the links in a copied folder, and the scripts that a package manager has written."""
    for folder, folders, files in os.walk(copy):
        original = source / os.path.relpath(folder, copy)
        has_scripts = "node_modules" in source.parts and (
            folder == str(copy) or original.name == ".bin"
        )
        for entry in (Path(folder, name) for name in (*folders, *files)):
            if entry.is_symlink():
                written = os.readlink(entry)
                aim = os.path.normpath(original / written)
                is_inside = f"{aim}/".startswith(f"{top}/")
                if os.path.isabs(written) or not is_inside:
                    entry.unlink()
                    entry.symlink_to(worktree + aim.removeprefix(top) if is_inside else aim)
            elif has_scripts:
                with suppress(OSError):
                    if b"\0" not in (content := entry.read_bytes()):
                        entry.write_bytes(python.moved_text(content, {f"{top}/": f"{worktree}/"}))
