import itertools
import json
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.review.rounds import files_asked_for
from agentroom.engine.values.reviews import Finding, Severity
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

        assert (
            room.turn_count
            <= review.most_turns
            == 2 * seats + (seats > 1) + rounds * (1 + 2 * seats)
        )
        assert sorted(each.id for each in review.findings) == list(
            range(1, len(review.findings) + 1)
        )
        if any(each.state != "open" for each in review.findings):
            assert any(turn.cause == "recheck" and turn.outcome == "ok" for turn in room.turns)


_GRADED = st.builds(
    finding,
    file=st.sampled_from(["cart.py", "other.py", "nowhere.py", ""]),
    quote=st.sampled_from(["sum(items", "return 1  # odd", "nowhere", ""]),
    severity=st.sampled_from(["low", "medium", "high"]),
    title=st.sampled_from(["It skips one", "It is slow"]),
)
_WRAPPINGS = st.sampled_from(
    [
        lambda found: json.dumps({"findings": found}),
        lambda found: json.dumps({"issues": [{}, *found, "more"]}),
        lambda found: json.dumps({"findings": found, "error": "I gave up."}),
        lambda found: f'So: {json.dumps({"findings": found})} In short: {{"findings": []}}',
        lambda found: json.dumps({"still_open": [], "findings": found}),
        json.dumps,
    ]
)
_REPLY = st.tuples(_WRAPPINGS, st.lists(_GRADED, max_size=2))


@pytest.mark.slow
@settings(max_examples=80)
@given(
    data=st.data(),
    fail_on=st.sampled_from(list(Severity)),
    groups=st.lists(_IDS, max_size=2),
    is_edited=st.booleans(),
)
def test_no_mix_of_replies_approves_past_an_open_finding(data, fail_on, groups, is_edited):
    with tempfile.TemporaryDirectory() as folder, closing(SimulatedRoom(Path(folder))) as room:
        panel, given_so_far = Panel(Checkout(room)), []

        def say(wrap, found):
            return lambda: given_so_far.extend(found) or wrap(found)

        for name in ("ann", "bob"):
            own = data.draw(replies(_REPLY))
            panel.will(name, "review", *(say(*r) if type(r) is tuple else r for r in own))
        panel.will("judy", "judge", {"same": groups})

        def has_objection():
            return any(Severity(f["severity"]).rank <= fail_on.rank for f in given_so_far)

        assert panel.review(fail_on=fail_on).outcome != "approved" or not has_objection()
        # A later review, whose reviewers miss all and say nothing of the earlier findings.
        for name in ("ann", "bob"):
            panel.will(name, "review", finds())
        panel.checkout.write({"more.py": "x = 1\n"} if is_edited else {})
        assert (panel.review(fail_on=fail_on).outcome != "approved") == has_objection()


@pytest.mark.parametrize(
    ("file", "why", "is_asked_for"),
    [
        ("cart.py", "Nothing in test_cart.py covers it. Change the sum.", False),
        ("cart.py", "And tests/test_cart.py expects the wrong sum.", True),
        ("tests/test_cart.py", "It divides by ten, and the rate is five.", True),
        ("tests/test_cart.py", "A test of the empty cart is missing.", False),
    ],
)
def test_a_finding_that_only_mentions_a_test_asks_for_no_change_to_it(file, why, is_asked_for):
    found = Finding(file, 1, Severity.HIGH, "The sum", why, "", ())
    assert bool(files_asked_for([found], ["tests/test_cart.py"])) is is_asked_for
