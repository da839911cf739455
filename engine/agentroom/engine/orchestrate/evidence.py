"""What git says of a child's work. Nothing here changes anything."""

import os
from collections.abc import Iterator, Sequence

from agentroom.engine.orchestrate.git import Git
from agentroom.engine.values.orchestrations import Child, Diffstat
from agentroom.engine.values.text import encodable, first_bytes

_FILES_LISTED = 40
_PLAIN_DIFF = ("diff", "--no-color", "--no-ext-diff", "--no-textconv")
_LINK_TO_A_REPOSITORY = "160000"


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
