"""Runs and their children. Each is one JSON record, changed whole under the write lock."""

import json
from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from agentroom.engine.store import events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.listings import Listing
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.orchestrations import Child, ChildState, Diffstat, Run, RunState, Spawn
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.turns import Session

IDS: Listing[int] = Listing(itemgetter(0), "id", "orchestrations", "id", int, "at")
_NOT_IN_THE_RECORD = ("id", "at", "state", "children", "turns")


def add(tx: Transaction, run: Run, runner: str) -> None:
    tx.insert(
        "orchestrations", id=run.id, at=run.at, state=run.state, runner=runner, record=_json(run)
    )
    log(tx, run.id, one_line(run.goal))


def read(tx: Transaction, run: int) -> Run:
    row = tx.execute("SELECT * FROM orchestrations WHERE id = ?", run).fetchone()
    if row is None:
        raise UsageError(f"There is no run {run}. See them with: agentroom orchestrate list")
    fields = json.loads(row["record"])
    children = tx.execute("SELECT record FROM children WHERE run = ? ORDER BY rowid", run)
    return Run(
        **{**fields, "plan": [Spawn(*spawn) for spawn in fields["plan"]]},
        id=run,
        at=row["at"],
        state=RunState(row["state"]),
        children=[_child(json.loads(record)) for (record,) in children],
        turns=tx.value("SELECT count(*) FROM turns WHERE job = ?", run),
    )


def change(tx: Transaction, run: int, **changes: Any) -> Run:
    before = read(tx, run)
    after = before._replace(**changes)
    tx.update("orchestrations", {"id": run}, state=after.state, record=_json(after))
    if after.state is not before.state:
        log(tx, run, joined(": ", [after.state, after.error]))
    return after


def take_over(tx: Transaction, run: int, runner: str) -> None:
    tx.update("orchestrations", {"id": run}, runner=runner)


def note(tx: Transaction, run: int, *entries: str) -> None:
    change(tx, run, journal=[*read(tx, run).journal, *entries])


def add_child(tx: Transaction, run: int, child: Child) -> None:
    tx.insert(
        "children", run=run, name=child.name, record=_child_json(child._replace(since=tx.now))
    )


def change_child(tx: Transaction, run: int, name: str, /, **changes: Any) -> Child:
    sql = "SELECT record FROM children WHERE run = ? AND name = ?"
    before = _child(json.loads(tx.value(sql, run, name)))
    after = before._replace(**changes)
    if after.state is not before.state:
        after = after._replace(since=tx.now)
        if after.state is not ChildState.WAITING:
            log(tx, run, joined(": ", [name, after.state, after.error]))
    tx.update("children", {"run": run, "name": name}, record=_child_json(after))
    return after


def interrupt(tx: Transaction, runner: str, error: str) -> None:
    sql = "SELECT id FROM orchestrations WHERE state IN ('planning', 'running') AND runner = ?"
    for (run,) in tx.execute(sql, runner).fetchall():
        for child in change(tx, run, state=RunState.INTERRUPTED, error=error).children:
            if child.state.is_busy:
                change_child(tx, run, child.name, state=ChildState.INTERRUPTED, is_news=True)


def active(tx: Transaction) -> list[Run]:
    sql = "SELECT id FROM orchestrations WHERE state IN ('planning', 'running')"
    return [read(tx, run) for (run,) in tx.execute(sql).fetchall()]


def log(tx: Transaction, run: int, text: str) -> None:
    events.record(tx, EventKind.RUN, text=one_line(f"{run}: {text}", 500))


def _json(run: Run) -> str:
    return json.dumps({k: v for k, v in run._asdict().items() if k not in _NOT_IN_THE_RECORD})


def _child_json(child: Child) -> str:
    return json.dumps(child._asdict(), default=dict)


def _child(fields: Mapping[str, Any]) -> Child:
    return Child(**fields)._replace(
        state=ChildState(fields["state"]),
        session=fields["session"] and Session(*fields["session"]),
        diffstat=Diffstat(*fields["diffstat"]),
        check=fields["check"] and CheckResult(*fields["check"]),
    )
