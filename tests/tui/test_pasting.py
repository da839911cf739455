import pytest
from textual import events

from agentroom.tui.pasting import WholePasteParser

LOG = "\x1b[31mFAILED\x1b[0m\rq"
TYPED = f"m\x1b[200~{LOG}\x1b[201~\r"


@pytest.mark.parametrize("cut", range(7, len(TYPED)))
def test_a_coloured_log_is_one_paste_and_no_key(cut):
    parser = WholePasteParser()
    parsed = [*parser.feed(TYPED[:cut]), *parser.feed(TYPED[cut:])]
    assert [e.text if isinstance(e, events.Paste) else e.key for e in parsed] == ["m", LOG, "enter"]
