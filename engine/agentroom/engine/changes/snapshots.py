"""Copies a checkout's files as they are now."""

import json
import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from unicodedata import normalize

from agentroom.engine.changes import ignored
from agentroom.engine.changes.copies import EMPTY_TREE, Copies, nul_ended
from agentroom.engine.config.schema import Config
from agentroom.engine.files import replacing
from agentroom.engine.processes.git import Git, GitError
from agentroom.engine.values.changes import Snapshot, Version
from agentroom.engine.values.text import MIB, folded, quoted

# Of the files that one snapshot copies: all of them the first time, and then those that differ.
MOST_BYTES = 1024 * MIB
# What is copied stays copied, so a checkout that is too slow for one turn is ready for a later one.
_FILES_AT_A_TIME = 20_000
_NOT_IGNORED = ("--cached", "--others")
_IGNORED = ("--others", "--ignored", "--directory")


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
    with ThreadPoolExecutor(2) as beside:
        looking = beside.submit(git.names, "diff-files", "--name-only", "-z")
        hidden = beside.submit(_listing, top, known["inner"], copies.go_on, *_IGNORED)
        listing = _listing(top, known["inner"], copies.go_on, *_NOT_IGNORED)
        suspects, gone = {*looking.result(), *known["absent"]}, set[str]()
    digest = sha256(os.fsencode(listing)).hexdigest()
    if digest != known["names"]:
        names, copied = set(listing.split("\0")[:-1]), set(git.names("ls-files", "-z"))
        suspects, gone = (suspects & names) | (names - copied), copied - names
        # Where the disk ignores case, a file may be new only in its spelling.
        if new := {path.casefold() for path in names - copied}:
            suspects |= {path for path in names if path.casefold() in new}
    spelled = spelling_in(top)
    present = files_at(top, (spelled(path) for path in suspects if not is_own(config, top, path)))
    absent = suspects - present.keys()
    inner = sorted(path.rstrip("/") for path in absent if _is_repository(f"{top}/{path}"))
    if inner != known["inner"]:
        _keep(notes, **{**known, "names": "", "inner": inner})
        return take(copies, base, top, config)
    _require_small(present)
    gone |= absent - set(known["absent"])

    usual = [stat.S_IMODE(os.stat(f"{copies.folder}/refs").st_mode) & m for m in (0o666, 0o777)]
    modes = {path: known["modes"][path] for path in known["modes"].keys() - suspects - gone}
    modes |= _unusual_modes(present, usual)
    tree = known["tree"]
    if present or gone or not tree:
        # If this is cut short, the next snapshot compares all the names.
        _keep(notes, names="", tree="", absent=[], modes=modes, inner=inner)
        tree = _update(git, f"{base}.index", gone, present)
    _keep(notes, names=digest, tree=tree, absent=sorted(absent), modes=modes, inner=inner)
    chosen = ignored.candidates(hidden.result().split("\0")[:-1])
    found = files_at(top, (path for path in chosen if not is_own(config, top, path)))
    small = ignored.worth_a_copy(top, found)
    modes |= _unusual_modes(small, usual)
    ignored_tree = _take_ignored(copies, f"{base}.ignored", top, small)
    return Snapshot(tree, usual, modes, inner, notes.stat().st_ctime_ns, ignored_tree)


def earlier_inodes(copies: Copies, top: str) -> set[int]:
    """Returns the low 32 bits of each file's inode, from before the latest snapshot's changes."""
    base = copies.base_of(top)
    indexes = (f"{base}.index.earlier", f"{base}.ignored.earlier")
    listing = "".join(copies.git_in(top, index)("ls-files", "--debug") for index in indexes)
    return {int(number) % 2**32 for number in re.findall(r"\tino: (-?\d+)", listing)}


def versions_at(copies: Copies, top: str, paths: Iterable[str]) -> dict[str, Version]:
    """Copies those of the files that are there in just that spelling, as they are now."""
    spelled = spelling_in(top)
    found = {path: each for path, each in files_at(top, paths).items() if spelled(path) == path}
    _require_small(found)
    git, versions = copies.git_in(top), {}
    copy_in(git, found)
    for entry in git.names("ls-files", "--stage", "-z") if found else ():
        facts, _, path = entry.partition("\t")
        mode = found[path].st_mode
        versions[path] = Version(stat.S_IFLNK if stat.S_ISLNK(mode) else mode, facts.split()[1])
    return versions


def spelling_in(top: str) -> Callable[[str], str]:
    """Gives a function that spells a path as the disk has it, for a disk that ignores case."""

    @cache
    def names_in(folder: str) -> set[str]:
        with suppress(OSError):
            # Git composes the accents that macOS may store apart.
            return {normalize("NFC", name) for name in os.listdir(f"{top}/{folder}")}
        return set()

    @cache
    def spelled(path: str) -> str:
        above, slash, name = path.rpartition("/")
        folder = spelled(above) + slash if above else ""
        names = names_in(folder)
        if normalize("NFC", name) not in names and os.path.lexists(f"{top}/{path}"):
            name = next((each for each in names if folded(each) == folded(name)), name)
        return folder + name

    return spelled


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
        some = nul_ended(ordered[start : start + _FILES_AT_A_TIME])
        git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=some)


def _take_ignored(copies: Copies, index: str, top: str, paths: Collection[str]) -> str:
    if not paths and not os.path.exists(index):
        return EMPTY_TREE
    git = copies.git_in(top, index)
    Path(f"{index}.lock").unlink(missing_ok=True)
    return _update(git, index, set(git.names("ls-files", "-z")).difference(paths), paths)


def _update(git: Git, index: str, gone: Collection[str], present: Iterable[str]) -> str:
    """Brings an index up to date, and returns its tree."""
    # Git replaces the file, so a second name keeps what it holds now.
    Path(f"{index}.earlier").unlink(missing_ok=True)
    with suppress(OSError):
        os.link(index, f"{index}.earlier")
    if gone:
        git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_ended(gone))
    copy_in(git, present)
    return git("write-tree")


def _unusual_modes(files: Mapping[str, os.stat_result], usual: Collection[int]) -> dict[str, int]:
    return {
        path: stat.S_IMODE(status.st_mode)
        for path, status in files.items()
        if stat.S_ISREG(status.st_mode) and stat.S_IMODE(status.st_mode) not in usual
    }


def _listing(top: str, repositories: Iterable[str], go_on: Callable[[], None], *which: str) -> str:
    """Lists files by the user's own rules of what to ignore, in the repositories inside it too."""
    words = ("ls-files", "-z", "--exclude-standard", *which)
    listing = Git(top, go_on)(*words)
    for folder in repositories:
        if os.path.lexists(f"{top}/{folder}/.git"):
            inner = (Git(f"{top}/{folder}", go_on).ask(*words) or "").split("\0")[:-1]
            listing += nul_ended(f"{folder}/{path}" for path in inner)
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


def _is_repository(folder: str) -> bool:
    return os.path.lexists(f"{folder}/.git") and os.path.realpath(folder) == folder.rstrip("/")


def _keep(notes: Path, **fields: object) -> None:
    with replacing(str(notes), is_synced=False) as draft:
        draft.write(json.dumps(fields).encode())
