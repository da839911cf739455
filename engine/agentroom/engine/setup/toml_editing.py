"""Merges our entries into the text of a TOML file, leaving every other line as it is."""

import tomllib
from collections.abc import Iterator
from typing import NamedTuple

import tomli_w

from agentroom.engine.setup.settings_merging import MergeError, Table, merged


class _Statement(NamedTuple):
    """A header, a key with its value, or a line with neither."""

    text: str
    content: Table

    @property
    def is_header(self) -> bool:
        return self.text.lstrip().startswith("[")


def edited_toml(text: str, ours: Table) -> str:
    """`ours` is one table of plain values, within the tables that lead to it."""
    try:
        there = _parsed(text)
    except ValueError as error:
        raise MergeError(f"it is not valid TOML ({error})") from None
    wanted = merged(there, ours)
    if wanted == there:
        return text
    path = _path_in(ours)
    before, after = _table_at(path, there), _table_at(path, wanted)
    changes = {key: value for key, value in after.items() if before.get(key) != value}
    result = _with_changes(text, path, changes)
    try:
        is_right = _parsed(result) == wanted
    except ValueError:
        is_right = False
    if not is_right:
        name = ".".join(path)
        raise MergeError(f"it is written in a way that leaves no place for a [{name}] table")
    return result


def _with_changes(text: str, path: tuple[str, ...], changes: Table) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"

    def lines(table: Table) -> str:
        return tomli_w.dumps(table).replace("\n", newline)

    if text and not text.endswith("\n"):
        text += newline
    statements = list(_statements(text))
    pieces = [statement.text for statement in statements]
    headers = [place for place, statement in enumerate(statements) if statement.is_header]
    start = next((place for place in headers if _path_in(statements[place].content) == path), None)
    if start is None:
        return f"{text}{text and newline}[{'.'.join(path)}]{newline}{lines(changes)}"
    end = next((place for place in headers if place > start), len(statements))
    missing, last = dict(changes), start
    for place in range(start + 1, end):
        for key in statements[place].content:
            last = place
            if key in missing:
                pieces[place] = lines({key: missing.pop(key)})
    pieces[last] += lines(missing)
    return "".join(pieces)


def _statements(text: str) -> Iterator[_Statement]:
    """The parser says where each ends, so that a line within a string is taken for nothing else."""
    pending = ""
    for line in text.split("\n")[:-1]:
        pending += f"{line}\n"
        try:
            content = _parsed(pending)
        except ValueError:
            continue
        yield _Statement(pending, content)
        pending = ""


def _parsed(text: str) -> Table:
    # Floats stay text, since nan would not equal itself.
    return tomllib.loads(text, parse_float=str)


def _path_in(table: Table) -> tuple[str, ...]:
    match list(table.items()):
        case [(key, dict(inner))]:
            return (key, *_path_in(inner))
    return ()


def _table_at(path: tuple[str, ...], table: Table) -> Table:
    for key in path:
        table = table.get(key, {})
    return table
