"""The triggers that look at files: `exists`, `changed` and `stale`."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping

from agentroom.engine.gate.look import FIRST_LOOK, Look, digest
from agentroom.engine.gate.state import State
from agentroom.engine.values.text import MIB
from agentroom.engine.values.times import duration_text

# Of more than this, the sizes and times of the files stand in for their content.
_MOST_READ, _MOST_FILES_READ = 32 * MIB, 5000
_NAMED = 3


def exists(look: Look, state: State) -> tuple[bool, str]:
    found = sorted({path for pattern in look.rule.paths for path in _matches(look, pattern)})
    if not found:
        return False, f"no {_some(look.rule.paths)}"
    return True, f"found {_report(look, found)}"


def stale(look: Look, state: State) -> tuple[bool, str]:
    """A folder is as fresh as its newest file. A missing path is stale; an empty pattern is not."""
    limit, found = look.rule.older_than, []
    for pattern in look.rule.paths:
        paths = list(_matches(look, pattern))
        if not paths and not _is_pattern(pattern):
            return True, f"{pattern} is missing"
        for path in paths:
            times = [status.st_mtime for _, status in _files(look, path)]
            if times and state.now - max(times) >= limit:
                found.append(path)
    if not found:
        return False, f"nothing is older than {duration_text(limit)}"
    return True, f"untouched for {duration_text(limit)}: {_report(look, sorted(found))}"


def changed(look: Look, state: State) -> tuple[bool, str]:
    """A file that was written again with the same content has not changed."""
    tops = (path for pattern in look.rule.paths for path in _matches(look, pattern))
    files = dict(sorted(file for top in tops for file in _files(look, top)))
    facts = [(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in files.items()]
    before = look.mark_before(state)
    known = before if isinstance(before, dict) else {}
    outline = digest(ascii(facts).encode())
    content = known.get("content") if known.get("outline") == outline else _content(look, files)
    newest = max((status.st_ctime for status in files.values()), default=0.0)
    look.mark = {"outline": outline, "content": content, "newest": newest}
    if not known:
        return FIRST_LOOK
    if known.get("content") == content:
        return False, f"no change in {_some(look.rule.paths)}"
    since = known["newest"] if isinstance(known.get("newest"), float) else 0
    if touched := [path for path, status in files.items() if status.st_ctime > since]:
        return True, f"changed: {_report(look, touched)}"
    return True, f"files came or went in {_some(look.rule.paths)}"


def _content(look: Look, files: Mapping[str, os.stat_result]) -> str:
    is_small = (
        len(files) <= _MOST_FILES_READ and sum(s.st_size for s in files.values()) <= _MOST_READ
    )
    contents = []
    for path, status in files.items():
        look.go_on()
        own = _digest_of(path) if is_small and stat.S_ISREG(status.st_mode) else None
        contents.append((_shown(look, path), own or f"{status.st_size} {status.st_mtime_ns}"))
    return digest(ascii(contents).encode())


def _digest_of(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            return digest(file.read())
    except OSError:
        return None


def _is_pattern(path: str) -> bool:
    return any(sign in path for sign in "*?[")


def _matches(look: Look, pattern: str) -> Iterator[str]:
    folder = look.rule.folder
    found: Iterable[str] = []
    if os.path.lexists(os.path.join(folder, pattern)):
        found = [pattern]
    elif _is_pattern(pattern):
        from glob import iglob

        found = iglob(pattern, root_dir=folder, recursive=True)
    for each in found:
        look.go_on()
        path = os.path.normpath(os.path.join(folder, each))
        if not _is_left_out(look, path, os.path.realpath(path)):
            yield path


def _files(look: Look, top: str) -> Iterator[tuple[str, os.stat_result]]:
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
                names = (name for name in os.listdir(path) if name != ".git")
                below = ((os.path.join(path, name), os.path.join(real, name)) for name in names)
                waiting += [each for each in below if not _is_left_out(look, *each)]
        except OSError as error:
            # It went away meanwhile, or is a folder that we may not enter.
            if path == top and not isinstance(error, FileNotFoundError):
                raise


def _is_left_out(look: Look, path: str, real: str) -> bool:
    if look.site.config.is_own_file(real):
        return True
    if not look.rule.ignore:
        return False
    from fnmatch import fnmatchcase

    shown = _shown(look, path)
    names = [shown, *shown.split("/")]
    return any(fnmatchcase(name, each.rstrip("/")) for each in look.rule.ignore for name in names)


def _shown(look: Look, path: str) -> str:
    return path.removeprefix(look.rule.folder + "/")


def _report(look: Look, paths: list[str]) -> str:
    """A few names for the reason. Where there are more, the session gets them all."""
    names = [_shown(look, path) for path in paths]
    look.output = "\n".join(names) if len(names) > _NAMED else ""
    return _some(names)


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _NAMED} more" if len(listed) > _NAMED else ""
    return ", ".join(listed[:_NAMED]) + more
