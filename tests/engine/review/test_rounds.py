import itertools
import json
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom.engine.agents.interface import AgentError
from tests.support.checkout import Checkout
from tests.support.reviews import Panel, finding, finds
from tests.support.simulation import SimulatedRoom

_FINDINGS = st.lists(
    st.builds(finding, quote=st.sampled_from(["sum(items", "return 1", "# mended", "nowhere", ""])),
    max_size=3,
)
_IDS = st.lists(st.integers(0, 6), max_size=4)
_FAILURES = st.sampled_from(["No idea.", AgentError("Down.")])


def replies(usual):
    return st.lists(st.one_of(usual, usual, usual, _FAILURES), min_size=1, max_size=3)


@pytest.mark.slow
@settings(max_examples=60)
@given(data=st.data(), seats=st.integers(1, 3), rounds=st.integers(1, 3))
def test_no_behaviour_of_the_models_passes_the_most_turns_that_were_announced(data, seats, rounds):
    with tempfile.TemporaryDirectory() as folder, closing(SimulatedRoom(Path(folder))) as room:
        panel, numbers = Panel(Checkout(room)), itertools.count()
        names = ("ann", "bob", "judy")[:seats]

        def fix(edits, refuted):
            new = f"  # mended {next(numbers)}\n" if edits else "\n"
            return lambda: panel.edits("\n", new, json.dumps({"refuted": refuted}))()

        for name in names:
            panel.will(name, "review", *data.draw(replies(_FINDINGS.map(lambda f: finds(*f)))))
            rechecks = st.fixed_dictionaries({"still_open": _IDS, "findings": _FINDINGS})
            panel.will(name, "recheck", *data.draw(replies(rechecks)))
        panel.will(
            "judy", "judge", *data.draw(replies(st.fixed_dictionaries({"same": st.lists(_IDS)})))
        )
        panel.will("fred", "fix", *data.draw(replies(st.builds(fix, st.booleans(), _IDS))))
        review = panel.review(panel=names, fix="fred", rounds=rounds)

        assert room.turn_count <= review.most_turns == seats + (seats > 1) + rounds * (1 + seats)
        assert sorted(each.id for each in review.findings) == list(
            range(1, len(review.findings) + 1)
        )
        if any(each.state != "open" for each in review.findings):
            assert any(turn.cause == "recheck" and turn.outcome == "ok" for turn in room.turns)
