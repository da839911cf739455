"""Copies a checkout's files as they are now, and tells what differs between two such moments."""

import json
import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from agentroom.engine.changes.copies import Copies, git_mode
from agentroom.engine.config.schema import Config
from agentroom.engine.processes.git import Git, GitError
from agentroom.engine.values.changes import FileChange, Snapshot, Version
from agentroom.engine.values.text import MIB, quoted

# Of the files that one snapshot copies: all of them the first time, and then those that differ.
MOST_BYTES = 1024 * MIB
# What is copied stays copied, so a checkout that is too slow for one turn is ready for a later one.
_FILES_AT_A_TIME = 20_000


def top_of(folder: str) -> str | None:
    """Of its checkout. None outside any, or in a folder that the checkout ignores."""
    if not may_be_in_checkout(folder):
        return None
    git = Git(folder)
    top = git.ask("rev-parse", "--show-toplevel")
    is_inside = top and (top == os.path.realpath(folder) or not git.ask("check-ignore", "."))
    return top if is_inside else None


def may_be_in_checkout(folder: str) -> bool:
    """It starts no process."""
    real = Path(os.path.realpath(folder))
    return any(os.path.lexists(each / ".git") for each in (real, *real.parents))


def take(copies: Copies, base: str, top: str, config: Config) -> Snapshot:
    """For a caller that holds `copies.checkout(top)`, which gives `base`."""
    git, notes = copies.git_in(top, f"{base}.index"), Path(f"{base}.json")
    Path(f"{base}.index.lock").unlink(missing_ok=True)
    known: dict[str, Any] = {"names": "", "tree": "", "absent": [], "modes": {}}
    with suppress(FileNotFoundError):
        known = json.loads(notes.read_text())
    with ThreadPoolExecutor(1) as beside:
        looking = beside.submit(git.names, "diff-files", "--name-only", "-z")
        listing = _listing(top, copies.go_on)
        suspects, gone = {*looking.result(), *known["absent"]}, set[str]()
    digest = sha256(os.fsencode(listing)).hexdigest()
    if digest != known["names"]:
        names, copied = set(listing.split("\0")[:-1]), set(git.names("ls-files", "-z"))
        suspects, gone = (suspects & names) | (names - copied), copied - names
    present = files_at(top, (path for path in suspects if not _is_own(config, top, path)))
    _require_small(present)
    absent = suspects - present.keys()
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
        _keep(notes, names="", tree="", absent=[], modes=modes)
        if gone:
            git("update-index", "--force-remove", "-z", "--stdin", stdin=_nul_ended(gone))
        copy_in(git, present)
        tree = git("write-tree")
    _keep(notes, names=digest, tree=tree, absent=sorted(absent), modes=modes)
    return Snapshot(tree, usual, modes)


def differences(copies: Copies, top: str, start: Snapshot, end: Snapshot) -> list[FileChange]:
    """For an `end` that was taken just now."""
    if start.tree == end.tree:
        return []
    fields = copies.git.names("diff-tree", "-r", "-z", start.tree, end.tree)
    files = []
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = facts[1:].split()
        old = _version(start, path, int(old_mode, 8), old_blob)
        files.append(FileChange(path, old, _version(end, path, int(new_mode, 8), new_blob)))
    # A file that git has begun or ceased to ignore was neither deleted nor made by the turn.
    only_hidden = files_at(top, (each.path for each in files if not each.new)).keys()
    only_shown = _ignored_at_start(copies, top, start, files)
    return [each for each in files if each.path not in only_hidden and each.path not in only_shown]


def files_at(top: str, paths: Iterable[str]) -> dict[str, os.stat_result]:
    """Those that are links or readable files, and are not reached through a link."""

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


def _listing(top: str, go_on: Callable[[], None]) -> str:
    """What the user's own git does not ignore, in the repositories inside it too."""
    git = Git(top, go_on)
    listing = git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for folder in _repositories_in(git, listing):
        inner = _listing(f"{top}/{folder}", go_on).split("\0")[:-1]
        listing += _nul_ended(f"{folder}/{path}" for path in inner)
    return listing


def _repositories_in(git: Git, listing: str) -> Iterator[str]:
    folders = [piece.rpartition("\0")[2] for piece in listing.split("/\0")[:-1]]
    if os.path.isfile(f"{git.folder}/.gitmodules"):
        entries = git.names("ls-files", "-z", "--stage")
        folders += [each.partition("\t")[2] for each in entries if each.startswith("160000")]
    for folder in folders:
        if Git(path := f"{git.folder}/{folder}").ask("rev-parse", "--show-toplevel") == path:
            yield folder


def _is_own(config: Config, top: str, path: str) -> bool:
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


def _ignored_at_start(
    copies: Copies, top: str, start: Snapshot, files: Collection[FileChange]
) -> set[str]:
    """Of those that seem new. An undo would otherwise delete them."""
    if not (new := [each.path for each in files if not each.old]):
        return set()
    git = Git(top, copies.go_on)
    if any(os.path.basename(each.path) == ".gitignore" for each in files):
        rules = copies.unpack({})
        words = ("checkout", start.tree, "--", ":(glob)**/.gitignore")
        copies.git_in(rules).attempt(*words)
        own = git("rev-parse", "--absolute-git-dir")
        git = Git(rules, copies.go_on, {"GIT_DIR": own, "GIT_WORK_TREE": rules})
    asked = _nul_ended(f"./{path}" for path in new)
    done = git.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=asked)
    return {path.removeprefix("./") for path in os.fsdecode(done.stdout).split("\0")}


def _keep(notes: Path, **fields: object) -> None:
    draft = notes.with_suffix(".draft")
    draft.write_text(json.dumps(fields))
    draft.replace(notes)


def _nul_ended(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)
