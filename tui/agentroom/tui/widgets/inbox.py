"""The inbox: the room's messages, and below them each running turn as it streams."""

from itertools import islice

from rich.cells import cell_len
from textual.strip import Strip

from agentroom.engine.store import listings
from agentroom.engine.store.listings import Preview
from agentroom.engine.values.figures import tokens_text
from agentroom.engine.values.messages import State
from agentroom.engine.values.times import duration_text, local_time
from agentroom.engine.values.turns import Cause, TurnDetail
from agentroom.tui.desk import Desk
from agentroom.tui.details import step_ink, verdict_span
from agentroom.tui.drawing import (
    Paragraph,
    Span,
    padded,
    paragraph_lines,
    paragraph_row,
    row,
    wrapped,
)
from agentroom.tui.keys import hint
from agentroom.tui.widgets.lines import Lines
from agentroom.tui.widgets.paged_list import PagedList

_BODY_LINES = 12
_REASON_LINES = 3
_WARNINGS = 2
_STREAM_LINES = 6


class Inbox(PagedList[Preview]):
    EMPTY = f"No messages yet. Press {hint('write')[0]} to write to the selected agent."
    FOLLOWS = IS_CHAT = True

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, listings.PREVIEWS)

    def draw_item(self, item: Preview, width: int, *, is_selected: bool) -> list[Strip]:
        palette, message = self.palette, item.message
        heading = self._heading(item, width)
        lines = [
            Strip.blank(width),
            heading.apply_style(palette.selected) if is_selected else heading,
        ]
        bar = ("┆ ", palette.bad) if message.drop else ("┃ ", palette.member(message.sender.name))
        body = Paragraph(
            message.body.rstrip(), palette.muted if message.drop else palette.text, bar
        )
        most = max(2, min(_BODY_LINES, self.app.size.height // 3))
        texts = list(islice(paragraph_lines(body, width), most + 1))
        is_folded = len(texts) > most or item.is_cut
        lines += [paragraph_row(body, text, width) for text in texts[: most - is_folded]]
        if is_folded:
            lines.append(row(width, [bar, (f"… {hint('open')[0]} shows it all", palette.muted)]))
        if message.drop:
            reason = islice(wrapped(message.drop.detail, width - 2), _REASON_LINES)
            lines += [row(width, [(f"  {text}", palette.bad)]) for text in reason]
        for warning in item.warnings[:_WARNINGS]:
            texts = list(islice(wrapped(f"! {warning}", width - 2), _REASON_LINES))
            lines += [row(width, [(f"  {text}", palette.warning)]) for text in texts]
        for step in item.steps if self.desk.config.nudge.verbose else ():
            lines.append(row(width, [(f"  {step.line}", step_ink(step, palette))]))
        return lines

    def _heading(self, item: Preview, width: int) -> Strip:
        palette, message = self.palette, item.message
        sender, recipient = (
            padded(member.name, max(8, width // 4)).rstrip()
            for member in (message.sender, message.recipient)
        )
        left: list[Span] = [
            (("↻ " if message.resent_as else "✕ ") if message.drop else "", palette.bad),
            (sender, palette.member(message.sender.name)),
            (" → ", palette.muted),
            (recipient, palette.member(message.recipient.name)),
        ]
        if message.drop:
            word, label = "resent" if message.resent_as else "dropped", message.drop.reason.label
            fits = cell_len(f"✕ {sender} → {recipient}  {word}: {label} #{message.thread}") <= width
            left.append((f"  {word}: {label}" if fits else f"  {label}", palette.bad))
        elif message.had_no_reply and not message.is_last_word:
            left.append(("  no reply", palette.muted))
        elif message.state is State.WAITING:
            left.append(("  waiting", palette.warning))
        if message.verdict:
            label, ink = verdict_span(message.verdict, palette)
            left.append((f"  {label}", ink))
        if message.is_last_word and message.recipient.is_bot and not message.drop:
            left.append(("  ◆ last word", palette.good))
        # The most telling first: a narrow pane leaves out the last.
        facts = [
            f"#{message.thread}",
            local_time(message.at, self.desk.now),
            message.hop and f"hop {message.hop}/{self.desk.config.limits.thread_hops}",
            item.seconds is not None and duration_text(item.seconds),
            item.tokens is not None and f"{tokens_text(item.tokens)} tok",
        ]
        shown = [str(fact) for fact in facts if fact]
        room = width - sum(cell_len(text) for text, _ in left) - 2
        while len(shown) > 1 and len("  ".join(shown)) > room:
            shown.pop()
        return row(width, left, [("  ".join([*shown[2:], *shown[:2]]), palette.muted)])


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
                (live.output + ending).lstrip("\n"),
                palette.text,
                ("┃ ", palette.member(turn.agent)),
            )
            tail = list(paragraph_lines(text, width))[-text_lines:]
            lines += [paragraph_row(text, line, width) for line in tail]
        return lines
