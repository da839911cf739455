"""The order and the sums of the listed todos, for a screen that reads few of their records."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agentroom.engine.store.jobs import TODO_IS_OPEN
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.todos import TodoState
from agentroom.engine.values.turns import Basis, Cost, Totals

_LISTED = f"FROM todos WHERE {TODO_IS_OPEN} OR since >= ?"


class ListedTodos(NamedTuple):
    # Those that need a human come first.
    ids: Sequence[int]
    counts: Mapping[TodoState, int]
    # The turns and the dollars, with those of the todos' reviews.
    spent: Totals


def read(tx: Transaction, closed_since: float) -> ListedTodos:
    """Sums up the open todos and the lately closed."""
    by_state: dict[str, list[int]] = {state: [] for state in TodoState}
    for todo, state in tx.execute(f"SELECT id, state {_LISTED} ORDER BY id", closed_since):
        by_state[state].append(todo)
    return ListedTodos(
        [todo for ids in by_state.values() for todo in ids],
        {state: len(by_state[state]) for state in TodoState},
        _spent(tx, closed_since),
    )


def _spent(tx: Transaction, closed_since: float) -> Totals:
    turns, priced, usd, assumed, bases = tx.execute(
        f"WITH listed AS (SELECT id {_LISTED})"
        " SELECT count(*), count(cost_usd), sum(cost_usd), count(iif(cost_basis = ?, 1, NULL)),"
        " group_concat(DISTINCT cost_basis)"
        " FROM turns WHERE job IN (SELECT id FROM listed"
        " UNION ALL SELECT jobs.id FROM listed JOIN jobs ON parent = listed.id)",
        closed_since,
        Basis.ASSUMED,
    ).fetchone()
    costs = (Cost(basis=Basis(basis)) for basis in (bases.split(",") if bases else ()))
    is_list_price = any(cost.is_list_price for cost in costs)
    return Totals(
        turns, usd=usd, unpriced=turns - priced, is_list_price=is_list_price, assumed=assumed
    )
