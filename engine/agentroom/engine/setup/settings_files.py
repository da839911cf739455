"""Changes files that belong to other programs: all of them, or none."""

import codecs
import errno
import os
import stat
from collections.abc import Callable, Mapping
from contextlib import ExitStack

from agentroom.engine.files import decode_text, replacing
from agentroom.engine.setup.settings import MergeError
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.text import MIB

# From a file's text, which is empty if there is no file, to what it should be.
Edit = Callable[[str], str]


def apply_edits(edits: Mapping[str, Edit]) -> list[str]:
    """Edits the files, and returns the paths whose content had to change."""
    contents = {path: _edited(path, edit) for path, edit in edits.items()}
    changes = {path: content for path, content in contents.items() if content is not None}
    try:
        # Every draft is written before any takes its file's place.
        with ExitStack() as drafts:
            for path, content in changes.items():
                if os.path.exists(path) and not os.stat(path).st_mode & stat.S_IWUSR:
                    raise OSError(errno.EACCES, "It is read-only")
                draft = drafts.enter_context(replacing(path, is_private=False))
                draft.write(content)
                draft.flush()
    except OSError as error:
        raise AgentroomError(
            f"Cannot write {path}: {error.strerror}. Fix that, and run this again."
        ) from None
    return list(changes)


def _edited(path: str, edit: Edit) -> bytes | None:
    try:
        before = _read(path)
        mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
        after = mark + edit(decode_text(before, path)).encode()
    except MergeError as error:
        problem = str(error)
    except RecursionError:
        problem = "it is nested too deeply"
    except OSError as error:
        problem = f"it cannot be read ({error.strerror})"
    else:
        return None if after == before else after
    raise UsageError(
        f"{path}: {problem}. No file was changed. "
        "Fix it, or leave out --write and add what is printed by hand."
    )


def _read(path: str) -> bytes:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return b""
    if not stat.S_ISREG(status.st_mode):
        raise MergeError("it is not a regular file")
    if status.st_size > MIB:
        raise MergeError("it is over 1 MiB")
    with open(path, "rb") as file:
        return file.read()
