"""Splits a stream of text into lines of any length."""

import re

# Not str.splitlines, which also splits at U+2028 and U+0085, and so cuts a line of JSON in two.
_LINE_END = re.compile(r"\r\n|\r|\n")


class LineSplitter:
    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._after_return = False

    def feed(self, text: str) -> list[str]:
        """The lines that this text completes."""
        if not text:
            return []
        if self._after_return:
            text = text.removeprefix("\n")
        self._after_return = text.endswith("\r")
        *lines, rest = _LINE_END.split(text)
        if lines:
            lines[0] = "".join([*self._pieces, lines[0]])
            self._pieces.clear()
        self._pieces.append(rest)
        return lines

    def finish(self) -> list[str]:
        """The last line, if nothing ended it."""
        rest = "".join(self._pieces)
        self._pieces.clear()
        return [rest] if rest else []
