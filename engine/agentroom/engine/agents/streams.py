"""Reads what vendors stream: lines, server-sent events, and JSON whose shape may change."""

import codecs
import json
import re
from collections.abc import Mapping

from agentroom.engine.values.turns import ModelCall

# Not str.splitlines, which also splits at U+2028 and U+0085, and so cuts a line of JSON in two.
_LINE_END = re.compile(r"\r\n|\r|\n")

_LARGEST_FIGURE = 1e14


class LineSplitter:
    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._after_return = False

    def feed(self, text: str) -> list[str]:
        """Returns the lines that this text completes."""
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
        """Returns the last line, if nothing ended it."""
        rest = "".join(self._pieces)
        self._pieces.clear()
        return [rest] if rest else []


class EventStream:
    """Bytes in; the data of each complete event out."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._lines = LineSplitter()
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> list[str]:
        return self._events(self._lines.feed(self._decoder.decode(chunk)))

    def finish(self) -> list[str]:
        """Returns the last event, even if the server has left out the blank line after it."""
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


class Json:
    def __init__(self, value: object = None) -> None:
        self.value = value

    @classmethod
    def parse(cls, text: str) -> "Json":
        try:
            return cls(json.loads(text))
        except (ValueError, RecursionError):
            return cls()

    def __getitem__(self, key: str | int) -> "Json":
        if isinstance(self.value, dict):
            return Json(self.value.get(key))
        if isinstance(self.value, list) and isinstance(key, int) and key < len(self.value):
            return Json(self.value[key])
        return Json()

    def __bool__(self) -> bool:
        return bool(self.value)

    @property
    def items(self) -> list["Json"]:
        return [Json(item) for item in self.value] if isinstance(self.value, list) else []

    @property
    def values(self) -> list["Json"]:
        return [item for _, item in self.pairs]

    @property
    def pairs(self) -> list[tuple[str, "Json"]]:
        return [(key, self[key]) for key in self.value] if isinstance(self.value, dict) else []

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def number(self) -> float | None:
        """None unless it is a figure that could be a count, a price or a time."""
        value = self.value
        if isinstance(value, int | float) and not isinstance(value, bool):
            return value if 0 <= value < _LARGEST_FIGURE else None
        return None

    @property
    def count(self) -> int | None:
        return None if self.number is None else int(self.number)


def total(*counts: Json) -> int | None:
    """Returns the sum of the counts that are known, or None if none is."""
    known = [count.count for count in counts if count.count is not None]
    return sum(known) if known else None


def most_used(tokens_of_model: Mapping[str, Json]) -> str | None:
    return max(tokens_of_model, key=lambda name: tokens_of_model[name].count or 0, default=None)


def anthropic_call(message: Json, usage: Json) -> ModelCall:
    """Reads a call's usage. Anthropic's `input_tokens` leaves out the tokens of the cache."""
    keys = "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
    fresh, cached, kept = (usage[key].count or 0 for key in keys)
    written = usage["output_tokens"].count or 0
    call = ModelCall(
        message["id"].text, message["model"].text, fresh + cached + kept, written, cached, kept
    )
    for_an_hour = usage["cache_creation"]["ephemeral_1h_input_tokens"].count or 0
    return call._replace(cache_write_1h_tokens=for_an_hour)
