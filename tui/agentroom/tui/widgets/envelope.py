"""The line above the composer: to whom a message goes, and in which thread."""

from typing import TYPE_CHECKING

from textual.strip import Strip

from agentroom.engine.values.members import EVERYONE, Roster, name_key
from agentroom.tui.desk import Desk
from agentroom.tui.drawing import Span, padded, row
from agentroom.tui.hints import key_of
from agentroom.tui.widgets.lines import Lines

if TYPE_CHECKING:
    from agentroom.tui.widgets.composer import Composer


class Envelope(Lines):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.composer: Composer | None = None
        self.shows_search = False
        self.search_problem: str | None = None

    def draw(self, width: int) -> list[Strip]:
        composer, palette = self.composer, self.palette
        if self.shows_search:
            words = self.search_problem or 'words  "a phrase"  from:  to:  is:dropped  #14'
            ink = palette.bad if self.search_problem else palette.muted
            return [self._rule(width, [(f" {words} ", ink)], [])]
        if composer is None or self.screen.focused is not composer:
            words = "goes on with the draft" if composer and composer.text else "writes a message"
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
            left = self._recipients(composer.addressed()[0])
        thread = f" continues #{composer.thread} " if composer.continues else " new thread "
        return [self._rule(width, left, [(thread, palette.accent)])]

    def _recipients(self, names: list[str]) -> list[Span]:
        palette, roster = self.palette, Roster(self._desk.status.members)
        spans: list[Span] = [(" to ", palette.muted)]
        for name in names:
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
