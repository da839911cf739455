"""Git's diff, a file at a time, and the same whatever the user has set."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from agentroom.engine.processes.git import Git
from agentroom.engine.values.changes import FileDiff
from agentroom.engine.values.text import MIB, encodable

PLAIN_DIFF = (
    *("diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--find-renames"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--submodule=short", "--ignore-submodules=none"),
)
MOST_READ = 32 * MIB
_LONGEST_PIECE = 65536
# Git heads a hunk with a line from above it, which may be one of a private key.
_WORD_ABOVE = re.compile(r"(?m)^(@@ [-+\d, ]+ @@) [A-Za-z0-9+/=]+$")


def read_diff(git: Git, *words: str, most_bytes: int = 0, context: int = 3) -> list[FileDiff]:
    """Reads each file's figures, and its patch if the earlier ones leave room in `most_bytes`."""
    files = list(_figures(git.names(*PLAIN_DIFF, "--numstat", "-z", *words)))
    if not files or not most_bytes:
        return files
    with tempfile.NamedTemporaryFile(prefix="agentroom-") as file:
        git(*PLAIN_DIFF, f"--unified={context}", f"--output={file.name}", *words)
        patches = _patches(file, most_bytes)
        return [each._replace(patch=next(patches, None)) for each in files]


def write_patch(git: Git, path: str, old: str, new: str) -> None:
    """Writes the whole patch between two trees or commits, as `git apply` takes it."""
    git(*PLAIN_DIFF, "--binary", "--unified=3", f"--output={path}", old, new, "--")


def patch_between(git: Git, old: str, new: str) -> bytes:
    with tempfile.NamedTemporaryFile(prefix="agentroom-") as file:
        write_patch(git, file.name, old, new)
        return file.read()


def read_blobs(git: Git, ids: Iterable[str]) -> dict[str, bytes]:
    """Returns the content of each blob that is not too large to read."""
    if not (asked := "".join(f"{each}\n" for each in ids if each)):
        return {}
    listing = map(str.split, git("cat-file", "--batch-check", stdin=asked).splitlines())
    sizes = {each[0]: int(each[2]) for each in listing if each[1] == "blob"}
    sizes = {blob: size for blob, size in sizes.items() if size <= MOST_READ}
    output = os.fsencode(git("cat-file", "--batch", stdin="".join(f"{b}\n" for b in sizes)))
    data, place = {}, 0
    for blob, size in sizes.items():
        start = output.index(b"\n", place) + 1
        data[blob], place = output[start : start + size], start + size + 1
    return data


def _figures(fields: Sequence[str]) -> Iterator[FileDiff]:
    rest = map(encodable, fields)
    for field in rest:
        added, removed, path = field.split("\t", 2)
        old_path, path = (path, path) if path else (next(rest), next(rest))
        is_binary = not added.isdigit()
        lines = (0, 0) if is_binary else (int(added), int(removed))
        yield FileDiff(path, old_path, *lines, is_binary)


def _patches(file: IO[bytes], room: int) -> Iterator[str | None]:
    heading, patch, starts_line = b"", bytearray(), True
    while True:
        piece = file.readline(_LONGEST_PIECE)
        # A file that becomes a link has the same heading twice.
        if not piece or (starts_line and piece.startswith(b"diff --git ") and piece != heading):
            if heading:
                fits = len(patch) <= room
                yield _WORD_ABOVE.sub(r"\1", patch.decode(errors="replace")) if fits else None
                room -= len(patch) if fits else 0
            if not piece:
                return
            heading, patch = piece, bytearray()
        if len(patch) <= room:
            patch += piece
        starts_line = piece.endswith(b"\n")
