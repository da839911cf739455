"""Reads a shell line, and knows the commands that an agent may run unasked in a worktree."""

import re
import shlex
from collections.abc import Sequence

_WORD = r"""(?:[^\s'"\\;&|<>()`$#]|(?<=\S)#|\\[^\n]|'[^']*+'|"[^"\\`$]*+"|\$[A-Za-z_]\w*+)++"""
_TOKEN = re.compile(
    rf"[ \t]*+(?:(?:[12]?>&[12]|[12&]?> ?/dev/null)(?![^\s;&|])|(&&|\|\||[;|\n])|({_WORD}))"
)
_TEST_RUNNER = re.compile(
    r"(\w+=[\w./:,-]* )*((uv|poetry|pdm|pipenv) run (--[\w=-]+ )*|(npx|(pnpm|bundle) exec) )?"
    r"('[^'*?]*/python[\d.]*' -m (pytest|unittest)|([\w./-]*/)?"
    r"(pytest|python[\d.]* -m (pytest|unittest)|(go|cargo) test|jest|vitest|mocha|rspec))(?= |$)"
)
GIT_READERS = (
    *("status", "diff", "log", "show", "blame", "grep", "shortlog", "describe"),
    *("ls-files", "ls-tree", "cat-file", "rev-parse", "rev-list", "merge-base"),
)
# These options write a file or start a program. Git takes the start of a long option for the
# whole, and several short ones in a word.
GIT_DOES_MORE = "--out|--op|--ext-|-[a-zA-Z]*O"


def parts_of(command: str) -> list[list[str]] | None:
    """Returns each chained command's words, as written. None if the line does more than that."""
    parts: list[list[str]] = [[]]
    place, line = 0, command.strip()
    while place < len(line):
        if (token := _TOKEN.match(line, place)) is None:
            return None
        if token[1]:
            parts.append([])
        elif token[2]:
            parts[-1].append(token[2])
        place = token.end()
    return [part for part in parts if part] or None


def unquoted(words: Sequence[str]) -> list[str]:
    return shlex.split(" ".join(words))


def commands_in(check: str) -> list[str]:
    """Returns each chained command of a check, or else the whole check."""
    parts = [" ".join(part).removeprefix("! ") for part in parts_of(check) or ()]
    return parts or ([check] if check else [])


def runners_in(check: str) -> list[str]:
    """Returns the words that start each known test runner in a check, without its arguments."""
    return [found[0] for found in map(_TEST_RUNNER.match, commands_in(check)) if found]


def is_routine(check: str, words: Sequence[str]) -> bool:
    """Says whether a command is a part of the check, starts its test runner, or only reads git."""
    given, line = unquoted(words), " ".join(words)
    return (
        line in commands_in(check)
        or any(f"{line} ".startswith(f"{runner} ") for runner in runners_in(check))
        or (
            given[0] == "git"
            and any(name in GIT_READERS for name in given[1:2])
            # A variable or a brace could expand to any option.
            and not any(re.search(r"\$\w|\{.*,", word) for word in words)
            and not any(re.match(GIT_DOES_MORE, word) for word in given)
        )
    )
