"""Server-sent events, as far as model APIs use them."""

import codecs

from agentroom.engine.agents.lines import LineSplitter


class EventStream:
    """Bytes in; the data of each complete event out."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._lines = LineSplitter()
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> list[str]:
        return self._events(self._lines.feed(self._decoder.decode(chunk)))

    def finish(self) -> list[str]:
        """Some servers leave out the blank line after their last event."""
        return self._events([*self._lines.finish(), ""])

    def _events(self, lines: list[str]) -> list[str]:
        events = []
        for line in lines:
            if line.startswith("data:"):
                self._data.append(line[5:].removeprefix(" "))
            elif not line and self._data:
                events.append("\n".join(self._data))
                self._data.clear()
        return events
