"""The latest trial of each check."""

import json
from hashlib import sha256

from agentroom.engine.store.branches import CHECK
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.commands import Command
from agentroom.engine.values.trials import Trial, TrialOutcome

_TRIAL = Record(
    Trial,
    key="key",
    outcome=Field("outcome", str, TrialOutcome),
    result=CHECK.at("result"),
    text="text",
    generated="generated",
    is_accepted="is_accepted",
)


def latest(tx: Transaction, check: Command) -> Trial | None:
    record = tx.value("SELECT record FROM trials WHERE check_digest = ?", _digest(check))
    return _TRIAL.loads(record) if record else None


def put(tx: Transaction, check: Command, trial: Trial) -> None:
    tx.execute("INSERT OR REPLACE INTO trials VALUES (?, ?)", _digest(check), _TRIAL.dumps(trial))


def _digest(check: Command) -> str:
    return sha256(json.dumps(check).encode()).hexdigest()
