"""A review as SARIF 2.1.0, with all that GitHub's code scanning requires of it."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import version
from urllib.parse import quote

from agentroom.cli.formats.json import Fields
from agentroom.engine.values.reviews import Finding, Review, ReviewOutcome, Severity
from agentroom.engine.values.text import joined

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {Severity.HIGH: "error", Severity.MEDIUM: "warning", Severity.LOW: "note"}
_RULE = {
    "id": "review",
    "shortDescription": {"text": "A reviewer's finding"},
    "fullDescription": {"text": "A model read the change, and reported this as a fault in it."},
    "help": {"text": "A model can be wrong. Check the finding against the code, then fix it."},
}


def sarif(review: Review) -> Fields:
    """Returns one run with the open findings. Code scanning would ignore a suppression."""
    is_whole = review.outcome not in (None, ReviewOutcome.UNREVIEWED)
    invocation = {
        # Code scanning refuses a run that failed, and so closes no alert because of it.
        "executionSuccessful": is_whole and not (review.unread or review.error),
        "toolExecutionNotifications": [
            {"message": {"text": note}} for note in [*review.caveats, review.summary] if note
        ],
    }
    driver = {"name": "agentroom", "version": version("agentroom-tui"), "rules": [_RULE]}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": list(_results(review)),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _results(review: Review) -> Iterator[Fields]:
    seen: Counter[str] = Counter()
    for finding in review.findings:
        if not finding.is_open:
            continue
        # The code, where there is any, since a model words the same fault anew each time.
        same = f"{finding.file}\0{finding.quoted_code or finding.title}".encode(errors="replace")
        seen[fingerprint := sha256(same).hexdigest()] += 1
        text = joined("\n", [finding.title, finding.why, _note_on_place(finding)])
        yield {
            "ruleId": _RULE["id"],
            "level": _LEVELS[finding.severity],
            "message": {"text": text or "The reviewer did not describe this finding."},
            "locations": [{"physicalLocation": _location(finding, review)}],
            "partialFingerprints": {
                "primaryLocationLineHash": f"{fingerprint[:16]}:{seen[fingerprint]}",
                "quotedCode/v1": fingerprint,
            },
            "properties": {"id": finding.id, "by": finding.by},
        }


def _note_on_place(finding: Finding) -> str:
    if not finding.located:
        return f"Its code was not located. The reviewer named {finding.place}."
    return f"It is about removed code, which was at {finding.place}." if finding.is_removed else ""


def _location(finding: Finding, review: Review) -> Fields:
    """Returns the finding's line, or else the top of a changed file: every result needs a place."""
    changed = [*review.digests, *review.skipped] or ["."]
    file = finding.file if finding.located or finding.file in changed else changed[0]
    line = finding.line if finding.line and not _note_on_place(finding) else 1
    text = next((each.text for each in finding.code if each.number == line), "")
    width = 0 if finding.is_removed else len(text)
    return {
        "artifactLocation": {"uri": quote(file, errors="replace"), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": width + 1},
    }
