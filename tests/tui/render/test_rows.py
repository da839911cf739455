from hypothesis import example, given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.style import Style

from agentroom.engine.values.text import printable
from agentroom.tui.render.rows import gauge, row, wrapped

INK = Style()
texts = st.text("ab 語🎉\n\t\x1b\u0301", max_size=60)


@given(texts, st.integers(2, 20))
@example("語語語 a b", 3)
def test_wrapping_fits_the_width_and_loses_nothing_but_spaces(text, width):
    lines = list(wrapped(text, width))
    assert max(map(cell_len, lines)) <= width
    assert "".join("".join(lines).split()) == "".join(printable(text).split())


@given(texts, texts, st.integers(1, 30))
def test_a_row_is_exactly_as_wide_as_asked(left, right, width):
    assert cell_len(row(width, [(left, INK)], [(right, INK)]).text) == width


def test_a_gauge_is_empty_or_full_only_when_it_truly_is():
    bars = ["".join(text for text, _ in gauge(used, 300, 4, INK, INK)) for used in (0, 1, 299, 300)]
    assert bars == ["░░░░", "█░░░", "███░", "████"]
