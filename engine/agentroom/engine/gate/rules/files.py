"""The triggers that look at files: `exists`, `changed` and `stale`."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from agentroom.engine.file_contents import digest_of
from agentroom.engine.gate.rules.context import FIRST_LOOK, FilesSeen, RuleContext, digest
from agentroom.engine.gate.state import GateState
from agentroom.engine.values.times import duration_text

_NAMED = 3


def exists(context: RuleContext, state: GateState) -> tuple[bool, str]:
    found = sorted({path for pattern in context.rule.paths for path in _matches(context, pattern)})
    if not found:
        return False, f"no {_some(context.rule.paths)}"
    return True, f"found {_report(context, found)}"


def stale(context: RuleContext, state: GateState) -> tuple[bool, str]:
    """Fires for an old or missing path, but not for a pattern that matches nothing.

    A folder is as fresh as its newest file.
    """
    limit, found, looked_at = context.rule.older_than, [], 0
    for pattern in context.rule.paths:
        tops = list(_matches(context, pattern))
        if not tops and not _is_pattern(pattern):
            return True, f"{pattern} is missing"
        looked_at += len(tops)
        for path in tops:
            times = [status.st_mtime for _, status in _files_below(context, path)]
            if times and state.now - max(times) >= limit:
                found.append(path)
    if not looked_at:
        return False, f"no {_some(context.rule.paths)}"
    if not found:
        return False, f"nothing is older than {duration_text(limit)}"
    return True, f"untouched for {duration_text(limit)}: {_report(context, sorted(found))}"


def changed(context: RuleContext, state: GateState) -> tuple[bool, str]:
    """Fires if a file's content has changed. Writing the same content again does not count."""
    tops = (path for pattern in context.rule.paths for path in _matches(context, pattern))
    files = dict(sorted(file for top in tops for file in _files_below(context, top)))
    facts = [(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in files.items()]
    before = context.mark_before(state)
    known = before if isinstance(before, dict) else {}
    outline = digest(ascii(facts).encode())
    content = (
        known.get("content") if known.get("outline") == outline else digest_of(files, context.go_on)
    )
    newest = max((status.st_ctime for status in files.values()), default=0.0)
    context.mark = {"outline": outline, "content": content, "newest": newest}
    context.files = FilesSeen(
        {path: (s.st_ino, s.st_size, s.st_mtime_ns) for path, s in files.items()}
    )
    if not known:
        return FIRST_LOOK
    if known.get("content") == content:
        return False, f"no {'change' if files else 'file'} in {_some(context.rule.paths)}"
    since = known["newest"] if isinstance(known.get("newest"), float) else 0
    if touched := [path for path, status in files.items() if status.st_ctime > since]:
        context.files = context.files._replace(touched=touched)
        return True, f"a change in {_report(context, touched)}"
    return True, f"files were added or removed in {_some(context.rule.paths)}"


def _report(context: RuleContext, found: list[str]) -> str:
    """Returns a few names for the reason. If there are more, the session gets them all."""
    names = [_shown(context, path) for path in found]
    context.output = "\n".join(names) if len(names) > _NAMED else ""
    return _some(names)


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _NAMED} more" if len(listed) > _NAMED else ""
    return ", ".join(listed[:_NAMED]) + more


def _is_pattern(path: str) -> bool:
    return any(sign in path for sign in "*?[")


def _shown(context: RuleContext, path: str) -> str:
    return path.removeprefix(context.rule.folder + "/")


def _matches(context: RuleContext, pattern: str) -> Iterator[str]:
    whole = os.path.normpath(os.path.join(context.rule.folder, pattern))
    if os.path.lexists(whole) or not _is_pattern(pattern):
        found: Iterator[str] = filter(os.path.lexists, [whole])
    else:
        start = "/" if os.path.isabs(pattern) else context.rule.folder
        found = _expand(context, start, [part for part in pattern.split("/") if part])
    return (path for path in found if not context.site.config.is_own_file(os.path.realpath(path)))


def _files_below(context: RuleContext, top: str) -> Iterator[tuple[str, os.stat_result]]:
    """Yields the file itself, or all below the folder. It follows no link to another folder."""
    waiting = [(top, os.path.realpath(top))]
    while waiting:
        context.go_on()
        path, real = waiting.pop()
        try:
            status = os.stat(path)
            if not stat.S_ISDIR(status.st_mode):
                yield path, status
            elif path == top or not os.path.islink(path):
                below = ((f"{path}/{name}", f"{real}/{name}") for name in _names(context, path))
                waiting += [each for each in below if not context.site.config.is_own_file(each[1])]
        except OSError as error:
            # It went away meanwhile, or is a folder that we may not enter.
            if path == top and not isinstance(error, FileNotFoundError):
                raise


def _expand(context: RuleContext, folder: str, parts: Sequence[str]) -> Iterator[str]:
    context.go_on()
    if not parts:
        yield from filter(os.path.lexists, [os.path.normpath(folder)])
        return
    part, rest = parts[0], parts[1:]
    if not _is_pattern(part):
        yield from _expand(context, os.path.join(folder, part), rest)
        return
    names: list[str] = []
    with suppress(OSError):
        names = [
            n for n in _names(context, folder) if part.startswith(".") or not n.startswith(".")
        ]
    if part == "**":
        yield from _expand(context, folder, rest or ["*"])
    for name in names:
        path = os.path.join(folder, name)
        if part != "**":
            yield from _expand(context, path, rest) if _fits(name, part) else ()
        elif os.path.isdir(path) and not os.path.islink(path):
            yield from _expand(context, path, parts)


def _names(context: RuleContext, folder: str) -> list[str]:
    def is_ignored(name: str) -> bool:
        path = _shown(context, os.path.normpath(os.path.join(folder, name)))
        patterns = (each.rstrip("/") for each in context.rule.ignore)
        return any(_fits(name, each) or _fits(path, each) for each in patterns)

    names = [name for name in os.listdir(folder) if name != ".git"]
    return [name for name in names if not is_ignored(name)] if context.rule.ignore else names


def _fits(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern)
