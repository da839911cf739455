import unicodedata

from hypothesis import example, given
from hypothesis import strategies as st

from agentroom.engine.values.text import defused, first_bytes, one_line, printable
from tests.support.samples import HOSTILE_TEXT

any_text = st.text(st.characters(exclude_categories=[]))


@given(any_text)
@example(HOSTILE_TEXT + "\ud800\x7f\x00")
def test_printable_text_holds_no_control_but_the_line_end(text):
    shown = printable(text).replace("\n", "")
    assert not [c for c in shown if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp")]
    assert "\u202e" not in shown


@given(any_text)
@example(HOSTILE_TEXT)
def test_defusing_keeps_each_character_in_its_place(text):
    assert len(defused(text)) == len(text)


def test_harmless_text_is_left_alone():
    text = "日本語 👩‍👩‍👧 مرحبا [bold] $(x)\n  next"
    assert printable(text) == text


def test_a_cut_line_says_so():
    assert one_line("one\n  two") == "one two"
    assert one_line("one two three", 8) == "one two…"


def test_a_cut_by_bytes_splits_no_character():
    assert first_bytes("日本語", 7) == "日本"
