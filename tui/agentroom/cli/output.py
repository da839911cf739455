"""Everything that a command prints passes through here, and does nothing to the terminal."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress

from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import printable


class OutputError(AgentroomError):
    def __init__(self, cause: OSError) -> None:
        super().__init__(f"Cannot write to stdout: {cause.strerror}.")
        # As under `| head`.
        self.reader_left = isinstance(cause, BrokenPipeError)


def show(text: str, *, flush: bool = False) -> None:
    _write(printable(text) + "\n", flush)


def show_json(fields: Mapping[str, object], *, flush: bool = False) -> None:
    _write(json.dumps(fields) + "\n", flush)


def show_answer(text: str) -> None:
    """Exact for a program that reads it, and defused for a terminal."""
    _write((printable(text) if os.isatty(1) else text) + "\n", flush=True)


def show_bytes(line: bytes) -> None:
    """As `show_answer`, for a line that need not be text."""
    _write(printable(line.decode(errors="replace")) if os.isatty(1) else line, flush=False)


def flush_output() -> None:
    _write("", flush=True)


def _write(text: str | bytes, flush: bool) -> None:
    try:
        if isinstance(text, bytes):
            sys.stdout.buffer.write(text)
        else:
            print(text, end="", flush=flush)
    except OSError as error:
        # Python would otherwise complain again, as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        raise OutputError(error) from None


def note(text: str) -> None:
    """Progress or an error. Losing the reader of stderr must not end running turns."""
    with suppress(OSError):
        if sys.stderr:
            print(printable(text), file=sys.stderr, flush=True)
