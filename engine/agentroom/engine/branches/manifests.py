"""Takes a tool's settings back to what they were, and keeps the dependencies that are new."""

import json
import re
import tomllib
from collections.abc import Callable, Collection
from contextlib import suppress
from difflib import SequenceMatcher
from posixpath import basename
from typing import Any

import tomli_w

from agentroom.engine.branches.file_roles import may_silence_a_test

_FORMATS: dict[str, tuple[Callable[[str], Any], Callable[[Any], str]]] = {
    **dict.fromkeys(("package.json", "composer.json", "deno.json"), (json.loads, json.dumps)),
    **dict.fromkeys(("pyproject.toml", "Cargo.toml"), (tomllib.loads, tomli_w.dumps)),
}
# The keys that say what a package is and needs, each as its path with dots.
_OF_THE_PACKAGE = re.compile(
    r"(?!.*(pytest11|\.(auto|doc)?tests?$|\.harness$))"
    r"(.*[dD]ependenc|(name|version|description|keywords|author|license|repository|homepage|type"
    r"|main|module|browser|exports|imports|bin|files|types|sideEffects|engines|packageManager"
    r"|overrides|resolutions|pnpm|require|autoload|project|build-system|package|lib|features"
    r"|target|patch|workspace\.package"
    r"|tool\.(poetry|uv|flit|maturin|setuptools\w*|(hatch|pdm)\.(build|version|metadata)))\b)"
)
_DEPENDENCY = re.compile(
    r"artifactId|<version>|PackageReference|find_package|target_link|requires|\binstall\b"
    r"|[<>=~]= ?[\"']?\d"
    r"|\b(api|\w*[iI]mplementation|\w*Only)[ (]+[\"'\w(.-]+[:.]|\{:\w+, "
)


def with_old_check(path: str, old: str, new: str, code: Collection[str]) -> str:
    """Returns the old settings, with the new ones' dependencies. Empty if nothing is left.

    `code` holds the source files that the change adds or deletes, which a build may list.
    """
    if basename(path) in _FORMATS:
        read, write = _FORMATS[basename(path)]
        with suppress(ValueError):
            before, after = (t and read(t.removeprefix("\ufeff")) for t in (old, new))
            before, after = before or {}, after or {}
            kept = _by_keys(before, after, "")
            return new if kept == after else old if kept == before else write(kept)
    return _by_lines(old, new, [basename(each) for each in code]) if old and new else old


def _by_keys(old: Any, new: Any, key: str) -> Any:
    if not all(side is None or isinstance(side, dict) for side in (old, new)):
        return new if _OF_THE_PACKAGE.match(key.removeprefix(".")) else old
    before, after = old or {}, new or {}
    kept = {n: _by_keys(before.get(n), after.get(n), f"{key}.{n}") for n in {**after, **before}}
    table = {name: value for name, value in kept.items() if value is not None}
    return table if table or not key or {} in (old, new) else None


def _by_lines(old: str, new: str, names: Collection[str]) -> str:
    before, after, kept = old.splitlines(True), new.splitlines(True), list[str]()
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        removed, added = before[start:end], after[new_start:new_end]
        kept += added if _is_needed("".join(removed), "".join(added), names) else removed
    return "".join(kept)


def _is_needed(old: str, new: str, names: Collection[str]) -> bool:
    """Says whether an edit of some lines is only about dependencies, or about those files."""
    if may_silence_a_test(old + new):
        return False
    sides = [re.sub(r"(?m)(^|\s)(#|//).*", "", text).strip() for text in (old, new)]
    if any(sides) and all(_DEPENDENCY.search(text) for text in sides if text):
        return True
    others = [[w for w in text.split() if not any(n in w for n in names)] for text in sides]
    is_named = any(name in text for name in names for text in sides)
    return is_named and (not all(sides) or set(others[0]) - {"\\"} == set(others[1]) - {"\\"})
