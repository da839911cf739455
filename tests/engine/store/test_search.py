import pytest

from agentroom.engine.store import listings, search
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError

BODIES = ["決済の再試行", "100% of CAFÉ_x", "Привет [a]*", "retry the charge", "charge the retry"]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("済", [1]),
        ("再試行", [1]),
        ("0% é_", [2]),
        ("%", [2]),
        ("_", [2]),
        ("ПРИВЕТ [a]*", [3]),
        ("т?", []),
        ("RETRY charge", [4, 5]),
        ('"retry the', [4]),
        ("' OR 1 --", []),
        ("from:CI charge", [4, 5]),
        ("from:user", [6]),
        ("to:@ann", [6]),
        ("with:user #2", [2]),
        ("is:dropped", [6]),
        ("is:dr from:", [6]),
        ("is:daily-limit", [6]),
        ("http://x", [6]),
    ],
)
def test_a_search_finds(room, query, ids):
    room.limit(daily_turns=0)
    room.add_agent("ann")
    for body in BODIES:
        room.send("user", body, sender="ci")
    room.send("ann", "see http://x")
    room.run_for(seconds=1)
    found = room.store.read(
        Transaction.all, search.parse(query).narrow(listings.MESSAGES).oldest_first()
    )
    assert [message.id for message in found] == ids


@pytest.mark.parametrize("query", ["is:lost", "a " * 21, "a" * 501, "\0", "\ud800"])
def test_what_cannot_be_searched_for_is_refused(query):
    with pytest.raises(UsageError):
        search.parse(query)
