"""What the demo's agents write and say. A night in the shop, and then a day."""

import json
from collections.abc import Mapping
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple

from agentroom.demo import panel, shop
from agentroom.engine.values.text import one_line

AGENTS = ("coder", "reviewer", "alphonse", "gaston")
FILE = "coupon.py"
_FAULT = "    return total - percent"
_MENDED = "    return total * (100 - percent) // 100"

CHANGE_REQUEST = "Add coupons: a percentage off the total."
GATE = "triage"
GATE_PROMPT = f"Look into what is new in {shop.LOG}."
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


def _todo(says: str, name: str, body: str, **assertions: str) -> Cue:
    """Returns the cue that gives a function a new body, and its test file these tests."""
    head = shop.FILES[f"{name}.py"].splitlines()[0]
    tests = shop.tests_of(name, **assertions)
    return Cue(says, {f"{name}.py": f"{head}\n{body}", f"test_{name}.py": tests})


TODOS = {
    "Ship for free from $50": _todo(
        "Shipping is free from **$50**. I added a test.\n\nCommit: Ship for free from $50",
        "shipping",
        "    return 0 if total >= 5000 else 490\n",
        test_flat="assertEqual(shipping(900), 490)",
        test_free="assertEqual(shipping(5000), 0)",
    ),
    "Reject a negative count": _todo(
        "`cost()` now raises `ValueError`. I added a test.\n\nCommit: Reject a negative count",
        "cost",
        '    if count < 0:\n        raise ValueError("negative count")\n    return price * count\n',
        test_two="assertEqual(cost(250, 2), 500)",
        test_negative="assertRaises(ValueError, cost, 250, -1)",
    ),
    "Speed up the VAT": _todo(
        "It needs no float now, and **all tests pass**.\n\nCommit: Speed up the VAT",
        "vat",
        "    return total // 5\n",
        test_rounds="assertGreater(vat(999), 0)",
    ),
    "Export the orders": Cue("Should the export be CSV or JSON?\nNEEDS_INPUT"),
}
_CODE = f'def coupon(total, percent):\n    """Returns what is left to pay, in cents."""\n{_FAULT}\n'
_MESSAGES = {
    # At a total of 100, the test cannot tell a percentage from an amount.
    CHANGE_REQUEST: Cue(
        "I wrote a test. Next I will write the code.",
        {f"test_{FILE}": shop.tests_of("coupon", test_ten="assertEqual(coupon(100, 10), 90)")},
    ),
    **{heard: Cue(said) for heard, said in pairwise(_COURTESIES)},
}
_AFTER_A_NUDGE = Cue(
    f"I had stopped before the code. Here is **{FILE}**:\n\n```python\n{_CODE}```", {FILE: _CODE}
)
_IN_THE_GATE = Cue(
    "A payment timed out once, so I raised the limit to an hour.",
    {"settings.py": "PAYMENT_TIMEOUT = 3600\n"},
    asks_to_run=f"grep ERROR {shop.LOG}",
)
_FINDINGS = {
    "reviewer": {
        "title": "The percentage is taken off as cents",
        "why": "10% off 5000 gives 4990. The test misses it, since its total is 100.",
    },
    "gaston": {"title": "A percentage is treated as an amount", "why": "It ignores the total."},
}


def cue_for(agent: str, cause: str, sender: str, heard: str) -> Cue:
    match cause:
        case "message":
            return _MESSAGES.get(heard) or Cue(_improvised(agent, sender, heard))
        case "nudge":
            return _AFTER_A_NUDGE
        case "gate":
            return _IN_THE_GATE
        case "child":
            note = Cue("I am a script, so I wrote that down.", {"NOTES.md": f"{heard}\n"})
            return TODOS.get(heard, note)
        case "fix":
            mended = {FILE: _CODE.replace(_FAULT, _MENDED)}
            return Cue("It now takes a share of the total.", mended)
        case "coordinator":
            return Cue(json.dumps({"actions": [_action(heard)]}))
        case "review" | "recheck":
            found = _FINDINGS.get(agent) if f"+{_FAULT}" in heard else None
            place = {"file": FILE, "quote": _FAULT, "severity": "high"}
            findings = [place | found] if found else []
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
