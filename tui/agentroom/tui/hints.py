"""Keys in words, as the running app has them mapped."""

import re
from typing import NamedTuple

from agentroom.tui.keys import KEYS, Keymap
from agentroom.tui.textual_patches import running_app

_LABELS = {key.action: key.label for key in reversed(KEYS)}
# What a command's message advises, where a key would do.
_ADVICE = {
    r"Release it with: agentroom resume \S+": "Select it in the Room view, and press {pause}.",
    r"Release it with: agentroom resume": "Press {pause_room} to resume it.",
    r"Start another with: agentroom gate run \S+ --force": "Press {force} to start another.",
    r"Nothing was changed. Hand it back with: .* todo mend \d+": "{hand_back} hands it back.",
    r"See: agentroom status": "See the Room view.",
}


class Hint(NamedTuple):
    key: str
    label: str
    # What a click on it does.
    action: str = ""


def keymap() -> Keymap:
    return getattr(running_app(), "keys", None) or Keymap()


def key_of(action: str) -> str:
    """One that has no key is still in the list of commands."""
    return next(iter(keymap().shown(action)), f":{action}")


def hint(action: str, label: str | None = None) -> Hint:
    return Hint(key_of(action), label or _LABELS[action], action)


def scrolling() -> Hint:
    return Hint(key_of("up") + key_of("down"), "scroll")


def with_keys(text: str) -> str:
    """Fills in each {action}."""
    return re.sub(r"\{(\w+)\}", lambda found: key_of(found[1]), text)


def advice_in_keys(text: str) -> str:
    for command, keys in _ADVICE.items():
        text = re.sub(command, with_keys(keys).replace("\\", r"\\"), text)
    return text
