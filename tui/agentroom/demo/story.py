"""What the demo's agents write and say. A shop gets coupons."""

import json
from collections.abc import Mapping
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple

from agentroom.demo import panel
from agentroom.engine.values.text import one_line

AGENTS = ("coder", "reviewer", "alphonse", "gaston")
FILE = "coupon.py"
_FAULT = "    return total - percent"
_MENDED = "    return total * (100 - percent) // 100"

CHANGE_REQUEST = "Add coupons: a percentage off the total."
TEST_REQUEST = "Now run the tests."
SHORTER_REQUEST = "Make it shorter."
POLITE_REQUEST = "Please thank gaston for the review."
_COURTESIES = [
    POLITE_REQUEST,
    "@gaston Thank you for the review!",
    "@alphonse No, thank you for reading it!",
    "@gaston Not at all. I insist: thank you.",
    "@alphonse You are too kind. Thank you!",
    "@gaston No, no, it is I who must thank you.",
]


class Cue(NamedTuple):
    says: str
    # By name.
    files: Mapping[str, str] = MappingProxyType({})
    # A command that it must be allowed to run first.
    asks_to_run: str = ""


_CODE = f'def discounted(total, percent):\n    """In cents."""\n{_FAULT}\n'
_MESSAGES = {
    CHANGE_REQUEST: Cue(
        f"I added `discounted()` in **{FILE}**:\n\n```python\n{_CODE}```\n\nIt should be ready.",
        {FILE: _CODE},
    ),
    TEST_REQUEST: Cue("All 12 tests pass.", asks_to_run="pytest -q"),
    SHORTER_REQUEST: Cue("It is one line now.", {FILE: "d = lambda t, p: t * (100 - p) // 100\n"}),
    **{heard: Cue(said) for heard, said in pairwise(_COURTESIES)},
}
TODOS = {
    "Add refunds": Cue(
        "A retry pays back only once.\n\nCommit: Add refunds",
        {"refund.py": "def refund(order):\n    return pay(-order.total, key=order.id)\n"},
    ),
    "Describe coupons in the manual": Cue(
        "I wrote the page.\n\nCommit: Describe coupons",
        {"COUPONS.md": "# Coupons\n\nA coupon takes a percentage off the total.\n"},
    ),
    "Let coupons expire": Cue("After how many days should a coupon expire?\nNEEDS_INPUT"),
}
_FINDINGS = {
    "reviewer": [("The percentage is taken off as cents", "10% off 5000 gives 4990.", _FAULT)],
    "gaston": [
        ("A percentage is treated as an amount", "The discount ignores the total.", _FAULT),
        ("The coupon's code is logged", "It is a secret.", "log(coupon.code)"),
    ],
}


def cue_for(agent: str, cause: str, sender: str, heard: str) -> Cue:
    match cause:
        case "message":
            return _MESSAGES.get(heard) or Cue(_improvised(agent, sender, heard))
        case "child":
            note = Cue("I am a script, so I wrote that down.", {"NOTES.md": f"{heard}\n"})
            return TODOS.get(heard, note)
        case "fix":
            mended = {FILE: _CODE.replace(_FAULT, _MENDED)}
            refuted = json.dumps({"refuted": [{"id": 2, "why": "This code logs nothing."}]})
            return Cue(f"It now takes a share of the total.\n{refuted}", mended)
        case "coordinator":
            return Cue(json.dumps({"actions": [_action(heard)]}))
        case "review" | "recheck":
            found = _FINDINGS.get(agent, []) if f"+{_FAULT}" in heard else []
            findings = [
                {"file": FILE, "quote": code, "severity": "high", "title": title, "why": why}
                for title, why, code in found
            ]
            return Cue(json.dumps({"still_open": [], "findings": findings}))
        case "judge" if "<<<BEGIN FINDINGS" in heard:
            return Cue(json.dumps({"same": [[1, 2]]}))
    return Cue(panel.reply(agent, cause, heard))


def _action(heard: str) -> dict[str, str]:
    if "REPORT OF" in heard:
        return {"do": "finish", "summary": "The child is done, on its own branch."}
    return {"do": "spawn", "name": "notes", "agent": "coder", "task": "Take a note."}


def _improvised(agent: str, sender: str, heard: str) -> str:
    if sender in AGENTS:
        return f"@user {sender} passed that on to me. I see no fault in it. (I am a script.)"
    quote = one_line(heard, 60)
    if other := next((name for name in AGENTS if name != agent and name in heard.lower()), None):
        return f"@{other} {sender} wrote “{quote}”. What do you think?"
    return (
        f"You wrote “{quote}”. I am a script, so that is all I understood. "
        "Name another agent in your message, and I will pass it on."
    )
