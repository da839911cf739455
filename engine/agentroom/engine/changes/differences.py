"""Tells what differs between two snapshots, and where the new files have come from."""

import os
import stat
import sys
from collections.abc import Collection, Iterator, Sequence

from agentroom.engine.changes import snapshots
from agentroom.engine.changes.copies import EMPTY_BLOB, Copies, git_mode, nul_ended
from agentroom.engine.processes.git import Git, output_of
from agentroom.engine.values.changes import FileChange, Snapshot, Stay, Version

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800


def differences(
    copies: Copies, top: str, start: Snapshot, end: Snapshot
) -> tuple[list[FileChange], list[str]]:
    """Returns the changes up to an `end` taken just now, and the paths that only seem new.

    An undo would delete those, though they were there before, or belong to a new repository.
    """
    if (start.tree, start.ignored_tree) == (end.tree, end.ignored_tree):
        return [], []
    ignored = _blobs_in(copies, start.ignored_tree)
    files = _between(copies, top, start, end, start.tree, end.tree)
    repositories = tuple(f"{each}/" for each in end.repositories if each not in start.repositories)
    cloned = {each.path for each in files if not each.old and each.path.startswith(repositories)}
    older = (_untouched(top, start, files) | _ignored_at_start(copies, top, start, files)) - cloned
    left_out = older | cloned | ignored.keys()
    files = [each for each in files if each.path not in left_out]
    if ignored:
        # A new ignored file is no change: most are what a build or a test has left.
        hidden = _between(copies, top, start, end, start.ignored_tree, end.ignored_tree)
        files += (each._replace(is_ignored=True, is_private=True) for each in hidden if each.old)
    files = sorted(each for each in files if each.old != each.new)
    older -= {each.path for each in files}
    files = _traced(copies, top, start, files, set(ignored.values()))
    return files, [*repositories, *sorted(older)] if older or cloned else []


def withheld_paths(copies: Copies, files: Sequence[FileChange]) -> set[str]:
    """Returns the files that are withheld, and those that a move connects with one."""
    return with_moves(copies, files, {each.path for each in files if each.is_withheld})


def with_moves(copies: Copies, files: Sequence[FileChange], paths: set[str]) -> set[str]:
    """Adds to the paths where their content has gone, and where it was moved from."""
    deleted = {each.path for each in files if not each.new}
    pairs = _moves(copies, files) if paths else ()
    return paths.union(
        *({old, new} for old, new in pairs if old in paths or (new in paths and old in deleted))
    )


def _moves(copies: Copies, files: Sequence[FileChange]) -> Iterator[tuple[str, str]]:
    """Yields the two paths of each file whose content has gone from one to the other."""
    sources = {each.old.blob: each.path for each in files if each.old}
    for each in files:
        if each.new and each.new.blob != EMPTY_BLOB and each.new.blob in sources:
            yield sources[each.new.blob], each.path
    if any(not each.old for each in files) and any(not each.new for each in files):
        words = ("diff-tree", "-r", "-z", "--name-status", "--find-renames", "--diff-filter=R")
        fields = copies.git.names(*words, *copies.trees(files))
        yield from zip(fields[1::3], fields[2::3], strict=True)


def _between(
    copies: Copies, top: str, start: Snapshot, end: Snapshot, old_tree: str, new_tree: str
) -> list[FileChange]:
    words = ("diff-tree", "-r", "-z", old_tree, new_tree)
    fields, files = copies.git.names(*words) if old_tree != new_tree else [], []
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = facts[1:].split()
        old = _version(start, path, int(old_mode, 8), old_blob)
        files.append(FileChange(path, old, _version(end, path, int(new_mode, 8), new_blob)))
    # A file that git has begun or ceased to ignore is still there.
    still = snapshots.versions_at(copies, top, (each.path for each in files if not each.new))
    return [
        each._replace(new=still[each.path], is_private=True) if each.path in still else each
        for each in files
    ]


def _traced(
    copies: Copies, top: str, start: Snapshot, files: Sequence[FileChange], ignored: set[str]
) -> list[FileChange]:
    """Marks the files that came from a private file, or from a place of which there is no copy."""
    known = {each.old.blob for each in files if each.old} | ignored
    blobs = {each.path: each.new.blob for each in files if each.new}
    new = {each.path for each in files if not each.old}
    found = snapshots.files_at(top, (path for path in blobs if blobs[path] not in known))
    # Moving a file keeps the time of its last edit, and within one disk, also that of its birth.
    unedited = {path for path, status in found.items() if _is_older(status.st_mtime_ns, start)}
    moved = {path for path in found if _is_older(_born_ns(f"{top}/{path}", found[path]), start)}
    moved &= unedited | new
    only_copies = moved | (unedited & new)
    private = {path for path in blobs if blobs[path] in ignored - {EMPTY_BLOB}}
    if only_copies or private:
        seen = set(_blobs_in(copies, start.tree).values())
        inodes = snapshots.earlier_inodes(copies, top) if moved else set()
        only_copies -= {path for path in moved if found[path].st_ino % 2**32 in inodes}
        only_copies = {path for path in only_copies if blobs[path] not in seen}
        private = {path for path in private if blobs[path] not in seen} | (only_copies & moved)
    private |= withheld_paths(copies, files)
    return [
        each._replace(
            is_private=each.is_private or each.path in private,
            stay=Stay.ONLY_COPY if each.path in only_copies else None,
        )
        for each in files
    ]


def _blobs_in(copies: Copies, tree: str) -> dict[str, str]:
    entries = copies.git.names("ls-tree", "-r", "-z", tree) if tree else []
    return {path: facts.split()[2] for facts, path in (each.split("\t", 1) for each in entries)}


def _version(snapshot: Snapshot, path: str, mode: int, blob: str) -> Version | None:
    if stat.S_ISREG(mode):
        usual = snapshot.usual_modes[mode == git_mode(stat.S_IXUSR)]
        mode = stat.S_IFREG | snapshot.other_modes.get(path, usual)
    return Version(mode, blob) if mode else None


def _born_ns(path: str, status: os.stat_result) -> int:
    """Returns when a file was created, or where that is not kept, when it was last edited."""
    if seconds := getattr(status, "st_birthtime", 0):
        return int(seconds * 10**9)
    # Python does not tell this on Linux. The C library does, in a `struct statx`.
    import ctypes

    statx, data = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(256)
    if statx and not statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, data):
        fields = (data.raw[:4], data.raw[80:88], data.raw[88:92])
        given, whole, part = (int.from_bytes(field, sys.byteorder) for field in fields)
        if given & _STATX_BTIME and whole:
            return whole * 10**9 + part
    return status.st_mtime_ns


def _is_older(stamp: int, start: Snapshot) -> bool:
    # Some file systems keep the time only to two seconds.
    return stamp + (0 if stamp % 10**9 else 2 * 10**9) < start.taken_ns


def _untouched(top: str, start: Snapshot, files: Collection[FileChange]) -> set[str]:
    """Returns the new files that are older than `start`, but for those that have only moved."""
    known = {each.old.blob for each in files if each.old}
    new = (each.path for each in files if each.new and not each.old and each.new.blob not in known)
    found = snapshots.files_at(top, new)
    return {path for path, status in found.items() if _is_older(status.st_ctime_ns, start)}


def _ignored_at_start(
    copies: Copies, top: str, start: Snapshot, files: Collection[FileChange]
) -> set[str]:
    """Returns the new files that git ignored before the turn changed a `.gitignore`."""
    if not any(os.path.basename(each.path) == ".gitignore" and each.old for each in files):
        return set()
    rules = copies.unpack({})
    copies.git_in(rules)("checkout", start.tree, "--", ":(glob)**/.gitignore")
    own = Git(top, copies.go_on)("rev-parse", "--absolute-git-dir")
    git = Git(rules, copies.go_on, {"GIT_DIR": own, "GIT_WORK_TREE": rules})
    asked = nul_ended(f"./{each.path}" for each in files if not each.old)
    done = git.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=asked)
    # It exits 1 if none is ignored.
    paths = output_of("git check-ignore", done).split("\0")[:-1] if done.code != 1 else []
    return {path.removeprefix("./") for path in paths}
