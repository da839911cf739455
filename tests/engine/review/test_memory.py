"""A review reuses the answers of earlier ones, and keeps their open findings."""

import re

import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.processes.git import Git
from agentroom.engine.review import controls
from agentroom.engine.review.keeping import kept_reviews
from agentroom.engine.review.subject import Target
from agentroom.engine.store import prune
from agentroom.engine.values.times import DAY
from tests.support.reviews import AFTER, AGREES, BEFORE, finding, finds

MORE = {"more.py": "x = 1\n"}


@pytest.fixture
def found(panel):
    """A first review has found the bug. From then on, the reviewers miss it."""
    panel.will("ann", "review", finds(finding()), finds())
    panel.review()
    return panel


def states(review):
    return [each.state for each in review.findings]


def test_an_unchanged_diff_costs_nothing_and_keeps_its_finding(room, found):
    again = found.review()
    assert (again.outcome, again.most_turns, room.turn_count) == ("changes_requested", 0, 2)
    found.checkout.commit({})
    assert (found.review(Target(base="HEAD~1")).outcome, room.turn_count) == (
        "changes_requested",
        2,
    )


def test_fresh_asks_again_and_closes_nothing(room, found):
    assert (found.review(is_fresh=True).outcome, room.turn_count) == ("approved", 4)
    assert found.review().outcome == "changes_requested"


@pytest.mark.parametrize("other", ["focus", "rules", "model", "base"])
def test_an_answer_is_reused_only_for_the_same_question(room, panel, other):
    panel.checkout.write({".git/info/exclude": "REVIEW.md"})
    panel.review()
    if other == "rules":
        panel.checkout.write({"REVIEW.md": "Money is in cents."})
    if other == "model":
        room.stop_engine()
        room.configure(agents={n: a._replace(model="new") for n, a in room.config.agents.items()})
    if other == "base":
        panel.checkout.git("commit", "--allow-empty", "-m", "Nothing")
    assert len(panel.review(focus="money" * (other == "focus")).turns) == 2


@pytest.mark.parametrize("failure", [AgentError("Down."), finds() | {"error": "No."}])
def test_only_the_seat_that_gave_no_answer_is_asked_again(panel, failure):
    panel.will("bob", "review", failure, finds(finding()))
    assert panel.review().outcome == "approved"
    assert (panel.review().outcome, panel.causes[2:]) == ("changes_requested", ["bob review"])


def test_after_an_edit_only_that_file_is_sent_and_the_others_are_named(room, panel):
    panel.review()
    panel.checkout.write(MORE)
    assert panel.review().outcome == "approved"
    assert re.findall(r"(?m)^FILE (.*)", room.prompts[-1]) == ["more.py"]
    assert "As you have read them: cart.py" in room.prompts[-1]
    assert "if this edit breaks them" in room.prompts[-1]


def test_a_file_that_is_taken_out_of_the_change_is_an_edit_too(room, panel):
    panel.checkout.write(MORE)
    panel.review()
    (panel.checkout.folder / "more.py").unlink()
    for name in ("ann", "bob"):
        panel.will(name, "review", AgentError("Down."))
    assert panel.review().outcome == "unreviewed"
    assert "and no longer: more.py" in room.prompts[-1]


@pytest.mark.parametrize(
    ("answer", "state"),
    [
        (finds(), "open"),
        (finds(finding(title="The first item is skipped")), "open"),
        (AGREES | finds(finding()), "open"),
        ({"still_open": [{"id": 1, "why": "Still."}]}, "open"),
        (AGREES | {"error": "No."}, "open"),
        (AgentError("Down."), "open"),
        (AGREES, "fixed"),
    ],
)
def test_only_the_answer_of_its_reviewer_closes_an_open_finding(room, found, answer, state):
    found.checkout.write(MORE)
    found.will("ann", "review", answer)
    found.will("bob", "review", AGREES)
    assert states(found.review()) == [state]
    assert "1. cart.py:2 (high): It skips the first item" in room.prompts[-1]
    assert (found.review().outcome == "approved") == (state == "fixed")


def test_the_removal_of_its_code_closes_it_until_that_comes_back(found):
    found.checkout.write({"cart.py": BEFORE, **MORE})
    review = found.review()
    assert (review.outcome, states(review)) == ("approved", ["fixed"])
    assert found.review().findings == ()
    found.checkout.write({"cart.py": f"import os\n{AFTER}"})
    assert [(f.state, f.line) for f in found.review().findings] == [("open", 3)]


def test_code_that_moves_to_another_file_takes_its_finding_along(found):
    found.checkout.write({"cart.py": BEFORE, "sums.py": AFTER})
    assert [(f.state, f.place) for f in found.review().findings] == [("open", "sums.py:2")]


def test_a_finding_about_removed_code_stands_until_that_is_put_back(panel):
    panel.will("ann", "review", finds(finding(quote="return sum(items)")), finds())
    panel.review()
    panel.checkout.write(MORE)
    assert states(panel.review()) == ["open"]
    panel.checkout.write({"cart.py": f"import os\n{BEFORE}"})
    assert states(panel.review()) == ["fixed"]


def test_a_finding_belongs_to_its_branch(found):
    found.checkout.commit({})
    found.checkout.write(MORE)
    assert found.review().outcome == "changes_requested"
    found.checkout.git("checkout", "-b", "other")
    assert found.review().outcome == "approved"


def test_a_review_of_other_code_neither_shows_nor_closes_it(found):
    found.checkout.write(MORE)
    found.checkout.git("add", "more.py")
    assert found.review(Target(is_staged=True)).outcome == "approved"
    assert found.review(paths=[f"{found.checkout.folder}/more.py"]).findings == ()
    assert found.review().outcome == "changes_requested"


def test_a_fix_that_is_undone_brings_the_finding_back_at_no_cost(room, found):
    found.will("fred", "fix", found.edits("return 1", "return 2"))
    fixed = found.run(lambda reviews: reviews.fix(1, "fred"))
    assert (fixed.outcome, found.review().outcome) == ("approved", "approved")
    found.checkout.undo(fixed.turns[2])
    review = found.review()
    assert (review.outcome, len(review.turns)) == ("changes_requested", 0)


def test_a_refutation_and_a_decline_are_remembered(room, panel):
    panel.will("ann", "review", finds(finding(), finding(quote="return 1", title="Odd")))
    panel.will("fred", "fix", {"refuted": [{"id": 1, "why": "It is meant."}]})
    panel.review(fix="fred", rounds=1)
    room.store.write(controls.decline, 1, 2)
    assert states(panel.review()) == ["declined"]
    room.store.write(controls.reopen, 1, 2)
    assert states(panel.review()) == ["open"]


def test_a_remembered_finding_can_be_fixed_with_another_panel(found):
    found.will("fred", "fix", found.edits("[1:]", ""))
    review = found.review(panel=("judy",), fix="fred")
    assert (review.outcome, found.causes[2:]) == (
        "approved",
        ["judy review", "fred fix", "judy recheck"],
    )


def test_a_removed_line_is_not_put_back_by_its_twin_or_a_comment(panel):
    twice = "def view():\n    require_admin()\n\n\ndef wipe():\n    require_admin()\n    go()\n"
    panel.checkout.commit({"admin.py": twice})
    panel.checkout.write({"admin.py": twice.replace("    require_admin()\n    go", "    go")})
    lost = finding(file="admin.py", quote="-    require_admin()", line=6)
    panel.will("ann", "review", finds(lost), finds())
    assert [states(panel.review()) for _ in range(2)] == [["open"]] * 2
    panel.checkout.write({"admin.py": f"{panel.checkout.text('admin.py')}# require_admin()\n"})
    assert states(panel.review()) == ["open"]


def test_an_edit_of_its_line_closes_a_finding_only_if_nobody_objects(room, found):
    found.checkout.write({"cart.py": AFTER.replace("return sum", "whole = sum")})
    assert states(found.review()) == ["open"]
    found.checkout.write({"cart.py": AFTER.replace("[1:]", "[2:]")})
    found.will("ann", "review", {"still_open": [1]}, finds())
    assert states(found.review()) == ["open"]
    found.checkout.write(MORE)
    assert states(found.review()) == ["open"]


def test_a_finding_with_no_quote_outlives_a_rename_and_is_asked_about_after_a_lock_file(panel):
    panel.checkout.write(MORE)
    panel.will("ann", "review", finds(finding(file="more.py", quote="")), finds(), AGREES)
    panel.review()
    panel.checkout.shell("mv more.py less.py")
    assert states(panel.review()) == ["open"]
    panel.checkout.write({"uv.lock": "x"})
    assert states(panel.review()) == ["fixed"]


def test_a_prune_keeps_an_open_finding_for_as_long_as_its_branch_is_there(room, found):
    def prune_all():
        room.run_for(hours=48)
        before = room.clock() - DAY
        kept = kept_reviews(room.store, room.config.project, before, ())
        return prune.prune_room(room.store, room.store.read(prune.plan_prune, before, kept))

    found.review(is_fresh=True)
    assert prune_all()["reviews"] == 0
    assert found.review().outcome == "changes_requested"
    # The latest review has the finding now, so those before it can go.
    assert prune_all()["reviews"] == 2
    Git(room.config.project)("branch", "--move", "other")
    assert prune_all()["reviews"] == 1
