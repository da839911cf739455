"""A child's branch and worktree: making them, and mending them without losing anything."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from glob import glob
from typing import NamedTuple

from agentroom.engine.config.schema import Config
from agentroom.engine.orchestrate.actions import unused
from agentroom.engine.processes.git import Git, GitError
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.orchestrations import Child
from agentroom.engine.values.text import counted

KEPT_REFS = "refs/agentroom/kept"
_MOST_BRANCHES = 200


class Checkout(NamedTuple):
    commit: str
    branch: str
    warnings: list[str]


def survey(config: Config, noun: str = "child") -> Checkout:
    """The user's checkout, which children are to start from."""
    git = Git(project := config.project)
    if not shutil.which("git") or not git.ask("rev-parse", "--show-toplevel"):
        raise UsageError(
            f"{project} is in no git repository, and each {noun} needs a branch. Run: git init"
        )
    commit = git.commit_of("HEAD")
    if commit is None:
        raise UsageError(f"The repository has no commit yet for a {noun} to start from. Make one.")
    changed = git.names("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    changed = [entry[3:] for entry in changed if not entry.endswith("agentroom.toml")]
    warning = (
        f"Your checkout has {counted(len(changed), 'uncommitted change')}, such as {changed[0]}. "
        f"What is not committed is left alone, and no {noun} sees it."
        if changed
        else None
    )
    unmatched = [each for each in config.orchestrate.copy if not _copies(git, each)]
    warnings = [
        f"orchestrate.copy: {each} matches no file that git leaves out." for each in unmatched
    ]
    return Checkout(commit, git.branch, [warning, *warnings] if warning else warnings)


def reserve(config: Config, run: int, child: Child) -> tuple[str, str]:
    """A new branch and folder. The branch has no "/", since one called `agentroom` may exist."""
    git = Git(config.project)
    branch = unused(f"agentroom-{run}-{child.name}", lambda b: git.has_ref(f"refs/heads/{b}"))
    # It fails if another room has taken the name meanwhile.
    git("update-ref", f"refs/heads/{branch}", child.start, "")
    folder = unused(f"{folder_of(config, run)}/{child.name}", os.path.lexists)
    os.makedirs(folder, mode=0o700)
    return branch, folder


def folder_of(config: Config, run: int) -> str:
    return os.path.realpath(f"{config.folder}/worktrees/{run}")


def is_whole(project: str, worktree: str) -> bool:
    """Without its .git file, git would take the folder for part of whatever lies above it."""
    words = ("rev-parse", "--path-format=absolute", "--git-common-dir")
    return (
        os.path.isfile(f"{worktree}/.git")
        and Git(worktree).ask("rev-parse", "--show-toplevel") == worktree
        and Git(worktree).ask(*words) == Git(project)(*words)
        and not _is_half_made(worktree)
    )


def _is_half_made(worktree: str) -> bool:
    """The files that a cut checkout lacks would pass for deletions."""
    with (
        suppress(OSError),
        open(Git(worktree)("rev-parse", "--absolute-git-dir") + "/locked") as lock,
    ):
        return lock.read().strip() == "initializing"
    return False


def scratch_of(config: Config, run: int) -> str:
    """For a trial merge, or a check of a start. No child can have this name."""
    return f"{folder_of(config, run)}/.merge"


def remove(project: str, worktree: str) -> None:
    """For one whose contents are kept elsewhere, or can be made again."""
    shutil.rmtree(worktree, ignore_errors=True)
    Git(project).attempt("worktree", "remove", "--force", "--force", worktree)


def foreign_tips(project: str, child: Child) -> list[str]:
    newest = ("for-each-ref", "--sort=-committerdate", f"--count={_MOST_BRANCHES}")
    listed = Git(project)(
        *newest,
        f"--no-merged={child.start}",
        "--format=%(objectname)",
        "refs/heads",
        "refs/remotes",
    )
    return listed.split()


def restore(project: str, child: Child) -> tuple[bool, list[str]]:
    """Makes the worktree unless it is whole. Returns whether it did, and notes for a human."""
    git, folder, ref = Git(project), child.worktree, f"refs/heads/{child.branch}"
    if child.tip and os.path.isdir(folder) and not is_whole(project, folder):
        git.attempt("worktree", "repair")
    if is_whole(project, folder):
        return False, []
    notes = ["Its worktree was gone, and is made again from its commits."] if child.tip else []
    with suppress(OSError):
        os.rmdir(folder)
    if os.path.lexists(folder):
        os.rename(folder, aside := unused(f"{folder}.broken", os.path.lexists))
        notes.append(f"What was left of its worktree is in {aside}")
    require_free(git, child)
    # Git still knows where a deleted worktree's HEAD was, which may be on no branch.
    head = next((facts.get("HEAD") for facts in _listed(git) if facts["worktree"] == folder), None)
    known = (git.commit_of(each) for each in (head, ref, child.tip, child.start) if each)
    commit = next(filter(None, known), None)
    if commit is None:
        raise GitError(
            f"The repository no longer has {child.branch}, nor the commit that it began at."
        )
    notes += move_branch(git, child, commit)
    os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
    git("worktree", "add", "--force", "--force", "--quiet", folder, child.branch)
    return True, notes


def move_branch(git: Git, child: Child, commit: str) -> list[str]:
    """Whatever that would leave on no branch is kept under a ref first."""
    ref, notes = f"refs/heads/{child.branch}", []
    for before in dict.fromkeys(git.commit_of(each) for each in (ref, child.tip) if each):
        if before and not git.contains(commit, before):
            kept = keep(git, f"{KEPT_REFS}/{child.branch}", before)
            notes.append(f"Commits that its branch no longer has are kept as {kept}")
    git("update-ref", ref, commit)
    return notes


def keep(git: Git, ref: str, commit: str) -> str:
    """Under that ref, or a numbered one if it holds something else."""
    free = unused(ref, lambda each: git.has_ref(each) and git.commit_of(each) != commit)
    git("update-ref", free, commit)
    return free


def require_free(git: Git, child: Child) -> None:
    """To move a branch that is checked out elsewhere would change that checkout under its owner."""
    for facts in _listed(git):
        if (
            facts.get("branch") == f"refs/heads/{child.branch}"
            and facts["worktree"] != child.worktree
        ):
            raise GitError(
                f"{child.branch} is checked out in {facts['worktree']}. Switch away from it there."
            )


def work_folder(project: str, worktree: str, cwd: str) -> str:
    """The worktree's counterpart of `cwd`, or of the project if that is outside the repository."""
    top = Git(project)("rev-parse", "--show-toplevel")
    inside = os.path.commonpath([top, real := os.path.realpath(cwd)]) == top
    folder = os.path.normpath(
        os.path.join(worktree, os.path.relpath(real if inside else project, top))
    )
    os.makedirs(folder, exist_ok=True)
    # A link in the repository could lead back out of it.
    return (
        folder if os.path.commonpath([worktree, os.path.realpath(folder)]) == worktree else worktree
    )


def copies(config: Config) -> list[str]:
    """What `copy` names and git does not track, from the repository's top."""
    git = Git(config.project)
    return list(
        dict.fromkeys(path for each in config.orchestrate.copy for path in _copies(git, each))
    )


def _copies(git: Git, pattern: str) -> list[str]:
    paths = glob(pattern, root_dir=git.folder, include_hidden=True, recursive=True)
    listing = ("ls-files", "--others", "--directory", "--full-name", "-z", "--")
    found = git.names(*listing, *(f":(literal){path}" for path in paths)) if paths else []
    return [path.rstrip("/") for path in found]


def bring_copies(project: str, paths: Sequence[str], worktree: str) -> None:
    top = Git(project)("rev-parse", "--show-toplevel")
    for path in paths:
        source, target = f"{top}/{path}", f"{worktree}/{path}"
        if os.path.lexists(target):
            continue
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if os.path.isdir(source):
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy2(source, target)


def _listed(git: Git) -> Iterator[dict[str, str]]:
    for entry in git("worktree", "list", "--porcelain").split("\n\n"):
        if entry.strip():
            yield dict(line.partition(" ")[::2] for line in entry.strip("\n").split("\n"))
