"""Commits a child's work on its own branch, wherever it has left HEAD, and reads what is there."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from agentroom.engine.orchestrate import worktrees
from agentroom.engine.processes.diffs import PLAIN_DIFF, read_diff
from agentroom.engine.processes.git import Git, GitError, output_of
from agentroom.engine.values.changes import Diffstat, diffstat_of
from agentroom.engine.values.orchestrations import Child
from agentroom.engine.values.text import encodable, first_bytes, listed, one_line

LONGEST_SUBJECT = 72
_LINK_TO_A_REPOSITORY = "160000"
_TEST_OR_DOC = re.compile(
    r"(?i)(^|[/_.-])(tests?|specs?|fixtures?|testdata|samples?|examples?|docs?)[/_.-]"
    r"|\.(md|rst|diff|patch|snap)$"
)


class Saved(NamedTuple):
    tip: str
    diffstat: Diffstat
    notes: list[str]
    # Whether the worktree is new, and so needs setting up again.
    is_remade: bool


def save(project: str, child: Child, subject: str) -> Saved:
    """Only while no process of the child's is alive. With no subject, the files are named."""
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
        _commit_all(git, child, subject)
    tip = git("rev-parse", "HEAD")
    notes += oddities(git, child, tip)
    stat = diffstat_of(read_diff(git, child.start, tip))
    return Saved(tip, stat, [encodable(note) for note in notes], is_remade)


def _goes_on_from(git: Git, child: Child, head: str, own: str) -> bool:
    """Whether HEAD is the child's branch with more of its own commits, and none of a human's."""
    count = ("rev-list", "--count", "--ignore-missing", f"{own}..{head}")
    foreign = (f"^{tip}" for tip in child.foreign_tips)
    return git.contains(head, own) and git(*count) == git(*count, *foreign)


def _carry_back(git: Git, child: Child, head: str, subject: str) -> str:
    """Only its uncommitted changes go back with it, if they apply. No other branch is changed."""
    git("update-ref", "--no-deref", "HEAD", head)
    has_changes = _commit_all(git, child, subject)
    there = git("rev-parse", "HEAD")
    kept = worktrees.keep(git, f"{worktrees.KEPT_REFS}/{child.branch}", there)
    git("checkout", "--force", "--quiet", child.branch, "--")
    if has_changes and git.attempt("cherry-pick", there).code:
        git.attempt("cherry-pick", "--abort")
    return f"It is back on {child.branch}. All that it had there is kept as {kept}"


def _commit_all(git: Git, child: Child, subject: str) -> bool:
    """False if there was nothing to commit."""
    new = untracked(child)
    leavings = dict(new.items() & child.leavings.items())
    links = [name for name in new if _stands_for_an_ignored_folder(git, name)]
    never = "".join(f":(literal,top){path}\0" for path in [*child.copied, *leavings, *links])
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
    is_merge = git.commit_of("MERGE_HEAD")
    subject = subject or ("Resolve the conflicts" if is_merge else subject_of(git, "--cached"))
    git("commit", "--quiet", "--file=-", stdin=one_line(subject, LONGEST_SUBJECT))
    return True


def subject_of(git: Git, *ends: str) -> str:
    """For a diff of which no agent has said what it changes."""
    fields = git.names("diff", "--name-status", "--no-renames", "-z", *ends, "--")
    verb = {"A": "Add", "D": "Remove"}.get("".join(set(fields[::2])), "Change")
    names = list(dict.fromkeys(map(os.path.basename, fields[1::2])))
    named = [*names[:2], f"{len(names) - 2} more files"] if names[3:] else names
    return one_line(f"{verb} {listed(named)}", LONGEST_SUBJECT)


def subject_of_work(git: Git, child: Child) -> str:
    return child.subject or subject_of(git, child.start, child.tip)


def _stands_for_an_ignored_folder(git: Git, name: str) -> bool:
    """A rule such as "node_modules/" is for folders, and git takes a link to one for a file."""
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


def begin_merge(child: Child, *, is_todo: bool) -> str:
    """Merges `to_merge` for it, since a child may not run git. Returns what to tell it."""
    git = Git(child.worktree)
    commit = git.commit_of(child.to_merge)
    if commit is None:
        raise GitError(f"There is no {child.to_merge} to merge.")
    if is_todo and not git.contains(commit, child.start):
        # It began on work that was squashed or dropped since. Only its own change may carry over.
        parents, message = ("-p", child.start, "-p", commit), f"Take {child.to_merge} as it is"
        commit = git("commit-tree", *parents, "-m", message, f"{commit}^{{tree}}")
    done = git.attempt("merge", "--no-ff", "--quiet", "-m", f"Merge {child.to_merge}", commit)
    if done.code and (files := unmerged(git)):
        return (
            f"{child.to_merge} was merged into your branch, and these files conflict: "
            f"{', '.join(files)}. Edit each to keep what both sides meant, and remove the markers."
        )
    output_of("git merge", done)
    return f"{child.to_merge} was merged into your branch, with no conflict."


def oddities(git: Git, child: Child, tip: str) -> Iterator[str]:
    """For its worktree: where its commits are not all of its work."""
    if marked := files_with_markers(git, child.start, tip):
        yield f"Conflict markers are left in: {', '.join(marked)}"
    if apart := folders_apart(git):
        yield f"No commit has the files of a submodule or another repository: {', '.join(apart)}"
    if f" {child.branch}: " in (git.ask("stash", "list", "--format=%gs") or ""):
        yield "It has put changes in the repository's stash. See: git stash list"


def folders_apart(git: Git) -> list[str]:
    """Those of a worktree that hold files, and that git does not look into."""
    entries = git.names("ls-files", "--stage", "-z")
    links = [each.partition("\t")[2] for each in entries if each.startswith(_LINK_TO_A_REPOSITORY)]
    others = git.names("ls-files", "--others", "--exclude-standard", "-z")
    folders = [*links, *(name for name in others if name.endswith("/"))]
    return [f for f in folders if os.path.isdir(path := f"{git.folder}/{f}") and os.listdir(path)]


def stray_links(git: Git, start: str, tip: str) -> list[str]:
    """New links to repositories that are no submodules. They would land as empty folders."""
    fields = git.names("diff", "--raw", "--no-renames", "-z", start, tip)
    changes = dict(zip(fields[1::2], fields[::2], strict=True))
    added = [
        name
        for name, facts in changes.items()
        if facts.startswith(f":000000 {_LINK_TO_A_REPOSITORY}")
    ]
    return [] if ".gitmodules" in changes else added


def unmerged(git: Git) -> list[str]:
    return [encodable(name) for name in git.names("diff", "--name-only", "-z", "--diff-filter=U")]


def files_with_markers(git: Git, start: str, tip: str) -> list[str]:
    """Those that have gained a line that opens a conflict, unless they are only examples of one."""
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


def diff(project: str, child: Child, most_bytes: int) -> str:
    text = encodable(Git(project)(*PLAIN_DIFF, child.start, child.tip)) if child.tip else ""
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
