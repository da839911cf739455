"""Reads what reviewers, the judge and the author write, as models really write it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from agentroom.engine.conversation.embedded_json import final_objects, objects_with
from agentroom.engine.values.reviews import Finding, Severity
from agentroom.engine.values.text import encodable, joined, one_line

_MOST_FINDINGS = 100
_LONGEST_TEXT = 2000
_SEVERITIES = {
    Severity.HIGH: r"high|crit|block|sever|major|error|fatal|urgent|p[01]\b",
    Severity.MEDIUM: r"med|moderate|warn|p2\b",
    Severity.LOW: r"low|minor|nit|info|note|sugg|trivial|style|optional|p[3-9]\b",
}
# The first of each is the name that was asked for.
_NAMES = {
    "file": ("file", "path", "filename", "file_path", "filepath", "location"),
    "line": ("line", "lines", "line_number", "start_line", "line_start", "line_range"),
    "quote": ("quote", "code", "snippet", "evidence"),
    "severity": ("severity", "priority", "level"),
    "title": ("title", "summary", "issue", "message", "problem"),
    "why": ("why", "reason", "description", "explanation", "details", "body"),
}


class UnreadableError(Exception):
    """Its text says what is wrong with the reply."""


def read_findings(reply: str, prompt: str, seat: str) -> list[Finding]:
    try:
        listed = _own_object(("findings",), reply, prompt)["findings"]
    except UnreadableError:
        # Some models leave out the object around the list.
        bare = reply.strip().removeprefix("```json").strip("`\n ")
        if not (bare.startswith("[") and bare.endswith("]")):
            raise
        listed = _own_object(("findings",), f'{{"findings": {bare}}}', prompt)["findings"]
    return _findings(listed, seat)


def read_groups(reply: str, prompt: str) -> list[list[int]]:
    groups = _own_object(("same",), reply, prompt)["same"] or []
    if not isinstance(groups, list):
        raise UnreadableError('"same" is no list.')
    if not any(isinstance(each, list) for each in groups):
        groups = [groups]
    return [[n for n in map(_number, each) if n] for each in groups if isinstance(each, list)]


def read_refutations(reply: str, prompt: str) -> dict[int, str]:
    """An author need write none."""
    try:
        return _reasons(_own_object(("refuted",), reply, prompt)["refuted"])
    except UnreadableError:
        return {}


def read_recheck(reply: str, prompt: str, seat: str) -> tuple[dict[int, str], list[Finding]]:
    """What it leaves out of `still_open` it agrees to, so that key must be there."""
    fields = _own_object(("still_open",), reply, prompt)
    return _reasons(fields["still_open"]), _findings(fields.get("findings"), seat)


def _own_object(keys: tuple[str, ...], reply: str, prompt: str) -> dict[str, Any]:
    """The last. One that is in its prompt too counts only if it is empty, and the only one."""
    found, fault = final_objects(keys, reply)
    shown = objects_with(keys, prompt)
    own = [each for each in found if each not in shown]
    is_echo = "<<<END " in reply
    own = own or [each for each in found if not any(each.values()) and not is_echo]
    if own:
        return own[-1]
    if found:
        raise UnreadableError("Its JSON was copied from its prompt.")
    raise UnreadableError(joined(" ", [f'Its reply has no JSON with "{keys[0]}".', fault]))


def _findings(listed: object, seat: str) -> list[Finding]:
    entries = list(_entries(listed))
    if len(entries) > _MOST_FINDINGS or not all(isinstance(each, dict) for each in entries):
        raise UnreadableError(f'"findings" is not a list of at most {_MOST_FINDINGS} objects.')
    findings = []
    for entry in entries:
        fields = {str(key).lower(): value for key, value in entry.items()}
        file, line, quote, severity, title, why = (_field(fields, name) for name in _NAMES)
        if not (title or why):
            raise UnreadableError("A finding has neither a title nor a reason.")
        place = re.fullmatch(r"(.+?)(?::|#L)(\d{1,9})[-:,\dL]*", file)
        finding = Finding(
            place[1] if place else file,
            _number(line) or (int(place[2]) if place else None),
            _severity(severity or "".join(re.findall(r"^\[(\w+)\]", title))),
            one_line(title or why, 160),
            why,
            quote,
            [seat],
        )
        findings += [] if finding in findings else [finding]
    return findings


def _reasons(listed: object) -> dict[int, str]:
    reasons = {}
    for entry in _entries(listed):
        fields = entry if isinstance(entry, dict) else {"id": entry}
        if (number := _number(fields.get("id"))) is None:
            raise UnreadableError("An entry has no finding's id.")
        reasons[number] = _field(fields, "why")
    return reasons


def _entries(listed: object) -> Iterator[Any]:
    if listed is not None:
        yield from listed if isinstance(listed, list) else [listed]


def _field(fields: Mapping[str, Any], name: str) -> str:
    value = next((fields[each] for each in _NAMES[name] if fields.get(each)), "")
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
    text = encodable(text.strip()[:_LONGEST_TEXT]).replace("\0", "")
    return "" if text.lower() in ("n/a", "…", "...") else text


def _number(value: object) -> int | None:
    found = re.search(r"\d{1,9}", str(value), re.ASCII)
    return int(found[0]) or None if found else None


def _severity(word: str) -> Severity:
    """One that is unknown blocks at the usual threshold."""
    plain = re.sub(r"non.?block", "minor", word.lower())
    known = (each for each, words in _SEVERITIES.items() if re.search(rf"\b(?:{words})", plain))
    return next(known, Severity.MEDIUM)
