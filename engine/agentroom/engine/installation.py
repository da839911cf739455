"""Lets a process notice that agentroom's files were replaced or deleted, and outlive that."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from typing import NamedTuple, NoReturn


class _SourceFile(NamedTuple):
    path: str
    stamp: object
    content: bytes

    @property
    def is_replaced(self) -> bool:
        return _stamp(self.path) != self.stamp


class OwnCode:
    """Holds the source of each module yet to be loaded, and imports that once its file has changed.

    A module that is loaded late then belongs to the same release as those that were loaded early.
    """

    def __init__(self) -> None:
        # As in an import, the first root that has a module wins.
        roots = reversed(list(sys.modules["agentroom"].__path__))
        self._files = dict(pair for root in roots for pair in _sources_in(root, "agentroom"))

    @property
    def is_replaced(self) -> bool:
        return any(file.is_replaced for file in self._files.values())

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if (file := self._files.get(name)) and file.is_replaced:
            return spec_from_file_location(name, file.path, loader=_CopyLoader(name, file))
        return None


class _CopyLoader(SourceFileLoader):
    def __init__(self, name: str, file: _SourceFile) -> None:
        super().__init__(name, file.path)
        self._content = file.content

    def get_data(self, path: str) -> bytes:
        return self._content

    def path_stats(self, path: str) -> NoReturn:
        """Raises, so that Python neither reads nor writes the new file's bytecode."""
        raise OSError


@cache
def keep_installation() -> OwnCode:
    """Copies the files as they are now, once for the process."""
    sys.meta_path.insert(0, installation := OwnCode())
    return installation


def load_libraries() -> None:
    """Imports the small libraries that a turn needs at its end, when they may be gone too."""
    for name in ("psutil", "json_repair"):
        import_module(name)


def _sources_in(folder: str, package: str) -> Iterator[tuple[str, _SourceFile]]:
    for entry in os.scandir(folder):
        if entry.name.endswith(".py") and entry.is_file():
            name = f"{package}.{entry.name[:-3]}".removesuffix(".__init__")
            stamp, is_loaded = _stamp(entry.path), name in sys.modules
            yield name, _SourceFile(entry.path, stamp, b"" if is_loaded else _read(entry.path))
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources_in(entry.path, f"{package}.{entry.name}")


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
