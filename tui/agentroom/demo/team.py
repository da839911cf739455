"""The scripted coordinator and its children. `actor` loads it by its path."""

import json

GOAL = "Add refunds: the code, and a page in the manual."
COORDINATOR = "gaston"
CHILDREN = ("coder", "reviewer")

_WORK = {
    "Write refund() in refund.py.": (
        "refund.py",
        'def refund(order):\n    """Pays once."""\n    return pay(-order.total, key=order.id)\n',
        "I wrote refund(). It sends the order's id as its key, so a retry pays back only once.",
    ),
    "Describe refunds in REFUNDS.md.": (
        "REFUNDS.md",
        "# Refunds\n\nA refund pays the whole order back, once.\n",
        "I wrote the page. It says that a refund is for the whole order, and happens once.",
    ),
}


def reply(agent: str, cause: str, heard: str) -> str:
    if cause == "child":
        name, content, report = _WORK.get(
            heard, (f"{agent}.txt", f"{heard}\n", "I wrote that down.")
        )
        with open(name, "a") as file:
            file.write(content)
        return report
    if "REPORT OF" in heard:
        summary = "Both children are done, each on its own branch, and they do not conflict."
        return json.dumps({"actions": [{"do": "finish", "summary": summary}]})
    tasks = zip(
        ("api", "docs"), CHILDREN, _WORK if GOAL in heard else ["Take a note."] * 2, strict=True
    )
    return json.dumps(
        {"actions": [{"do": "spawn", "name": n, "agent": a, "task": t} for n, a, t in tasks]}
    )
