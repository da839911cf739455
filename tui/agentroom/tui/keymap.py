"""The table of keys as the user's `[keys]` has changed it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from types import MappingProxyType

from agentroom.engine.config.readers import suggestion
from agentroom.engine.config.schema import Remap
from agentroom.engine.values.errors import ConfigError
from agentroom.engine.values.text import quoted
from agentroom.tui.keys import ALWAYS_QUITS, GIVE_WAY, KEYS, TOGETHER, Key, Place

_NAMED = (
    *("enter", "esc", "tab", "space", "backspace", "delete", "insert", "home", "end"),
    *("up", "down", "left", "right", "pageup", "pagedown", *(f"f{n}" for n in range(1, 13))),
)
_MODIFIERS = ("alt", "ctrl", "shift")
_OTHER_NAMES = {"escape": "esc", "return": "enter", "control": "ctrl", " ": "space"}
# A terminal sends the same for both.
_TWINS = {"ctrl+i": "tab", "ctrl+m": "enter", "ctrl+h": "backspace", "ctrl+[": "esc"}
_WAYS_OUT = ("submit", "leave", "close", "yes", "no")
_ARROWS = {"up": "↑", "down": "↓", "left": "←", "right": "→"}


class Keymap:
    def __init__(self, remaps: Mapping[str, Remap] = MappingProxyType({})) -> None:
        self._keys = {key.action: tuple(key.keys.split()) for key in KEYS}
        for action, remap in remaps.items():
            if action not in self._keys:
                raise ConfigError(
                    f"{remap.file}: keys: unknown action {quoted(action)}. "
                    + suggestion(action, self._keys)
                )
            try:
                self._keys[action] = tuple(dict.fromkeys(map(_spelled, remap.keys)))
            except ValueError as problem:
                raise ConfigError(f"{remap.file}: keys.{action}: {problem}") from None
        taken = {name for action in remaps for name in self._keys[action]}
        for action in set(GIVE_WAY) - set(remaps):
            self._keys[action] = tuple(name for name in self._keys[action] if name not in taken)
        for action, remap in remaps.items():
            if clash := self._clash(action):
                raise ConfigError(f"{remap.file}: keys.{action}: {clash}")

    def bound(self, name: str, places: Iterable[Place]) -> Key | None:
        return next((k for k in KEYS if name in self._keys[k.action] and k.place in places), None)

    def shown(self, action: str) -> list[str]:
        return [_ARROWS.get(name, name) for name in self._keys[action]]

    def _clash(self, action: str) -> str | None:
        places = {key.place for key in KEYS if key.action == action}
        beside = {place for group in TOGETHER if places & set(group) for place in group}
        if action in _WAYS_OUT and not self._keys[action]:
            return "a dialog cannot do without it. Give it a key."
        for name in self._keys[action]:
            if name == ALWAYS_QUITS and action != "quit":
                return f"{name} always quits. Choose another key."
            if Place.WRITING in places and (len(name) == 1 or name == "space"):
                return f'{quoted(name)} would be typed as text. Use a key such as "ctrl+s".'
            for other in KEYS:
                if (
                    other.action != action
                    and other.place in beside
                    and name in self._keys[other.action]
                ):
                    return (
                        f"{quoted(name)} is also the key of {other.action}. "
                        f"Give that another, or none: {other.action} = []"
                    )
        return None


def _spelled(text: str) -> str:
    """As the table spells it."""
    words = re.split(r"(?<=.)\+(?=.)", unicodedata.normalize("NFC", text.strip() or text))
    *modifiers, base = (_OTHER_NAMES.get(word.lower(), word) for word in words)
    modifiers = sorted({word.lower() for word in modifiers})
    is_character = len(base) == 1 and base.isprintable()
    base = base if is_character and not modifiers else base.lower()
    if not set(modifiers) <= set(_MODIFIERS) or not (is_character or base in _NAMED):
        raise ValueError(
            f'{quoted(text)} is no key. Give one character, or a name such as "enter", "f5" or '
            '"ctrl+r"; for several, a list.'
        )
    if modifiers == ["shift"] and is_character:
        return base.upper()
    name = "+".join([*modifiers, base])
    return _TWINS.get(name, name)
