"""Theme files: those that come with agentroom, the user's own, and which one is chosen."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.resources import files
from typing import Any, NamedTuple

from agentroom.engine.config import readers as read
from agentroom.engine.config.files import read_config_file
from agentroom.engine.config.places import Places
from agentroom.engine.values.errors import AgentroomError, ConfigError
from agentroom.engine.values.members import name_problem

DEFAULT = "dark"


class Theme(NamedTuple):
    name: str
    dark: bool
    background: str
    surface: str
    border: str
    text: str
    muted: str
    accent: str
    good: str
    warning: str
    bad: str
    members: tuple[str, ...]


class Themes:
    """The themes to choose from. With no places there are only the built-in ones."""

    def __init__(self, places: Places | None) -> None:
        self._places = places
        self.by_name: dict[str, Theme] = {}
        # Of each file that was skipped.
        self.problems: list[str] = []
        self._add(_paths_in(str(files("agentroom.data").joinpath("themes"))))
        # Read only once, since an upgrade may take their files away.
        self._built_in = self.by_name
        self.read_again()

    def read_again(self) -> None:
        self.by_name, self.problems = dict(self._built_in), []
        if places := self._places:
            beside = [places.config_dir, os.path.dirname(places.config_file or "")]
            for folder in dict.fromkeys(filter(None, beside)):
                self._add(_paths_in(os.path.join(folder, "themes")))

    def _add(self, paths: Iterable[str]) -> None:
        """Reads those themes. A later one replaces an earlier one of its name."""
        for path in paths:
            try:
                theme = self._read(path)
                self.by_name[theme.name] = theme
            except ConfigError as problem:
                self.problems.append(f"A theme is skipped. {problem}")

    @property
    def chosen(self) -> Theme:
        name = DEFAULT
        with suppress(OSError, ValueError), open(self._choice_file, encoding="utf-8") as file:
            name = file.read(200).strip()
        return self.by_name.get(name) or self.by_name[DEFAULT]

    def choose(self, name: str) -> None:
        if self._places is None:
            return
        try:
            os.makedirs(self._places.data_dir, mode=0o700, exist_ok=True)
            with open(self._choice_file, "w", encoding="utf-8") as file:
                file.write(f"{name}\n")
        except OSError as error:
            raise AgentroomError(
                f"The theme cannot be remembered: {self._choice_file}: {error.strerror}."
            ) from None

    @property
    def _choice_file(self) -> str:
        return os.path.join(self._places.data_dir, "theme") if self._places else ""

    def _read(self, path: str) -> Theme:
        """Reads a theme, and takes what it leaves out from the dark or the light one."""
        name, file = os.path.basename(path).removesuffix(".toml"), read_config_file(path)
        if problem := name_problem(name) if file else "it leads to no file. Remove it.":
            raise ConfigError(f"{path}: {problem}")
        assert file
        readers: dict[str, Any] = dict.fromkeys(Theme._fields[2:], _colour)
        keys = file.parse().read(readers | {"dark": read.flag, "members": read.each(_colour)})
        base = self.by_name.get("dark" if keys.get("dark", True) else "light")
        return base._replace(name=name, **keys) if base else Theme(name, **keys)


def _paths_in(folder: str) -> Iterator[str]:
    with suppress(OSError):
        names = sorted(name for name in os.listdir(folder) if name.endswith(".toml"))
        yield from (os.path.join(folder, name) for name in names if name[0] != ".")


def _colour(value: object) -> str:
    digits = read.word(value).lower().removeprefix("#")
    if not re.fullmatch("([0-9a-f]{3}){1,2}", digits):
        raise read.expected('a colour such as "#7db4ff"', value)
    return "#" + (digits if digits[3:] else "".join(2 * digit for digit in digits))
