"""Where the turns, tokens and dollars of a period went, and what was refused in it."""

from collections import defaultdict
from typing import NamedTuple

from agentroom.engine.store.transaction import Transaction
from agentroom.engine.store.usage import TOTALS
from agentroom.engine.values.gates import Decision, Tone
from agentroom.engine.values.messages import GUARD_REASONS
from agentroom.engine.values.text import one_line
from agentroom.engine.values.turns import Totals

_DEAREST_FIRST = "sum(cost_usd) DESC, sum(input_tokens + output_tokens) DESC, count(*) DESC"


class Share(NamedTuple):
    name: str
    totals: Totals
    # In each of the period's equal slices, oldest first.
    over_time: tuple[Totals, ...] = ()


class DearThread(NamedTuple):
    thread: int
    title: str
    totals: Totals


class Refusal(NamedTuple):
    # "guard", or a gate's name.
    by: str
    reason: str
    times: int

    @property
    def label(self) -> str:
        reason = self.reason.replace("_", " ")
        return f"dropped: {reason}" if self.reason in GUARD_REASONS else f"{self.by}: {reason}"


def by_agent(tx: Transaction, since: float, slices: int = 0) -> list[Share]:
    return _shares(tx, "agent", "agent_key", since, slices)


def by_cause(tx: Transaction, since: float, slices: int = 0) -> list[Share]:
    return _shares(tx, "cause", "cause", since, slices)


def _shares(tx: Transaction, name: str, key: str, since: float, slices: int) -> list[Share]:
    recent = "FROM turns INDEXED BY turns_by_start WHERE started_at > ?1"
    series: dict[str, list[Totals]] = defaultdict(lambda: [Totals()] * slices)
    if slices:
        sql = f"SELECT {key}, min(CAST((started_at - ?1) / ?2 AS INTEGER), ?3), {TOTALS} {recent}"
        length = (tx.now - since) / slices
        for group, place, *totals in tx.execute(f"{sql} GROUP BY 1, 2", since, length, slices - 1):
            series[group][place] = Totals(*totals)
    rows = tx.execute(
        f"SELECT {key}, {name}, {TOTALS} {recent} GROUP BY 1 ORDER BY {_DEAREST_FIRST}, 1", since
    )
    return [Share(shown, Totals(*totals), tuple(series[group])) for group, shown, *totals in rows]


def dearest_threads(tx: Transaction, since: float, most: int) -> list[DearThread]:
    rows = tx.execute(
        f"SELECT thread, {TOTALS} FROM turns INDEXED BY turns_by_start WHERE started_at > ?"
        f" AND thread IS NOT NULL GROUP BY 1 ORDER BY {_DEAREST_FIRST}, 1 DESC LIMIT ?",
        since,
        most,
    ).fetchall()
    return [DearThread(thread, thread_title(tx, thread), Totals(*rest)) for thread, *rest in rows]


def thread_title(tx: Transaction, thread: int) -> str:
    sql = "SELECT substr(body, 1, 400) FROM messages WHERE thread = ? ORDER BY id LIMIT 1"
    return one_line(tx.value(sql, thread) or "", 100)


def refusals(tx: Transaction, since: float) -> list[Refusal]:
    drops = tx.execute(
        "SELECT 'guard', reason, count(*) FROM messages INDEXED BY messages_dropped"
        " WHERE state = 'dropped' AND dropped_at > ?"
        f" AND reason IN ({', '.join('?' * len(GUARD_REASONS))}) GROUP BY 2 ORDER BY 3 DESC",
        since,
        *GUARD_REASONS,
    )
    skips = tx.execute(
        "SELECT gate, iif(tone = ?, 'held_back', 'skipped'), count(*) FROM gate_checks"
        " WHERE at > ? AND decision = ? GROUP BY gate_key, 2 ORDER BY 3 DESC",
        Tone.HELD,
        since,
        Decision.SKIP,
    )
    return [Refusal(*row) for row in [*drops, *skips]]
