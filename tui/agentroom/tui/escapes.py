"""Keeps an `esc` that another key follows at once.

Textual reads the two as one key, or as the second alone, so that `esc` `enter` would send a draft.
"""

import re
from collections.abc import Iterable

from textual import events
from textual._xterm_parser import XTermParser
from textual.message import Message

# Not what begins a sequence, nor the `b` and `f` with which alt moves by a word.
_PLAIN_KEY = r"(?![][OP_bf])[\r -~]"
_ESC_AS_A_KEY = "\x1b[27u"


class AltOrEsc(events.Key):
    """A terminal sends the same for alt with a key as for `esc` and then that key."""

    def __init__(self, character: str) -> None:
        (then,) = XTermParser().feed(character)
        assert isinstance(then, events.Key)
        name = then.key if character.isspace() else character.lower()
        super().__init__(f"alt+{'shift+' * character.isupper()}{name}", None)
        self.apart = events.Key("escape", None), then


class EscapeParser(XTermParser):
    _holds_an_escape = False

    def feed(self, data: str) -> Iterable[Message]:
        # One that came apart from the key, or before another escape, was no alt.
        if self._holds_an_escape and re.match(f"\x1b?{_PLAIN_KEY}", data):
            data = _ESC_AS_A_KEY[1:] + data
        data = re.sub(f"\x1b(?=\x1b{_PLAIN_KEY})", _ESC_AS_A_KEY, data)
        self._holds_an_escape = data.endswith("\x1b")
        if not data:
            yield from super().feed(data)
        for place, part in enumerate(re.split(f"\x1b({_PLAIN_KEY})", data)):
            if part:
                yield from [AltOrEsc(part)] if place % 2 else super().feed(part)

    def tick(self) -> Iterable[Message]:
        for overdue in super().tick():
            self._holds_an_escape = False
            yield overdue
