"""The scripted reviewers, their judge and the author's fix. `actor` loads it by its path."""

import json
from pathlib import Path

FILE = "coupon.py"
_FAULT = "    return total - percent"
_MENDED = "    return total * (100 - percent) // 100"
CODE = f'def discounted(total, percent):\n    """In cents."""\n{_FAULT}\n'
PANEL = ("reviewer", "alphonse")
_FINDINGS = {
    "reviewer": [("The percentage is taken off as cents", "10% off 5000 gives 4990.", _FAULT)],
    "alphonse": [
        ("A percentage is treated as an amount", "The discount ignores the total.", _FAULT),
        ("The coupon's code is logged", "It is a secret.", "log(coupon.code)"),
    ],
}


def reply(agent: str, cause: str, heard: str) -> str:
    if cause == "fix":
        Path(FILE).write_text(Path(FILE).read_text().replace(_FAULT, _MENDED))
        return "They are right. It now takes a share of the total."
    if cause == "judge":
        return json.dumps({"same": [[1, 2]]})
    found = _FINDINGS.get(agent, []) if cause == "review" and f"+{_FAULT}" in heard else []
    findings = [
        {"file": FILE, "line": 3, "quote": quote, "severity": "high", "title": title, "why": why}
        for title, why, quote in found
    ]
    return json.dumps({"still_open": [], "findings": findings})
