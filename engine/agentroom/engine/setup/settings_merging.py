"""Merges our entries into a CLI's settings, as values, keeping all that is not ours."""

import os
import shlex
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

Table = dict[str, Any]


class MergeError(Exception):
    """Why a file cannot take our entries without loss. Its text follows the file's name."""


class Names(list[str]):
    """Added to the names that are there, where a plain list would replace them."""


class Hooks(list[Table]):
    """Our one hook, bare or in a group, which takes the place of any earlier one of ours."""


def merged(there: object, ours: Mapping[str, Any], path: tuple[str, ...] = ()) -> Table:
    if not isinstance(there, dict):
        raise MergeError(f"{'.'.join(path) or 'its content'} is not a table of keys and values")
    result = dict(there)
    for key, value in ours.items():
        if isinstance(value, dict):
            result[key] = merged(there.get(key, {}), value, (*path, key))
        elif isinstance(value, Names | Hooks):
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


def _with_hook(entries: list[Any], ours: Table, path: tuple[str, ...]) -> list[Any]:
    """An earlier hook is renewed where it stands: Codex knows a reviewed hook by its place."""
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
    """As we write it or as a person would, but no line that runs something else as well."""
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
