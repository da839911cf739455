"""What a command reads: files, stdin, and the answers of the human at the keyboard."""

import os
import select
import shlex
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from agentroom.cli.output import note, show_passing
from agentroom.engine.files import decode_text, read_edited
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.secret_files import has_secret_name
from agentroom.engine.values.text import MIB, one_line

_SILENCE_SECONDS = 1

# While it is set, the foot of the terminal belongs to what the human types.
is_asking = threading.Event()


def read_files(paths: Sequence[str]) -> list[tuple[str, str]]:
    """Returns each file's label and its text."""
    pieces = []
    for path in paths:
        if has_secret_name(path) or has_secret_name(os.path.realpath(path)):
            raise UsageError(
                f"{path} is named as a file of secrets, so it is never sent. Leave it out."
            )
        try:
            with open(path, "rb") as file:
                pieces.append((f"FILE {one_line(path)}", _text(file, path)))
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}. Give --file a file of text.") from None
    return pieces


def read_stdin() -> str:
    """Returns the text on stdin, or "" if stdin is a terminal or closed."""
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    try:
        if not select.select([0], [], [], _SILENCE_SECONDS)[0]:
            note("Waiting for input on stdin. If you have none to give, add: </dev/null")
        text = _text(sys.stdin.buffer, "stdin")
    except OSError:
        # As under nohup, which opens it for writing.
        return ""
    if not text.strip() and stat.S_ISFIFO(os.fstat(0).st_mode):
        note("Stdin was empty, so nothing is added to the task.")
    return text


def _text(file: BinaryIO, name: str) -> str:
    data = file.read(MIB + 1)
    if len(data) > MIB:
        raise UsageError(f"{name} is over 1 MiB. Give the part that matters, or only its path.")
    return decode_text(data, name)


def can_ask() -> bool:
    return os.isatty(0) and os.isatty(2)


def agrees(question: str) -> bool:
    return answer_to(f"{question} [y/N]") in ("y", "yes")


def answer_to(question: str) -> str | None:
    """Asks, and returns the answer in lower case, or None if stdin has ended."""
    answer = line_typed_at(question)
    return answer and answer.lower()


def line_typed_at(question: str) -> str | None:
    is_asking.set()
    try:
        show_passing("")
        note(question)
        return _read_line()
    finally:
        is_asking.clear()


def _read_line() -> str | None:
    line = b""
    # Unbuffered: a thread that waits inside sys.stdin would keep Python from exiting.
    while not line.endswith(b"\n") and len(line) < 4000:
        try:
            byte = os.read(0, 1)
        except OSError:
            byte = b""
        if not byte:
            break
        line += byte
    return line.decode(errors="replace").strip() if line else None


def edited(text: str, suffix: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
        path = Path(folder, f"edit{suffix}")
        path.write_text(text, encoding="utf-8")
        # As git reads it: the variable may hold arguments.
        if (
            subprocess.run(
                f"{editor} {shlex.quote(str(path))}", shell=True, env=child_environment()
            ).returncode
            or not path.is_file()
        ):
            raise AgentroomError(f"The editor, {editor}, failed. Set EDITOR to one that works.")
        return read_edited(str(path))


def require_terminal(otherwise: str) -> None:
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        raise UsageError(otherwise)
