"""A review as SARIF 2.1.0, for code scanning."""

from hashlib import sha256
from importlib.metadata import version
from urllib.parse import quote as in_a_url

from agentroom.cli.formats.json import Fields
from agentroom.engine.values.reviews import Finding, FindingState, Review, ReviewOutcome, Severity
from agentroom.engine.values.text import joined

_LEVELS = {Severity.HIGH: "error", Severity.MEDIUM: "warning", Severity.LOW: "note"}


def sarif(review: Review) -> Fields:
    """What is fixed is left out, and so is what is not located, which has no place in a file."""
    results = [f for f in review.findings if f.located and f.state is not FindingState.FIXED]
    notes = [*review.caveats, review.summary]
    return {
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [
            {
                "tool": {
                    "driver": {
                        "name": "agentroom",
                        "version": version("agentroom-tui"),
                        "rules": [
                            {"id": "review", "shortDescription": _message("A reviewer's finding")}
                        ],
                    }
                },
                "invocations": [
                    {
                        "executionSuccessful": review.outcome
                        not in (None, ReviewOutcome.UNREVIEWED),
                        "toolExecutionNotifications": [{"message": _message(n)} for n in notes],
                    }
                ],
                "results": list(map(_result, results)),
            }
        ],
    }


def _result(finding: Finding) -> Fields:
    place: Fields = {"artifactLocation": {"uri": in_a_url(finding.file), "uriBaseId": "%SRCROOT%"}}
    place |= {"region": {"startLine": finding.line}} if finding.line else {}
    same = sha256(f"{finding.file}\0{finding.quoted_code or finding.title}".encode()).hexdigest()
    waved = [] if finding.is_open else [{"kind": "external", "justification": finding.state}]
    return {
        "ruleId": "review",
        "level": _LEVELS[finding.severity],
        "message": _message(joined("\n", [finding.title, finding.why])),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"quotedCode/v1": same},
        "suppressions": waved,
        "properties": {"id": finding.id, "by": finding.by},
    }


def _message(text: str) -> Fields:
    return {"text": text}
