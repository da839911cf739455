"""Where a human writes a message."""

import glob
import os
import re
from itertools import islice

from agentroom.engine.conversation.routes import leading_mentions
from agentroom.engine.values.members import EVERYONE, Member, Role, Roster, name_key
from agentroom.tui.state import AppState
from agentroom.tui.widgets.editor import Editor
from agentroom.tui.widgets.lines import Lines


class Composer(Editor):
    """Out of the tab order: it has the focus only while the user is writing."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.can_focus = False
        self._state = state
        # Who gets a text that begins with no @name.
        self._recipient: str | None = None
        # The thread that it can continue, and whether it does.
        self.thread: int | None = None
        self.continues = False

    def address(self, recipient: str | None, thread: int | None, *, continues: bool) -> None:
        self._recipient, self.thread, self.continues = recipient, thread, continues
        self.post_message(Lines.Moved())

    def action_previous_match(self) -> None:
        self.action_cursor_up()

    def action_next_match(self) -> None:
        self.action_cursor_down()

    def addressed(self) -> tuple[list[str], str]:
        """Returns the recipients' names, and the body."""
        roster = Roster(Member(each.name, Role.GUEST) for each in self._state.status.members)
        names, rest = leading_mentions(self.text, roster)
        if not names or self.text[0] not in "@＠":
            return [self._recipient] if self._recipient else [], self.text
        return names, re.sub(r"\A[:,：，、]?[ \t　]*\n?", "", rest)

    def completions(self) -> list[str]:
        """Returns what may replace the word before the cursor: an @name, or else a path."""
        word = self._word()
        if word[:1] not in ("@", "＠"):
            return _paths(self._state.config.project, word) if re.search(r"\w[/.]", word) else []
        me = self._state.config.humans[0]
        names = [*(m.name for m in self._state.status.members if m.name != me), EVERYONE]
        return [f"@{name}" for name in names if name_key(name).startswith(name_key(word[1:]))]

    def _word(self) -> str:
        line, column = self.cursor_location
        before = self.document[line][max(0, column - 200) : column]
        return re.split(r"[\s,`\"'(]", before)[-1]

    def action_complete(self) -> None:
        """Completes a name, or a path as far as all that fit agree."""
        word, (line, column) = self._word(), self.cursor_location
        if found := self.completions() or _paths(self._state.config.project, word):
            is_whole = word[0] in "@＠" or not (found[1:] or found[0].endswith("/"))
            text = f"{found[0]} " if is_whole else os.path.commonprefix(found)  # noqa: RUF071
            start = line, column - len(word)
            self.replace(text, start, (line, column), maintain_selection_offset=False)

    def action_switch(self) -> None:
        self.continues = not self.continues and self.thread is not None
        self.post_message(Lines.Moved())


def _paths(project: str, start: str) -> list[str]:
    """Returns the project's paths that begin so. A folder ends in "/"."""
    if not start or not start.isprintable():
        return []
    found = islice(glob.iglob(f"{glob.escape(start)}*", root_dir=project), 1000)
    paths = (path + ("/" if os.path.isdir(os.path.join(project, path)) else "") for path in found)
    return sorted(filter(str.isprintable, paths))
