"""The triggers that look at files: `exists`, `changed` and `stale`."""

from collections.abc import Iterable

from agentroom.engine.file_contents import digest_of
from agentroom.engine.gate import paths
from agentroom.engine.gate.look import FIRST_LOOK, Look, digest
from agentroom.engine.gate.state import State
from agentroom.engine.values.times import duration_text

_NAMED = 3


def exists(look: Look, state: State) -> tuple[bool, str]:
    found = sorted({path for pattern in look.rule.paths for path in paths.matches(look, pattern)})
    if not found:
        return False, f"no {_some(look.rule.paths)}"
    return True, f"found {_report(look, found)}"


def stale(look: Look, state: State) -> tuple[bool, str]:
    """A folder is as fresh as its newest file. A missing path is stale; an empty pattern is not."""
    limit, found, looked_at = look.rule.older_than, [], 0
    for pattern in look.rule.paths:
        tops = list(paths.matches(look, pattern))
        if not tops and not paths.is_pattern(pattern):
            return True, f"{pattern} is missing"
        looked_at += len(tops)
        for path in tops:
            times = [status.st_mtime for _, status in paths.files(look, path)]
            if times and state.now - max(times) >= limit:
                found.append(path)
    if not looked_at:
        return False, f"no {_some(look.rule.paths)}"
    if not found:
        return False, f"nothing is older than {duration_text(limit)}"
    return True, f"untouched for {duration_text(limit)}: {_report(look, sorted(found))}"


def changed(look: Look, state: State) -> tuple[bool, str]:
    """A file that was written again with the same content has not changed."""
    tops = (path for pattern in look.rule.paths for path in paths.matches(look, pattern))
    files = dict(sorted(file for top in tops for file in paths.files(look, top)))
    facts = [(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in files.items()]
    before = look.mark_before(state)
    known = before if isinstance(before, dict) else {}
    outline = digest(ascii(facts).encode())
    content = (
        known.get("content") if known.get("outline") == outline else digest_of(files, look.go_on)
    )
    newest = max((status.st_ctime for status in files.values()), default=0.0)
    look.mark = {"outline": outline, "content": content, "newest": newest}
    if not known:
        return FIRST_LOOK
    if known.get("content") == content:
        return False, f"no {'change' if files else 'file'} in {_some(look.rule.paths)}"
    since = known["newest"] if isinstance(known.get("newest"), float) else 0
    if touched := [path for path, status in files.items() if status.st_ctime > since]:
        return True, f"a change in {_report(look, touched)}"
    return True, f"files came or went in {_some(look.rule.paths)}"


def _report(look: Look, found: list[str]) -> str:
    """A few names for the reason. Where there are more, the session gets them all."""
    names = [paths.shown(look, path) for path in found]
    look.output = "\n".join(names) if len(names) > _NAMED else ""
    return _some(names)


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _NAMED} more" if len(listed) > _NAMED else ""
    return ", ".join(listed[:_NAMED]) + more
