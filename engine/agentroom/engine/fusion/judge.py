"""Reads the judge's reply, checks it against the answers, and puts the names back."""

import random
import re
from collections.abc import Mapping, Sequence
from typing import Any

from agentroom.engine.conversation.embedded_json import (
    TEXT,
    final_objects,
    list_schema,
    object_schema,
    objects_with,
)
from agentroom.engine.fusion.prompts import REPORT_SHAPE
from agentroom.engine.panels import LABELS
from agentroom.engine.values.fusions import Claim, Contradiction, JudgeReport, Side
from agentroom.engine.values.text import encodable, joined, quoted

# More than any report needs, and few enough that looking up the quotes stays quick.
_MOST_ENTRIES = 200
_LABELS_IN_PROSE = re.compile(
    r"\bAnswers? ([A-Z](?:(?:, and |, | and | or |/)[A-Z])*)(?![A-Za-z0-9_+#-])"
)


class InvalidReportError(Exception):
    """Its text says what is wrong, for the judge as much as for the user."""


def draw_labels(seats: Sequence[str], seed: int) -> dict[str, str]:
    """Gives each seat a label, in the order in which the judge sees them."""
    # Unlike `shuffle`, `random` gives the same numbers in every version of Python.
    chance = random.Random(seed)
    return dict(zip(LABELS, sorted(seats, key=lambda _: chance.random()), strict=False))


def report_schema(labels: Sequence[str]) -> dict[str, Any]:
    text, label = TEXT, {"type": "string", "enum": list(labels)}
    claims = list_schema(object_schema(claim=text, by=list_schema(label)))
    contradiction = object_schema(
        topic=text,
        sides=list_schema(object_schema(by=list_schema(label), claim=text, quote=text)),
        likely_right={"anyOf": [label, {"type": "null"}]},
        why=text,
    )
    return object_schema(
        agreements=claims,
        contradictions=list_schema(contradiction),
        unique=claims,
        missed=list_schema(text),
        risks=list_schema(text),
    )


def read_report(reply: str, answers: Mapping[str, str], task: str = "") -> JudgeReport:
    """Reads the judge's last report, but none that it was shown. `answers` is by label."""
    found, fault = final_objects(JudgeReport._fields, reply)
    found = found[-_MOST_ENTRIES:]
    given = _reports_in(f"{REPORT_SHAPE}\n{task}")
    in_answers = [_reports_in(answer) for answer in answers.values()]
    unplanted = [each for each in found if each not in given]
    own = [each for each in unplanted if not any(each in theirs for theirs in in_answers)]
    # What every answer says, no one of them has planted.
    own = own or [each for each in unplanted if all(each in theirs for theirs in in_answers)]
    if not own:
        raise InvalidReportError(
            "Its report was copied from its prompt."
            if found
            else joined(" ", ["It holds no complete JSON report.", fault])
        )
    whole = [fields for fields in own if "agreements" in fields and "contradictions" in fields]
    return _ReportReader(answers).report((whole or own)[-1])


def _reports_in(text: str) -> list[dict[str, Any]]:
    return objects_with(JudgeReport._fields, text)[:_MOST_ENTRIES]


def with_names(report: JudgeReport, names: Mapping[str, str]) -> JudgeReport:
    """Replaces the report's labels with the seats' names. Quotes stay as they are."""

    def seats(labels: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in sorted(map(names.__getitem__, labels), key=str.casefold))

    def named(found: re.Match[str]) -> str:
        if not all(label in names for label in re.findall("[A-Z]", found[1])):
            return found[0]
        return re.sub("[A-Z]", lambda label: names[label[0]], found[1])

    def prose(text: str) -> str:
        return _LABELS_IN_PROSE.sub(named, text)

    def claims(listed: Sequence[Claim]) -> tuple[Claim, ...]:
        return tuple(Claim(prose(each.claim), seats(each.by)) for each in listed)

    contradictions = (
        Contradiction(
            prose(topic),
            tuple(side._replace(by=seats(side.by), claim=prose(side.claim)) for side in sides),
            likely_right and names[likely_right],
            prose(why),
        )
        for topic, sides, likely_right, why in report.contradictions
    )
    return JudgeReport(
        claims(report.agreements),
        tuple(contradictions),
        claims(report.unique),
        tuple(map(prose, report.missed)),
        tuple(map(prose, report.risks)),
    )


class _ReportReader:
    def __init__(self, answers: Mapping[str, str]) -> None:
        self._squeezed = {label: _squeeze(text) for label, text in answers.items()}

    def is_in(self, text: str, labels: Sequence[str]) -> bool:
        squeezed = _squeeze(text)
        return bool(squeezed) and any(squeezed in self._squeezed[label] for label in labels)

    def report(self, fields: dict[str, Any]) -> JudgeReport:
        for key in ("agreements", "contradictions"):
            if fields.get(key) is None:
                raise InvalidReportError(f'"{key}" is missing.')
        return JudgeReport(
            tuple(map(self._claim, _records(fields, "agreements"))),
            tuple(map(self._contradiction, _records(fields, "contradictions"))),
            tuple(map(self._claim, _records(fields, "unique"))),
            _texts(fields, "missed"),
            _texts(fields, "risks"),
        )

    def _claim(self, fields: dict[str, Any]) -> Claim:
        by = fields.get("by")
        if not by or not isinstance(by, str | list):
            raise InvalidReportError('Each claim needs "by", a list of labels.')
        labels = map(self._label, by if isinstance(by, list) else by.split(","))
        return Claim(_text(fields, "claim"), tuple(sorted(set(labels))))

    def _contradiction(self, fields: dict[str, Any]) -> Contradiction:
        sides = []
        for side in _records(fields, "sides")[: len(LABELS)]:
            (claim, by), quote = self._claim(side), _text(side, "quote", may_be_empty=True)
            sides.append(Side(by, claim, quote, self.is_in(quote, by)))
        if not sides:
            raise InvalidReportError('Each contradiction needs its "sides".')
        right = fields.get("likely_right")
        return Contradiction(
            _text(fields, "topic"),
            tuple(sides),
            None if right in (None, "", "null") else self._label(right),
            _text(fields, "why", may_be_empty=True),
        )

    def _label(self, written: object) -> str:
        label = str(written).strip().upper().removeprefix("ANSWER ")
        if label not in self._squeezed:
            known = ", ".join(self._squeezed)
            raise InvalidReportError(
                f"No answer has the label {quoted(str(written))}. Labels: {known}."
            )
        return label


def _list(fields: dict[str, Any], key: str, of: type, noun: str) -> list[Any]:
    listed = [] if fields.get(key) is None else fields[key]
    if not isinstance(listed, list) or not all(isinstance(each, of) for each in listed):
        raise InvalidReportError(f'"{key}" must be a list of {noun}.')
    if len(listed) > _MOST_ENTRIES:
        raise InvalidReportError(f'"{key}" has more than {_MOST_ENTRIES} entries.')
    return listed


def _records(fields: dict[str, Any], key: str) -> list[dict[str, Any]]:
    return _list(fields, key, dict, "objects")


def _texts(fields: dict[str, Any], key: str) -> tuple[str, ...]:
    return tuple(
        encodable(text.strip()) for text in _list(fields, key, str, "strings") if text.strip()
    )


def _text(fields: dict[str, Any], key: str, *, may_be_empty: bool = False) -> str:
    text = "" if fields.get(key) is None else fields[key]
    if not isinstance(text, str) or not (text.strip(" .…\n") or may_be_empty):
        raise InvalidReportError(f'Each "{key}" must be a string with words in it.')
    return encodable(text.strip())


def _squeeze(text: str) -> str:
    return "".join(text.split())
