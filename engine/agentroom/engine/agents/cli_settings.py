"""Reads a CLI's own files, to learn what a turn that only reads must switch off or be given."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from agentroom.engine.agents.streams import Json

OPENCODE_CONFIGS = ("config.json", "opencode.json", "opencode.jsonc")
_MOST_INSTRUCTIONS = 64_000
# The variable that names each folder of a CLI's own files, and that folder's usual place in HOME.
_FOLDERS = {
    "claude": ("CLAUDE_CONFIG_DIR", ".claude"),
    "codex": ("CODEX_HOME", ".codex"),
    "copilot": ("COPILOT_HOME", ".copilot"),
    "gemini": ("GEMINI_CLI_HOME", ""),
    "opencode": ("OPENCODE_CONFIG_DIR", ".opencode"),
    "qwen": ("QWEN_HOME", ".qwen"),
    "cache": ("XDG_CACHE_HOME", ".cache"),
    "config": ("XDG_CONFIG_HOME", ".config"),
    "data": ("XDG_DATA_HOME", ".local/share"),
}
_STRING = r'("(?:[^"\\]|\\.)*")'


def user_folder(name: str, env: Mapping[str, str]) -> Path | None:
    """Returns one of the folders in which the CLIs keep the user's files."""
    variable, in_home = _FOLDERS[name]
    if env.get(variable):
        return Path(env[variable])
    return Path(env["HOME"], in_home) if env.get("HOME") else None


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
