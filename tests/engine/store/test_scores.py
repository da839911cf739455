import pytest

from agentroom.engine.review import controls
from agentroom.engine.store import attempts, scores
from agentroom.engine.values.scores import Score, author_table, reviewer_table
from tests.support.records import record
from tests.support.reviews import finding, finds


def score_of(room, agent):
    return next(each for each in room.store.read(scores.of_agents) if each.agent == agent)


@pytest.mark.parametrize(
    ("story", "tried", "ready_first_try", "merged"),
    [
        ("first review ready merged", 1, 1, 1),
        ("first carry_on review ready reply review ready discarded", 1, 1, 0),
        ("first nudge review ready merged", 1, 0, 1),
        ("first review fix recheck ready", 1, 0, 0),
        ("first needs_input reply review ready", 1, 0, 0),
        ("first needs_look merged", 1, 0, 1),
        ("first nudge gave_way", 1, 0, 0),
        # It still runs, it was stopped, and it waits for an answer.
        ("first nudge", 0, 0, 0),
        ("first discarded", 0, 0, 0),
        ("first needs_input", 0, 0, 0),
        # As an upgrade enters them.
        ("child review merged", 1, 1, 1),
        ("child child review merged", 1, 0, 1),
    ],
)
def test_what_an_attempt_counts_for(room, story, tried, ready_first_try, merged):
    room.store.write(record, 1, "ann", story)
    assert score_of(room, "ann")[1:4] == (tried, ready_first_try, merged)


def test_a_second_attempt_at_one_todo_is_no_first_try(room):
    room.store.write(record, 1, "ann", "first gave_way")
    room.store.write(record, 1, "ann", "first ready")
    assert score_of(room, "ann")[1:4] == (1, 0, 0)


def test_a_merged_todo_also_bears_the_cost_of_those_that_were_not(room):
    for todo, story in enumerate(["first review ready merged", "first nudge failed", "first"]):
        room.store.write(record, todo, "ann", story, 0.5)
    assert author_table([score_of(room, "ann")])[1][1].split() == ["2", "1", "1", "about", "$2.50"]
    room.store.write(record, 9, "ann", "first ready merged", None)
    assert author_table([score_of(room, "ann")])[1][1].endswith("at least $1.25")


def test_there_is_no_rate_of_fewer_than_five():
    few, enough = (Score("ann", n, 2, has_reviewed=True, raised=n, fixed=1) for n in (4, 5))
    assert "%" not in str([author_table([few]), reviewer_table([few])])
    assert "2 (40%)" in author_table([enough])[1][1]
    assert "1 (20%)" in reviewer_table([enough])[1][1]


def test_a_carried_finding_counts_once_for_who_raised_it_in_its_last_state(room, panel):
    other = finding(line=6, quote="return 1", title="A magic number hides here")
    panel.will("ann", "review", finds(finding(), other), finds())
    attempt = room.store.write(record, 1, "fred", "first")
    first = panel.review()
    panel.checkout.write({"cart.py": panel.checkout.text("cart.py").replace("[1:]", "[:]")})
    second = panel.review(panel=("bob",))
    declined = room.store.write(controls.decline, first.id, 2)

    def enter(tx, review):
        name = tx.value("SELECT name FROM attempts WHERE id = ?", attempt)
        attempts.note_review(tx, review._replace(run=1, child=name))

    for review in (first, second, declined):
        room.store.write(enter, review)
    assert score_of(room, "ann")[-4:] == (2, 1, 0, 1)
    assert score_of(room, "bob")[-4:] == (0, 0, 0, 0)
