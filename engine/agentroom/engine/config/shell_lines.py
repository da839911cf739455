"""Reads a shell line, and knows the commands that an agent may run unasked in a worktree."""

import re
import shlex
from collections.abc import Sequence

_WORD = r"""(?:[^\s'"\\;&|<>()`$#]|(?<=\S)#|\\[^\n]|'[^']*+'|"[^"\\`$]*+"|\$[A-Za-z_]\w*+)++"""
_TOKEN = re.compile(
    rf"[ \t]*+(?:(?:[12]?>&[12]|[12&]?> ?/dev/null)(?![^\s;&|])|(&&|\|\||[;|\n])|({_WORD}))"
)
_REDIRECTION = re.compile(rf"[ \t]*+((?:[12&]?>>?|<)[ \t]*+{_WORD})")
_LAUNCHER = r"((uv|poetry|pdm|pipenv) run (--[\w=-]+ )*|(npx|(pnpm|bundle) exec) )?"
_TEST_RUNNER = re.compile(
    rf"(\w+=[\w./:,-]* )*{_LAUNCHER}"
    r"('[^'*?]*/python[\d.]*' -m (pytest|unittest)|([\w./-]*/)?"
    r"(pytest|python[\d.]* -m (pytest|unittest)|(go|cargo) test|jest|vitest|mocha|rspec))(?= |$)"
)
# Runners of linters and builds, and scripts that start one. `make`, Maven and Gradle are not among
# them, since each takes a further word for another target, as in `make test deploy`.
_OTHER_RUNNER = re.compile(
    rf"{_LAUNCHER}([\w./-]*/)?((python[\d.]* -m )?(ruff (check|format)|mypy|pyright|pylint|flake8)"
    r"|eslint|stylelint|tsc|biome (check|lint)|rubocop|shellcheck|phpunit|phpstan analyse|ctest"
    r"|go (build|vet)|golangci-lint run|cargo (build|check|clippy|nextest run)|playwright test"
    r"|(dotnet|swift) (test|build)|(deno|bun|mix) test|deno (lint|check)"
    r"|npm test|(npm run|(pnpm|yarn)( run)?|bun run) (test|lint|build|typecheck))(?= |$)"
)
GIT_READERS = (
    *("status", "diff", "log", "show", "blame", "grep", "shortlog", "describe"),
    *("ls-files", "ls-tree", "cat-file", "rev-parse", "rev-list", "merge-base"),
)
# These options write a file or start a program. Git takes the start of a long option for the
# whole, and several short ones in a word.
GIT_DOES_MORE = "--out|--op|--ext-|-[a-zA-Z]*O"


def parts_of(command: str, *, with_redirections: bool = False) -> list[list[str]] | None:
    """Returns each chained command's words, as written. None if the line does more than that.

    With `with_redirections`, a command may also have one such as `> file`, as one of its words.
    """
    parts: list[list[str]] = [[]]
    place, line = 0, command.strip()
    while place < len(line):
        if with_redirections and (token := _REDIRECTION.match(line, place)):
            parts[-1].append(token[1])
        elif (token := _TOKEN.match(line, place)) is None:
            return None
        elif token[1]:
            parts.append([])
        elif token[2] or with_redirections:
            parts[-1].append(token[0].strip())
        place = token.end()
    return [part for part in parts if part] or None


def without_redirections(words: Sequence[str]) -> list[str]:
    return [word for word in words if not re.match("[12&]?[<>]", word)]


def unquoted(words: Sequence[str]) -> list[str]:
    return shlex.split(" ".join(words))


def commands_in(check: str) -> list[str]:
    """Returns each chained command of a check, or else the whole check."""
    parts = [" ".join(part).removeprefix("! ") for part in parts_of(check) or ()]
    return parts or ([check] if check else [])


def runners_in(check: str) -> list[str]:
    """Returns the words that start each known test runner in a check, without its arguments."""
    return [found[0] for found in map(_TEST_RUNNER.match, commands_in(check)) if found]


def runner_of(words: Sequence[str]) -> str | None:
    """Returns the words that start a known runner of tests, a linter or a build, if these do."""
    line = " ".join(words)
    found = _TEST_RUNNER.match(line) or _OTHER_RUNNER.match(line)
    return found[0] if found else None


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
