"""The one table of keys. It feeds the bindings, the key bar and the help."""

from enum import Enum
from typing import NamedTuple

from textual.binding import Binding, BindingType


class Place(Enum):
    ANYWHERE = "In any view"
    ROOM = "In the Room view"
    DROPS = "In the Drops view"
    GATES = "In the Gates view"
    FUSION = "In the Fusion view"
    BRANCHES = "In the Branches view"
    LIST = "In a list or a text"
    COMPOSER = "While writing"
    FORM = "In a dialog that takes a text"


class Key(NamedTuple):
    place: Place
    action: str
    # As Textual names them. The first is the one that the key bar shows.
    keys: str
    label: str
    help: str

    @property
    def id(self) -> str:
        return self.action.rpartition(".")[2]

    @property
    def shown(self) -> list[str]:
        return [_SHOWN_AS.get(key, key) for key in self.keys.split(",")]


_SHOWN_AS = {
    "question_mark": "?",
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
}

KEYS = (
    Key(Place.ANYWHERE, "app.show_room", "escape,1", "back", "the Room view"),
    Key(Place.ANYWHERE, "app.show_drops", "d,2", "drops", "the Drops view"),
    Key(Place.ANYWHERE, "app.show_gates", "3", "gates", "the Gates view"),
    Key(Place.ANYWHERE, "app.show_fusion", "4", "fusion", "the Fusion view"),
    Key(Place.ANYWHERE, "app.show_branches", "5", "branches", "the Branches view"),
    Key(Place.ANYWHERE, "app.show_ledger", "6", "ledger", "the Ledger view"),
    Key(Place.ANYWHERE, "next_pane", "tab", "pane", "go to the next pane"),
    Key(Place.ANYWHERE, "open", "enter", "open", "read the selected item whole"),
    Key(Place.ANYWHERE, "app.write", "m", "message", "write a message, in a new thread"),
    Key(Place.ANYWHERE, "ask_panel", "a", "ask panel", "ask the panel, about a task or a message"),
    Key(Place.ANYWHERE, "orchestrate", "o", "orchestrate", "give a coordinator a goal"),
    Key(Place.ANYWHERE, "pause_room", "P", "pause room", "pause or resume the whole room"),
    Key(Place.ANYWHERE, "switch_nudging", "n", "nudge", "switch nudging on or off for the room"),
    Key(Place.ANYWHERE, "trust", "T", "trust", "read a config that has changed, and trust it"),
    Key(Place.ANYWHERE, "help", "question_mark", "help", "this help"),
    Key(Place.ANYWHERE, "app.quit", "q,ctrl+c", "quit", "quit; asks first while turns run"),
    Key(Place.ROOM, "reply", "r", "reply", "reply to the selected message, or resend a drop"),
    Key(Place.ROOM, "pause", "p", "pause", "pause or resume the selected agent"),
    Key(Place.ROOM, "stop", "x", "stop", "stop the selected agent's task, after asking"),
    Key(Place.ROOM, "force", "f", "force gate", "run the selected gate's session now"),
    Key(Place.DROPS, "resend", "r", "resend", "send the selected drop anew"),
    Key(Place.GATES, "force", "f", "force gate", "run the selected gate's session now"),
    Key(Place.GATES, "block", "b", "block", "block the selected gate for a while"),
    Key(Place.GATES, "unblock", "u", "unblock", "end its block"),
    Key(Place.GATES, "only_runs", "s", "hide skips", "hide or show the skips"),
    Key(Place.FUSION, "turn_page(1)", "right,l", "next", "the next seat's own answer"),
    Key(Place.FUSION, "turn_page(-1)", "left,h", "previous", "the one before, or the report"),
    Key(Place.FUSION, "agreement", "w", "who agrees", "how often each pair of agents has agreed"),
    Key(Place.FUSION, "stop_fusion", "x", "stop", "stop the selected fusion, after asking"),
    Key(Place.BRANCHES, "switch_page", "right,left,l,h", "diff", "the diff, or the report"),
    Key(Place.BRANCHES, "approve", "y", "approve", "approve the plan"),
    Key(Place.BRANCHES, "edit_plan", "e", "edit", "edit the plan, and approve that"),
    Key(Place.BRANCHES, "steer", "s", "steer", "steer the selected child, or resume the run"),
    Key(Place.BRANCHES, "stop_run", "x", "stop", "stop the selected child or run, after asking"),
    Key(Place.BRANCHES, "merge", "M", "merge", "merge the selected child or run, after asking"),
    Key(Place.BRANCHES, "discard", "D", "discard", "discard the run, after asking"),
    Key(Place.LIST, "up", "up,k", "up", "go up"),
    Key(Place.LIST, "down", "down,j", "down", "go down"),
    Key(Place.LIST, "previous_page", "pageup", "page up", "go up a page"),
    Key(Place.LIST, "next_page", "pagedown", "page down", "go down a page"),
    Key(Place.LIST, "first", "g,home", "first", "go to the start"),
    Key(Place.LIST, "last", "G,end", "last", "go to the end; the inbox then follows"),
    Key(Place.COMPOSER, "screen.send", "enter", "send", "send"),
    Key(Place.COMPOSER, "new_line", "ctrl+j,shift+enter", "new line", "start a new line"),
    Key(Place.COMPOSER, "complete", "tab", "complete", "complete an @name"),
    Key(Place.COMPOSER, "switch_thread", "ctrl+t", "thread", "continue the thread, or start one"),
    Key(Place.COMPOSER, "screen.put_down", "escape", "leave", "leave, and keep the draft"),
    Key(Place.FORM, "submit", "enter", "send", "go ahead"),
    Key(
        Place.FORM,
        "switch",
        "ctrl+t",
        "message",
        "put the selected message before the panel, or not",
    ),
    Key(Place.FORM, "leave", "escape", "leave", "leave, and keep the draft"),
)

Hint = tuple[str, str]


def bindings(place: Place, only: str | None = None) -> list[BindingType]:
    """With priority, each key is acted on before the next is read, however fast they come."""
    return [
        Binding(key.keys, key.action, key.label, priority=True, id=key.id)
        for key in KEYS
        if key.place is place and only in (None, key.id)
    ]


def hint(key_id: str, label: str | None = None) -> Hint:
    key = next(key for key in KEYS if key.id == key_id)
    return key.shown[0], label or key.label
