from itertools import pairwise

from hypothesis import example, given
from hypothesis import strategies as st

from agentroom.engine.agents.streams import EventStream

STREAM = (
    "\ufeff: comment\r\n\r\nevent: x\r\ndata: a\u2028b\x85c 日本\r\n\r\n"
    "data:one\r\ndata: two\r\rdata: last"
).encode()


@given(st.sets(st.integers(0, len(STREAM))))
@example(set(range(len(STREAM))))
def test_events_are_the_same_wherever_the_bytes_are_split(cuts):
    edges = [0, *sorted(cuts), len(STREAM)]
    stream = EventStream()
    events = [e for start, end in pairwise(edges) for e in stream.feed(STREAM[start:end])]
    assert events + stream.finish() == ["a\u2028b\x85c 日本", "one\ntwo", "last"]
