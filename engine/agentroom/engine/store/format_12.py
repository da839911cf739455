"""The part of the migration to format 12 that rewrites JSON records. Never change it.

It uses none of the store's own records, since those follow the present format.
"""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

from agentroom.engine.store.transaction import Transaction

Fields = dict[str, Any]

_REASON_KINDS = {"needs_input": "question", "failed": "failure", "ready": "no_review"}


def rewrite_records(tx: Transaction) -> None:
    _name_the_fields_of_lists(tx)
    _rewrite(tx, "branches", "record", _branch)
    _rewrite(tx, "orchestrations", "record", _run)
    _rewrite(tx, "reviews", "record", _review)
    for row in tx.execute("SELECT * FROM todos ORDER BY id").fetchall():
        _todo(tx, row["id"], row["state"], row["since"], json.loads(row["record"]))
    tx.execute("DELETE FROM orchestrations WHERE id IN (SELECT id FROM todos)")
    # A review of a run's child has read the tip, unless the child has had a turn since.
    tx.execute(
        "UPDATE reviews SET record = json_set(reviews.record, '$.commit',"
        " json_extract(branches.record, '$.tip')) FROM branches"
        " JOIN turns ON turns.id = json_extract(branches.record, '$.turn')"
        " WHERE branches.job = json_extract(reviews.record, '$.run')"
        " AND branches.name = json_extract(reviews.record, '$.child')"
        " AND branches.job IN (SELECT id FROM orchestrations) AND turns.ended_at <= reviews.at"
    )


def _rewrite(
    tx: Transaction, table: str, column: str, change: Callable[[Any], Any], like: str = "%"
) -> None:
    rows = tx.execute(f"SELECT rowid FROM {table} WHERE {column} LIKE ?", like).fetchall()
    for (row,) in rows:
        stored = json.loads(tx.value(f"SELECT {column} FROM {table} WHERE rowid = ?", row))
        tx.update(table, {"rowid": row}, **{column: json.dumps(change(stored))})


def _named(stored: Any, names: str) -> Any:
    """Gives a record its names, if it is a list, as it may be up to format 7."""
    return dict(zip(names.split(), stored, strict=False)) if isinstance(stored, list) else stored


def _name_the_fields_of_lists(tx: Transaction) -> None:
    def counts(stored: list[Any]) -> Any:
        pairs = [_named(pair, "used limit") for pair in stored]
        return _named(pairs, "daily_turns dispatches hops thread_hops")

    def readings(stored: list[Any]) -> list[Fields]:
        return [_named(r, "key result reason is_trigger output failures_in_a_row") for r in stored]

    def tools(stored: list[Any]) -> list[Fields]:
        return [_named(tool, "name subject state allowed_by") for tool in stored]

    def held(stored: list[Any]) -> Fields:
        turn, body, deliveries = stored
        recipients = [
            {"name": name, "role": role, "drop": _named(drop, "reason detail")}
            for name, role, drop in deliveries
        ]
        return {"turn": turn, "body": body, "recipients": recipients}

    def link(stored: Fields) -> Fields:
        return stored | {"cursor": _named(stored["cursor"], "row seq anchor")}

    _rewrite(tx, "messages", "counts", counts, "[%")
    _rewrite(tx, "gate_checks", "readings", readings, "[[%")
    _rewrite(tx, "traces", "tools", tools, "[[%")
    _rewrite(tx, "tasks", "held", held, "[%")
    _rewrite(tx, "agmsg_links", "record", link, "{%")
    _rewrite(tx, "agmsg_marks", "address", lambda each: _named(each, "at row seq event"), "[%")


def _branch(work: Fields) -> Fields:
    order = work["order"]
    return _without(work, "order", "is_set_up", "is_to_stop") | {
        "due": None if order is None else "first" if work["turn"] is None else "steer",
        "instruction": order or "",
        "is_removed": work["state"] == "discarded",
        "session": _named(work["session"], "id totals"),
        "diffstat": _named(work["diffstat"], "files added removed table"),
        "check": _named(work["check"], "command failure seconds output"),
    }


def _run(run: Fields) -> Fields:
    plan = [_named(spawn, "name agent task parent") for spawn in run["plan"]]
    return _without(run, "is_to_stop") | {"plan": plan}


def _review(review: Fields) -> Fields:
    """Keeps its outcome, which was reached while a finding that is not located did not block."""
    return review | {"findings": [f | {"is_waived": not f["located"]} for f in review["findings"]]}


def _todo(tx: Transaction, job: int, state: str, since: float, todo: Fields) -> None:
    """Moves the todo's run into it, makes it the parent of its reviews, and begins its record."""
    run = json.loads(tx.value("SELECT record FROM orchestrations WHERE id = ?", job) or "{}")
    reviews = [r for r in todo["reviews"] if tx.value("SELECT 1 FROM reviews WHERE id = ?", r)]
    for review in reviews:
        tx.update("jobs", {"id": review}, parent=job, budget=None)
    counting = reviews[-1] if reviews and todo["reviewed"] else None
    sql = "UPDATE reviews SET record = json_set(record, '$.commit', ?) WHERE id = ?"
    tx.execute(sql, todo["reviewed"], counting)
    reason = {"kind": _REASON_KINDS.get(state, "wait"), "text": todo["reason"]}
    record = _without(todo, "reviews", "reviewed", "nudges") | {
        "reason": reason if todo["reason"] else None,
        "base": run.get("base", ""),
        "base_branch": run.get("base_branch", ""),
        "used_check": run.get("check") or [],
        "review": counting,
    }
    tx.update("todos", {"id": job}, record=json.dumps(record))

    rows = tx.execute("SELECT record FROM branches WHERE job = ? ORDER BY rowid", job)
    works, earlier_turn = [json.loads(each) for (each,) in rows], 0
    for work in works:
        result = state if work is works[-1] else "gave_way"
        work["attempt"] = _begin_record(tx, job, work, earlier_turn, reviews)
        earlier_turn = work["turn"] or earlier_turn
        if result not in ("waiting", "running"):
            at = since if work is works[-1] else work["since"]
            tx.insert(
                "attempt_entries", attempt=work["attempt"], at=at, kind="result", outcome=result
            )
        if result == "merged":
            work["state"] = "merged"
        if work["due"] == "steer":
            work["due"] = "mend" if todo["onto"] else "reply" if todo["replies"] else "nudge"
        tx.update("branches", {"job": job, "name": work["name"]}, record=json.dumps(work))


def _begin_record(
    tx: Transaction, job: int, work: Fields, earlier_turn: int, reviews: list[int]
) -> int:
    """Enters what is still known of an attempt: its turns, its last check and its reviews."""
    own = "job = ?1 AND id > ?2 AND id <= ?3", job, earlier_turn, work["turn"] or 0
    began = tx.value(f"SELECT min(started_at) FROM turns WHERE {own[0]}", *own[1:]) or work["since"]
    attempt = tx.insert("attempts", at=began, todo=job, name=work["name"], agent=work["agent"])
    tx.execute(f"UPDATE turns SET attempt = ?4 WHERE {own[0]}", *own[1:], attempt)
    _enter_turns(tx, attempt, job)
    if check := work["check"]:
        tx.insert(
            "attempt_entries",
            attempt=attempt,
            at=work["since"],
            kind="check",
            outcome="failed" if check["failure"] else "passed",
            seconds=check["seconds"],
            commit_id=work["tip"],
        )
    for review in reviews:
        row = tx.execute("SELECT * FROM reviews WHERE id = ?", review).fetchone()
        if (fields := json.loads(row["record"]))["child"] == work["name"]:
            tx.update("turns", {"job": review}, attempt=attempt)
            _enter_turns(tx, attempt, review)
            if row["outcome"]:
                tx.insert(
                    "attempt_entries",
                    attempt=attempt,
                    at=row["ended_at"],
                    kind="review",
                    outcome=row["outcome"],
                    commit_id=fields.get("commit"),
                    review=review,
                    findings=json.dumps(_findings(fields)),
                )
    return attempt


def _enter_turns(tx: Transaction, attempt: int, job: int) -> None:
    """Enters the turns that have ended. Recovery enters the others, as it ends them."""
    tx.execute(
        "INSERT INTO attempt_entries (attempt, at, kind, outcome, turn, agent, why, cost_usd,"
        " seconds) SELECT attempt, ended_at, 'turn', outcome, id, agent, cause, cost_usd,"
        " ended_at - started_at FROM turns WHERE job = ? AND attempt = ? AND outcome != 'running'"
        " ORDER BY id",
        job,
        attempt,
    )


def _findings(review: Fields) -> dict[str, Counter[str]]:
    found = {seat["agent"]: Counter[str]() for seat in review["panel"]}
    for finding in review["findings"]:
        for agent in {seat["agent"] for seat in review["panel"] if seat["name"] in finding["by"]}:
            found[agent][finding["state"]] += 1
    return found


def _without(fields: Fields, *names: str) -> Fields:
    return {name: value for name, value in fields.items() if name not in names}
