"""Follows the files in which a CLI tells of model calls that its stream leaves out."""

from collections.abc import Iterator
from pathlib import Path

from agentroom.engine.agents.cli_settings import user_folder
from agentroom.engine.agents.interface import TurnRequest
from agentroom.engine.agents.streams import Json
from agentroom.engine.config.remote import route_of


def folder_of(request: TurnRequest, name: str) -> Path | None:
    """Returns where a CLI keeps its files. None if they are on another machine."""
    folder = None if route_of(request.agent).is_remote else user_folder(name, request.env)
    return folder and Path(request.agent.cwd, folder)


class Tail:
    """Gives each whole line of JSON once."""

    def __init__(self, *marks: bytes) -> None:
        # Only a line with one of these is parsed: most are a tool's output, and long.
        self._marks = marks
        self._read: dict[Path, int] = {}

    def lines(self, path: Path) -> Iterator[Json]:
        size, start = path.stat().st_size, self._read.get(path, 0)
        if size == start:
            return
        with path.open("rb") as file:
            # A file that has shrunk was written anew.
            file.seek(start if start < size else 0)
            while (line := file.readline()).endswith(b"\n"):
                self._read[path] = file.tell()
                if any(mark in line for mark in self._marks):
                    yield Json.parse(line.decode(errors="replace"))
