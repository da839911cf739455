"""Counts each agent's scores from the whole record of attempts."""

import json
from collections import Counter, defaultdict

from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.attempts import GAVE_WAY, UNAVAILABLE
from agentroom.engine.values.members import name_key
from agentroom.engine.values.scores import Score

# A row for each todo of each agent. `?1` and `?2` mark an attempt that its agent could not go on
# with. A record from before turns had reasons calls each turn of the author "child", and has only
# the todo's last state.
_TODOS = """
SELECT agent, max(is_judged) AS tried, max(is_merged) AS merged, sum(usd) AS usd,
    sum(unpriced) AS unpriced,
    coalesce(min(ready_at) <= coalesce(min(redone_at), min(ready_at)), 0)
        AND sum(old_turns) < 2 AS ready_first_try
FROM (
    SELECT attempt, sum(cost_usd) AS usd, count(turn) - count(cost_usd) AS unpriced,
        max(kind = 'result' AND why IS NOT ?2
            AND outcome IN ('ready', 'needs_look', 'not_needed', 'failed', 'merged', ?1)
        ) AS is_judged,
        max(outcome = 'merged') AS is_merged,
        coalesce(
            min(id) FILTER (WHERE outcome = 'ready'),
            iif(max(why IS 'child'), min(id) FILTER (WHERE outcome = 'merged'), NULL)
        ) AS ready_at,
        min(id) FILTER (
            WHERE why IN ('nudge', 'fix', 'reply', 'steer', 'mend', 'feedback')
            OR (outcome = ?1 AND why IS NULL)
        ) AS redone_at,
        count(*) FILTER (WHERE why = 'child') AS old_turns
    FROM attempt_entries GROUP BY attempt
) JOIN attempts ON attempts.id = attempt
GROUP BY todo, agent COLLATE NOCASE ORDER BY max(attempt)
"""


def of_agents(tx: Transaction) -> list[Score]:
    """Returns the scores in the order of the agents' names."""
    names: dict[str, str] = {}
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    usd: dict[str, float] = {}
    for row in tx.execute(_TODOS, GAVE_WAY, UNAVAILABLE):
        names[key := name_key(row["agent"])] = row["agent"]
        for figure in ("tried", "ready_first_try", "merged", "unpriced"):
            sums[key][figure] += row[figure]
        if row["usd"] is not None:
            usd[key] = usd.get(key, 0) + row["usd"]
    raised: dict[str, Counter[str]] = defaultdict(Counter)
    for agent, states in _findings(tx).items():
        names.setdefault(key := name_key(agent), agent)
        raised[key] += states
    reviewers = set(raised)
    return [
        Score(
            name,
            tried=sums[key]["tried"],
            ready_first_try=sums[key]["ready_first_try"],
            merged=sums[key]["merged"],
            usd=usd.get(key),
            unpriced=sums[key]["unpriced"],
            has_reviewed=key in reviewers,
            raised=raised[key].total(),
            fixed=raised[key]["fixed"],
            refuted=raised[key]["refuted"],
            declined=raised[key]["declined"],
        )
        for key, name in sorted(names.items())
    ]


def _findings(tx: Transaction) -> dict[str, Counter[str]]:
    """Counts each reviewer's findings by their last state."""
    latest: dict[str, dict[str, str]] = defaultdict(dict)
    entered: dict[int, dict[str, dict[str, str | int]]] = {}
    sql = "SELECT review, findings FROM attempt_entries WHERE findings IS NOT NULL ORDER BY id"
    for review, text in tx.execute(sql):
        before, entered[review] = entered.get(review, {}), json.loads(text)
        for agent, states in entered[review].items():
            own, known = latest[agent], before.get(agent, {})
            # A review that is entered again has no news of what a later one has since closed.
            own |= {f: s for f, s in states.items() if isinstance(s, str) and s != known.get(f)}
    counts = {agent: Counter(states.values()) for agent, states in latest.items()}
    # An entry of an older release has only a count for each state.
    for findings in entered.values():
        for agent, states in findings.items():
            for state, number in states.items():
                if isinstance(number, int):
                    counts[agent][state] += number
    return counts
