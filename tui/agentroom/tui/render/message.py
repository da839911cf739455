"""One message as the inbox shows it: a heading, its text or its two ends, and what came of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from agentroom.engine.store.listings import Preview
from agentroom.engine.values.changes import Diffstat
from agentroom.engine.values.figures import tokens_text
from agentroom.engine.values.messages import DropReason, Message, MessageState
from agentroom.engine.values.text import counted, printable
from agentroom.engine.values.times import duration_text, local_time
from agentroom.tui.render import markdown
from agentroom.tui.render.details import step_ink, verdict_span
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import (
    Paragraph,
    Span,
    padded,
    paragraph_lines,
    paragraph_row,
    row,
    width_of,
    wrapped,
)

_REASON_LINES = 3
_WARNINGS = 2
# Of a paragraph, with its number there.
_Line = tuple[Paragraph, Sequence[Span], int]


class Frame(NamedTuple):
    """All besides the message that its drawing depends on."""

    palette: Palette
    width: int
    body_lines: int
    # Any time of the present day.
    today: float
    thread_hops: int
    shows_steps: bool
    fold_note: str
    highlights_code: bool
    # Of a search.
    words: tuple[str, ...] = ()


def message_lines(item: Preview, frame: Frame) -> list[Strip]:
    palette, width, message = frame.palette, frame.width, item.message
    lines = [_heading(item, frame), *_body(item, frame)]
    lines += [row(width, [("  ", palette.text), *spans]) for spans in _changes(item, palette)]
    remarks = [(message.drop.detail, _drop_ink(message, palette))] if message.drop else []
    remarks += [(f"! {warning}", palette.warning) for warning in item.warnings[:_WARNINGS]]
    for remark, ink in remarks:
        texts = islice(wrapped(remark, width - 2), _REASON_LINES)
        lines += [row(width, [(f"  {text}", ink)]) for text in texts]
    for step in item.steps if frame.shows_steps else ():
        lines.append(row(width, [(f"  {step.line}", step_ink(step, palette))]))
    return lines


def _changes(item: Preview, palette: Palette) -> Iterator[list[Span]]:
    def figures(stat: Diffstat) -> list[Span]:
        if not stat.files:
            return [(stat.text, palette.muted)]
        files = counted(stat.files, "file"), palette.text
        return [files, (f" +{stat.added}", palette.good), (f" −{stat.removed}", palette.bad)]

    for turn, change in item.changes:
        spans = figures(change.stat) if change.stat else [(change.text, palette.muted)]
        undo = f"  {change.undo.label}" if change.undo else ""
        yield [
            *spans,
            (undo, palette.warning),
            (f"  turn {turn}" if item.changes[1:] else "", palette.muted),
        ]
    stat, has_passed = item.result
    is_told_above = stat and any(c.stat == stat or c.is_undone for _, c in item.changes)
    if stat and item.message.is_last_word and not is_told_above:
        check = {True: ("  ✓ check passed", palette.good), False: ("  ✕ check failed", palette.bad)}
        ending = [] if has_passed is None else [check[has_passed]]
        yield [("thread: ", palette.muted), *figures(stat), *ending]


def _is_echo(message: Message) -> bool:
    return message.drop is not None and message.drop.reason is DropReason.ECHO


def _drop_ink(message: Message, palette: Palette) -> Style:
    """Returns the colour of a drop. An echo is muted, since nothing is lost with it."""
    return palette.muted if _is_echo(message) else palette.bad


def _body(item: Preview, frame: Frame) -> list[Strip]:
    """Draws the text. A folded one keeps its end in view, where it asks or concludes."""
    palette, width, most, message = frame.palette, frame.width, frame.body_lines, item.message
    bar = (
        ("┆ ", _drop_ink(message, palette))
        if message.drop
        else ("┃ ", palette.member(message.sender.name))
    )

    def lines_of(paragraphs: Iterable[Paragraph]) -> Iterator[_Line]:
        for each in paragraphs:
            yield from ((each, line, n) for n, line in enumerate(paragraph_lines(each, width)))

    def rendered(text: str) -> Iterator[_Line]:
        if message.drop:
            return lines_of([Paragraph(text, palette.muted, bar)])
        return lines_of(markdown.rendered(text, bar, palette, highlights=frame.highlights_code))

    def rows(lines: Iterable[_Line]) -> list[Strip]:
        return [paragraph_row(each, line, width, number) for each, line, number in lines]

    whole = message.body.rstrip()
    # More than can show, though fences and blank lines take no room.
    start = whole if frame.words else "\n".join(whole[: 2 * most * width].split("\n")[: 3 * most])
    every = lines_of(_around_matches(whole, bar, frame)) if frame.words else rendered(start)
    first = list(islice(every, most + 1))
    if len(first) <= most and start == whole and not item.is_cut:
        return rows(first)
    kept = 0 if frame.words else most // 2
    # Of a text that is cut, the fences that are left in its end tell whether that begins as code.
    source = ("```\n" if item.end.count("```") % 2 else "") + item.end if item.is_cut else whole
    last = list(rendered(markdown.end_of(source, 2 * kept * width)))[-kept:] if kept else []
    first = first[: most - 1 - kept]
    while first[1:] and not first[-1][0].text:
        first.pop()
    return [*rows(first), row(width, [bar, (frame.fold_note, palette.muted)]), *rows(last)]


def _around_matches(body: str, bar: Span, frame: Frame) -> Iterator[Paragraph]:
    """Yields the text without markup, from just before the first match."""
    text, ink = printable(body), frame.palette.text
    pattern = re.compile(f"({'|'.join(map(re.escape, frame.words))})", re.IGNORECASE)
    first = found.start() if (found := pattern.search(text)) else 0
    begin = max(text.rfind("\n", 0, first) + 1, first - frame.width // 2)
    if first > frame.width or (begin and "\n" in text[:begin]):
        text = f"…{text[begin:]}"
    marked = frame.palette.warning + Style(reverse=True)
    for line in text.split("\n")[: frame.body_lines + 1]:
        runs = tuple((part, marked if n % 2 else ink) for n, part in enumerate(pattern.split(line)))
        yield Paragraph(line, ink, bar, runs=runs)


def _heading(item: Preview, frame: Frame) -> Strip:
    palette, width, message = frame.palette, frame.width, item.message
    sender, recipient = (
        padded(member.name, max(8, width // 4)).rstrip()
        for member in (message.sender, message.recipient)
    )
    shape = "↻ " if message.resent_as else "= " if _is_echo(message) else "✕ "
    left: list[Span] = [
        (shape if message.drop else "", _drop_ink(message, palette)),
        (sender, palette.member(message.sender.name)),
        (" → ", palette.muted),
        (recipient, palette.member(message.recipient.name)),
    ]
    if message.drop:
        word, label = "resent" if message.resent_as else "dropped", message.drop.reason.label
        fits = width_of(left) + cell_len(f"  {word}: {label} #{message.thread}") <= width
        left.append((f"  {word}: {label}" if fits else f"  {label}", _drop_ink(message, palette)))
    elif message.had_no_reply and not message.is_last_word:
        left.append(("  no reply", palette.muted))
    elif message.state is MessageState.WAITING:
        left.append(("  waiting", palette.warning))
    if message.redirects:
        left.append(("  redirect", palette.accent))
    if message.verdict:
        label, ink = verdict_span(message.verdict, palette)
        left.append((f"  {label}", ink))
    if message.is_last_word and message.recipient.is_bot and not message.drop:
        left.append(("  ◆ last word", palette.good))
    # The most telling first: a narrow pane leaves out the last.
    facts = [
        f"#{message.thread}",
        local_time(message.at, frame.today),
        message.hop and f"hop {message.hop}/{frame.thread_hops}",
        item.seconds is not None and duration_text(item.seconds),
        item.tokens is not None and f"{tokens_text(item.tokens)} tok",
    ]
    shown = [str(fact) for fact in facts if fact]
    while len(shown) > 1 and len("  ".join(shown)) > width - width_of(left) - 2:
        shown.pop()
    return row(width, left, [("  ".join([*shown[2:], *shown[:2]]), palette.muted)])
