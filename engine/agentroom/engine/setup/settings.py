"""Merges our entries into a CLI's JSON or TOML settings, keeping all that is not ours."""

import json
import os
import re
import shlex
import tomllib
from collections import Counter
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from decimal import Decimal
from itertools import pairwise
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Table

from agentroom.engine.values.text import is_encodable, quoted

Settings = dict[str, Any]


class MergeError(Exception):
    """Why a file cannot take our entries without loss. Its text follows the file's name."""


class NameList(list[str]):
    """Added to the names that are there, where a plain list would replace them."""


class Hooks(list[Settings]):
    """Our one hook, bare or in a group, which takes the place of any earlier one of ours."""


def merged(there: object, ours: Mapping[str, Any], path: tuple[str, ...] = ()) -> Settings:
    if not isinstance(there, dict):
        raise MergeError(f"{'.'.join(path) or 'its content'} is not a table of keys and values")
    result = dict(there)
    for key, value in ours.items():
        if isinstance(value, dict):
            result[key] = merged(there.get(key, {}), value, (*path, key))
        elif isinstance(value, NameList | Hooks):
            items = there.get(key, [])
            if not isinstance(items, list):
                raise MergeError(f"{'.'.join([*path, key])} is not a list")
            if isinstance(value, Hooks):
                result[key] = _with_hook(items, value[0], (*path, key))
            else:
                result[key] = [*items, *(name for name in value if name not in items)]
        else:
            result[key] = value
    return result


def _with_hook(entries: list[Any], ours: Settings, path: tuple[str, ...]) -> list[Any]:
    """Adds our hook, or renews it where it stands: Codex knows a reviewed hook by its place."""
    unplaced = list(ours.get("hooks", [ours]))

    def renewed(items: list[Any]) -> list[Any]:
        kept = []
        for item in items:
            group = item.get("hooks") if isinstance(item, dict) else None
            if isinstance(group, list) and group:
                kept += [{**item, "hooks": hooks}] if (hooks := renewed(group)) else []
            elif not _is_our_hook(item):
                kept.append(item)
            elif unplaced:
                kept.append(merged(item, unplaced.pop(), path))
        return kept

    result = renewed(entries)
    return [*result, ours] if unplaced else result


def _is_our_hook(hook: object) -> bool:
    """Tells whether the hook runs `agentroom hook stop`, and nothing else."""
    line = hook.get("command") or hook.get("bash") if isinstance(hook, dict) else None
    if not isinstance(line, str):
        return False
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return False
    if words[:2] == ["[", "-n"] and words[3:5] == ["]", "||"]:
        words = words[5:]
    if words[-3:] == ["||", "exit", "1"]:
        words = words[:-3]
    return (
        ("hook", "stop") in pairwise(words)
        and (
            os.path.basename(words[0]) == "agentroom" or ("-m", "agentroom.cli") in pairwise(words)
        )
        and not any(set(word) <= set(lexer.punctuation_chars) for word in words)
    )


def edited_json(text: str, ours: Settings) -> str:
    """Adds our settings to JSON text, and keeps its indentation."""
    there = _parsed_json(text) if text.strip() else {}
    wanted = merged(there, ours)
    if wanted == there:
        return text
    indented = re.search(r"^[ \t]+(?=\S)", text, re.MULTILINE)
    indent = indented[0] if indented else "  "
    result = json.dumps(wanted, indent=indent, ensure_ascii=False)
    if not is_encodable(result):
        result = json.dumps(wanted, indent=indent)
    return f"{result}\n".replace("\n", "\r\n" if "\r\n" in text else "\n")


def _parsed_json(text: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_float=_exact)
    except json.JSONDecodeError as error:
        if text.startswith(("//", "/*"), error.pos):
            raise MergeError(f"line {error.lineno} has a comment, which would be lost") from None
        raise MergeError(f"line {error.lineno} is not valid JSON ({error.msg})") from None
    except (ValueError, ArithmeticError):
        raise MergeError("it has a number that is too long to keep") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Settings:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise MergeError(f"it has the key {quoted(key)} twice, and one would be lost")
    return dict(pairs)


def _exact(number: str) -> float:
    if Decimal(number) != Decimal(repr(float(number))):
        raise ValueError(number)
    return float(number)


def edited_toml(text: str, ours: Settings) -> str:
    """Adds our settings to TOML text, and leaves every other line as it is."""
    try:
        there, document = _parsed_toml(text), tomlkit.parse(text and text.removesuffix("\n") + "\n")
    except ValueError as error:
        raise MergeError(f"it is not valid TOML ({error})") from None
    wanted = merged(there, ours)
    if wanted == there:
        return text
    with suppress(ValueError, TOMLKitError):
        _update(document, there, wanted)
        result = document.as_string()
        # What is added ends its lines as the rest does.
        if "\r\n" in text:
            result = re.sub(r"(?<!\r)\n", "\r\n", result)
        if _parsed_toml(result) == wanted:
            return result
    raise MergeError("it is written in a way that leaves no place for our entries")


def _update(table: MutableMapping[str, Any], there: Settings, wanted: Settings) -> None:
    for key in there:
        if isinstance(wanted[key], dict):
            _update(table[key], there[key], wanted[key])
        elif wanted[key] != there[key]:
            table[key] = wanted[key]
    for key in [key for key in wanted if key not in there]:
        if isinstance(table, Table) and not isinstance(wanted[key], dict):
            # Assigned, it would go below the comments that introduce the next table.
            lines = table.value.body
            ends = (
                n
                for n, (name, item) in enumerate(lines, 1)
                if name and not isinstance(item, Table | AoT)
            )
            lines.insert(max(ends, default=0), (tomlkit.key(key), tomlkit.item(wanted[key])))
        else:
            table[key] = wanted[key]


def _parsed_toml(text: str) -> Settings:
    # Floats stay text, since nan would not equal itself.
    return tomllib.loads(text, parse_float=str)
