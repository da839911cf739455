"""Where a reader of the room left off."""

import json
from typing import Any

from agentroom.engine.store.transaction import Transaction

# The newest message that the control room has shown, and the needs that `notify` has been told of.
SHOWN, NOTIFIED = "shown", "notified"
# When a human last saw each need that is about spending.
SEEN_SPENDING = "seen_spending"
# The headless locks of the processes that `serve --stop` last asked to end.
TO_STOP = "to_stop"
# Our latest merges into the user's branches, each as the commit before it and the commit after.
LANDINGS = "landings"
# The plans of todos that a human has yet to accept or refuse.
TODO_PLANS = "todo_plans"


def read(tx: Transaction, name: str) -> Any:
    return json.loads(tx.value("SELECT value FROM bookmarks WHERE name = ?", name) or "null")


def put(tx: Transaction, name: str, value: object) -> None:
    tx.execute("INSERT OR REPLACE INTO bookmarks VALUES (?, ?)", name, json.dumps(value))
