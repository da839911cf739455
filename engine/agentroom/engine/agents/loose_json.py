"""Reads JSON whose shape a vendor may change: what is missing or of another type reads as empty."""

import json

_LARGEST_FIGURE = 1e14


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
        return [Json(item) for item in self.value.values()] if isinstance(self.value, dict) else []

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
    """The sum of the counts that are known; None if none is."""
    known = [count.count for count in counts if count.count is not None]
    return sum(known) if known else None
