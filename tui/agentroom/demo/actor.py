"""A scripted agent. It runs as a script: a message's body on stdin, the reply on stdout."""

import os
import sys
import time
from pathlib import Path
from runpy import run_path

REVIEW_REQUEST = "Checkout sometimes charges twice. Fix it, and have reviewer check you."
POLITE_REQUEST = "Please thank gaston for the release notes."
HANGING_REQUEST = "Run the database migration."
TEST_REQUEST = "Add a test for the double charge."
TEST_FILE = "test_charge.py"
TIDY_REQUEST = "Tidy up charge.py."
CODE_FILE = "charge.py"
CODE = """def charge(order):
    if order.is_paid:
        return
    for _ in range(3):
        if pay(order):
            order.is_paid = True
            return
    raise PaymentError(order)
"""
GATE_PROMPT = "Triage the new bug reports."

_TRIAGE = (
    "One new report: a coupon is applied twice. It is the same retry bug, so I linked the two."
)
_FIRST_FIX = (
    "@reviewer charge() retries after a timeout. I now send an idempotency key:\n"
    "```python\nfor _ in range(3):\n    pay(order, key=uuid4())\n```"
)
_REVIEW = (
    "That **still charges twice**: `uuid4()` is inside the loop, so each retry has a new key. "
    "Use the order's id."
)
_SECOND_FIX = (
    "@user Fixed: every retry now sends key=order.id. "
    "My first patch made a new key each time; reviewer caught it."
)
_COURTESIES = [
    POLITE_REQUEST,
    "@gaston Thank you for the release notes!",
    "@alphonse No, thank you for reading them!",
    "@gaston Not at all. I insist: thank you.",
    "@alphonse You are too kind. Thank you!",
    "@gaston No, no, it is I who must thank you.",
]

# For each agent: what it hears, and what it then says.
_SCRIPT = {
    "coder": {
        REVIEW_REQUEST: _FIRST_FIX,
        _REVIEW: _SECOND_FIX,
        TIDY_REQUEST: "Done. I removed some lines that looked unused.",
        TEST_REQUEST: "Good idea. I will now write the test.",
    },
    "reviewer": {_FIRST_FIX: _REVIEW},
    "alphonse": dict(zip(_COURTESIES[0::2], _COURTESIES[1::2], strict=True)),
    "gaston": dict(zip(_COURTESIES[1::2], _COURTESIES[2::2], strict=False)),
    "sleeper": {},
}
AGENTS = list(_SCRIPT)
# What coder hears, and the text that it then replaces in the code.
_EDITS = {
    REVIEW_REQUEST: ("pay(order)", "pay(order, key=uuid4())"),
    _REVIEW: ("key=uuid4()", "key=order.id"),
    TIDY_REQUEST: ("    if order.is_paid:\n        return\n", ""),
}


def improvise(agent: str, sender: str, heard: str) -> str:
    if sender in AGENTS:
        opinion = "Thank you again!" if agent in ("alphonse", "gaston") else "I see no fault in it."
        return f"@user {sender} passed that on to me. {opinion} (I am a script.)"
    words = " ".join(heard.split())
    quote = words if len(words) <= 60 else f"{words[:59]}…"
    if other := next((name for name in AGENTS if name != agent and name in words.lower()), None):
        return f"@{other} {sender} wrote “{quote}”. What do you think?"
    return (
        f"You wrote “{quote}”. I am a script, so that is all I understood. "
        "Name another agent in your message, and I will pass it on."
    )


def say(text: str, seconds_a_word: float) -> None:
    for word in text.split(" "):
        time.sleep(seconds_a_word)
        sys.stdout.buffer.write(f"{word} ".encode())
        sys.stdout.buffer.flush()


def main(seconds_a_word: float) -> None:
    agent, sender = os.environ["AGENTROOM_AGENT"], os.environ["AGENTROOM_FROM"]
    heard = sys.stdin.buffer.read().decode()
    if heard == HANGING_REQUEST and agent == "sleeper":
        say("Starting the migration. Waiting for a lock on the orders table…", seconds_a_word)
        time.sleep(3600)
    cause = os.environ["AGENTROOM_CAUSE"]
    if cause == "gate":
        say(_TRIAGE if "changed" in heard else "No new reports. (I am a script.)", seconds_a_word)
        return
    if cause == "nudge":
        with open(TEST_FILE, "w") as file:
            file.write("def test_a_retry_charges_once(): ...\n")
        say(
            "Sorry, I stopped before I wrote it. The test is there now, and passes.", seconds_a_word
        )
        return
    if cause != "message":
        script = "team.py" if cause in ("coordinator", "child") else "panel.py"
        if cause in ("review", "fix", "recheck") or "<<<BEGIN FINDINGS" in heard:
            script = "reviewers.py"
        reply = run_path(os.path.join(os.path.dirname(__file__), script))["reply"]
        haste = {"panel": 1, "child": 1, "fix": 1, "review": 2}.get(cause, 6)
        say(reply(agent, cause, heard), seconds_a_word / haste)
        return
    if agent == "coder" and heard in _EDITS:
        code = Path(CODE_FILE)
        code.write_text(code.read_text().replace(*_EDITS[heard]))
    say(_SCRIPT[agent].get(heard) or improvise(agent, sender, heard), seconds_a_word)


if __name__ == "__main__":
    main(float(sys.argv[1]))
