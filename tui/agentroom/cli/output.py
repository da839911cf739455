"""Everything that a command prints passes through here, and does nothing to the terminal."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import printable

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

# Within `notes_in_background`: the one thread that writes to stderr.
_writers: "list[ThreadPoolExecutor]" = []
# The line that `show_passing` has left at the foot of the terminal, if there is one.
_passing: list[str] = []
_ERASE = "\r\x1b[2K"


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
    """Prints an answer: exactly for a program, and without control characters for a terminal."""
    _write((printable(text) if os.isatty(1) else text) + "\n", flush=True)


def show_bytes(line: bytes) -> None:
    """Works as `show_answer`, for a line that need not be text."""
    _write(printable(line.decode(errors="replace")) if os.isatty(1) else line, flush=False)


def flush_output() -> None:
    _write("", flush=True)


def _write(text: str | bytes, flush: bool) -> None:
    show_passing("")
    for writer in _writers:
        # Earlier notes come first, since the two streams often share a terminal.
        writer.submit(lambda: None).result()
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
    """Progress or an error."""
    draw(printable(text) + "\n")


def draw(text: str) -> None:
    """Writes text to stderr as it is, with any escape sequences."""
    if _passing:
        text = f"{_ERASE}{text}{_passing[0]}"
    _to_stderr(text)


def can_redraw() -> bool:
    return os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb"


def show_passing(text: str) -> None:
    """Keeps one line below all notes, until the next call. Only for a terminal that can redraw."""
    # Wrapping is off meanwhile, so that it is one row however long it is.
    line = [f"\x1b[?7l{printable(text)}\x1b[?7h"] if text else []
    if line != _passing:
        _passing[:] = line
        _to_stderr("".join([_ERASE, *line]))


def _to_stderr(text: str) -> None:
    if _writers:
        _writers[-1].submit(_write_stderr, text)
    else:
        _write_stderr(text)


def _write_stderr(text: str) -> None:
    # Losing the reader of stderr must not end running turns.
    with suppress(OSError):
        if sys.stderr:
            print(text, end="", file=sys.stderr, flush=True)


@contextmanager
def notes_in_background() -> Iterator[None]:
    """Keeps a note from waiting for its reader, as after Ctrl-S. Leaving waits for them all."""
    # Here, since no quick command has time to load it.
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as writer:
        _writers.append(writer)
        try:
            yield
        finally:
            _writers.pop()
