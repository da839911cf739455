"""Reads what reviewers, the judge and the author write, as models really write it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agentroom.engine.conversation.embedded_json import (
    Embedded,
    JsonObject,
    final_objects,
    objects_with,
    whole_objects,
)
from agentroom.engine.values.reviews import Finding, Severity
from agentroom.engine.values.text import encodable, joined, one_line

_MOST_FINDINGS = 100
_LONGEST_TEXT = 2000
_DEEPEST = 12
# A reply with the end of a fence repeats its prompt.
_ECHO = "<<<END "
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
_LISTS = ("findings", "issues")
_PLACES = ("location", "codelocation", "linerange", "range", "region", "line", "start", "evidence")
_KEYS = (*_LISTS, "Findings", "Issues", "still_open", "error", "severity", "priority", "title")
_REJECTION = re.compile(
    r"(?im)\b(patch|change|diff|code) is (incorrect|not correct)|\b(do not|don't) merge"
    r"|(?-i:REQUEST.CHANGES|CHANGES.REQUESTED)|^\W*(\w+ )?(verdict|decision|recommendation)\W+"
    r"(incorrect|reject|fail|block|not?.approv|request|changes|needs.(work|change|attention|fix))"
)
# Keys that nobody asked for: those that give a verdict, and those that list objections.
_VERDICT_KEY = re.compile(
    r"(overall|is|review|final)?(verdict|decision|status|result|correct(ness)?|approved?|lgtm"
    r"|pass(ed)?|ok|safe|success)"
)
_OBJECTION_KEY = re.compile(
    r"finding|issue|bug|problem|concern|comment|vuln|violation|warning|risk|block|result|defect"
)
_APPROVAL = re.compile(
    r"(?i)\W*(true|yes|approv\w*|lgtm|pass\w*|ok\w*|success\w*|complete\w*|done|clean|accept\w*"
    r"|(patch is )?correct|(looks )?good|no.(issues|findings).*)\W*"
)
_BROKEN_LIST = re.compile(r"""(?i)\b(findings|issues|still_open|title)["']?\s*:\s*[\[{"']""")
_FILLER = re.compile(
    r"(?im)^[\s\[\],]*$|^\s*```\w*\s*$|^(\w+[,!.] )?here( is|'s| are| it is)[\w ]{0,40}[:.]\s*$"
)
_NOTHING = re.compile(r"(?i)n/a|none|null|false|…|\.\.\.|\{\}")
_NO_ERROR = re.compile(r"(?i)(0|empty|none|ok|no errors?)\W*")


class UnreadableError(Exception):
    """Its text says what is wrong with the reply."""


class ReviewAnswer(NamedTuple):
    """All that could be read of a reviewer's reply."""

    findings: Sequence[Finding] = ()
    # Its reasons by the id of each finding. None if it has said nothing of them.
    still_open: Mapping[int, str] | None = None
    # Why it could not review, in its own words.
    error: str = ""
    # Why the reply may hold an objection that was not read, and whether it plainly does.
    problem: str = ""
    rejects: bool = False
    # What could not be read in its lists, beside what could.
    junk: str = ""
    # What it wrote outside its JSON, or under keys that nobody asked for.
    words: str = ""


@dataclass
class _Contents:
    """What the objects of a reply hold, at any depth."""

    entries: list[object] = field(default_factory=list)
    still_open: list[object] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    others: list[tuple[str, object]] = field(default_factory=list)
    lists: int = 0
    has_listed_any: bool = False

    def add(self, value: object, given: JsonObject, *, is_listed: bool, depth: int = 0) -> None:
        """Takes in a value. `given` is the file or the severity of the group that it lies in."""
        if isinstance(value, list) and depth < _DEEPEST:
            for each in value:
                self.add(each, given, is_listed=is_listed, depth=depth + 1)
        elif isinstance(value, dict) and value and depth < _DEEPEST:
            self._add_object(value, given, is_listed=is_listed, depth=depth + 1)
        elif is_listed and value is not None:
            self.entries.append(value)

    def _add_object(
        self, value: JsonObject, given: JsonObject, *, is_listed: bool, depth: int
    ) -> None:
        fields, before = _flat(value), (len(self.entries), self.lists)
        has_words = _field(fields, "title") or _field(fields, "why")
        is_graded = _text(fields.get("severity")) or _text(fields.get("priority"))
        is_finding = (has_words or _grades(fields)) if is_listed else has_words and is_graded
        if is_finding and not fields.keys() & set(_LISTS):
            self.has_listed_any |= is_listed
            self.entries.append(given | {key: each for key, each in fields.items() if each != ""})
            return
        given = given | ({"file": file} if (file := _field(fields, "file")) else {})
        for key, inner in value.items():
            name, is_nested = _bare(key), isinstance(inner, dict | list)
            if name == "stillopen":
                self.lists += 1
                self.still_open.append(inner)
            elif name in _LISTS or (is_listed and is_nested):
                self.lists += 1
                group = {"file": key} if "." in key else {"level": key} if _severity(key) else {}
                self.add(inner or None, given | group, is_listed=True, depth=depth)
            elif name in ("error", "errors") and not is_listed:
                self.errors += [] if _NO_ERROR.fullmatch(_text(inner)) else [_text(inner)]
            elif not is_listed and not self._has_found_in(key, inner, given, depth):
                self.others += [(name, inner)] if inner is False or inner else []
        if is_listed and before == (len(self.entries), self.lists):
            self.entries.append(value)

    def _has_found_in(self, key: str, inner: object, given: JsonObject, depth: int) -> bool:
        before = len(self.entries), self.lists, len(self.others)
        self.add(inner, given | ({"file": key} if "." in key else {}), is_listed=False, depth=depth)
        if before[:2] == (len(self.entries), self.lists):
            del self.others[before[2] :]
            return False
        return True


def read_answer(reply: str, prompt: str, seat: str) -> ReviewAnswer:
    """Reads every object in the reply, so that a later one cannot erase earlier findings."""
    # Some models leave out the object around the list.
    if re.fullmatch(
        r"(?s)\[\s*(\{.*)?\]", bare := reply.strip().removeprefix("```json").strip("`\n ")
    ):
        reply = f'{{"findings": {bare}}}'
    contents, words, fault = _contents(reply, prompt)
    read = [_finding(entry, seat) for entry in contents.entries]
    findings = list({f._replace(by=()): f for f in read if f}.values())
    junk = [str(each) for each, finding in zip(contents.entries, read, strict=True) if not finding]
    is_broken = bool(fault and _BROKEN_LIST.search(words))
    extras = [f"{key}: {_text(value) or value}" for key, value in contents.others]
    said = joined("\n", [_FILLER.sub("", words[: 8 * _LONGEST_TEXT]).strip(), *extras])
    if findings[_MOST_FINDINGS:]:
        findings = sorted(findings, key=lambda each: each.severity.rank)[:_MOST_FINDINGS]
    answer = ReviewAnswer(
        findings,
        error=joined(" ", contents.errors),
        rejects=bool(_REJECTION.search(re.sub("[*`]", "", said)))
        or any(_is_objection(*each) for each in contents.others),
        junk=one_line(joined(", ", [*junk, is_broken and fault]), _LONGEST_TEXT),
        words=one_line(said, _LONGEST_TEXT),
    )
    try:
        kept = {n: why for each in contents.still_open for n, why in _reasons(each).items()}
    except UnreadableError as error:
        return answer._replace(problem=str(error))
    answer = answer._replace(still_open=kept if contents.still_open else None)
    # A broken list beside a whole one with findings is junk. Alone, it may have been cut off.
    if is_broken and not contents.has_listed_any:
        return answer._replace(problem=fault)
    if findings or kept or answer.error:
        return answer
    if not contents.lists:
        return answer._replace(problem='It has no JSON of its own with "findings".')
    if junk or answer.rejects:
        return answer._replace(problem="It objects to the change, and gives no finding.")
    return answer


def _contents(reply: str, prompt: str) -> tuple[_Contents, str, str]:
    """Returns what the reply's own objects hold, its other words, and the fault of a broken one."""
    found, contents, gaps, place = whole_objects(_KEYS, reply), _Contents(), [], 0
    shown = [each.value for each in whole_objects(_KEYS, prompt) if isinstance(each, Embedded)]
    is_echo = _ECHO in reply
    for value, start, end in (each for each in found if isinstance(each, Embedded)):
        own = _Contents()
        own.add(value, {}, is_listed=False)
        # An error inside a sentence is one that the code returns.
        stands_alone = not reply[max(0, start - 200) : start].rpartition("\n")[2].strip()
        is_answer = own.lists or own.entries or (any(own.errors) and stands_alone)
        if is_answer and _is_own(value, shown, is_echo=is_echo):
            contents.add(value, {}, is_listed=False)
            gaps.append(reply[place:start])
            place = end
    fault = next((each for each in found if isinstance(each, str)), "")
    return contents, "\n".join([*gaps, reply[place:]]), fault


def _is_objection(key: str, value: object) -> bool:
    if isinstance(value, list | dict):
        return bool(_OBJECTION_KEY.search(key))
    return bool(_VERDICT_KEY.fullmatch(key)) and not _APPROVAL.fullmatch(str(value))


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
    shown, is_echo = objects_with((key,), prompt), _ECHO in reply
    if own := [each for each in found if _is_own(each, shown, is_echo=is_echo)]:
        return own[-1][key]
    raise UnreadableError(joined(" ", [f'Its reply has no JSON of its own with "{key}".', fault]))


def _is_own(found: JsonObject, shown: Sequence[JsonObject], *, is_echo: bool) -> bool:
    """Says whether the model wrote it. One from its prompt counts only if empty, and no echo."""
    return found not in shown or not (is_echo or any(found.values()))


def _finding(entry: object, seat: str) -> Finding | None:
    fields = entry if isinstance(entry, dict) else {}
    file, line, quote, title, why, location = (_field(fields, name) for name in _NAMES)
    grades = [*_grades(fields), *filter(_severity, re.findall(r"^\W{0,4}\[(\w+)\]", title))]
    if not (title or why or ((file or quote) and grades)):
        return None
    place = re.fullmatch(r"(.+?)(?::|#L|,? lines? )(\d{1,9})[-:,\dL]*", file := file or location)
    # One that is unknown blocks at the usual threshold.
    severities = [_severity(grade) or Severity.MEDIUM for grade in grades]
    worst = min(severities, key=lambda each: each.rank, default=Severity.MEDIUM)
    return Finding(
        place[1] if place else file,
        _number(line) or (int(place[2]) if place else None),
        _severity(_text(fields.get("severity"))) or worst,
        one_line(title or why or "A fault, with no title", 160),
        why,
        quote,
        [seat],
    )


def _flat(entry: JsonObject, depth: int = 0) -> JsonObject:
    """Returns the fields of an entry and of the place in it, under their bare names."""
    fields: JsonObject = {}
    for key, value in entry.items():
        inner = value[0] if isinstance(value, list) and value else value
        if isinstance(inner, dict) and _bare(key).removesuffix("s") in _PLACES and depth < _DEEPEST:
            fields = _flat(inner, depth + 1) | fields
        elif not isinstance(inner, dict) or _bare(key) in _LISTS:
            fields[_bare(key)] = value
    return fields


def _bare(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())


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
    return "" if _NOTHING.fullmatch(text) else text


def _number(value: object) -> int | None:
    found = re.search(r"\d{1,9}", str(value), re.ASCII)
    return int(found[0]) or None if found else None


def _severity(word: str) -> Severity | None:
    plain = re.sub(r"(non|not).?block", "minor", word.lower())
    known = (each for each, words in _SEVERITIES.items() if re.search(rf"\b(?:{words})", plain))
    return next(known, None)
