"""Everything that a command prints passes through here, and does nothing to the terminal."""

import json
import os
import sys
from collections.abc import Mapping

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


def flush_output() -> None:
    _write_stderr("")
    _write("", flush=True)


def _write(text: str, flush: bool) -> None:
    try:
        print(text, end="", flush=flush)
    except OSError as error:
        _give_up(1)
        raise OutputError(error) from None


def note(text: str) -> None:
    """Progress or an error. Losing the reader of stderr must not end running turns."""
    _write_stderr(printable(text) + "\n")


def _write_stderr(text: str) -> None:
    try:
        if sys.stderr:
            print(text, end="", file=sys.stderr, flush=True)
    except OSError:
        _give_up(2)


def _give_up(stream: int) -> None:
    """Python would otherwise fail again as it flushes at exit, and change the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
