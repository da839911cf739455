"""Keys in words, as the running app has them mapped."""

import re
from typing import NamedTuple

from agentroom.engine.values.errors import AgentroomError, Remedy
from agentroom.tui.keys import KEYS, Keymap
from agentroom.tui.textual_patches import running_app

_LABELS = {key.action: key.label for key in reversed(KEYS)}
_REMEDIES = {
    Remedy.RESUME_AGENT: "Select it in the Room view, and press {pause}.",
    Remedy.RESUME_ROOM: "Press {pause_room} to resume it.",
    Remedy.FORCE_GATE: "Press {force} to start another.",
    Remedy.MEND_TODO: "{hand_back} hands it back.",
    Remedy.SEE_STATUS: "See the Room view.",
}


class Hint(NamedTuple):
    key: str
    label: str
    # What a click on it does.
    action: str = ""


def keymap() -> Keymap:
    return getattr(running_app(), "keys", None) or Keymap()


def key_of(action: str) -> str:
    """Returns the action's key, or if it has none, its name in the list of commands."""
    return next(iter(keymap().shown(action)), f":{action}")


def hint(action: str, label: str | None = None) -> Hint:
    return Hint(key_of(action), label or _LABELS[action], action)


def scrolling() -> Hint:
    return Hint(key_of("up") + key_of("down"), "scroll")


def with_keys(text: str) -> str:
    """Fills in each {action}."""
    return re.sub(r"\{(\w+)\}", lambda found: key_of(found[1]), text)


def error_text(error: AgentroomError) -> str:
    """Words an error for the screen: where a key does what it advises, it names that key."""
    if error.advice and error.advice.remedy:
        return f"{error.problem} {with_keys(_REMEDIES[error.advice.remedy])}"
    return str(error)
