"""Reads a CLI's own files, to learn what a turn that only reads must switch off or be given."""

import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from agentroom.engine.agents.streams import Json

_MOST_INSTRUCTIONS = 64_000
_STRING = r'("(?:[^"\\]|\\.)*")'


def project_folders(cwd: str) -> list[Path]:
    """Returns the folder and those above it, up to the top of its checkout."""
    here = Path(cwd).resolve()
    folders = [here, *here.parents]
    top = next((place for place, each in enumerate(folders) if (each / ".git").exists()), 0)
    return folders[: top + 1]


def instructions_in(folders: Sequence[Path], names: Sequence[str]) -> str:
    """Returns, for the top of a prompt, the first of those instruction files in each folder."""
    passages = []
    for folder in reversed(folders):
        paths = (Path(os.path.realpath(folder / name)) for name in names)
        # A link could lead to any file of the user's.
        texts = (text_of(path) for path in paths if path.is_relative_to(folders[-1]))
        if text := next(filter(None, texts), ""):
            passages.append(f"The project's instructions:\n{text[:_MOST_INSTRUCTIONS]}\n\n")
    return "".join(passages)


def text_of(path: Path) -> str:
    """Returns a file's text, or nothing if it is no regular file that can be read."""
    try:
        return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def settings_in(path: Path) -> Json:
    """Returns what a TOML or JSON file holds, or nothing if it is missing or broken."""
    if path.suffix != ".toml":
        return lenient_json(text_of(path))
    try:
        return Json(tomllib.loads(text_of(path)))
    except tomllib.TOMLDecodeError:
        return Json()


def lenient_json(text: str) -> Json:
    """Parses JSON that may have comments and trailing commas."""
    for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[]}])"):
        text = re.sub(f"(?s){_STRING}|{extra}", r"\1", text)
    return Json.parse(text)
