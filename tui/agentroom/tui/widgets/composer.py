"""Where a human writes, with a line that says to whom and in which thread."""

import re

from textual.message import Message
from textual.strip import Strip

from agentroom.engine.conversation.mentions import leading_mentions
from agentroom.engine.values.members import EVERYONE, Roster, name_key
from agentroom.tui.desk import Desk
from agentroom.tui.drawing import Span, padded, row
from agentroom.tui.hints import key_of
from agentroom.tui.widgets.editor import Editor
from agentroom.tui.widgets.lines import Lines


class Composer(Editor):
    """Out of the tab order: it has the focus only while the user is writing."""

    class Retargeted(Message):
        pass

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.can_focus = False
        self._desk = desk
        # Who gets a text that begins with no @name.
        self._recipient: str | None = None
        # The thread that it can continue, and whether it does.
        self.thread: int | None = None
        self.continues = False

    def address(self, recipient: str | None, thread: int | None, *, continues: bool) -> None:
        self._recipient, self.thread, self.continues = recipient, thread, continues

    def addressed(self) -> tuple[list[str], str]:
        """The recipients' names, and the body."""
        names, rest = leading_mentions(self.text) if self.text.startswith("@") else ([], "")
        if not names:
            return [self._recipient] if self._recipient else [], self.text
        return names, re.sub(r"\A[:,]?[ \t]*\n?", "", rest)

    def completions(self) -> list[str]:
        typed = self._name_being_typed()
        if typed is None:
            return []
        me = self._desk.config.humans[0]
        names = [member.name for member in self._desk.status.members if member.name != me]
        return [name for name in [*names, EVERYONE] if name_key(name).startswith(name_key(typed))]

    def _name_being_typed(self) -> str | None:
        line, column = self.cursor_location
        before = self.document[line][max(0, column - 80) : column]
        found = re.search(r"(?:^|[\s,])@([^\s@,:]*)$", before)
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
        self.post_message(self.Retargeted())


class Envelope(Lines):
    """The line above the composer."""

    def __init__(self, desk: Desk, composer: Composer) -> None:
        super().__init__()
        self._desk = desk
        self._composer = composer
        self.shows_search = False
        self.search_problem: str | None = None

    def draw(self, width: int) -> list[Strip]:
        composer, palette = self._composer, self.palette
        if self.shows_search:
            words = self.search_problem or 'words  "a phrase"  from:  to:  is:dropped  #14'
            ink = palette.bad if self.search_problem else palette.muted
            return [self._rule(width, [(f" {words} ", ink)], [])]
        if self.screen.focused is not composer:
            words = "goes on with the draft" if composer.text else "writes a message"
            left = [(f" {key_of('write')}", palette.accent), (f" {words} ", palette.muted)]
            return [self._rule(width, left, [])]
        if names := composer.completions():
            others = padded(
                " ".join(f"@{name}" for name in names[1:]), max(0, width - 28 - len(names[0]))
            )
            others = others.rstrip() + " " * bool(others.strip())
            left = [
                (f" {key_of('complete')}: @{names[0]} ", palette.accent),
                (others, palette.muted),
            ]
        else:
            left = self._recipients()
        thread = f" continues #{composer.thread} " if composer.continues else " new thread "
        return [self._rule(width, left, [(thread, palette.accent)])]

    def _recipients(self) -> list[Span]:
        palette, roster = self.palette, Roster(self._desk.status.members)
        spans: list[Span] = [(" to ", palette.muted)]
        for name in self._composer.addressed()[0]:
            is_known = roster.find(name) or name_key(name) == EVERYONE
            spans.append(
                (f"{name} ", palette.member(name)) if is_known else (f"{name}? ", palette.bad)
            )
        return spans if spans[1:] else [(" begin with @name ", palette.muted)]

    def _rule(self, width: int, left: list[Span], right: list[Span]) -> Strip:
        faint = self.palette.faint
        end = row(sum(len(text) for text, _ in right) + 1, [*right, ("─", faint)])
        start = row(3 * width, [("─", faint), *left, ("─" * width, faint)])
        return Strip.join([start.crop(0, max(0, width - end.cell_length)), end])
