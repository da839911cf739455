import pytest

from agentroom.engine.values.figures import cost_text, dollars_text, totals_text, usd_text
from agentroom.engine.values.turns import Basis, Cost, Totals


def test_dollars_have_two_decimals_unless_they_are_below_a_cent():
    amounts = (0, 0.00002, 0.0026, 0.00999, 0.086, 11.2)
    shown = ["$0.00", "<$0.0001", "$0.0026", "$0.01", "$0.09", "$11.20"]
    assert list(map(usd_text, amounts)) == shown


@pytest.mark.parametrize(
    ("spent", "in_a_column", "in_full"),
    [
        (Totals(), "–", ""),
        (Cost(), "unknown", "cost unknown"),
        (Cost(usd=0), "$0.00", "$0.00"),
        (Cost(usd=0.5, basis=Basis.TABLE), "about $0.50", "$0.50 at list price"),
        (Cost(usd=0.5, basis=Basis.ASSUMED), "about $0.50", "$0.50 assumed"),
        (Cost(usd=0.5, is_partial=True), "at least $0.50", "at least $0.50"),
        (Totals(2, usd=0, unpriced=1), "unknown", "$0.00, plus 1 turn with no price"),
        (
            Totals(3, usd=0.0026, unpriced=2, is_list_price=True),
            "at least $0.0026",
            "$0.0026 at list price, plus 2 turns with no price",
        ),
        (
            Totals(3, usd=2, unpriced=1, assumed=1),
            "about $2.00 + unknown",
            "$2.00, partly assumed, plus 1 turn with no price",
        ),
    ],
)
def test_a_cost_says_in_words_how_far_it_is_known(spent, in_a_column, in_full):
    assert (dollars_text(spent), cost_text(spent)) == (in_a_column, in_full)


def test_what_no_turn_reported_is_called_unknown_once():
    nothing = Totals(15, unpriced=15, unmeasured=15)
    assert totals_text(nothing) == "15 turns, tokens and cost unknown"
    assert totals_text(nothing._replace(usd=3, unpriced=0)) == "15 turns, tokens unknown, $3.00"
