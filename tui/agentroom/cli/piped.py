"""What a task is about: files, and whatever is piped in."""

import os
import select
import stat
import sys
from collections.abc import Sequence
from typing import BinaryIO

from agentroom.cli.output import note
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import MIB, one_line

_SILENCE_SECONDS = 1


def read_files(paths: Sequence[str]) -> list[tuple[str, str]]:
    """Each with its source."""
    pieces = []
    for path in paths:
        try:
            with open(path, "rb") as file:
                pieces.append((f"FILE {one_line(path)}", _text(file, path)))
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}. Give --file a file of text.") from None
    return pieces


def read_stdin() -> str:
    """Empty if it is a terminal, or closed."""
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    try:
        if not select.select([0], [], [], _SILENCE_SECONDS)[0]:
            note("Waiting for stdin, which is piped and silent. If none is meant, add: </dev/null")
        text = _text(sys.stdin.buffer, "stdin")
    except OSError:
        # As under nohup, which opens it for writing.
        return ""
    if not text.strip() and stat.S_ISFIFO(os.fstat(0).st_mode):
        note("Stdin was empty, so the task stands alone.")
    return text


def _text(file: BinaryIO, name: str) -> str:
    data = file.read(MIB + 1)
    if len(data) > MIB:
        raise UsageError(f"{name} is over 1 MiB. Give the part that matters, or only its path.")
    text = data.decode(
        "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace"
    )
    if "\0" in text:
        raise UsageError(f"{name} is not text. Convert it, or give only its path.")
    return text
