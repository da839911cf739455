"""Commits a child's work on its own branch, wherever the child has left HEAD."""

import os
from contextlib import suppress
from typing import NamedTuple

from agentroom.engine.orchestrate import evidence, worktrees
from agentroom.engine.orchestrate.git import Git, GitError, output_of
from agentroom.engine.values.orchestrations import Child, Diffstat
from agentroom.engine.values.text import encodable, one_line


class Saved(NamedTuple):
    tip: str
    diffstat: Diffstat
    notes: list[str]
    # Whether the worktree is new, and so needs setting up again.
    is_remade: bool


def save(project: str, child: Child, subject: str) -> Saved:
    """Only while no process of the child's is alive."""
    is_remade, notes = worktrees.restore(project, child)
    git, ref = Git(child.worktree), f"refs/heads/{child.branch}"
    worktrees.require_free(git, child)
    # A git command of its own may have been ended halfway.
    for lock in ("index.lock", "HEAD.lock", f"{ref}.lock"):
        with suppress(OSError):
            os.unlink(os.path.join(child.worktree, git("rev-parse", "--git-path", lock)))
    branch, own = git.branch, git.commit_of(ref)
    head = git.commit_of("HEAD") or own or child.tip or child.start
    if branch != child.branch:
        git.attempt("rebase", "--quit")
        notes.append(f"It had {f'moved to the branch {branch}' if branch else 'detached HEAD'}.")
    if branch != child.branch and own and not _goes_on_from(git, child, head, own):
        notes.append(_carry_back(git, child, head, subject))
    else:
        notes += worktrees.move_branch(git, child, head)
        git("symbolic-ref", "HEAD", ref)
        _commit(git, child, subject)
    tip = git("rev-parse", "HEAD")
    notes += evidence.oddities(git, child, tip)
    stat = evidence.diffstat(git, child.start, tip)
    return Saved(tip, stat, [encodable(note) for note in notes], is_remade)


def _goes_on_from(git: Git, child: Child, head: str, own: str) -> bool:
    """Whether HEAD is the child's branch with more of its own commits, and none of a human's."""
    count = ("rev-list", "--count", "--ignore-missing", f"{own}..{head}")
    foreign = (f"^{tip}" for tip in child.foreign_tips)
    return git.contains(head, own) and git(*count) == git(*count, *foreign)


def _carry_back(git: Git, child: Child, head: str, subject: str) -> str:
    """Only its uncommitted changes go back with it, if they apply. No other branch is changed."""
    git("update-ref", "--no-deref", "HEAD", head)
    has_changes = _commit(git, child, subject)
    there = git("rev-parse", "HEAD")
    kept = worktrees.keep(git, f"{worktrees.KEPT_REFS}/{child.branch}", there)
    git("checkout", "--force", "--quiet", child.branch, "--")
    if has_changes and git.attempt("cherry-pick", there).code:
        git.attempt("cherry-pick", "--abort")
    return f"It is back on {child.branch}. All that it had there is kept as {kept}"


def _commit(git: Git, child: Child, subject: str) -> bool:
    """False if there was nothing to commit."""
    leavings = dict(untracked(child).items() & child.leavings.items())
    never = "".join(f":(literal,top){path}\0" for path in [*child.copied, *leavings])
    assumed = [entry[2:] for entry in git.names("ls-files", "-v", "-z") if entry[0] == "h"]
    if assumed:
        git("update-index", "--no-assume-unchanged", "-z", "--stdin", stdin="\0".join(assumed))
    added = git.attempt("add", "--all", "--ignore-errors")
    left = (
        git.names("ls-files", "--modified", "--others", "--exclude-standard", "-z")
        if added.code
        else []
    )
    # A name that ends in "/" is another repository, of which `oddities` tells.
    if any(not name.endswith("/") for name in left):
        output_of("git add", added)
    if never:
        from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
        git(
            "rm",
            "-r",
            "--cached",
            "--force",
            "--quiet",
            "--ignore-unmatch",
            *from_stdin,
            stdin=never,
        )
    if not git.commit_of("MERGE_HEAD") and git.ask("diff", "--cached", "--quiet") is not None:
        return False
    git("commit", "--quiet", "--file=-", stdin=f"{child.name}: {one_line(subject, 60)}")
    return True


def untracked(child: Child) -> dict[str, str]:
    """With a stamp of each."""
    stamps = {}
    for name in Git(child.worktree).names("ls-files", "--others", "--exclude-standard", "-z"):
        with suppress(OSError):
            status = os.lstat(f"{child.worktree}/{name}")
            stamps[name] = f"{status.st_size} {status.st_mtime_ns}"
    return stamps


def leavings(project: str, child: Child) -> dict[str, str]:
    """After `setup` or `check`, however that ended: what it and its forerunners have left."""
    if not worktrees.is_whole(project, child.worktree):
        return {}
    work = set(child.untracked_work or ())
    return {name: stamp for name, stamp in untracked(child).items() if name not in work}


def begin_merge(child: Child) -> str:
    """Merges `to_merge` for it, since a child may not run git. Returns what to tell it."""
    git = Git(child.worktree)
    commit = git.commit_of(child.to_merge)
    if commit is None:
        raise GitError(f"There is no {child.to_merge} to merge.")
    done = git.attempt("merge", "--no-ff", "--quiet", "-m", f"Merge {child.to_merge}", commit)
    if done.code and (files := evidence.unmerged(git)):
        return (
            f"{child.to_merge} was merged into your branch, and these files conflict: "
            f"{', '.join(files)}. Edit each to keep what both sides meant, and remove the markers."
        )
    output_of("git merge", done)
    return f"{child.to_merge} was merged into your branch, with no conflict."
