import pytest

from agentroom.engine.conversation.reasoning import without_reasoning
from tests.support import manners


@pytest.mark.parametrize("manner", manners.REASONING)
def test_reasoning_is_not_delivered_and_routes_nothing(room, manner):
    room.add_agent("ann", manner("It is safe."))
    room.add_agent("bob")
    room.send("ann")
    room.run_for(seconds=9)
    assert (room.routes[1:], room.messages[-1].body) == (["ann → user"], "It is safe.")


def test_reasoning_alone_is_a_failure(room):
    room.add_agent("ann", "<think>So the answer would be")
    room.send("ann")
    room.run_for(seconds=9)
    assert "only reasoning" in room.drops[0].drop.detail


@pytest.mark.parametrize(
    "text",
    [
        "Strip the </think> tag first.",
        "It ends at `</think>`, always.",
        "It ends with </think>",
        "Wrap it in <think> and\n</think>\ntags.",
        "Like so:\n```\n<think>hm</think>\n```",
        '{"quote": "</think>"}',
    ],
)
def test_a_tag_that_is_talked_of_stays(text):
    assert without_reasoning(text) == text
