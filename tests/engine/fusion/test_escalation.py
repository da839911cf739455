import json

import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.fusion.summary import caveats
from agentroom.engine.values.errors import UsageError
from tests.support.panels import ANSWERS, agreement_on, answers_in, report_on


def causes(room):
    return " ".join(turn.cause for turn in room.turns)


def test_where_two_agree_the_first_ones_answer_stands_after_three_turns(room):
    room.add_panel(judge=lambda request, _: agreement_on(request.prompt))
    fusion = room.fuse(escalates=True)
    assert (fusion.answer, causes(room)) == (ANSWERS["ann"], "panel panel judge")
    assert list(caveats(fusion)) == [
        "Two agreed, ann and bob, so this is the answer of ann itself."
    ]


def test_a_contradiction_brings_in_the_rest_the_judge_again_and_the_synthesizer(room):
    sides = [{"by": ["A"], "claim": "It is."}]
    dispute = json.dumps(
        {"agreements": [], "contradictions": [{"topic": "Is it?", "sides": sides}]}
    )
    room.add_panel(lambda r, _: report_on(r.prompt) if len(answers_in(r.prompt)) == 3 else dispute)
    fusion = room.fuse(escalates=True)
    assert (fusion.answer, causes(room)) == ("Go ahead.", "panel panel judge panel judge synthesis")
    assert fusion.report.contradictions[0].topic == "Does it lock?"


def test_a_judge_that_fails_is_no_agreement(room):
    room.add_panel(judge=AgentError("Down."))
    assert (room.fuse(escalates=True).answer, room.turn_count) == ("Go ahead.", 6)


def test_one_answer_alone_is_no_agreement(room):
    room.add_panel(judge=lambda request, _: agreement_on(request.prompt))
    room.add_agent("bob", AgentError("Down."))
    room.fuse(escalates=True)
    assert causes(room) == "panel panel panel judge synthesis"


def test_it_gives_no_verdict(room):
    room.add_panel()
    with pytest.raises(UsageError, match="--escalate"):
        room.fuse(escalates=True, wants_verdict=True)
