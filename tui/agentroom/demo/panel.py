"""The scripted panel, judge and synthesizer. They give the same answers to any task."""

import json
import re

TASK = "Is the migration safe to run on Friday? It adds a NOT NULL column to orders."
PANEL = ("coder", "reviewer", "alphonse")
JUDGE = "gaston"

_ANSWERS = {
    "coder": "Yes. With a constant default, Postgres adds the column without rewriting the table. "
    "Deploy the code after the migration, and try it on staging first.",
    "reviewer": "Mostly. The table is not rewritten, but the lock can queue behind a long report. "
    "Set lock_timeout. Deploy the code after the migration, and try it on staging first.",
    "alphonse": "No, I fear. It rewrites every row and blocks checkout for an hour. "
    "Do try it on staging first.",
}
_SYNTHESIS = (
    "Probably, if the default is a constant and Postgres is 11 or later: then nothing is "
    "rewritten. One answer expects a long rewrite, which is true of older versions, so check "
    "yours. Set lock_timeout, try it on staging, and deploy the code afterwards."
)


def reply(agent: str, cause: str, heard: str) -> str:
    if cause == "panel":
        return _ANSWERS.get(agent, _ANSWERS["coder"])
    if cause == "synthesis":
        notice = f"This panel is scripted, and always answers: “{TASK}”\n\n"
        return _SYNTHESIS if TASK in heard else notice + _SYNTHESIS
    answers = dict(re.findall(r"<<<BEGIN ANSWER (\w) \w+>>>\n(.*)", heard))

    def by(words: str) -> list[str]:
        return [label for label, answer in answers.items() if words in answer]

    def side(claim: str, quote: str, sign: str) -> dict[str, object]:
        return {"by": by(sign), "claim": claim, "quote": quote}

    return json.dumps(
        {
            "agreements": [
                {"claim": "Try it on staging first", "by": by("staging")},
                {"claim": "Deploy the code after the migration", "by": by("Deploy")},
            ],
            "contradictions": [
                {
                    "topic": "Is the table rewritten?",
                    "sides": [
                        side("No, it is quick", "without rewriting the table", "Deploy"),
                        side("Yes, for an hour", "It rewrites every row", "I fear"),
                    ],
                    "likely_right": by("Postgres")[0],
                    "why": "Postgres 11 and later keep a constant default in the catalog.",
                }
            ],
            "unique": [{"claim": "Set lock_timeout", "by": by("lock_timeout")}],
            "missed": ["Which version of Postgres runs in production"],
            "risks": ["Nobody is on call at the weekend"],
        }
    )
