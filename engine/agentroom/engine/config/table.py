"""A TOML table, whose errors name the file, the key and the fix."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeVar

from agentroom.engine.config.readers import BadValueError, expected, suggestion, word
from agentroom.engine.values.errors import ConfigError
from agentroom.engine.values.members import name_key, name_problem
from agentroom.engine.values.text import quoted

T = TypeVar("T")


class Table:
    def __init__(self, values: dict[str, Any], file: str, path: str = "") -> None:
        self.values = values
        self.file = file
        self._path = path

    def error(self, problem: str, key: str = "") -> ConfigError:
        where = self._path_to(key) if key else self._path
        return ConfigError(": ".join(filter(None, [self.file, where, problem])))

    def allow_only(self, keys: Collection[str]) -> None:
        for key in self.values:
            if key not in keys:
                raise self.error(f"unknown key {quoted(key)}. {suggestion(key, keys)}")

    def read(self, readers: Mapping[str, Callable[[object], Any]]) -> dict[str, Any]:
        """Reads every key of the table with the reader of that name."""
        self.allow_only(readers)
        return {key: self.value(key, readers[key]) for key in self.values}

    def value(self, key: str, reader: Callable[[object], T]) -> T:
        try:
            return reader(self.values[key])
        except BadValueError as problem:
            raise self.error(str(problem), key) from None

    def table(self, key: str) -> "Table":
        values = self.values.get(key, {})
        if not isinstance(values, dict):
            raise self.error(str(expected(f"a table, [{self._path_to(key)}]", values)), key)
        return Table(values, self.file, self._path_to(key))

    def tables(self, key: str) -> list["Table"]:
        """Returns a list of tables. Errors count them from 1."""
        listed = self.values.get(key, [])
        if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
            raise self.error('expected a list of tables, such as [{ type = "…" }].', key)
        where = self._path_to(key)
        return [Table(each, self.file, f"{where}[{n}]") for n, each in enumerate(listed, start=1)]

    def named_tables(self, noun: str, example: str) -> Iterator[tuple[str, "Table"]]:
        """Yields its subtables, each with its name, which must be valid and unique."""
        seen: dict[str, str] = {}
        for name, values in self.values.items():
            if problem := name_problem(name):
                raise self.error(problem)
            if not isinstance(values, dict):
                heading = f"[{self._path_to(example)}]"
                raise self.error(f"each {noun} needs a table of its own, such as {heading}.", name)
            if twin := seen.get(name_key(name)):
                raise self.error(f'"{twin}" differs from it only in case. Rename one.', name)
            seen[name_key(name)] = name
            yield name, self.table(name)

    def require(self, examples: Mapping[str, str]) -> None:
        for key, example in examples.items():
            if key not in self.values:
                raise self.error(f'the key "{key}" is missing. Add it, such as: {key} = {example}')

    def path(self, value: object) -> str:
        """Reads a path. A relative one starts at the file that holds it."""
        folder = os.path.dirname(os.path.abspath(self.file))
        return os.path.normpath(os.path.join(folder, os.path.expanduser(word(value))))

    def existing_file(self, value: object) -> str:
        if not os.path.isfile(path := self.path(value)):
            raise BadValueError(f"{path} is not a file. Write it, or correct the path.")
        return path

    def _path_to(self, key: str) -> str:
        part = quoted(key) if name_problem(key) else key
        return f"{self._path}.{part}" if self._path else part
