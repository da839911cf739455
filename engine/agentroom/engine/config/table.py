"""Reads typed values from a TOML table. Each error names the file, the key and the fix."""

import math
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeVar

from agentroom.engine.config.schema import Config
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import ConfigError, UsageError
from agentroom.engine.values.members import name_key, name_problem
from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import LONGEST_DURATION, parse_duration

T = TypeVar("T")

_LARGEST_NUMBER = 10**15


class BadValueError(Exception):
    """Raised by a reader of one value, which knows the fix but not the key."""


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

    def read(self, readers: dict[str, Callable[[object], Any]]) -> dict[str, Any]:
        """Every key of the table, through the reader of its name."""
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
        """A list of tables. Errors count them from 1."""
        listed = self.values.get(key, [])
        if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
            raise self.error('expected a list of tables, such as [{ type = "…" }].', key)
        where = self._path_to(key)
        return [Table(each, self.file, f"{where}[{n}]") for n, each in enumerate(listed, start=1)]

    def named_tables(self, noun: str, example: str) -> Iterator[tuple[str, "Table"]]:
        """Its subtables, each under a valid name of its own."""
        seen: dict[str, str] = {}
        for name, values in self.values.items():
            if problem := name_problem(name):
                raise self.error(problem)
            if not isinstance(values, dict):
                heading = f"[{self._path_to(example)}]"
                raise self.error(f"each {noun} needs a table of its own, such as {heading}.", name)
            if twin := seen.get(name_key(name)):
                raise self.error(f'"{twin}" is the same name, case aside. Rename one.', name)
            seen[name_key(name)] = name
            yield name, self.table(name)

    def require(self, examples: Mapping[str, str]) -> None:
        for key, example in examples.items():
            if key not in self.values:
                raise self.error(f'the key "{key}" is missing. Add it, such as: {key} = {example}')

    def path(self, value: object) -> str:
        """A relative path starts at the file that holds it."""
        folder = os.path.dirname(os.path.abspath(self.file))
        return os.path.normpath(os.path.join(folder, os.path.expanduser(word(value))))

    def existing_file(self, value: object) -> str:
        if not os.path.isfile(path := self.path(value)):
            raise BadValueError(f"{path} is no file. Write it, or correct the path.")
        return path

    def _path_to(self, key: str) -> str:
        part = quoted(key) if name_problem(key) else key
        return f"{self._path}.{part}" if self._path else part


def suggestion(wrong: str, choices: Collection[str]) -> str:
    from difflib import get_close_matches

    wrong = wrong[:80].lower()
    abbreviated = [
        c for c in choices if len(wrong) > 2 and re.match(".*".join(map(re.escape, wrong)), c)
    ]
    if nearest := abbreviated or get_close_matches(wrong, list(choices), n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {', '.join(choices)}."


def expected(wanted: str, value: object) -> BadValueError:
    match value:
        case bool():
            found = str(value).lower()
        case str():
            found = f"the text {quoted(value)}"
        case list():
            found = "a list" if value else "an empty list"
        case dict():
            found = "a table"
        case int() if abs(value) > _LARGEST_NUMBER:
            found = "so large a number"
        case _:
            found = str(value)
    return BadValueError(f"expected {wanted}, not {found}.")


def text(value: object) -> str:
    if not isinstance(value, str):
        raise expected("text in quotes", value)
    if "\0" in value:
        raise BadValueError("the text holds a NUL character. Remove it.")
    return value


def word(value: object) -> str:
    if stripped := text(value).strip():
        return stripped
    raise BadValueError("the text is empty. Fill it in, or remove the key.")


def texts(value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise expected('a list, such as ["one", "two"]', value)
    return tuple(map(text, value))


def names(value: object) -> tuple[str, ...]:
    listed = texts(value)
    for name in listed:
        if problem := name_problem(name):
            raise BadValueError(problem)
    return listed


def each(reader: Callable[[object], T]) -> Callable[[object], tuple[T, ...]]:
    def read(value: object) -> tuple[T, ...]:
        if value == []:
            raise BadValueError("the list is empty. Fill it in, or remove the key.")
        return tuple(map(reader, texts(value)))

    return read


def agent_of(config: Config | None) -> Callable[[object], str]:
    """With no config any name will do: the user's file may name an agent of some projects only."""

    def read(value: object) -> str:
        try:
            return config.agent(word(value)).name if config else word(value)
        except UsageError as error:
            raise BadValueError(str(error)) from None

    return read


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise expected("true or false", value)
    return value


def whole_number(least: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if type(value) is not int or not least <= value <= _LARGEST_NUMBER:
            raise expected(f"a whole number, {least} or more", value)
        return value

    return read


def dollars(value: object) -> float:
    number = _number(value)
    if not 0 <= number <= _LARGEST_NUMBER:
        raise expected("a number of dollars, such as 2.50", value)
    return number


def duration(value: object) -> float:
    seconds = parse_duration(value) if isinstance(value, str) else _number(value)
    if seconds is None or not 0 < seconds <= LONGEST_DURATION:
        raise expected('a duration above zero, such as 90, "90s", "5m" or "1h30m"', value)
    return seconds


def one_of(choices: Collection[str]) -> Callable[[object], str]:
    def read(value: object) -> str:
        choice = word(value).lower()
        if choice not in choices:
            raise BadValueError(f"unknown value {quoted(choice)}. {suggestion(choice, choices)}")
        return choice

    return read


def command(value: object) -> Command:
    if isinstance(value, str):
        return word(value)
    if not isinstance(value, list) or not value or not value[0]:
        raise expected('a command, such as ["python3", "bot.py"] or "python3 bot.py"', value)
    return texts(value)


def command_or_none(value: object) -> Command:
    """`false` is none, even where another table names one."""
    return () if value is False else command(value)


def paths_in_project(value: object) -> tuple[str, ...]:
    paths = tuple(os.path.normpath(word(path)) for path in texts(value))
    for path in paths:
        if path.startswith(("/", "~")) or path.split("/")[0] in (".", "..", ".git"):
            raise expected('a path inside the project, such as ".env"', path)
    return paths


def variable_name(value: object) -> str:
    name = word(value)
    if not (name.isascii() and name.isidentifier()):
        # The value is not cited: it may well be the key.
        raise BadValueError('expected the name of a variable, such as "OPENAI_API_KEY", not a key.')
    return name


def _number(value: object) -> float:
    """NaN, which no range holds, for all that is not a number."""
    return value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
