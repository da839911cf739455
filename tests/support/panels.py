"""A scripted panel that disagrees, and its judge. It needs only the standard library."""

import json
import re

ANSWERS = {
    "ann": "It is safe.\nThe index is built\n  concurrently.",
    "bob": "Safe enough. Take a backup first.",
    "cy": "It locks the table for an hour.",
}


def answers_in(prompt):
    """By label."""
    fenced = r"<<<BEGIN ANSWER (\w) (\w+)>>>\n(.*?)\n<<<END ANSWER \1 \2>>>"
    return {label: text for label, _, text in re.findall(fenced, prompt, re.DOTALL)}


def report_on(prompt):
    labels = {text: label for label, text in answers_in(prompt).items()}
    ann, bob, cy = (labels[text] for text in ANSWERS.values())
    sides = [
        {"by": [ann, bob], "claim": "It does not", "quote": "The index is built concurrently."},
        {"by": [cy], "claim": "It does", "quote": "It locks everything"},
    ]
    why = f"Answer {cy} overlooks `CONCURRENTLY`."
    return json.dumps(
        {
            "agreements": [{"claim": "It is safe", "by": [ann, bob]}],
            "contradictions": [
                {"topic": "Does it lock?", "sides": sides, "likely_right": ann, "why": why}
            ],
            "unique": [{"claim": "Take a backup", "by": [bob]}],
            "missed": ["The replica's lag"],
            "risks": ["The disk may fill"],
        }
    )


def agreement_on(prompt):
    agreed = [{"claim": "All is well", "by": list(answers_in(prompt))}]
    return json.dumps({"agreements": agreed, "contradictions": []})
