"""Finds the @names with which lines begin."""

import re
from collections.abc import Iterator
from itertools import takewhile

from agentroom.engine.values.members import MAX_NAME_LENGTH, is_name_character

_FENCE = re.compile(r"[ \t]*+(?:[-*+] |\d++\. )?(`{3,}+(?=[^`]*+$)|~{3,}+)(.*)")
_BEFORE_FIRST = re.compile(r" {0,3}+[*_]{0,3}+@")
_BETWEEN = re.compile(r"[*_]{0,3}+[ \t,&、]*+(?:and[ \t]++)?[*_]{0,3}+@")
_PATH_OR_ADDRESS = re.compile(r"[/.@]\w")


def leading_mentions(line: str) -> tuple[list[str], str]:
    """The names with which a line begins, as in "@ann, @bob: look", and the rest of it."""
    names: list[str] = []
    end = 0
    opening = _BEFORE_FIRST.match(line)
    while opening:
        start = opening.end()
        name = "".join(takewhile(is_name_character, line[start : start + MAX_NAME_LENGTH + 1]))
        if not name or _PATH_OR_ADDRESS.match(line, start + len(name)):
            break
        names.append(name)
        end = start + len(name)
        opening = _BETWEEN.match(line, end)
    return names, line[end:]


def mentioned_names(text: str) -> list[str]:
    return [name for line in _outside_code(text) for name in leading_mentions(line)[0]]


def _outside_code(text: str) -> Iterator[str]:
    open_fence = ""
    for line in text.split("\n"):
        fence = _FENCE.match(line)
        if not open_fence:
            if fence:
                open_fence = fence[1]
            else:
                yield line
        elif fence and fence[1].startswith(open_fence) and not fence[2].strip():
            open_fence = ""
