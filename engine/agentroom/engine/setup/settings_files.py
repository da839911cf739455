"""Changes files that belong to other programs: all of them, or none."""

import codecs
import errno
import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress

from agentroom.engine.setup.settings import MergeError
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.text import MIB

# From a file's text, which is empty if there is no file, to what it should be.
Edit = Callable[[str], str]


def apply_edits(edits: Mapping[str, Edit]) -> list[str]:
    """Returns the paths whose content had to change."""
    contents = {path: _edited(path, edit) for path, edit in edits.items()}
    changes = {path: content for path, content in contents.items() if content is not None}
    # A link stays a link: it is the file behind it that is replaced.
    targets = {path: os.path.realpath(path) for path in changes}
    drafts = {path: f"{target}.{os.getpid()}.draft" for path, target in targets.items()}
    try:
        for path, content in changes.items():
            _write_draft(drafts[path], content, targets[path])
        for path in changes:
            os.replace(drafts[path], targets[path])
    except OSError as error:
        raise AgentroomError(
            f"Cannot write {path}: {error.strerror}. Fix that, and run this again."
        ) from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                os.unlink(draft)
    return list(changes)


def _edited(path: str, edit: Edit) -> bytes | None:
    try:
        before = _read(path)
        mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
        after = mark + edit(before.removeprefix(mark).decode()).encode()
    except MergeError as error:
        problem = str(error)
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text"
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


def _write_draft(draft: str, content: bytes, target: str) -> None:
    status = os.stat(target) if os.path.exists(target) else None
    if status and not status.st_mode & stat.S_IWUSR:
        raise OSError(errno.EACCES, "It is read-only")
    os.makedirs(os.path.dirname(draft), exist_ok=True)
    # Settings may hold keys, so the draft is private until it has the mode of the original.
    opened = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if status else 0o666)
    with open(opened, "wb") as file:
        if status:
            with suppress(PermissionError):
                os.fchown(opened, status.st_uid, status.st_gid)
            os.fchmod(opened, stat.S_IMODE(status.st_mode))
        file.write(content)
        file.flush()
        os.fsync(opened)
