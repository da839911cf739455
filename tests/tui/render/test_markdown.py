import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from rich.style import Style

from agentroom.tui.render import markdown
from agentroom.tui.render.palette import colourless_palette, palette_of_theme
from agentroom.tui.render.rows import paragraph_rows
from agentroom.tui.themes import Themes

PALETTE = palette_of_theme(Themes(None).chosen, [])


def rows(text, width=30, palette=PALETTE):
    paragraphs = markdown.rendered(text, ("", Style()), palette)
    return [line for each in paragraphs for line in paragraph_rows(each, width)]


def shown(text, **options):
    return "\n".join(line.text.rstrip() for line in rows(text, **options))


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("# Title\n\n\n**a** `b`\nnext", "Title\n\na b\nnext"),
        (
            "- one two three four five six seven\n  1. in",
            "• one two three four five six\n  seven\n  1. in",
        ),
        ("> said\n> so", "▎ said\n▎ so"),
        ("|a|語|\n|-|-|\n|long|x|", "a    │ 語\nlong │ x"),
        ("```rm -rf\nx\n```", " rm -rf\n x"),
        ("42.", "42."),
        ("* __init__.py a\\*b &lt; <b>", "• __init__.py a\\*b &lt; <b>"),
        ("* [safe](http://evil)", "• [safe](http://evil)"),
    ],
)
def test_markup_is_drawn_and_no_name_or_address_is_changed(text, lines):
    assert shown(text) == lines


def test_code_is_coloured_and_without_colour_keeps_its_marks():
    (line,) = rows("```py\nreturn 'a' # b\n```")
    inks = {segment.text: segment.style.color for segment in line}
    assert [inks["return"], inks["a"], inks["# b"]] == [
        ink.color for ink in (PALETTE.accent, PALETTE.good, PALETTE.muted)
    ]
    assert shown("run `x`", palette=colourless_palette()) == "run `x`"


PIECES = [
    "a",
    "語",
    " ",
    "\n",
    "\n\n",
    "*",
    "**",
    "_",
    "`",
    "```\n",
    "> ",
    "- ",
    "# ",
    "~~",
    "    ",
]


@given(st.lists(st.sampled_from([*PIECES, "> " * 30, "\x1b", "\t"]), max_size=30).map("".join))
@example("> " * 50 + "a")
def test_no_letter_is_ever_hidden(text):
    assert re.findall("[a語]", shown(text, width=200)) == re.findall("[a語]", text)
