"""Copies a checkout's files as they are now, and tells what differs between two such moments."""

import json
import os
import stat
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from agentroom.engine.changes.copies import Copies, git_mode
from agentroom.engine.config.schema import Config
from agentroom.engine.files import replacing
from agentroom.engine.processes.git import Git, GitError, output_of
from agentroom.engine.values.changes import FileChange, Snapshot, Version
from agentroom.engine.values.text import MIB, quoted

# Of the files that one snapshot copies: all of them the first time, and then those that differ.
MOST_BYTES = 1024 * MIB
# What is copied stays copied, so a checkout that is too slow for one turn is ready for a later one.
_FILES_AT_A_TIME = 20_000


def top_of(folder: str) -> str | None:
    """Returns the top of the folder's checkout, or None if it is in none or is ignored."""
    if not may_be_in_checkout(folder):
        return None
    git = Git(folder)
    top = git.ask("rev-parse", "--show-toplevel")
    is_inside = top and (top == os.path.realpath(folder) or not git.ask("check-ignore", "."))
    return top if is_inside else None


def may_be_in_checkout(folder: str) -> bool:
    """Tells whether a `.git` lies in or above the folder, without starting a process."""
    real = Path(os.path.realpath(folder))
    return any(os.path.lexists(each / ".git") for each in (real, *real.parents))


def take(copies: Copies, base: str, top: str, config: Config) -> Snapshot:
    """Takes a snapshot. The caller holds `copies.checkout(top)`, which gives `base`."""
    git, notes = copies.git_in(top, f"{base}.index"), Path(f"{base}.json")
    Path(f"{base}.index.lock").unlink(missing_ok=True)
    known: dict[str, Any] = {"names": "", "tree": "", "absent": [], "modes": {}, "inner": []}
    with suppress(FileNotFoundError):
        known = json.loads(notes.read_text())
    with ThreadPoolExecutor(1) as beside:
        looking = beside.submit(git.names, "diff-files", "--name-only", "-z")
        listing = _listing(top, known["inner"], copies.go_on)
        suspects, gone = {*looking.result(), *known["absent"]}, set[str]()
    digest = sha256(os.fsencode(listing)).hexdigest()
    if digest != known["names"]:
        names, copied = set(listing.split("\0")[:-1]), set(git.names("ls-files", "-z"))
        suspects, gone = (suspects & names) | (names - copied), copied - names
    present = files_at(top, (path for path in suspects if not is_own(config, top, path)))
    absent = suspects - present.keys()
    inner = sorted(path.rstrip("/") for path in absent if _is_repository(f"{top}/{path}"))
    if inner != known["inner"]:
        _keep(notes, **{**known, "names": "", "inner": inner})
        return take(copies, base, top, config)
    _require_small(present)
    gone |= absent - set(known["absent"])

    usual = [stat.S_IMODE(os.stat(f"{copies.folder}/refs").st_mode) & m for m in (0o666, 0o777)]
    modes = {path: known["modes"][path] for path in known["modes"].keys() - suspects - gone}
    modes |= {
        path: stat.S_IMODE(status.st_mode)
        for path, status in present.items()
        if stat.S_ISREG(status.st_mode) and stat.S_IMODE(status.st_mode) not in usual
    }
    tree = known["tree"]
    if present or gone or not tree:
        # If this is cut short, the next snapshot compares all the names.
        _keep(notes, names="", tree="", absent=[], modes=modes, inner=inner)
        if gone:
            git("update-index", "--force-remove", "-z", "--stdin", stdin=_nul_ended(gone))
        copy_in(git, present)
        tree = git("write-tree")
    _keep(notes, names=digest, tree=tree, absent=sorted(absent), modes=modes, inner=inner)
    return Snapshot(tree, usual, modes, inner, notes.stat().st_ctime_ns)


def differences(
    copies: Copies, top: str, start: Snapshot, end: Snapshot
) -> tuple[list[FileChange], list[str]]:
    """Returns the changes up to an `end` taken just now, and the paths that only seem new.

    An undo would delete those, though they were there before, or belong to a new repository.
    """
    if start.tree == end.tree:
        return [], []
    fields = copies.git.names("diff-tree", "-r", "-z", start.tree, end.tree)
    files = []
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = facts[1:].split()
        old = _version(start, path, int(old_mode, 8), old_blob)
        files.append(FileChange(path, old, _version(end, path, int(new_mode, 8), new_blob)))
    # A file that git has begun to ignore is still there.
    hidden = versions_at(copies, top, files_at(top, (each.path for each in files if not each.new)))
    files = [each._replace(new=hidden.get(each.path, each.new)) for each in files]
    repositories = tuple(f"{each}/" for each in end.repositories if each not in start.repositories)
    cloned = {each.path for each in files if not each.old and each.path.startswith(repositories)}
    older = (_untouched(top, start, files) | _ignored_at_start(copies, top, start, files)) - cloned
    left_out = older | cloned
    kept = [each for each in files if each.old != each.new and each.path not in left_out]
    return kept, [*repositories, *sorted(older)] if left_out else []


def versions_at(
    copies: Copies, top: str, found: Mapping[str, os.stat_result]
) -> dict[str, Version]:
    """Copies those files, as they are now."""
    _require_small(found)
    git, versions = copies.git_in(top), {}
    copy_in(git, found)
    for entry in git.names("ls-files", "--stage", "-z") if found else ():
        facts, _, path = entry.partition("\t")
        mode = found[path].st_mode
        versions[path] = Version(stat.S_IFLNK if stat.S_ISLNK(mode) else mode, facts.split()[1])
    return versions


def files_at(top: str, paths: Iterable[str]) -> dict[str, os.stat_result]:
    """Returns the paths that are links or readable files, and are not reached through a link."""

    @cache
    def is_plain(folder: str) -> bool:
        return os.path.realpath(folder) == folder

    found = {}
    for path in paths:
        with suppress(OSError):
            status = os.lstat(whole := f"{top}/{path}")
            is_file = stat.S_ISREG(status.st_mode) and os.access(whole, os.R_OK)
            if (is_file or stat.S_ISLNK(status.st_mode)) and is_plain(os.path.dirname(whole)):
                found[path] = status
    return found


def copy_in(git: Git, paths: Iterable[str]) -> None:
    ordered = sorted(paths)
    for start in range(0, len(ordered), _FILES_AT_A_TIME):
        some = _nul_ended(ordered[start : start + _FILES_AT_A_TIME])
        git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=some)


def _listing(top: str, repositories: Iterable[str], go_on: Callable[[], None]) -> str:
    """Lists what the user's own git does not ignore, in the repositories inside it too."""
    words = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    listing = Git(top, go_on)(*words)
    for folder in repositories:
        if os.path.lexists(f"{top}/{folder}/.git"):
            inner = (Git(f"{top}/{folder}", go_on).ask(*words) or "").split("\0")[:-1]
            listing += _nul_ended(f"{folder}/{path}" for path in inner)
    return listing


def is_own(config: Config, top: str, path: str) -> bool:
    # A child's worktree is itself among the room's data.
    data = f"{config.way_back.get('AGENTROOM_DATA_DIR')}/"
    whole = f"{top}/{path}"
    return config.is_own_file(whole) or (whole.startswith(data) and not top.startswith(data))


def _require_small(files: Mapping[str, os.stat_result]) -> None:
    if sum(status.st_size for status in files.values()) > MOST_BYTES:
        largest = max(files, key=lambda path: files[path].st_size)
        raise GitError(
            f"The files to copy have more than {MOST_BYTES // MIB:,} MiB. "
            f"Have git ignore the largest, such as {quoted(largest)}."
        )


def _version(snapshot: Snapshot, path: str, mode: int, blob: str) -> Version | None:
    if stat.S_ISREG(mode):
        usual = snapshot.usual_modes[mode == git_mode(stat.S_IXUSR)]
        mode = stat.S_IFREG | snapshot.other_modes.get(path, usual)
    return Version(mode, blob) if mode else None


def _is_repository(folder: str) -> bool:
    return os.path.lexists(f"{folder}/.git") and os.path.realpath(folder) == folder.rstrip("/")


def _untouched(top: str, start: Snapshot, files: Collection[FileChange]) -> set[str]:
    """Returns the new files that are older than `start`, but for those that have only moved."""
    known = {each.old.blob for each in files if each.old}
    new = (each.path for each in files if each.new and not each.old and each.new.blob not in known)

    def is_older(stamp: int) -> bool:
        # Some file systems keep the time only to two seconds.
        return stamp + (0 if stamp % 10**9 else 2 * 10**9) < start.taken_ns

    return {path for path, status in files_at(top, new).items() if is_older(status.st_ctime_ns)}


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
    asked = _nul_ended(f"./{each.path}" for each in files if not each.old)
    done = git.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=asked)
    # It exits 1 if none is ignored.
    paths = output_of("git check-ignore", done).split("\0")[:-1] if done.code != 1 else []
    return {path.removeprefix("./") for path in paths}


def _keep(notes: Path, **fields: object) -> None:
    with replacing(str(notes), is_synced=False) as draft:
        draft.write(json.dumps(fields).encode())


def _nul_ended(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)
