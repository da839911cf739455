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
