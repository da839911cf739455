"""Questions to the human at the keyboard, or to whatever is piped in."""

import os
import shlex
import subprocess
import tempfile

from agentroom.cli.output import note
from agentroom.engine.values.errors import AgentroomError


def answer_to(question: str) -> str | None:
    """In lower case. None if stdin has ended."""
    note(question)
    line = b""
    # Unbuffered: a thread that waits inside sys.stdin would keep Python from exiting.
    while not line.endswith(b"\n") and len(line) < 200:
        try:
            byte = os.read(0, 1)
        except OSError:
            byte = b""
        if not byte:
            break
        line += byte
    return line.decode(errors="replace").strip().lower() if line else None


def edited(text: str, suffix: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
        path = f"{folder}/edit{suffix}"
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
        # As git reads it: the variable may hold arguments.
        if subprocess.run(
            f"{editor} {shlex.quote(path)}", shell=True
        ).returncode or not os.path.isfile(path):
            raise AgentroomError(f"The editor, {editor}, failed. Set EDITOR to one that works.")
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
