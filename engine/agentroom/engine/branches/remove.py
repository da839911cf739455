"""Removes a job's worktrees and branches, once all that is in them is kept somewhere else."""

import filecmp
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from glob import escape, glob

from agentroom.engine.branches import commits, worktrees
from agentroom.engine.branches.branch import Branch
from agentroom.engine.config.schema import Config
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.git import Git, GitError
from agentroom.engine.values.branches import Work, WorkState
from agentroom.engine.values.text import unused

DISCARDED_REFS = "refs/agentroom/discarded"
_IGNORED = ".ignored"


async def remove(job: Job, branches: Sequence[Branch]) -> list[Work]:
    """Removes all the job's branches, and returns each one's work with the notes of that.

    All is saved, and that is on record, before anything is removed. So it can be run again.
    """
    project, left = job.config.project, [b for b in branches if not (await b.read()).is_removed]
    for branch in left:
        if (await branch.read()).branch:
            await branch.save("Keep uncommitted work")
    for branch in left:
        await _put_away(branch)
    removed = [await branch.read() for branch in branches]
    for work in removed:
        if not work.stays:
            await job.in_thread(_delete, project, work)
    await job.in_thread(worktrees.remove_dead_scratches, job.config, job.runner.locks.is_held)
    return removed


async def _put_away(branch: Branch) -> None:
    work = await branch.read()
    if work.branch:
        work = await branch.job.in_thread(_keep, branch.job.config.project, work)
    await branch.change(
        state=WorkState.MERGED if work.state is WorkState.MERGED else WorkState.DISCARDED,
        is_removed=True,
        kept_as=work.kept_as,
        notes=work.notes if work.branch else (),
        stays=work.stays or not work.branch,
        oddities=(),
        warnings=(),
        ignored=(),
        conflicts={},
        due=None,
        instruction="",
    )


def _keep(project: str, work: Work) -> Work:
    """Keeps the commits under a ref, and the ignored files in a folder. The result says where."""
    ref = worktrees.keep(Git(project), f"{DISCARDED_REFS}/{work.branch}", work.tip)
    if apart := commits.folders_apart(Git(work.worktree), work.start):
        note = f"The files in {apart[0]} are not committed, so {work.worktree} stays."
        return work._replace(notes=[note], stays=True)
    folder = _move_ignored_files(project, work)
    notes = [f"Files that git ignores are in {folder}"] if folder else []
    return work._replace(notes=notes, kept_as=ref)


def _delete(project: str, work: Work) -> None:
    git = Git(project)
    worktrees.remove(project, work.worktree)
    worktrees.require_free(git, work)
    # Only if it is still where it was when it was kept.
    git.attempt("update-ref", "-d", f"refs/heads/{work.branch}", work.tip)
    with suppress(OSError):
        os.rmdir(os.path.dirname(work.worktree))


def _move_ignored_files(project: str, work: Work) -> str | None:
    """Moves aside the files that no commit has and no command of ours made. Gives the folder."""
    top = Git(project).top
    folder, has_moved = unused(f"{work.worktree}{_IGNORED}", os.path.lexists), False
    for name in (name.rstrip("/") for name in work.ignored):
        source, original = f"{work.worktree}/{name}", f"{top}/{name}"
        are_files = os.path.isfile(original) and os.path.isfile(source)
        is_same = are_files and filecmp.cmp(source, original, shallow=False)
        if os.path.lexists(source) and not is_same:
            os.makedirs(os.path.dirname(f"{folder}/{name}"), exist_ok=True)
            shutil.move(source, f"{folder}/{name}")
            has_moved = True
    return folder if has_moved else None


def ignored_folders(config: Config, before: float) -> list[str]:
    """Returns the folders of ignored files that were moved aside before then."""
    patterns = (f"{escape(root)}/*/*{_IGNORED}*" for root in worktrees.roots(config))
    return [path for each in patterns for path in glob(each) if os.path.getmtime(path) < before]


def delete_folders(folders: Iterable[str]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            os.rmdir(os.path.dirname(folder))


def jobs_with_remains(project: str, works: Iterable[tuple[int, Work]]) -> set[int]:
    """Returns those of the jobs whose work still has a worktree or a branch."""
    made = [(job, work) for job, work in works if work.branch]
    refs = None
    with suppress(GitError):
        listing = ("for-each-ref", "--format=%(refname)", "refs/heads")
        refs = set(Git(project)(*listing).split("\n")) if made else None

    def has_branch(work: Work) -> bool:
        return not work.is_removed if refs is None else f"refs/heads/{work.branch}" in refs

    return {job for job, work in made if os.path.lexists(work.worktree) or has_branch(work)}
