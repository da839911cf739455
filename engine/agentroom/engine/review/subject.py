"""Finds the diff that is to be reviewed, with its files as they are before it and after."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from agentroom.engine.branches.owner import Owner
from agentroom.engine.changes import recording, snapshots
from agentroom.engine.changes.copies import LARGEST_TEXT, open_copies
from agentroom.engine.changes.selection import Selection, files_of, select
from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.processes.diffs import PLAIN_DIFF, read_diff
from agentroom.engine.processes.git import Git, require_repository
from agentroom.engine.store import threads
from agentroom.engine.store.room import Room
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.reviews import ChangedFile
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import MIB, encodable, one_line, quoted

_CONTEXT_LINES = 10
_MOST_READ = 32 * MIB
_LOCK_FILE = re.compile(
    r"(^|/)([^/]*\.lockb?|[^/]*[-.]lock\.(json|ya?ml|hcl)|npm-shrinkwrap\.json|go\.(work\.)?sum"
    r"|pylock(\.[^/]+)?\.toml|gradle\.lockfile|Package\.resolved)$"
)
_GENERATED_NAME = re.compile(
    r"(\.min\.(js|css)|\.(js|css)\.map|_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h))$"
)
_GENERATED_MARK = re.compile(r"(?im)^\W*(@generated\b|.*\bgenerated\b.*\bdo not edit\b)")


class Target(NamedTuple):
    """What to review. With nothing set, all that is uncommitted."""

    is_staged: bool = False
    # The index of a commit that is under way, as git names it to its hooks.
    index_file: str = ""
    base: str = ""
    commit: str = ""
    selection: Selection | None = None
    run: int | None = None
    child: str = ""


class Subject(NamedTuple):
    title: str
    top: str
    files: Sequence[ChangedFile]
    request: str = ""
    # The agents that wrote it, where that is known.
    authors: Sequence[str] = ()
    # False where a check of the files on disk would say nothing about it, or is known.
    wants_check: bool = True
    check: CheckResult | None = None
    # Of an agent's branch: its tip, and the check if that failed before the work began.
    commit: str = ""
    red_baseline: CheckResult | None = None


def find(room: Room, config: Config, target: Target) -> Subject:
    if target.selection:
        return _of_turns(room, config, target.selection)
    top = snapshots.top_of(config.project)
    require_repository(config.project, "so there is no diff")
    if top is None:
        raise UsageError(f"Git ignores {config.project}, so it has no diff. Run: git init")
    with _scratch_git(top, target.index_file) as git:
        title, old, new = _ends(git, config, target)
        is_on_disk = not target.commit or new == git.commit_of("HEAD")
        has_commits = target.base or target.commit
        log = ("log", "--reverse", "--format=%B", "--max-count=1" if target.commit else f"^{old}")
        request = encodable(git(*log, "--no-show-signature", new, "--")) if has_commits else ""
        files = _files(git, config, old, new)
    return Subject(title, top, files, request, wants_check=is_on_disk)


def of_branch(config: Config, owner: Owner, work: Work) -> Subject:
    if not os.path.isdir(work.worktree):
        raise UsageError(f"{owner.title} has no worktree, so there is nothing to review.")
    tip = work.tip or work.start
    with _scratch_git(config.project, "") as git:
        files = _files(git, config, work.start, tip)
    found = Subject(
        owner.title, work.worktree, files, owner.request, [work.agent], wants_check=False
    )
    return found._replace(check=work.check, commit=tip, red_baseline=owner.red_baseline)


def of_fixes(room: Room, config: Config, turns: Sequence[int]) -> Sequence[ChangedFile]:
    return _of_turns(room, config, Selection(tuple(turns))).files


def diff_pieces(
    room: Room, config: Config, selection: Selection | None = None
) -> list[tuple[str, str]]:
    """Returns a change, or else all that is uncommitted, as material for a fusion."""
    found = find(room, config, Target(selection=selection))
    if not found.files:
        raise UsageError(f"There is no diff to attach: {found.title} is empty.")
    left_out = skipped(found.top, found.files)
    texts = (
        diff.patch if diff.patch and diff.path not in left_out else f"[Left out: {diff.path}]\n"
        for diff, _, _ in found.files
    )
    return [("DIFF", "".join(texts))]


def skipped(top: str, files: Sequence[ChangedFile]) -> dict[str, str]:
    """Returns the files that no reviewer is sent, each with the reason."""
    paths = "".join(f"{file.diff.path}\0" for file in files)
    asked = Git(top).attempt("check-attr", "-z", "--stdin", "linguist-generated", stdin=paths)
    fields = os.fsdecode(asked.stdout).split("\0")
    marked = {
        path
        for path, is_so in zip(fields[::3], fields[2::3], strict=False)
        if is_so in ("set", "true")
    }
    found = {}
    for diff, before, after in files:
        # A change cannot take a file out of review by marking it.
        start = "\n".join((before if before is not None else after or "")[:600].split("\n")[:5])
        if diff.is_binary:
            found[diff.path] = "binary"
        elif _LOCK_FILE.search(diff.path):
            found[diff.path] = "a lock file"
        elif (
            diff.path in marked
            or _GENERATED_NAME.search(diff.path)
            or _GENERATED_MARK.search(start)
        ):
            found[diff.path] = "generated"
    return found


def text_on_disk(config: Config, top: str, path: str) -> str | None:
    """Reads a file of the checkout itself: none that git ignores, and none that a link leads to."""
    if ".git" in path.split("/") or not snapshots.files_at(top, [path]):
        return None
    file = Path(top, path)
    if Git(top).ask("check-ignore", "--", f"./{path}"):
        return None
    with suppress(OSError):
        if file.is_symlink():
            return encodable(os.readlink(file))
        if file.stat().st_size <= LARGEST_TEXT:
            return _text(config, file.read_bytes())
    return None


def differing_from_disk(config: Config, subject: Subject) -> list[str]:
    def differs(file: ChangedFile) -> bool:
        path = Path(subject.top, file.diff.path)
        with suppress(OSError):
            if path.is_symlink() or file.after is None:
                return file.after is None and not file.diff.is_binary and path.is_file()
            return _text(config, path.read_bytes()) != file.after
        return True

    return [file.diff.path for file in subject.files if differs(file)]


@contextmanager
def _scratch_git(top: str, index_file: str) -> Iterator[Git]:
    """Gives a git that reads the user's repository, and writes its index and objects elsewhere."""
    own = Git(top)
    paths = ("rev-parse", "--path-format=absolute", "--git-path")
    index, objects = own(*paths, "index"), own(*paths, "objects")
    if index_file and os.path.dirname(os.path.realpath(index_file)) == os.path.dirname(index):
        index = index_file
    with tempfile.TemporaryDirectory(prefix="agentroom-") as scratch:
        os.makedirs(f"{scratch}/objects/info")
        Path(scratch, "objects/info/alternates").write_bytes(os.fsencode(objects))
        with suppress(FileNotFoundError):
            shutil.copy2(index, f"{scratch}/index")
        yield own.with_variables(
            GIT_INDEX_FILE=f"{scratch}/index",
            GIT_OBJECT_DIRECTORY=f"{scratch}/objects",
            GIT_CONFIG_PARAMETERS=f"'core.splitIndex=false' 'core.bigFileThreshold={LARGEST_TEXT}'",
        )


def _ends(git: Git, config: Config, target: Target) -> tuple[str, str, str]:
    """Returns the diff's title, and the trees or commits between which it lies."""
    nothing = git("hash-object", "-t", "tree", "--stdin")
    if target.commit:
        commit = _commit(git, target.commit)
        parent = git.commit_of(f"{commit}^")
        if not parent and "\nparent " in git("cat-file", "commit", commit).partition("\n\n")[0]:
            raise UsageError(
                "This shallow clone lacks that commit's parent. Run: git fetch --deepen 1"
            )
        return f"commit {commit[:12]}", parent or nothing, commit
    if target.base:
        base, head = _commit(git, target.base), _commit(git, "HEAD")
        if (fork := git.ask("merge-base", base, head)) is None:
            raise UsageError(
                f"HEAD and {quoted(target.base)} have no commit in common. Name another base or, "
                "in a shallow clone, run: git fetch --unshallow"
            )
        return encodable(f"{git.branch or 'HEAD'} against {one_line(target.base, 60)}"), fork, head
    if conflicts := git.names("diff", "--name-only", "-z", "--diff-filter=U"):
        raise UsageError(
            f"A merge is in progress, and {quoted(conflicts[0])} still has a conflict. "
            "Resolve it and git add it, or abort the merge."
        )
    if not target.is_staged:
        _stage_all(git, config)
    title = "what is staged" if target.is_staged else "what is uncommitted"
    return title, git.commit_of("HEAD") or nothing, git("write-tree")


def _stage_all(git: Git, config: Config) -> None:
    """Stages all but the room's own files, and a config that git does not track."""
    git("add", "--update")
    new = [
        path
        for path in git.names("ls-files", "--others", "--exclude-standard", "-z")
        if not snapshots.is_own(config, git.folder, path)
        and f"{git.folder}/{path}" not in config.files
    ]
    snapshots.copy_in(git, snapshots.files_at(git.folder, new))


def _commit(git: Git, ref: str) -> str:
    if commit := git.commit_of(ref):
        return commit
    if not git.commit_of("HEAD"):
        raise UsageError("The repository has no commit yet. To review its files: agentroom review")
    raise UsageError(
        f"The repository has no commit or branch called {quoted(ref)}. See: git branch -a"
    )


def _of_turns(room: Room, config: Config, selection: Selection) -> Subject:
    made, gaps = room.read(select, selection)
    if gaps:
        raise UsageError(f"{gaps[0]} So a review would not see all of {selection.name}.")
    tops = list(dict.fromkeys(each.top for each in made))
    if tops[1:]:
        raise UsageError(
            f"{selection.name.capitalize()} changed several checkouts. Review each turn."
        )
    if not made:
        return Subject(selection.name, config.project, ())
    with open_copies(config.db) as copies:
        (found,) = files_of(copies, selection, made)
        files = _files(copies.git, config, *copies.trees(found))
    thread, last = made[0].turn.thread, made[-1].turn.id
    return Subject(
        selection.name,
        recording.real_top(config, tops[0]),
        files,
        "\n\n".join(room.read(threads.requests, thread, last)) if thread else "",
        list(dict.fromkeys(each.turn.agent for each in made)),
    )


def _files(git: Git, config: Config, old: str, new: str) -> list[ChangedFile]:
    diffs = read_diff(git, old, new, "--", context=_CONTEXT_LINES, most_bytes=_MOST_READ)
    fields = iter(git.names(*PLAIN_DIFF, "--raw", "-z", "--no-abbrev", old, new, "--"))
    blobs = []
    for facts, diff in zip(fields, diffs, strict=True):
        blobs += ["0" * 40] * 2 if diff.is_binary else facts.split()[2:4]
        next(fields)
        if facts.split()[4][0] in "RC":
            next(fields)
    texts = _texts(git, config, blobs)
    return [
        ChangedFile(diff, next(texts), next(texts)) for diff in recording.redacted(config, diffs)
    ]


def _texts(git: Git, config: Config, blobs: Sequence[str]) -> Iterator[str | None]:
    output = os.fsencode(git("cat-file", "--batch", stdin="\n".join([*blobs, ""])) + "\n")
    place = 0
    for _ in blobs:
        end = output.index(b"\n", place)
        _, kind, *size = output[place:end].split()
        place = end + 1 + (int(size[0]) + 1 if size else 0)
        yield _text(config, output[end + 1 : place - 1]) if kind == b"blob" else None


def _text(config: Config, data: bytes) -> str:
    return without(
        secrets_in(os.environ, config), data.decode(errors="replace").replace("\r\n", "\n")
    )
