"""Keeps a paste whole.

Textual reads what follows an escape character in a paste as key presses. In a coloured log one of
those can be enter, which would send half a message and run the rest as commands.
"""

from collections.abc import Iterable

from textual import events
from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START
from textual.drivers import linux_driver
from textual.message import Message

from agentroom.tui.escapes import EscapeParser


class WholePasteParser(EscapeParser):
    _pasted: str | None = None

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
        while data:
            if self._pasted is None:
                keys, started, data = data.partition(BRACKETED_PASTE_START)
                yield from super().feed(keys) if keys else ()
                self._pasted = "" if started else None
            else:
                text, ended, data = (self._pasted + data).partition(BRACKETED_PASTE_END)
                self._pasted = None if ended else text
                if ended:
                    yield events.Paste(text)


def keep_pastes_whole() -> None:
    # The driver offers no other way to choose its parser.
    vars(linux_driver)["XTermParser"] = WholePasteParser
