"""The files that a rule's `paths` name. Unlike `glob`, the search ends at the rule's timeout."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress

from agentroom.engine.gate.look import Look


def is_pattern(path: str) -> bool:
    return any(sign in path for sign in "*?[")


def shown(look: Look, path: str) -> str:
    return path.removeprefix(look.rule.folder + "/")


def matches(look: Look, pattern: str) -> Iterator[str]:
    whole = os.path.normpath(os.path.join(look.rule.folder, pattern))
    if os.path.lexists(whole) or not is_pattern(pattern):
        found: Iterator[str] = filter(os.path.lexists, [whole])
    else:
        start = "/" if os.path.isabs(pattern) else look.rule.folder
        found = _expand(look, start, [part for part in pattern.split("/") if part])
    return (path for path in found if not look.site.config.is_own_file(os.path.realpath(path)))


def files(look: Look, top: str) -> Iterator[tuple[str, os.stat_result]]:
    """The file itself, or all below the folder. A link to a folder further down is not followed."""
    waiting = [(top, os.path.realpath(top))]
    while waiting:
        look.go_on()
        path, real = waiting.pop()
        try:
            status = os.stat(path)
            if not stat.S_ISDIR(status.st_mode):
                yield path, status
            elif path == top or not os.path.islink(path):
                below = ((f"{path}/{name}", f"{real}/{name}") for name in _names(look, path))
                waiting += [each for each in below if not look.site.config.is_own_file(each[1])]
        except OSError as error:
            # It went away meanwhile, or is a folder that we may not enter.
            if path == top and not isinstance(error, FileNotFoundError):
                raise


def _expand(look: Look, folder: str, parts: Sequence[str]) -> Iterator[str]:
    look.go_on()
    if not parts:
        yield from filter(os.path.lexists, [os.path.normpath(folder)])
        return
    part, rest = parts[0], parts[1:]
    if not is_pattern(part):
        yield from _expand(look, os.path.join(folder, part), rest)
        return
    names: list[str] = []
    with suppress(OSError):
        names = [n for n in _names(look, folder) if part.startswith(".") or not n.startswith(".")]
    if part == "**":
        yield from _expand(look, folder, rest or ["*"])
    for name in names:
        path = os.path.join(folder, name)
        if part != "**":
            yield from _expand(look, path, rest) if _fits(name, part) else ()
        elif os.path.isdir(path) and not os.path.islink(path):
            yield from _expand(look, path, parts)


def _names(look: Look, folder: str) -> list[str]:
    def is_ignored(name: str) -> bool:
        path = shown(look, os.path.normpath(os.path.join(folder, name)))
        patterns = (each.rstrip("/") for each in look.rule.ignore)
        return any(_fits(name, each) or _fits(path, each) for each in patterns)

    names = [name for name in os.listdir(folder) if name != ".git"]
    return [name for name in names if not is_ignored(name)] if look.rule.ignore else names


def _fits(name: str, pattern: str) -> bool:
    # Here, so that a check of plain paths does not wait for it to load.
    from fnmatch import fnmatchcase

    return fnmatchcase(name, pattern)
