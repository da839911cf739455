import pytest

from agentroom.engine.conversation.control_words import spoken, spoken_so_far

SILENT = [
    "",
    " \n",
    "NO_REPLY",
    "  NO_REPLY.\n",
    "**NO_REPLY**",
    "__NO_REPLY__",
    '"NO_REPLY"',
    "“NO_REPLY”",
    "`NO_REPLY`",
    "```\nNO_REPLY\n```",
    "NO\\_REPLY",
    "NO_REPLY NO_REPLY",
    "NO_REPLYNO_REPLY",
    "NO_REPLY, NO_REPLY",
    "**NO_REPLY**\n\n'NO_REPLY'",
]


@pytest.mark.parametrize("reply", SILENT)
def test_silence_delivers_nothing(reply):
    assert spoken(reply) == ""


@pytest.mark.parametrize("reply", SILENT)
def test_silence_never_shows_half_streamed(reply):
    assert {spoken_so_far(reply[:length]) for length in range(len(reply) + 1)} == {""}


@pytest.mark.parametrize(
    ("reply", "delivered"),
    [
        ("NO_REPLY\n\nWait, there is a bug.", "Wait, there is a bug."),
        ("**NO_REPLY** **But** look.", "**But** look."),
        ("NO_REPLY NO_REPLY: @bob look", "@bob look"),
        ("NO_REPLY_ADDRESS is unset", "NO_REPLY_ADDRESS is unset"),
        ("I would say NO_REPLY", "I would say NO_REPLY"),
        ("NO", "NO"),
        ("...", "..."),
        ("\n\n    indented()\n", "    indented()"),
    ],
)
def test_real_text_is_delivered(reply, delivered):
    assert spoken(reply) == delivered


def test_text_shows_as_soon_as_it_cannot_be_silence():
    assert [spoken_so_far(text) for text in ("NO", "NOT", "NO_REPLY Wa")] == ["", "NOT", "Wa"]


@pytest.mark.parametrize(
    "ending", ["\nNO_REPLY", "\n\n**NO_REPLY**.\n", " NO_REPLY", " (NO\\_REPLY)"]
)
def test_a_sentence_and_then_no_reply_wakes_no_bot_and_never_shows_the_token(room, ending):
    room.add_agent("ann", "@bob Well?")
    room.add_agent("bob", f"@ann Nothing to add.{ending}")
    room.send("ann")
    room.run_for(seconds=9)
    assert (room.routes[2:], room.messages[-1].body) == (["bob → user"], "@ann Nothing to add.")


def test_a_last_line_that_may_become_the_token_does_not_show():
    assert spoken_so_far("Nothing to add.\nNO_RE") == "Nothing to add."


def test_silence_is_offered_to_answer_a_bot_or_a_gate_and_not_a_human(room):
    room.add_agent("ann", "NO_REPLY")
    room.add_gate("g", agent="ann")
    room.send("ann")
    room.send("ann", sender="ci")
    room.run_for(seconds=9)
    room.force("g")
    room.run_for(seconds=9)
    assert ["NO_REPLY" in prompt for prompt in room.prompts] == [False, True, True]
    assert room.messages[0].had_no_reply
