"""Commits a child's work on its own branch, wherever the child has left HEAD, and measures it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from agentroom.engine.orchestrate import worktrees
from agentroom.engine.orchestrate.git import Git, GitError, output_of
from agentroom.engine.values.orchestrations import Child, Diffstat
from agentroom.engine.values.text import encodable, first_bytes, one_line

_FILES_LISTED = 40
_PLAIN_DIFF = ("diff", "--no-color", "--no-ext-diff", "--no-textconv")


class Saved(NamedTuple):
    tip: str
    diffstat: Diffstat
    notes: list[str]
    # Whether the worktree is new, and so needs setting up again.
    is_remade: bool


def save(project: str, child: Child, subject: str) -> Saved:
    """Only while no process of the child's is alive."""
    is_remade, notes = worktrees.restore(project, child)
    git = Git(child.worktree)
    # A git command of its own may have been ended halfway.
    with suppress(OSError):
        os.unlink(f"{git('rev-parse', '--absolute-git-dir')}/index.lock")
    notes += _return_to_branch(git, child)
    leavings = untracked(child).items() & child.leavings.items()
    never = "".join(f":(literal,top){path}\0" for path in [*child.copied, *dict(leavings)])
    added = git.attempt("add", "--all", "--ignore-errors")
    if added.code:
        notes.append(
            f"Not all of it could be committed: {one_line(added.stderr.decode(errors='replace'))}"
        )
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
    if git.commit_of("MERGE_HEAD") or git.ask("diff", "--cached", "--quiet") is None:
        git("commit", "--quiet", "--file=-", stdin=f"{child.name}: {one_line(subject, 60)}")
    tip = git("rev-parse", "HEAD")
    if marked := files_with_markers(git, child.start, tip):
        notes.append(f"Conflict markers are left in: {', '.join(marked)}")
    return Saved(
        tip, diffstat(git, child.start, tip), [encodable(note) for note in notes], is_remade
    )


def _return_to_branch(git: Git, child: Child) -> list[str]:
    """The files stay as they are, and so does any other branch."""
    branch, notes = git.branch, []
    head = (
        git.commit_of("HEAD")
        or git.commit_of(f"refs/heads/{child.branch}")
        or child.tip
        or child.start
    )
    if branch != child.branch:
        worktrees.require_free(git, child)
        git.attempt("rebase", "--quit")
        where = f"moved to the branch {branch}" if branch else "detached HEAD"
        notes.append(f"It had {where}. Its work is on {child.branch} again.")
    notes += worktrees.move_branch(git, child, head)
    git("symbolic-ref", "HEAD", f"refs/heads/{child.branch}")
    return notes


def untracked(child: Child) -> dict[str, str]:
    """With a stamp of each. Right after `setup` or `check`, they are what that has left."""
    stamps = {}
    for name in Git(child.worktree).names("ls-files", "--others", "--exclude-standard", "-z"):
        with suppress(OSError):
            status = os.lstat(f"{child.worktree}/{name}")
            stamps[name] = f"{status.st_size} {status.st_mtime_ns}"
    return stamps


def begin_merge(child: Child) -> str:
    """Merges `to_merge` for it, since a child may not run git. Returns what to tell it."""
    git = Git(child.worktree)
    commit = git.commit_of(child.to_merge)
    if commit is None:
        raise GitError(f"There is no {child.to_merge} to merge.")
    done = git.attempt("merge", "--no-ff", "--quiet", "-m", f"Merge {child.to_merge}", commit)
    if done.code and (files := unmerged(git)):
        return (
            f"{child.to_merge} was merged into your branch, and these files conflict: "
            f"{', '.join(files)}. Edit each to keep what both sides meant, and remove the markers."
        )
    output_of("git merge", done)
    return f"{child.to_merge} was merged into your branch, with no conflict."


def unmerged(git: Git) -> list[str]:
    return [encodable(name) for name in git.names("diff", "--name-only", "-z", "--diff-filter=U")]


def files_with_markers(git: Git, start: str, tip: str) -> list[str]:
    """Those that have gained a line that opens a conflict."""
    touched = set(git.names(*_PLAIN_DIFF, "--name-only", "-z", "-G^<<<<<<< ", start, tip))
    found = (
        git.attempt("grep", "--full-name", "-lz", "^<<<<<<< ", tip, "--", ":/") if touched else None
    )
    names = os.fsdecode(found.stdout).split("\0") if found else []
    return sorted(touched & {name.removeprefix(f"{tip}:") for name in names})


def diffstat(git: Git, start: str, tip: str) -> Diffstat:
    rows = [
        line.split("\t", 2)
        for line in git(*_PLAIN_DIFF, "--numstat", start, tip).splitlines()
        if "\t" in line
    ]
    added, removed = (sum(int(row[n]) for row in rows if row[n].isdigit()) for n in (0, 1))
    table = [
        f"{name} | {f'+{plus} −{minus}' if plus.isdigit() else 'binary'}"
        for plus, minus, name in rows
    ]
    if more := len(table[_FILES_LISTED:]):
        table[_FILES_LISTED:] = [f"and {more} more"]
    return Diffstat(len(rows), added, removed, encodable("\n".join(table)))


def diff(project: str, child: Child, most_bytes: int) -> str:
    text = encodable(Git(project)(*_PLAIN_DIFF, child.start, child.tip)) if child.tip else ""
    kept = first_bytes(text, most_bytes)
    return (
        kept
        if kept == text
        else f"{kept}\n[The rest is left out: git diff {child.start[:12]} {child.branch}]"
    )


def conflicts(project: str, child: Child, others: Sequence[Child]) -> dict[str, list[str]]:
    """The files, by the other child's name."""
    git, found = Git(project), {}

    def touched(each: Child) -> set[str]:
        return set(git.names("diff", "--name-only", "-z", each.start, each.tip))

    for other in others:
        done = git.attempt(
            "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", child.tip, other.tip
        )
        files = [name for name in done.stdout.decode(errors="replace").split("\0")[1:] if name]
        # Git before 2.38 cannot try a merge without a worktree, so any file in common counts.
        if done.code > 1:
            files = sorted(map(encodable, touched(child) & touched(other)))
        if files:
            found[other.name] = files
    return found
