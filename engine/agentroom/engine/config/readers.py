"""Readers of one value from a config. Each error says what was expected."""

import math
import os
import re
from collections.abc import Callable, Collection
from typing import TypeVar

from agentroom.engine.config.schema import Config
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import name_problem
from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import LONGEST_DURATION, parse_duration

T = TypeVar("T")

_LARGEST_NUMBER = 10**15

# What users write for a key that has another name.
_OTHER_WORDS = {"turns": "dispatches", "max_turns": "dispatches"}


class BadValueError(Exception):
    """Raised by a reader of one value, which knows the fix but not the key."""


def suggestion(wrong: str, choices: Collection[str]) -> str:
    # Here, since no quick command that succeeds has time to load it.
    from difflib import get_close_matches

    wrong = wrong[:80].lower()
    if (meant := _OTHER_WORDS.get(wrong, "")) in choices:
        return f'Did you mean "{meant}"?'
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
    """Reads an agent's name. The user's own file has no config to check it against."""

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


def dollars_or_none(value: object) -> float | None:
    return None if value is False else dollars(value)


def dollars_above_zero(value: object) -> float:
    if not (number := dollars(value)):
        raise BadValueError("0 would allow nothing. Raise it, or remove the key for no limit.")
    return number


def share(value: object) -> float:
    if not 0 <= (number := _number(value)) < 1:
        raise expected("a share from 0 to below 1, such as 0.2", value)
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


def keys(value: object) -> tuple[str, ...]:
    if not isinstance(value, str | list):
        raise expected('a key in quotes, such as "ctrl+p", or a list of them', value)
    return texts([value] if isinstance(value, str) else value)


def team_name(value: object) -> str:
    """Reads a team's name, which must be safe as a folder's name and as an argument."""
    name = text(value)
    if name in ("", ".", "..") or re.search(r"^-|[/\\\x00-\x1f\ud800-\udfff]", name):
        raise expected('the name of a team, such as "webapp"', name)
    return name


def variable_name(value: object) -> str:
    name = word(value)
    if not (name.isascii() and name.isidentifier()):
        # The value is not cited: it may well be the key.
        raise BadValueError('expected the name of a variable, such as "OPENAI_API_KEY", not a key.')
    return name


def _number(value: object) -> float:
    """Returns the number, or else NaN, which fails every check of a range."""
    return value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
