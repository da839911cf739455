"""Each running turn as it streams, below the inbox."""

from textual.strip import Strip

from agentroom.engine.values.turns import Cause, TurnDetail
from agentroom.tui.desk import Desk
from agentroom.tui.drawing import Paragraph, paragraph_lines, paragraph_row, row
from agentroom.tui.widgets.lines import Lines

_STREAM_LINES = 6


class Streams(Lines):
    """Stays in view while the user scrolls the messages."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk

    def draw(self, width: int) -> list[Strip]:
        # A fusion and a run each have a view of their own.
        running = [live for live in self._desk.status.running if not live.turn.cause.has_own_view]
        if not running:
            return []
        room = max(2, self.app.size.height * 2 // 5)
        shown = running if len(running) < room else running[: max(0, room - 2)]
        text_lines = min(_STREAM_LINES, (room - 1) // len(running) - 1)
        lines = [Strip.blank(width)]
        for live in shown:
            lines += self._turn_lines(live, width, text_lines)
        if hidden := len(running) - len(shown):
            lines.append(row(width, [(f"and {hidden} more", self.palette.muted)]))
        return lines

    def _turn_lines(self, live: TurnDetail, width: int, text_lines: int) -> list[Strip]:
        palette, turn = self.palette, live.turn
        who = [
            (turn.agent, palette.member(turn.agent)),
            (
                " was sent back for " if turn.cause is Cause.NUDGE else " is answering ",
                palette.accent,
            ),
            (turn.sender, palette.member(turn.sender)),
        ]
        where = f"#{turn.thread}" if turn.thread else turn.cause
        lines = [row(width, who, [(where, palette.muted)])]
        if text_lines > 0:
            ending = f"\n{turn.activity[: width - 6]} ▌" if turn.activity else "▌"
            text = Paragraph(
                (live.output[-(text_lines + 1) * width :] + ending).lstrip("\n"),
                palette.text,
                ("┃ ", palette.member(turn.agent)),
            )
            tail = list(paragraph_lines(text, width))[-text_lines:]
            lines += [paragraph_row(text, line, width) for line in tail]
        return lines
