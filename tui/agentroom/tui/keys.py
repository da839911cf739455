"""The one table of keys, and the user's changes to it. It feeds the key bar, help and docs."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from enum import Enum
from types import MappingProxyType
from typing import NamedTuple

from agentroom.engine.config.readers import suggestion
from agentroom.engine.config.schema import Remap
from agentroom.engine.values.errors import ConfigError
from agentroom.engine.values.text import quoted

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


class Place(Enum):
    ANYWHERE = "In any view"
    ROOM = "In the Room view"
    DROPS = "In the Drops view"
    GATES = "In the Gates view"
    REVIEWS = "In the Reviews view"
    TODOS = "In the Todos view"
    LEDGER = "In the Ledger view"
    TEXT = "On a message or a text"
    LIST = "In a list or a text"
    WRITING = "While typing"
    READER = "In a text that is open"
    DIFF = "In the diff view"
    APPROVAL = "At a tool call that waits"
    QUESTION = "At a question"


# The action that shows each view. Two keep the names that they were released with.
SHOW_ACTIONS = {
    Place.ROOM: "show_room",
    Place.DROPS: "show_drops",
    Place.GATES: "show_gates",
    Place.REVIEWS: "show_fusion",
    Place.TODOS: "show_branches",
    Place.LEDGER: "show_ledger",
}
VIEW_PLACES = tuple(SHOW_ACTIONS)
IN_EVERY_VIEW = (Place.ANYWHERE, Place.TEXT, Place.LIST)
IN_A_READER = (Place.READER, Place.TEXT, Place.LIST)
IN_A_DIFF = (Place.DIFF, *IN_A_READER)
AT_A_QUESTION = (Place.QUESTION, Place.LIST)
AT_AN_APPROVAL = (Place.APPROVAL, Place.LIST)
WHILE_WRITING = (Place.WRITING,)
# The places whose keys are live at the same time.
TOGETHER = (
    *((view, *IN_EVERY_VIEW) for view in VIEW_PLACES),
    IN_A_DIFF,
    AT_A_QUESTION,
    AT_AN_APPROVAL,
    WHILE_WRITING,
)


class Key(NamedTuple):
    place: Place
    # Its name under [keys], which a release fixes. It runs the nearest method `action_NAME`.
    action: str
    # With spaces between. The key bar shows the first.
    keys: str
    label: str
    help: str


_TABLE = {
    Place.ANYWHERE: [
        ("next_need", "space", "next", "go to the next thing that needs you"),
        ("answer", "Y", "answer", "answer a tool call that waits, or that was denied"),
        ("list_needs", "N", "needs", "list everything that needs you"),
        ("clear_needs", "C", "clear", "mark what you only have to read as seen, after asking"),
        ("write", "m", "message", "write a message, in a new thread"),
        ("write_to", "@", "message", "write a message that begins with an @name"),
        ("search", "/", "search", "search the messages"),
        ("ask_panel", "a", "ask panel", "start a fusion: ask the panel about a task or a message"),
        ("review", "A", "review", "review the selected change, or all that is uncommitted"),
        ("add_todo", "+", "add todo", "add a todo to the list, without running it"),
        (
            "orchestrate",
            "o",
            "orchestrate",
            "start a run: a coordinator splits a goal among agents",
        ),
        (
            "open",
            "enter",
            "open",
            "open the selected item, or show only the selected thread",
        ),
        ("show_diff", "V", "diff", "show the diff of the selected reply, turn, review or todo"),
        ("undo", "U", "undo", "undo the selected change, or bring it back, after asking"),
        ("next_pane", "tab", "pane", "go to the next pane"),
        ("previous_pane", "shift+tab", "pane", "go to the previous pane"),
        (
            "go_back",
            "esc",
            "back",
            "go back to the Room view; there, end a search or go to the newest message",
        ),
        ("show_room", "1", "room", "show the Room view: the inbox and the agents"),
        ("show_drops", "d 2", "drops", "show the Drops view: messages that were dropped"),
        ("show_gates", "3", "gates", "show the Gates view: why each gate ran or skipped"),
        ("show_fusion", "4", "reviews", "show the Reviews view: reviews and fusions"),
        ("show_branches", "5", "todos", "show the Todos view: todos and runs"),
        ("show_ledger", "6", "ledger", "show the Ledger view: turns and their cost"),
        ("pause_room", "P", "pause room", "pause or resume the whole room"),
        ("switch_nudging", "n", "nudge", "switch nudging on or off for the room"),
        ("settings", ",", "settings", "change a setting, such as an agent's model"),
        ("set_model", "", "model", "change the selected agent's model"),
        ("set_access", "", "access", "change the selected agent's access"),
        ("set_limit", "", "limit", "change a limit of turns or dollars"),
        ("add_agent", "", "add agent", "add an agent that is installed on this machine"),
        ("edit_config", "", "config", "open the config in $EDITOR"),
        ("trust", "T", "trust", "read a config that has changed, and trust it"),
        ("choose_theme", "ctrl+t", "theme", "choose a theme"),
        ("commands", ": ctrl+p", "commands", "search all commands, and run one"),
        ("skip", ">", "skip", "in the demo, go on to the next scene"),
        ("help", "?", "help", "show the keys"),
        ("quit", "q", "quit", "quit; asks first while turns run"),
    ],
    Place.ROOM: [
        ("reply", "r", "reply", "reply to the selected message, or resend a drop"),
        (
            "forward",
            "F",
            "forward",
            "forward the selected message to the members that it mentions, after asking",
        ),
        ("pause", "p", "pause", "pause or resume the selected agent"),
        ("stop", "x", "stop", "stop the selected agent's task, after asking"),
        ("force", "f", "force gate", "run the selected gate's session now, after asking"),
        ("unfold", "z", "unfold", "let long messages fill the pane, or fold them again"),
        ("only_thread", "t", "thread", "show only the selected message's thread"),
        ("only_member", "w", "member", "show only the selected member's messages"),
    ],
    Place.DROPS: [("resend", "r", "resend", "send the selected drop again, after asking")],
    Place.GATES: [
        ("force", "f", "force gate", "run the selected gate's session now, after asking"),
        ("block", "b", "block", "block the selected gate for a while"),
        ("unblock", "u", "unblock", "end the selected gate's block"),
        ("only_runs", "s", "hide skips", "hide or show a gate's skips"),
    ],
    Place.REVIEWS: [
        ("next_tab", "right l", "answers", "show the next seat's own answer"),
        ("previous_tab", "left h", "previous", "show the previous seat's answer, or the report"),
        ("agreement", "w", "who agrees", "show how often each pair of agents has agreed"),
        ("forward", "F", "send on", "send the fusion's answer on to an agent"),
        ("tick", "t", "tick", "tick the selected finding for a fix, or untick it"),
        ("fix", "f", "fix", "have an agent fix the ticked findings, or those that block"),
        ("decline", "D", "decline", "decline the selected finding, or open it again"),
        ("stop", "x", "stop", "stop the selected fusion or review, after asking"),
    ],
    Place.TODOS: [
        ("next_tab", "right l", "diff", "show the diff"),
        ("previous_tab", "left h", "since steer", "show the diff since your last steer, if any"),
        ("run_todos", "S", "run todos", "run the todos that wait, after asking"),
        ("reply_todo", "r", "reply", "reply to the selected todo, or try a failed one again"),
        ("findings", "f", "findings", "show what the selected todo's reviewers found"),
        (
            "hand_back",
            "H",
            "mend",
            "merge your branch into the todo, for its agent to make them fit",
        ),
        ("approve", "y", "approve", "approve the plan"),
        ("edit_plan", "e", "edit", "edit the plan, and approve that"),
        ("steer", "s", "steer", "steer the selected child, or resume the run"),
        ("stop", "x", "stop", "stop the selected todo, child or run, or else all todos"),
        ("merge", "M", "merge", "merge the selected todo, child or run, after asking"),
        ("merge_ready", "L", "merge ready", "merge all the todos that are ready, after asking"),
        ("pull_request", "R", "pull request", "push, and open pull requests, after asking"),
        ("discard", "D", "discard", "discard the todo or the run, after asking"),
    ],
    Place.LEDGER: [
        (
            "next_tab",
            "right l",
            "by",
            "show the next table, such as the cost by cause",
        ),
        ("previous_tab", "left h", "by", "show the previous table"),
        ("measure", "u", "unit", "plot turns, tokens or cost"),
        ("period", "s", "period", "show a day, a week, 30 days, an hour or five minutes"),
    ],
    Place.TEXT: [
        ("copy", "c", "copy", "copy the selected text"),
        ("pager", "v", "pager", "read the selected text in $PAGER"),
        ("editor", "E", "editor", "open a copy of the selected text in $EDITOR"),
    ],
    Place.LIST: [
        ("up", "up k", "up", "go up"),
        ("down", "down j", "down", "go down"),
        ("previous_page", "pageup ctrl+u", "page up", "go up a page"),
        ("next_page", "pagedown ctrl+d", "page down", "go down a page"),
        ("first", "g home", "first", "go to the start"),
        ("last", "G end", "last", "go to the end; the inbox then follows new messages"),
    ],
    Place.WRITING: [
        ("submit", "enter", "send", "send the text, or confirm the dialog"),
        (
            "send_now",
            "ctrl+r",
            "send now",
            "send at once, and redirect the recipient's running task",
        ),
        ("new_line", "ctrl+j shift+enter alt+enter", "new line", "start a new line"),
        ("complete", "tab", "complete", "complete an @name or a file's path"),
        (
            "switch",
            "ctrl+t",
            "thread",
            "switch between this thread and a new one, or the subject of a review or a fusion",
        ),
        ("attach_diff", "ctrl+o", "diff", "attach the diff to the task of a fusion"),
        ("edit_draft", "ctrl+g", "editor", "go on writing in $EDITOR"),
        ("previous_match", "up ctrl+p", "up", "in a search or a list, go up"),
        ("next_match", "down ctrl+n", "down", "in a search or a list, go down"),
        ("leave", "esc", "leave", "stop typing, and keep the text as a draft"),
    ],
    Place.READER: [("close", "esc q enter ?", "close", "close the text")],
    Place.DIFF: [
        ("next_file", "n tab", "file", "go to the next file"),
        ("previous_file", "p shift+tab", "file", "go to the file before"),
        ("next_hunk", "] space", "hunk", "go to the next hunk"),
        ("previous_hunk", "[", "hunk", "go to the hunk before"),
        ("next_finding", "f", "finding", "go to the next finding or comment"),
        ("comment", "a", "comment", "in a todo's diff, comment on the line, or edit the comment"),
        ("reply_todo", "r", "reply", "in a todo's diff, send the comments as one reply"),
        ("next_diff", "right l", "next", "show the next diff, such as the whole thread's"),
        ("previous_diff", "left h", "previous", "show the diff before"),
        ("undo", "U", "undo", "undo this change, or bring it back, after asking"),
    ],
    Place.APPROVAL: [
        ("allow_once", "y", "once", "allow the call once"),
        ("allow_always", "a", "always", "allow the call, and save the rule that is shown"),
        ("refuse", "n", "no", "refuse the call, with a reason if you like"),
        ("put_off", "esc", "later", "leave the call waiting"),
    ],
    Place.QUESTION: [
        ("yes", "y", "yes", "go ahead"),
        ("no", "n esc", "go back", "go back"),
        ("leave_running", "l", "leave it running", "when you quit, leave the work running"),
        ("squash", "s", "squash", "when you merge a todo, switch squashing on or off"),
        ("leave_out", "t space", "leave out", "in a merge or an undo, leave the selected file out"),
    ],
}

KEYS = tuple(Key(place, *key) for place, keys in _TABLE.items() for key in keys)
# Their keys yield to a config that uses them. Every new action belongs here, since a config that
# was written before it must still load.
GIVE_WAY = (
    *("write_to", "forward", "show_diff", "review", "tick", "fix", "decline", "attach_diff"),
    *("answer", "send_now", "add_todo", "run_todos", "reply_todo", "findings", "hand_back"),
    *("leave_running", "squash", "leave_out", "settings", "skip", "merge_ready"),
    *(key.action for key in KEYS if key.place in (Place.DIFF, Place.APPROVAL)),
)
# It works everywhere, and no config can take it away.
ALWAYS_QUITS = "ctrl+c"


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
    """Spells a key from the config as the table of keys does."""
    words = re.split(r"(?<=.)\+(?=.)", unicodedata.normalize("NFC", text.strip() or text))
    *modifiers, base = (_OTHER_NAMES.get(word.lower(), word) for word in words)
    modifiers = sorted({word.lower() for word in modifiers})
    is_character = len(base) == 1 and base.isprintable()
    base = base if is_character and not modifiers else base.lower()
    if not set(modifiers) <= set(_MODIFIERS) or not (is_character or base in _NAMED):
        raise ValueError(
            f'{quoted(text)} is not a key. Give one character, or a name such as "enter", "f5" or '
            '"ctrl+r"; for several, a list.'
        )
    if modifiers == ["shift"] and is_character:
        return base.upper()
    name = "+".join([*modifiers, base])
    return _TWINS.get(name, name)
