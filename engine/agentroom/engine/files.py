"""Decodes the text that people write, and replaces files atomically."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

from agentroom.engine.values.errors import UsageError


def decode_text(content: bytes, name: str, *, may_hold_nul: bool = False) -> str:
    """Returns the text of a file or of stdin, and refuses all that is not UTF-8."""
    try:
        # UTF-16 with no byte order mark decodes without an error, but holds NULs.
        if "\0" not in (text := content.decode("utf-8-sig")) or may_hold_nul:
            return text
        line = text.count("\n", 0, text.index("\0")) + 1
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
    raise UsageError(f"{name}: line {line} is not UTF-8 text. Save it as UTF-8.")


def read_edited(path: str) -> str:
    """Returns the text that an editor left in a temporary file. Text that is refused is kept."""
    # Here, since no quick command has time to load it.
    import tempfile

    with open(path, "rb") as file:
        content = file.read()
    try:
        return decode_text(content, "The edited text").replace("\r\n", "\n")
    except UsageError as error:
        descriptor, kept = tempfile.mkstemp(os.path.splitext(path)[1], "agentroom-")
        with open(descriptor, "wb") as file:
            file.write(content)
        raise UsageError(f"{error} What you typed is kept in {kept}") from None


@contextmanager
def replacing(path: str, *, is_private: bool = True, is_synced: bool = True) -> Iterator[BinaryIO]:
    """Yields a draft that takes the file's place if the block ends without an error.

    A link stays a link, and a file keeps its mode and owner. `is_private` is for a new file.
    """
    target = os.path.realpath(path)
    draft = f"{target}.draft-{os.urandom(4).hex()}"
    old = os.stat(target) if os.path.exists(target) else None
    os.makedirs(os.path.dirname(target), 0o700 if is_private else 0o777, exist_ok=True)
    # The old file may hold keys, so its draft is private until it is whole.
    opener = partial(os.open, mode=0o600 if old or is_private else 0o666)
    try:
        with open(draft, "xb", opener=opener) as file:
            yield file
            file.flush()
            if old:
                with suppress(PermissionError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode) | stat.S_IRUSR)
            if is_synced:
                os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
