"""An agent's branch and worktree: making them, and mending them without losing anything."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from glob import escape, glob
from pathlib import Path
from typing import NamedTuple

from agentroom.engine.branches.file_roles import is_build_output
from agentroom.engine.changes.copies import LARGEST_TEXT
from agentroom.engine.config.schema import Config
from agentroom.engine.processes.git import Git, GitError, require_repository
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import counted, unused

KEPT_REFS = "refs/agentroom/kept"
_MOST_BRANCHES = 200
# Git reads all worktrees' files as it lists or changes one, and must not meet one half made.
_WORKTREE_LIST = threading.Lock()


class Checkout(NamedTuple):
    commit: str
    branch: str
    warnings: list[str]


def survey(config: Config, noun: str) -> Checkout:
    """Reads the user's checkout, which a child or a todo is to start from."""
    git = Git(config.project)
    require_repository(config.project, f"and each {noun} needs a branch")
    commit = git.commit_of("HEAD")
    if commit is None:
        raise UsageError(f"The repository has no commit yet for a {noun} to start from. Make one.")
    changed = uncommitted(git)
    warning = (
        f"Your checkout has {counted(len(changed), 'uncommitted change')}, such as {changed[0]}. "
        f"What is not committed is left alone, and no {noun} sees it."
        if changed
        else None
    )
    warnings = []
    for pattern in config.orchestrate.copy:
        if not (paths := files_to_copy(git, pattern)):
            warnings.append(f"orchestrate.copy: {pattern} matches no ignored or untracked file.")
        elif any(map(is_build_output, paths)):
            warnings.append(
                f"orchestrate.copy: {pattern} looks like build output. Unless the check builds it "
                f"anew, it tests your old code in place of the {noun}'s. Build it in the setup."
            )
    return Checkout(commit, git.branch, [warning, *warnings] if warning else warnings)


def uncommitted(git: Git) -> list[str]:
    """Returns the checkout's changed and new files, but for agentroom's own config."""
    changed = git.names("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    return [entry[3:] for entry in changed if not entry.endswith("agentroom.toml")]


def untracked_entries(git: Git, *options: str) -> list[str]:
    """Returns all that git does not track, from the top. A wholly untracked folder ends in "/"."""
    listing = ("ls-files", "--others", "--directory", "--no-empty-directory", "--full-name", "-z")
    return git.names(*listing, *options, "--", ":/")


def files_to_copy(git: Git, pattern: str) -> list[str]:
    """Returns the untracked files that match a pattern of `copy`, from the repository's top."""
    paths = glob(pattern, root_dir=git.folder, include_hidden=True, recursive=True)
    listing = ("ls-files", "--others", "--directory", "--full-name", "-z", "--")
    found = git.names(*listing, *(f":(literal){path}" for path in paths)) if paths else []
    return [path.rstrip("/") for path in found]


def reserve(config: Config, job: int, work: Work) -> tuple[str, str]:
    """Makes a new branch and folder. Its name has no "/", since a branch `agentroom` may exist."""
    git = Git(config.project)
    with _WORKTREE_LIST:
        branch = unused(f"agentroom-{job}-{work.name}", lambda b: git.has_ref(f"refs/heads/{b}"))
        # It fails if another room has taken the name meanwhile.
        git("update-ref", f"refs/heads/{branch}", work.start, "")
        folder = unused(f"{folder_of(config, job)}/{work.name}", os.path.lexists)
        os.makedirs(folder, mode=0o700)
    return branch, folder


def folder_of(config: Config, job: int) -> str:
    return f"{roots(config)[-1]}/{job}"


def roots(config: Config) -> list[str]:
    """Returns the folders that may hold the room's worktrees. New ones go into the last.

    That one has no space in its path, which would break many a Makefile and script.
    """
    own = os.path.realpath(f"{config.folder}/worktrees")
    name = os.path.basename(config.folder)
    other = os.path.realpath(os.path.expanduser(f"~/.agentroom/worktrees/{name}"))
    return [own, other] if " " in own and " " not in other else [own]


def support_of(worktree: str) -> str:
    """Returns the folder beside a worktree for our own files. No branch can have its name."""
    return f"{worktree}.support"


def is_whole(project: str, worktree: str) -> bool:
    """Says whether the folder is a complete worktree of the project."""
    return _git_folders(project, worktree) is not None


def _git_folders(project: str, worktree: str) -> tuple[str, str] | None:
    """Returns a whole worktree's own git folder, and the one that it shares with the project."""
    if not os.path.isfile(f"{worktree}/.git"):
        return None
    paths = ("rev-parse", "--path-format=absolute")
    found = Git(worktree).ask(*paths, "--show-toplevel", "--git-common-dir", "--git-dir") or ""
    shared = f"{project}/.git"
    if found and not found.startswith(f"{worktree}\n{shared}\n"):
        shared = Git(project)(*paths, "--git-common-dir")
    own = found.removeprefix(f"{worktree}\n{shared}\n")
    return None if own == found or _is_half_made(own) else (own, shared)


def _is_half_made(git_folder: str) -> bool:
    """Says whether a checkout was cut short. The files that it lacks would pass for deletions."""
    with suppress(OSError), open(f"{git_folder}/locked") as lock:
        return lock.read().strip() == "initializing"
    return False


def new_scratch(config: Config, runner: str) -> str:
    """Returns a free path for a scratch worktree. Its name says which process uses it."""
    return f"{roots(config)[-1]}/scratch/{runner}_{os.urandom(3).hex()}"


@contextmanager
def scratch_git(top: str, index_file: str = "", *borrowed: str) -> Iterator[Git]:
    """Gives a git that reads the user's repository, and writes its index and objects elsewhere."""
    own = Git(top)
    paths = ("rev-parse", "--path-format=absolute", "--git-path")
    index, objects = own(*paths, "index"), own(*paths, "objects")
    if index_file and os.path.dirname(os.path.realpath(index_file)) == os.path.dirname(index):
        index = index_file
    with tempfile.TemporaryDirectory(prefix="agentroom-") as scratch:
        os.makedirs(f"{scratch}/objects/info")
        others = "\n".join([objects, *borrowed])
        Path(scratch, "objects/info/alternates").write_bytes(os.fsencode(others))
        with suppress(FileNotFoundError):
            shutil.copy2(index, f"{scratch}/index")
        yield own.with_variables(
            GIT_INDEX_FILE=f"{scratch}/index",
            GIT_OBJECT_DIRECTORY=f"{scratch}/objects",
            GIT_CONFIG_PARAMETERS=f"'core.splitIndex=false' 'core.bigFileThreshold={LARGEST_TEXT}'",
        )


def remove_dead_scratches(config: Config, is_alive: Callable[[str], bool]) -> None:
    """Deletes the scratch worktrees that killed processes have left."""
    for path in glob(f"{escape(roots(config)[-1])}/scratch/*"):
        if not is_alive(os.path.basename(path).partition("_")[0]):
            remove(config.project, path.removesuffix(".support"))


def remove(project: str, worktree: str) -> None:
    """Deletes a worktree whose contents are kept elsewhere, or can be made again."""
    shutil.rmtree(worktree, ignore_errors=True)
    shutil.rmtree(support_of(worktree), ignore_errors=True)
    with _WORKTREE_LIST:
        Git(project).attempt("worktree", "remove", "--force", "--force", worktree)


def add_detached(project: str, worktree: str, commit: str) -> None:
    os.makedirs(os.path.dirname(worktree), mode=0o700, exist_ok=True)
    with _WORKTREE_LIST:
        Git(project)("worktree", "add", "--detach", "--force", "--quiet", worktree, commit)


def foreign_tips(project: str, work: Work) -> list[str]:
    newest = ("for-each-ref", "--sort=-committerdate", f"--count={_MOST_BRANCHES}")
    listed = Git(project)(
        *newest,
        f"--no-merged={work.start}",
        "--format=%(objectname)",
        "refs/heads",
        "refs/remotes",
    )
    return listed.split()


def restore(project: str, work: Work) -> tuple[bool, list[str]]:
    """Makes the worktree fit to commit in. Returns whether it is new, and notes for a human."""
    git, folder, ref = Git(project), work.worktree, f"refs/heads/{work.branch}"
    found = _git_folders(project, folder)
    if not found and work.tip and os.path.isdir(folder):
        with _WORKTREE_LIST:
            git.attempt("worktree", "repair")
        found = _git_folders(project, folder)
    if found:
        require_free(git, work)
        own, shared = found
        # A git command of the agent's may have been ended halfway.
        for path in (f"{own}/index", f"{own}/HEAD", f"{shared}/{ref}"):
            with suppress(OSError):
                os.unlink(f"{path}.lock")
        return False, []
    notes = ["Its worktree was gone, and is made again from its commits."] if work.tip else []
    shutil.rmtree(support_of(folder), ignore_errors=True)
    with suppress(OSError):
        os.rmdir(folder)
    if os.path.lexists(folder):
        os.rename(folder, aside := unused(f"{folder}.broken", os.path.lexists))
        notes.append(f"What was left of its worktree is in {aside}")
    require_free(git, work)
    # Git still knows where a deleted worktree's HEAD was, which may be on no branch.
    head = next((facts.get("HEAD") for facts in _listed(git) if facts["worktree"] == folder), None)
    known = (git.commit_of(each) for each in (head, ref, work.tip, work.start) if each)
    commit = next(filter(None, known), None)
    if commit is None:
        raise GitError(
            f"The repository no longer has {work.branch}, nor the commit that it began at."
        )
    notes += move_branch(git, work, commit)
    os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
    with _WORKTREE_LIST:
        git("worktree", "add", "--force", "--force", "--quiet", folder, work.branch)
    return True, notes


def move_branch(git: Git, work: Work, commit: str) -> list[str]:
    """Moves the branch to that commit, after keeping what it would lose. Returns notes of that."""
    ref, notes = f"refs/heads/{work.branch}", []
    for before in dict.fromkeys(git.commit_of(each) for each in (ref, work.tip) if each):
        if before and before != commit and not git.contains(commit, before):
            kept = keep(git, f"{KEPT_REFS}/{work.branch}", before)
            notes.append(f"Commits that its branch no longer has are kept as {kept}")
    git("update-ref", ref, commit)
    return notes


def keep(git: Git, ref: str, commit: str) -> str:
    """Stores the commit under that ref, or a numbered one if it is taken. Returns the ref."""
    free = unused(ref, lambda each: git.has_ref(each) and git.commit_of(each) != commit)
    git("update-ref", free, commit)
    return free


def require_free(git: Git, work: Work) -> None:
    """Refuses a branch that is checked out elsewhere, since moving it would change that folder."""
    for facts in _listed(git):
        if (
            facts.get("branch") == f"refs/heads/{work.branch}"
            and facts["worktree"] != work.worktree
        ):
            raise GitError(
                f"{work.branch} is checked out in {facts['worktree']}. Switch away from it there."
            )


def work_folder(project: str, worktree: str, cwd: str) -> str:
    """Returns the worktree's counterpart of `cwd`, or of the project if `cwd` lies outside."""
    top = Git(project).top
    inside = os.path.commonpath([top, real := os.path.realpath(cwd)]) == top
    folder = os.path.normpath(
        os.path.join(worktree, os.path.relpath(real if inside else project, top))
    )
    os.makedirs(folder, exist_ok=True)
    # A link in the repository could lead back out of it.
    return (
        folder if os.path.commonpath([worktree, os.path.realpath(folder)]) == worktree else worktree
    )


def _listed(git: Git) -> Iterator[dict[str, str]]:
    with _WORKTREE_LIST:
        listing = git("worktree", "list", "--porcelain")
    for entry in listing.split("\n\n"):
        if entry.strip():
            yield dict(line.partition(" ")[::2] for line in entry.strip("\n").split("\n"))
