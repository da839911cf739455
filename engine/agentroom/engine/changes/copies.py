"""The room's own copies of the files that turns may change: a git repository beside its database.

It borrows nothing from the user's repository and writes nothing there, so no `git gc` of theirs
can harm it, and none of their untracked files enters their history.
"""

import fcntl
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from agentroom.engine.processes import capture
from agentroom.engine.processes.diffs import read_diff, write_patch
from agentroom.engine.processes.git import Git, GitError
from agentroom.engine.values.changes import FileChange, FileDiff, Version
from agentroom.engine.values.text import MIB, encodable

# A larger file counts as binary, and git streams it, so memory does not grow with a file's size.
LARGEST_TEXT = 8 * MIB
MOST_SECONDS = 60
EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_LOCK_POLL_SECONDS = 0.01
_FILES = {
    ".gitignore": "*\n",
    "HEAD": "ref: refs/heads/none\n",
    # The bytes as they are on disk, whatever the project's own attributes say.
    "info/attributes": "* -text !eol !filter !ident !working-tree-encoding !diff\n",
    "config": f"[core]\nbigFileThreshold = {LARGEST_TEXT}\ncompression = 1\n"
    "packedGitWindowSize = 1m\npackedGitLimit = 16m\n[index]\nversion = 4\n",
}


class Copies:
    """Made by `open_copies`, and for use while that lasts."""

    def __init__(self, folder: str, scratch: str, go_on: Callable[[], None]) -> None:
        self.folder = folder
        self.scratch = scratch
        self.go_on = go_on
        self._variables = {
            "GIT_DIR": folder,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.git = Git(scratch, go_on, self._variables)

    def git_in(self, top: str, index: str = "") -> Git:
        """Returns a git with that work tree, and an index that is empty unless one is named."""
        index = index or f"{tempfile.mkdtemp(dir=self.scratch)}/index"
        variables = {**self._variables, "GIT_WORK_TREE": top, "GIT_INDEX_FILE": index}
        return Git(top, self.go_on, variables)

    def base_of(self, top: str) -> str:
        return f"{self.folder}/checkouts/{sha256(os.fsencode(top)).hexdigest()[:16]}"

    @contextmanager
    def checkout(self, top: str) -> Iterator[str]:
        """Keeps out all other recording and undoing there. Gives the start of its files' names."""
        base = self.base_of(top)
        with _locked(f"{base}.lock", fcntl.LOCK_EX, self.go_on):
            yield base

    def diffs(
        self, files: Sequence[FileChange], most_bytes: int = 0, *, is_for_human: bool = False
    ) -> list[FileDiff]:
        """Returns the files' diffs. Unless they are for a human, private files are only named."""
        diffs = read_diff(self.git, *self.trees(files), most_bytes=most_bytes) if files else []
        if is_for_human or not most_bytes:
            return diffs
        private = {encodable(each.path) for each in files if each.is_withheld}
        return [each.withheld() if {each.path, each.old_path} & private else each for each in diffs]

    def trees(self, files: Sequence[FileChange]) -> list[str]:
        """Returns the trees before and after. A stand-in replaces each large file."""
        sizes = self.sizes(side.blob for each in files for side in (each.old, each.new) if side)

        def small(side: Version | None) -> Version | None:
            if side and side.blob not in sizes:
                raise GitError(f"The copies of this change are no longer in {self.folder}.")
            is_large = side and sizes[side.blob] > LARGEST_TEXT
            return (
                side._replace(blob=self.add(f"\0{side.blob}".encode()))
                if side and is_large
                else side
            )

        return self._trees([f._replace(old=small(f.old), new=small(f.new)) for f in files])

    def sizes(self, objects: Iterable[str]) -> dict[str, int]:
        """Returns the size of each of the blobs that is there."""
        asked = "".join(f"{each}\n" for each in objects)
        listing = self.git("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=asked)
        pairs = (line.split() for line in listing.splitlines())
        return {name: int(size) for name, size in pairs if size.isdigit()}

    def write_patch(self, files: Sequence[FileChange]) -> str:
        """Writes the whole patch, as `git apply` takes it, and gives its path."""
        path = f"{tempfile.mkdtemp(dir=self.scratch)}/patch"
        write_patch(self.git, path, *self._trees(files))
        return path

    def read(self, blob: str) -> bytes | None:
        """Returns the blob's content, or None if it is no text."""
        if self.sizes([blob]).get(blob, 0) > LARGEST_TEXT:
            return None
        data = Path(self.unpack({"file": Version(stat.S_IFREG, blob)}), "file").read_bytes()
        return None if b"\0" in data else data

    def add(self, data: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", stdin=os.fsdecode(data))

    def unpack(self, versions: Mapping[str, Version | None]) -> str:
        """Gives a new folder with these files."""
        folder = tempfile.mkdtemp(dir=self.scratch)
        self._with_index(versions, folder)("checkout-index", "--all")
        return folder

    def _trees(self, files: Sequence[FileChange]) -> list[str]:
        sides = {f.path: f.old for f in files}, {f.path: f.new for f in files}
        return [self._with_index(side, self.scratch)("write-tree") for side in sides]

    def _with_index(self, versions: Mapping[str, Version | None], top: str) -> Git:
        git = self.git_in(top)
        entries = (f"{git_mode(v.mode):o} {v.blob}\t{path}\0" for path, v in versions.items() if v)
        git("update-index", "-z", "--index-info", stdin="".join(entries))
        return git


@contextmanager
def open_copies(
    db: str, go_on: Callable[[], None] | None = None, *, alone: bool = False
) -> Iterator[Copies]:
    """Opens the room's copies. Meanwhile nothing is freed, and any failure is a GitError."""
    folder = folder_of(db)
    too_slow = GitError(f"It took more than {MOST_SECONDS} seconds.")
    go_on = go_on or capture.time_limit(MOST_SECONDS, too_slow)
    try:
        with ExitStack() as stack:
            if not os.path.exists(f"{folder}/ready"):
                _create(folder, go_on)
            mode = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
            stack.enter_context(_locked(f"{folder}/lock", mode, go_on))
            scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=f"{folder}/scratch"))
            yield Copies(folder, scratch, go_on)
    except OSError as error:
        raise GitError(f"{error.filename or folder}: {error.strerror or error}.") from None


def folder_of(db: str) -> str:
    return f"{db}.changes"


def bytes_on_disk(db: str) -> int:
    size = 0
    for path in Path(folder_of(db)).rglob("*"):
        with suppress(OSError):
            size += path.stat().st_size if path.is_file() else 0
    return size


def nul_ended(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)


def git_mode(mode: int) -> int:
    return stat.S_IFLNK if stat.S_ISLNK(mode) else 0o100755 if mode & stat.S_IXUSR else 0o100644


def keep_only(copies: Copies, objects: Iterable[str]) -> None:
    """Frees all other objects of copies that are open `alone`. Checkouts are then read anew."""
    folder, kept = Path(copies.folder), "".join(f"{each}\n" for each in copies.sizes(objects))
    for path in [*folder.glob("checkouts/*"), *folder.glob("scratch/*")]:
        if path.is_file():
            path.unlink()
        elif str(path) != copies.scratch:
            shutil.rmtree(path)
    words = ("pack-objects", "--revs", "--window=0", "--quiet", f"{folder}/objects/pack/pack")
    pack = copies.git(*words, stdin=kept)
    for path in [*folder.glob("objects/??/*"), *folder.glob("objects/pack/*")]:
        if path.stem != f"pack-{pack}":
            path.unlink()
    for path in folder.glob("objects/??"):
        path.rmdir()


def _create(folder: str, go_on: Callable[[], None]) -> None:
    os.makedirs(folder, mode=0o700, exist_ok=True)
    with _locked(f"{folder}/lock", fcntl.LOCK_EX, go_on):
        if os.path.exists(f"{folder}/ready"):
            return
        for name in ("objects/pack", "refs", "info", "checkouts", "scratch"):
            os.makedirs(f"{folder}/{name}", exist_ok=True)
        for name, text in {**_FILES, "ready": ""}.items():
            Path(folder, name).write_text(text)


@contextmanager
def _locked(path: str, mode: int, go_on: Callable[[], None]) -> Iterator[None]:
    with open(path, "ab") as file:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(file, mode | fcntl.LOCK_NB)
                break
            go_on()
            time.sleep(_LOCK_POLL_SECONDS)
        yield
