"""Where a human writes a message."""

import re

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
        """The recipients' names, and the body."""
        roster = Roster(Member(each.name, Role.GUEST) for each in self._state.status.members)
        names, rest = leading_mentions(self.text, roster)
        if not names or self.text[0] not in "@＠":
            return [self._recipient] if self._recipient else [], self.text
        return names, re.sub(r"\A[:,：，、]?[ \t　]*\n?", "", rest)

    def completions(self) -> list[str]:
        typed = self._name_being_typed()
        if typed is None:
            return []
        me = self._state.config.humans[0]
        names = [member.name for member in self._state.status.members if member.name != me]
        return [name for name in [*names, EVERYONE] if name_key(name).startswith(name_key(typed))]

    def _name_being_typed(self) -> str | None:
        line, column = self.cursor_location
        before = self.document[line][max(0, column - 80) : column]
        found = re.search(r"(?:^|[\s,])[@＠]([^\s@＠,:]*)$", before)
        return found[1] if found else None

    def action_complete(self) -> None:
        if names := self.completions():
            line, column = self.cursor_location
            start = column - len(self._name_being_typed() or "")
            self.replace(
                f"{names[0]} ", (line, start), (line, column), maintain_selection_offset=False
            )

    def action_switch(self) -> None:
        self.continues = not self.continues and self.thread is not None
        self.post_message(Lines.Moved())
