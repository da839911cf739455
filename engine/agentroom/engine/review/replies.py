"""Reads what reviewers, the judge and the author write, as models really write it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from agentroom.engine.conversation.embedded_json import (
    JsonObject,
    final_objects,
    objects_and_words,
    objects_with,
)
from agentroom.engine.values.reviews import Finding, Severity
from agentroom.engine.values.text import encodable, joined, one_line

_MOST_FINDINGS = 100
_LONGEST_TEXT = 2000
_DEEPEST = 4
_SEVERITIES = {
    Severity.HIGH: r"high|crit|block|sever|major|error|fatal|urgent|important|p[01]\b",
    Severity.MEDIUM: r"med|moderate|warn|p2\b",
    Severity.LOW: r"low|minor|nit|info|note|sugg|trivial|style|optional|p[3-9]\b",
}
# The first of each is the name that was asked for.
_NAMES = {
    "file": ("file", "path", "filename", "filepath", "absolutefilepath", "relevantfile", "uri"),
    "line": ("line", "linenumber", "startline", "linestart", "start", "lines", "linerange"),
    "quote": ("quote", "code", "snippet", "codesnippet", "evidence"),
    "title": ("title", "summary", "issue", "message", "problem", "issueheader"),
    "why": ("why", "reason", "description", "explanation", "details", "body", "comment"),
    "place": ("location", "codelocation"),
}
_LISTS = ("findings", "issues", "Findings", "Issues")
_KEYS = (*_LISTS, "still_open", "error", "severity", "priority", "title")
_REJECTION = re.compile(
    r"(?i)\b(patch|change|diff|code) is (incorrect|not correct)"
    r"|\b(verdict|decision|status|result|correctness|recommendation)\W{1,8}(is )?"
    r"(incorrect|reject|fail|block|not?.approv|request.changes|changes.requested|needs)"
    r"|\b(approved?|correct|lgtm|passed|ok)\W{1,4}false\b"
)
_BROKEN_LIST = re.compile(r"""(?i)\b(findings|issues|still_open|title)["']?\s*:\s*[\[{"']""")
_FILLER = re.compile(
    r"(?im)^[\s\[\],]*$|^\s*```\w*\s*$|^(\w+[,!.] )?here( is|'s| are| it is)[\w ]{0,40}[:.]\s*$"
)
_NOTHING = ("n/a", "none", "null", "…", "...")


class UnreadableError(Exception):
    """Its text says what is wrong with the reply."""


class ReviewAnswer(NamedTuple):
    """All that could be read of a reviewer's reply."""

    findings: Sequence[Finding] = ()
    # Its reasons by the id of each finding. None if it has said nothing of them.
    still_open: Mapping[int, str] | None = None
    # Why it could not review, in its own words.
    error: str = ""
    # Why the reply may hold an objection that was not read.
    problem: str = ""
    # The entries of its list that are no findings.
    junk: str = ""
    # What it wrote outside its JSON.
    words: str = ""


def read_answer(reply: str, prompt: str, seat: str) -> ReviewAnswer:
    """Reads every object in the reply, so that a later one cannot erase earlier findings."""
    found, words = objects_and_words(_KEYS, reply)
    own = _own([each for each in found if isinstance(each, dict)], _KEYS, reply, prompt)
    entries = [entry for each in own for entry in _entries_in(each)]
    read = [_finding(entry, seat) for entry in entries]
    findings = list({f._replace(by=()): f for f in read if f}.values())
    junk = [str(entry) for entry, finding in zip(entries, read, strict=True) if not finding]
    lists = [each for each in own if each.keys() & {*_LISTS, "still_open"}]
    answer = ReviewAnswer(
        sorted(findings, key=lambda f: f.severity.rank)[:_MOST_FINDINGS]
        if findings[_MOST_FINDINGS:]
        else findings,
        error=joined(" ", [_text(each.get("error")) for each in lists or own]),
        junk=one_line(", ".join(junk), _LONGEST_TEXT),
        words=one_line(_FILLER.sub("", words[: 8 * _LONGEST_TEXT]), _LONGEST_TEXT),
    )
    try:
        given = [_reasons(each["still_open"]) for each in lists if "still_open" in each]
    except UnreadableError as error:
        return answer._replace(problem=str(error))
    still_open = {number: why for each in given for number, why in each.items()} if given else None
    answer = answer._replace(still_open=still_open)
    fault = next((each for each in found if isinstance(each, str)), "")
    # A broken list before a whole one with findings was only a draft.
    is_redrafted = findings and lists and found[-1] is lists[-1] and any(lists[-1].values())
    if fault and _BROKEN_LIST.search(words) and not is_redrafted:
        return answer._replace(problem=fault)
    if findings or still_open or answer.error:
        return answer
    if not lists and reply.strip().removeprefix("```json").strip("`\n ") != "[]":
        why = "Its JSON was copied from its prompt." if found and not own and not fault else ""
        return answer._replace(problem=why or 'It has no JSON with "findings".')
    if junk or _REJECTION.search(f"{words} {lists}"):
        return answer._replace(problem="It objects to the change, and gives no finding.")
    return answer


def read_groups(reply: str, prompt: str) -> list[list[int]]:
    groups = _last_object("same", reply, prompt) or []
    if not isinstance(groups, list):
        raise UnreadableError('"same" is no list.')
    if not any(isinstance(each, list) for each in groups):
        groups = [groups]
    return [[n for n in map(_number, each) if n] for each in groups if isinstance(each, list)]


def read_refutations(reply: str, prompt: str) -> dict[int, str]:
    """Returns the author's reasons by the id of each finding. It need write none."""
    try:
        return _reasons(_last_object("refuted", reply, prompt))
    except UnreadableError:
        return {}


def _last_object(key: str, reply: str, prompt: str) -> Any:
    """Returns the key's value in the last object that has it."""
    found, fault = final_objects((key,), reply)
    if own := _own(found, (key,), reply, prompt):
        return own[-1][key]
    raise UnreadableError(joined(" ", [f'Its reply has no JSON of its own with "{key}".', fault]))


def _own(found: list[JsonObject], keys: Sequence[str], reply: str, prompt: str) -> list[JsonObject]:
    """Leaves out the objects that are in the prompt too, but for an empty one that is no echo."""
    shown, is_echo = objects_with(keys, prompt), "<<<END " in reply
    return [each for each in found if each not in shown or not (is_echo or any(each.values()))]


def _entries_in(value: object, depth: int = 0) -> Iterator[object]:
    """Yields the entries of an object's lists of findings, and what else has a finding's shape."""
    if depth > _DEEPEST:
        return
    if isinstance(value, list):
        yield from (entry for each in value for entry in _entries_in(each, depth + 1))
    elif isinstance(value, dict) and not value.keys() & set(_LISTS) and _is_finding(value):
        yield value
    elif isinstance(value, dict):
        for key, inner in value.items():
            if key in _LISTS and not (isinstance(inner, dict) and not _is_finding(inner)):
                yield from _entries(inner or None)
            elif key in _LISTS and inner:
                yield from list(_entries_in(inner, depth + 1)) or [inner]
            elif key != "still_open":
                yield from _entries_in(inner, depth + 1)


def _is_finding(entry: JsonObject) -> bool:
    fields = _flat(entry)
    has_words = any(_field(fields, name) for name in ("title", "why"))
    return has_words and bool(_grades(fields) or _field(fields, "file") or _field(fields, "place"))


def _finding(entry: object, seat: str) -> Finding | None:
    fields = _flat(entry) if isinstance(entry, dict) else {}
    file, line, quote, title, why, location = (_field(fields, name) for name in _NAMES)
    grades = [*_grades(fields), *filter(_severity, re.findall(r"^\W{0,4}\[(\w+)\]", title))]
    if not (title or why or ((file or quote) and grades)):
        return None
    place = re.fullmatch(r"(.+?)(?::|#L|,? lines? )(\d{1,9})[-:,\dL]*", file := file or location)
    # One that is unknown blocks at the usual threshold.
    severities = [_severity(grade) or Severity.MEDIUM for grade in grades]
    return Finding(
        place[1] if place else file,
        _number(line) or (int(place[2]) if place else None),
        min(severities, key=lambda each: each.rank, default=Severity.MEDIUM),
        one_line(title or why or "A fault, with no title", 160),
        why,
        quote,
        [seat],
    )


def _flat(entry: JsonObject, depth: int = 0) -> JsonObject:
    """Returns the fields of an entry and of the objects in it, under their bare names."""
    fields: JsonObject = {}
    for key, value in entry.items():
        inner = value[0] if isinstance(value, list) and value else value
        if not isinstance(inner, dict):
            fields[re.sub(r"[\W_]", "", str(key).lower())] = value
        elif depth < _DEEPEST:
            fields = _flat(inner, depth + 1) | fields
    return fields


def _grades(fields: JsonObject) -> list[str]:
    priority = re.sub(r"^(\d)$", r"p\1", _text(fields.get("priority")))
    return list(filter(None, [_text(fields.get("severity")), _text(fields.get("level")), priority]))


def _reasons(listed: object) -> dict[int, str]:
    reasons = {}
    for entry in _entries(listed):
        fields = _flat(entry) if isinstance(entry, dict) else {"id": entry}
        if (number := _number(fields.get("id"))) is None:
            raise UnreadableError("An entry has no finding's id.")
        reasons[number] = _field(fields, "why")
    return reasons


def _entries(listed: object) -> Iterator[Any]:
    if listed is not None:
        yield from listed if isinstance(listed, list) else [listed]


def _field(fields: Mapping[str, Any], name: str) -> str:
    return next(filter(None, (_text(fields.get(each)) for each in _NAMES[name])), "")


def _text(value: object) -> str:
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
    text = encodable(text.strip()[:_LONGEST_TEXT]).replace("\0", "")
    return "" if value is False or text.lower() in _NOTHING else text


def _number(value: object) -> int | None:
    found = re.search(r"\d{1,9}", str(value), re.ASCII)
    return int(found[0]) or None if found else None


def _severity(word: str) -> Severity | None:
    plain = re.sub(r"non.?block", "minor", word.lower())
    known = (each for each, words in _SEVERITIES.items() if re.search(rf"\b(?:{words})", plain))
    return next(known, None)
