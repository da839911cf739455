"""Hypothesis strategies for input that is almost valid, which gets further into a parser."""

import copy

from hypothesis import strategies as st

from agentroom.engine.values.text import defused

any_text = st.text(st.characters(exclude_categories=[]))
# Left to itself, hypothesis favours the start of a long input.
_evenly = st.randoms(use_true_random=True)

_ODD_VALUES = [
    *(None, True, False, 0, -1, 0.5, 401, 429, 10**30, 1e308, float("nan"), float("inf")),
    *("", " ", "0", "\0", "\ud800", "\x1b[2J", "…", "x" * 5000),
    *([], {}, [[]], [None], [{}], ["x"], {"type": None}, {"\ud800": "\ud800"}),
]


@st.composite
def made_of(draw, *pieces):
    """Text of a grammar's own pieces in any order, at times with any other character in it."""
    parts = draw(st.lists(st.sampled_from(pieces), max_size=20))
    stranger = draw(st.just("") | st.characters(exclude_categories=[]))
    parts.insert(draw(st.integers(0, len(parts))), stranger)
    return "".join(parts)


@st.composite
def mutated(draw, valid):
    """The JSON value with parts, at any depth, removed, wrapped, copied or of another type."""
    root, chance = [copy.deepcopy(valid)], draw(_evenly)
    for _ in range(chance.randint(1, 3 + len(list(_places(root))) // 10)):
        (holder, key), (source, source_key) = chance.choices(list(_places(root)), k=2)
        others = [*chance.choices(_ODD_VALUES, k=3), [holder[key]], source[source_key]]
        holder[key] = copy.deepcopy(chance.choice(others))
        if holder is not root and chance.random() < 0.15:
            del holder[key]
    return root[0]


def with_each_part_replaced(valid):
    """Every part in turn, by a value of each type: few enough to need no sampling."""
    root = [copy.deepcopy(valid)]
    for holder, key in list(_places(root)):
        kept = holder[key]
        for holder[key] in (None, True, -1, 10**30, float("nan"), "", "\ud800", [[]], {"": {}}):
            yield root[0]
        holder[key] = kept


@st.composite
def damaged(draw, text):
    """The text or bytes as they are, or with a stretch cut out or repeated."""
    start, end = draw(_evenly).choices(range(len(text) + 1), k=2)
    return draw(st.sampled_from([text, text, text[:start] + text[end:]]))


def is_harmless(text):
    """To a terminal."""
    return defused(text) == text


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
