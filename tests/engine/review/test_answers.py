"""No objection is lost between a reviewer's reply and the outcome."""

import json

import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.changes.selection import Selection
from agentroom.engine.review.subject import Target
from tests.support.reviews import AGREES, finding, finds

PROSE = "Line 2 skips the first item, which loses money."
REFUTES = {"refuted": [{"id": 1, "why": "It is meant."}]}


def said(review):
    return " ".join(review.caveats)


def only(room, panel, *names):
    panel.configure()
    room.configure(agents={name: room.config.agents[name] for name in names})


def test_a_finding_that_is_not_located_blocks_and_its_author_may_refute_it(panel):
    panel.will("ann", "review", finds(finding(file="basket.py", quote="eval(x)")))
    assert panel.review().summary.startswith("changes requested: 1 blocking, 1 not located")
    panel.will("fred", "fix", REFUTES)
    assert panel.run(lambda reviews: reviews.fix(1, "fred")).outcome == "approved"


def test_a_group_is_as_severe_as_its_worst_even_if_that_is_not_located(panel):
    panel.will("ann", "review", finds(finding(quote="eval(x)")))
    panel.will("bob", "review", finds(finding(severity="low")))
    panel.will("judy", "judge", {"same": [[1, 2]]})
    assert panel.review().outcome == "changes_requested"


@pytest.mark.parametrize(
    "reply",
    [
        f"{json.dumps(finds(finding()))}\nFinal answer: {json.dumps(finds())}",
        finds({}, finding(), "and one more", 7),
        finds(finding()) | {"error": "I ran out of time."},
    ],
)
def test_nothing_else_in_a_reply_erases_a_finding(panel, reply):
    panel.will("ann", "review", reply)
    review = panel.review()
    assert (review.outcome, len(review.findings), len(review.turns)) == ("changes_requested", 1, 2)


def test_an_answer_that_cannot_be_read_is_asked_for_once_more(room, panel):
    panel.will("ann", "review", PROSE, finds(finding()))
    review = panel.review()
    assert (review.outcome, panel.causes[2:]) == ("changes_requested", ["ann review"])
    assert room.prompts[2].startswith(room.prompts[0])
    assert PROSE in room.prompts[2]


@pytest.mark.parametrize("second", [PROSE, "", AgentError("Down."), finds() | {"error": "No."}])
def test_if_it_still_cannot_the_other_reviewers_consent_is_not_enough(panel, second):
    panel.will("ann", "review", PROSE, second)
    review = panel.review()
    assert (review.outcome, len(review.turns), PROSE in said(review)) == ("unreviewed", 3, True)


def test_an_entry_that_is_no_finding_may_be_an_objection(panel):
    panel.will("ann", "review", finds(finding(severity="low"), PROSE))
    assert panel.review().outcome == "unreviewed"


def test_the_second_answer_cannot_take_back_what_was_read_of_the_first(panel):
    panel.will("ann", "review", json.dumps(finds(finding(), finding(title="More")))[:-30], finds())
    assert panel.review().outcome == "changes_requested"


def test_a_limit_that_stops_the_second_asking_loses_no_first_answer(room, panel):
    room.limit(daily_turns=2)
    panel.will("ann", "review", PROSE)
    panel.will("bob", "review", finds(finding()))
    review = panel.review()
    assert (review.outcome, len(review.findings), PROSE in said(review)) == ("unreviewed", 1, True)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (finds() | {"error": "The diff is cut."}, "could not review: The diff is cut."),
        (" ", "empty"),
    ],
)
def test_a_reviewer_that_could_not_review_approves_nothing_and_vetoes_nothing(panel, reply, words):
    panel.will("ann", "review", reply)
    alone, both = panel.review(panel=("ann",)), panel.review()
    assert (alone.outcome, both.outcome, len(both.turns)) == ("unreviewed", "approved", 2)
    assert words in said(both)


def test_words_outside_the_json_are_shown(panel):
    panel.will("ann", "review", f'```json\n{json.dumps(finds())}\n```\nI could not open "tax.py".')
    assert panel.review().warnings == ['ann also wrote: I could not open "tax.py".']


@pytest.mark.parametrize("is_by_turn", [True, False])
def test_the_agent_that_wrote_a_change_cannot_approve_it_alone(panel, is_by_turn):
    panel.will("fred", "message", panel.edits("return 1", "return 2"))
    panel.room.send("fred", "Change it.")
    panel.room.run_for(seconds=2)
    target = Target(selection=Selection((1,))) if is_by_turn else Target()
    alone = panel.review(target, panel=("fred", "fred"))
    assert (alone.outcome, "cannot approve it alone" in said(alone)) == ("unreviewed", True)
    panel.will("ann", "review", AgentError("Down."))
    assert panel.review(target, panel=("fred", "ann")).outcome == "unreviewed"
    assert panel.review(target, panel=("fred", "bob")).outcome == "approved"
    only(panel.room, panel, "fred")
    assert panel.review(target).outcome == "approved"


def test_an_agent_cannot_accept_its_own_refutation(room, panel):
    only(room, panel, "fred")
    panel.will("fred", "review", finds(finding()), AGREES)
    panel.will("fred", "fix", REFUTES)
    review = panel.review(fix="fred", rounds=1)
    assert (review.outcome, panel.causes) == ("changes_requested", ["fred review", "fred fix"])
    panel.checkout.write({"more.py": "x = 1\n"})
    assert panel.review().outcome == "changes_requested"


@pytest.mark.parametrize("names", [("fred",), ("fred", "ann")])
def test_the_fix_of_a_reviewer_is_read_by_another_agent(panel, names):
    panel.will("fred", "review", finds(finding()))
    panel.will("fred", "fix", panel.edits("[1:]", ""))
    review = panel.review(panel=names, fix="fred")
    assert (review.outcome, panel.causes[-2:]) == ("approved", ["fred fix", "ann recheck"])


@pytest.mark.parametrize("objection", [PROSE, {"still_open": [7]}, AGREES | finds(finding())])
def test_a_recheck_that_may_hold_an_objection_closes_nothing(panel, objection):
    for name in ("ann", "bob"):
        panel.will(name, "review", finds(finding()))
    panel.will("judy", "judge", {"same": [[1, 2]]})
    panel.will("fred", "fix", panel.edits("return 1", "return 2"))
    panel.will("bob", "recheck", objection)
    assert [each.state for each in panel.review(fix="fred", rounds=1).findings] == ["open"]


def test_a_caller_that_a_fix_broke_blocks_and_buys_no_round_unless_a_human_asks(panel):
    caller = finding(file="other.py", quote="import cart", title="It breaks the caller")
    panel.will("ann", "review", finds(finding()))
    panel.will("fred", "fix", panel.edits("[1:]", ""), panel.edits("return 1", "return 2"))
    panel.will("ann", "recheck", AGREES | finds(caller), AGREES)
    review = panel.review(fix="fred", rounds=9)
    assert (review.outcome, review.rounds) == ("changes_requested", 1)
    assert panel.run(lambda reviews: reviews.fix(1, "fred")).outcome == "approved"


def test_an_edit_that_you_make_while_a_reviewer_reads_does_not_make_it_an_author(panel):
    panel.will("fred", "review", panel.edits("return 1", "return 2", finds()))
    panel.review(panel=("fred",))
    assert panel.review(panel=("fred",)).outcome == "approved"


def test_a_rejection_is_not_taken_back_by_an_empty_list(panel):
    panel.will("ann", "review", f"The patch is incorrect. {PROSE}", finds())
    assert panel.review().outcome == "unreviewed"


def test_nor_by_a_reviewer_that_is_down_the_next_time(panel):
    panel.will("ann", "review", PROSE, PROSE, AgentError("Down."), finds())
    assert [panel.review().outcome for _ in range(3)] == ["unreviewed", "unreviewed", "approved"]
