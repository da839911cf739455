"""Commits an agent's work on its own branch, wherever it has left HEAD, and reads what is there."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from agentroom.engine.branches import leftovers, merging, submodules, worktrees
from agentroom.engine.processes.diffs import PLAIN_DIFF, read_diff, write_patch
from agentroom.engine.processes.git import Git, GitError, output_of
from agentroom.engine.values.branches import Work
from agentroom.engine.values.changes import Diffstat, diffstat_of
from agentroom.engine.values.text import encodable, inert, listed, one_line

LONGEST_SUBJECT = 72
_TEST_OR_DOC = re.compile(
    r"(?i)(^|[/_.-])(tests?|specs?|fixtures?|testdata|samples?|examples?|docs?)[/_.-]"
    r"|\.(md|rst|diff|patch|snap)$"
)


class Saved(NamedTuple):
    tip: str
    diffstat: Diffstat
    notes: list[str]
    oddities: list[str]
    ignored: list[str]
    # Whether the worktree is new, and so needs setting up again.
    is_remade: bool


def save(project: str, work: Work, subject: str) -> Saved:
    """Commits all that is in the worktree. With no subject, the commit's names the files.

    No process of the agent's may be alive.
    """
    is_remade, notes = worktrees.restore(project, work)
    git, tip = Git(work.worktree), work.tip or work.start
    place = git.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
    if has_moved := place != f"{tip}\nrefs/heads/{work.branch}":
        notes += _commit_after_a_move(git, work, subject)
    if has_moved or _commit_all(git, work, subject):
        tip = git("rev-parse", "HEAD")
    odd, ignored = oddities(git, work, tip), leftovers.made(work.worktree, work.ignored)
    stat = diffstat_of(read_diff(git, work.start, tip))
    return Saved(
        tip, stat, list(map(encodable, notes)), list(map(encodable, odd)), ignored, is_remade
    )


def _commit_after_a_move(git: Git, work: Work, subject: str) -> list[str]:
    """Commits to the branch although HEAD is not where we left it. Returns notes for a human."""
    ref, notes = f"refs/heads/{work.branch}", []
    branch, own = git.branch, git.commit_of(ref)
    head = git.commit_of("HEAD") or own or work.tip or work.start
    if branch != work.branch:
        git.attempt("rebase", "--quit")
        notes.append(f"It had {f'moved to the branch {branch}' if branch else 'detached HEAD'}.")
    if branch != work.branch and own and not _goes_on_from(git, work, head, own):
        notes.append(_carry_back(git, work, head, subject))
    else:
        notes += worktrees.move_branch(git, work, head)
        git("symbolic-ref", "HEAD", ref)
        _commit_all(git, work, subject)
    return notes


def _goes_on_from(git: Git, work: Work, head: str, own: str) -> bool:
    """Says whether HEAD adds to the agent's branch only its own commits, and none of a human's."""
    count = ("rev-list", "--count", "--ignore-missing", f"{own}..{head}")
    foreign = (f"^{tip}" for tip in work.foreign_tips)
    return git.contains(head, own) and git(*count) == git(*count, *foreign)


def _carry_back(git: Git, work: Work, head: str, subject: str) -> str:
    """Moves the worktree back to its own branch, with its uncommitted changes if they apply."""
    git("update-ref", "--no-deref", "HEAD", head)
    has_changes = _commit_all(git, work, subject)
    there = git("rev-parse", "HEAD")
    kept = worktrees.keep(git, f"{worktrees.KEPT_REFS}/{work.branch}", there)
    git("checkout", "--force", "--quiet", work.branch, "--")
    if has_changes and git.attempt("cherry-pick", there).code:
        git.attempt("cherry-pick", "--abort")
    return f"Its worktree is back on {work.branch}. What it had is kept as {kept}"


def _commit_all(git: Git, work: Work, subject: str) -> bool:
    """Commits all but copies and leavings. Returns False if there was nothing to commit."""
    new = untracked(work)
    leavings = dict(new.items() & work.leavings.items())
    links = [name for name in new if _stands_for_an_ignored_folder(git, name)]
    never = "".join(f":(literal,top){path}\0" for path in [*work.copied, *leavings, *links])
    git.stop_assuming_unchanged()
    # Otherwise git refuses a new file that lies outside a sparse checkout.
    git = git.with_settings("core.sparseCheckout=false")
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
    is_merge = git.commit_of("MERGE_HEAD")
    if not is_merge and git.ask("diff", "--cached", "--quiet") is not None:
        return False
    subject = subject or ("Resolve the conflicts" if is_merge else subject_of(git, "--cached"))
    git("commit", "--quiet", "--file=-", stdin=inert(one_line(subject, LONGEST_SUBJECT)))
    return True


def put_aside(work: Work) -> str | None:
    """Takes the worktree back to the tip, and returns the ref that keeps what it had besides."""
    git = Git(work.worktree)
    _commit_all(git, work, "")
    if (there := git("rev-parse", "HEAD")) == work.tip:
        return None
    kept = worktrees.keep(git, f"{worktrees.KEPT_REFS}/{work.branch}", there)
    git("checkout", "--force", "--quiet", "-B", work.branch, work.tip, "--")
    return kept


def subject_of(git: Git, *ends: str) -> str:
    """Makes a commit subject from the names of a diff's files."""
    fields = git.names("diff", "--name-status", "--no-renames", "-z", *ends, "--")
    verb = {"A": "Add", "D": "Remove"}.get("".join(set(fields[::2])), "Change")
    names = list(dict.fromkeys(map(os.path.basename, fields[1::2])))
    named = [*names[:2], f"{len(names) - 2} more files"] if names[3:] else names
    return one_line(f"{verb} {listed(named)}", LONGEST_SUBJECT)


def subject_of_work(git: Git, work: Work) -> str:
    return inert(work.subject or subject_of(git, work.start, work.tip))


def _stands_for_an_ignored_folder(git: Git, name: str) -> bool:
    """Says whether it is a link that git would ignore as a folder, as by "node_modules/"."""
    path = f"{git.folder}/{name}"
    if not os.path.islink(path) or os.path.isfile(path):
        return False
    # Git refuses to say anything of a path through a link.
    target = os.readlink(path)
    os.unlink(path)
    try:
        return git.ask("check-ignore", "--", f"./{name}/") is not None
    finally:
        os.symlink(target, path)


def untracked(work: Work) -> dict[str, str]:
    """Returns the untracked files that git does not ignore, each with a stamp."""
    stamps = {}
    for name in Git(work.worktree).names("ls-files", "--others", "--exclude-standard", "-z"):
        with suppress(OSError):
            status = os.lstat(f"{work.worktree}/{name}")
            stamps[name] = f"{status.st_size} {status.st_mtime_ns}"
    return stamps


def leavings(project: str, work: Work) -> dict[str, str]:
    """Returns the untracked files that `setup` and `check` have left, each with a stamp."""
    if not worktrees.is_whole(project, work.worktree):
        return {}
    own = set(work.untracked_work or ())
    return {name: stamp for name, stamp in untracked(work).items() if name not in own}


def begin_merge(top: str, work: Work, base: str) -> str:
    """Merges `to_merge` for the agent, which may not run git. Returns what to tell it.

    With `base`, only the work since that commit is to remain on top of what is merged.
    """
    git = Git(work.worktree)
    commit = git.commit_of(work.to_merge)
    if commit is None:
        raise GitError(f"There is no {work.to_merge} to merge.")
    if base and not git.contains(commit, base):
        # It began on work that was squashed or dropped since. Only its own change may carry over.
        commit = merging.as_successor(git, commit, base, work.to_merge)
    with merging.keeping_changelogs(git, is_theirs_first=True) as merger:
        done = merger.attempt("merge", "--no-ff", "--quiet", "-m", f"Merge {work.to_merge}", commit)
    # Or the next commit would move each submodule back to where it was.
    submodules.fill(top, work.worktree)
    if done.code and (files := unmerged(git)):
        return (
            f"{work.to_merge} was merged into your branch, and these files conflict: "
            f"{', '.join(files)}. Edit each to keep what both sides meant, and remove the markers."
        )
    output_of("git merge", done)
    return f"{work.to_merge} was merged into your branch, with no conflict."


def oddities(git: Git, work: Work, tip: str) -> Iterator[str]:
    """Yields a note for each way in which the commits are not all of the work."""
    if marked := files_with_markers(git, work.start, tip):
        yield f"Conflict markers are left in: {', '.join(marked)}"
    if apart := folders_apart(git, work.start):
        yield f"Files in a submodule or another repository are not committed: {', '.join(apart)}"
    if f" {work.branch}: " in (git.ask("stash", "list", "--format=%gs") or ""):
        yield "It has put changes in the repository's stash. See: git stash list"


def folders_apart(git: Git, start: str) -> list[str]:
    """Returns the submodules and the other repositories that hold work of their own."""
    others = git.names("ls-files", "--others", "--exclude-standard", "-z")
    links = [path for path in submodules.links(git) if submodules.holds_work(git, path, start)]
    return [*links, *(name for name in others if name.endswith("/"))]


def stray_links(git: Git, start: str, tip: str) -> list[str]:
    """Returns new links to repositories that are no submodules, which would land empty."""
    fields = git.names("diff", "--raw", "--no-renames", "-z", start, tip)
    changes = dict(zip(fields[1::2], fields[::2], strict=True))
    added = [
        name
        for name, facts in changes.items()
        if facts.startswith(f":000000 {submodules.LINK_MODE}")
    ]
    return [] if ".gitmodules" in changes else added


def unmerged(git: Git) -> list[str]:
    return [encodable(name) for name in git.names("diff", "--name-only", "-z", "--diff-filter=U")]


def files_with_markers(git: Git, start: str, tip: str) -> list[str]:
    """Returns the files that have gained a conflict marker, unless it is only an example."""
    touched = set(git.names(*PLAIN_DIFF, "--name-only", "-z", "-G^<<<<<<< ", start, tip))
    found = (
        git.attempt("grep", "--full-name", "-lz", "^<<<<<<< ", tip, "--", ":/") if touched else None
    )
    names = os.fsdecode(found.stdout).split("\0") if found else []
    marked = touched & {name.removeprefix(f"{tip}:") for name in names}
    examples = set(filter(_TEST_OR_DOC.search, marked))
    if examples:
        in_merges = ("log", "--merges", "-c", "--format=", "--name-only", "-z", f"{start}..{tip}")
        examples -= set(git.names(*in_merges))
    return sorted(map(encodable, marked - examples))


def patch_lines(project: str, work: Work) -> Iterator[bytes]:
    """Yields the work's patch, whole and exact, as `git apply` takes it."""
    if work.tip:
        with tempfile.NamedTemporaryFile(prefix="agentroom-") as file:
            write_patch(Git(project), file.name, work.start, work.tip)
            yield from file
