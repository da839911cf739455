"""Values that are stored as JSON. Each field has a stored name, apart from its Python name."""

import json
from collections.abc import Callable, Collection
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Field(NamedTuple):
    """Converts an attribute that JSON cannot hold as it is. None is always stored as it is."""

    attribute: str
    to_json: Callable[[Any], Any] = lambda value: value
    from_json: Callable[[Any], Any] = lambda value: value


class Record(Generic[T]):
    """How a named tuple is stored. Each keyword is a stored name, and its value the attribute.

    A stored name never changes. A name that an older record lacks leaves its attribute at the
    default.
    """

    def __init__(self, kind: type[T], unstored: Collection[str] = (), /, **fields: str | Field):
        self._kind = kind
        self._fields = {name: Field(f) if isinstance(f, str) else f for name, f in fields.items()}
        listed = {*unstored, *(field.attribute for field in self._fields.values())}
        if wrong := listed ^ set(vars(kind)["_fields"]):
            raise TypeError(f"The record of {kind.__name__} differs from it in: {sorted(wrong)}")

    def to_json(self, value: T) -> dict[str, Any]:
        return {
            name: _unless_none(field.to_json, getattr(value, field.attribute))
            for name, field in self._fields.items()
        }

    def from_json(self, stored: dict[str, Any], /, **unstored: Any) -> T:
        attributes = {
            field.attribute: _unless_none(field.from_json, stored[name])
            for name, field in self._fields.items()
            if name in stored
        }
        return self._kind(**attributes, **unstored)

    def dumps(self, value: T) -> str:
        return json.dumps(self.to_json(value))

    def loads(self, text: str, /, **unstored: Any) -> T:
        return self.from_json(json.loads(text), **unstored)

    def dump_all(self, values: Collection[T]) -> str:
        return json.dumps(list(map(self.to_json, values)))

    def load_all(self, text: str) -> tuple[T, ...]:
        return tuple(map(self.from_json, json.loads(text)))

    def at(self, attribute: str) -> Field:
        """Returns this record as a field of another."""
        return Field(attribute, self.to_json, self.from_json)

    def each_at(self, attribute: str) -> Field:
        return Field(
            attribute,
            lambda values: list(map(self.to_json, values)),
            lambda stored: tuple(map(self.from_json, stored)),
        )


def _unless_none(convert: Callable[[Any], Any], value: object) -> Any:
    return None if value is None else convert(value)
