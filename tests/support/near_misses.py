"""Hypothesis strategies for input that is almost valid, which gets further into a parser."""

import copy

from hypothesis import strategies as st

from agentroom.engine.values.text import defused

any_text = st.text(st.characters(exclude_categories=[]))

_ODD_VALUES = [
    *(None, True, False, 0, -1, 0.5, 401, 429, 10**30, 1e308, float("nan"), float("inf")),
    *("", " ", "0", "\0", "\ud800", "\x1b[2J", "…", "x" * 5000),
    *([], {}, [[]], [None], [{}], ["x"], {"type": None}, {"\ud800": "\ud800"}),
]


def made_of(*pieces):
    """Text of a grammar's own pieces, in any order, with any character between."""
    piece = st.sampled_from(pieces)
    return st.lists(piece | piece | st.characters(exclude_categories=[]), max_size=20).map("".join)


@st.composite
def mutated(draw, valid):
    """The JSON value with parts, at any depth, removed, wrapped, copied or of another type."""
    root = [copy.deepcopy(valid)]
    for _ in range(draw(st.integers(1, 6))):
        places = list(_places(root))
        holder, key = places[draw(st.integers(0, len(places) - 1))]
        change = draw(st.sampled_from(["replace", "replace", "wrap", "copy", "remove"]))
        if change == "replace":
            holder[key] = copy.deepcopy(draw(st.sampled_from(_ODD_VALUES)))
        elif change == "wrap":
            holder[key] = [holder[key]]
        elif change == "copy":
            source, source_key = places[draw(st.integers(0, len(places) - 1))]
            holder[key] = copy.deepcopy(source[source_key])
        elif holder is not root:
            del holder[key]
    return root[0]


def with_each_part_replaced(valid):
    """Every part in turn, by a value of each type: few enough to need no sampling."""
    root = [copy.deepcopy(valid)]
    for holder, key in list(_places(root)):
        kept = holder[key]
        for holder[key] in (None, True, -1, 10**30, float("nan"), "\ud800", [[]], {"": {}}):
            yield root[0]
        holder[key] = kept


@st.composite
def damaged(draw, text):
    """The text or bytes as they are, or with a stretch cut out or repeated."""
    start, end = (draw(st.integers(0, len(text))) for _ in range(2))
    return draw(st.sampled_from([text, text, text[:start] + text[end:]]))


def is_harmless(text):
    """To a terminal."""
    return defused(text) == text


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
