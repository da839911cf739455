"""The whole of a message or a turn, as the detail panes show it."""

from collections.abc import Iterator

from rich.style import Style

from agentroom.engine.config.trust import UntrustedConfigError
from agentroom.engine.values.figures import turn_summary
from agentroom.engine.values.messages import Count, Counts, Message
from agentroom.engine.values.tasks import StepKind, TaskStep, Verdict
from agentroom.engine.values.text import joined
from agentroom.engine.values.times import local_time
from agentroom.engine.values.turns import ToolState, TurnDetail
from agentroom.tui.hints import key_of, keymap
from agentroom.tui.keys import KEYS, Place
from agentroom.tui.render import markdown
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph, Span

_TOOL_SHAPES = {ToolState.RUNNING: "▶", ToolState.OK: "✓", ToolState.FAILED: "✕"}


def message_detail(message: Message, now: float, palette: Palette) -> list[Paragraph]:
    facts = [
        f"id {message.id}",
        f"thread #{message.thread}",
        local_time(message.at, now, seconds=True),
        message.hop and f"hop {message.hop}",
        message.written_by and f"written in turn {message.written_by}",
        message.handled_by and f"handled in turn {message.handled_by}",
        message.resend_of and f"a resend of id {message.resend_of}",
        message.resent_as and f"resent as id {message.resent_as}",
    ]
    drop = message.drop
    state = f"dropped: {drop.reason.label}" if drop else message.state
    paragraphs = [
        Paragraph(
            state, palette.bad if drop else palette.muted, (f"{message.route}  ", palette.strong)
        )
    ]
    if message.verdict:
        paragraphs.append(Paragraph(*verdict_span(message.verdict, palette)))
    if drop:
        paragraphs.append(Paragraph(drop.detail, palette.text))
    if drop and drop.counts:
        paragraphs.append(Paragraph(_counts_text(drop.counts), palette.muted))
    return [
        *paragraphs,
        Paragraph(joined(" · ", facts), palette.muted),
        Paragraph("", palette.text),
        *markdown.rendered(message.body, ("┃ ", palette.member(message.sender.name)), palette),
    ]


def verdict_span(verdict: str, palette: Palette) -> Span:
    shape, ink = {
        Verdict.VERIFIED: ("✓", palette.good),
        Verdict.FAILED: ("✕", palette.bad),
        Verdict.CONFIRMED: ("○", palette.text),
        Verdict.NEEDS_INPUT: ("?", palette.accent),
        Verdict.UNVERIFIED: ("!", palette.warning),
    }[Verdict(verdict)]
    return f"{shape} {Verdict(verdict).label}", ink


def step_ink(step: TaskStep, palette: Palette) -> Style:
    inks = {
        StepKind.CHECK_PASSED: palette.good,
        StepKind.CHECK_FAILED: palette.bad,
        StepKind.NUDGE: palette.warning,
        StepKind.ERROR: palette.bad,
    }
    return inks.get(step.kind, palette.muted)


def steps_detail(steps: list[TaskStep], palette: Palette) -> list[Paragraph]:
    if not steps:
        return []
    *earlier, last = steps
    is_over = last.kind in (StepKind.END, StepKind.STOPPED)
    paragraphs = [Paragraph(f"\n{last.text if is_over else 'So far'}", palette.strong)]
    for step in earlier if is_over else steps:
        turn = step.turn and f"(turn {step.turn})"
        paragraphs.append(Paragraph(joined(" ", [step.line, turn]), step_ink(step, palette)))
        if step.output:
            paragraphs.append(Paragraph(step.details, palette.text, ("  ┃ ", palette.faint)))
    return paragraphs


def thread_outline(thread: list[Message], selected: Message, palette: Palette) -> list[Paragraph]:
    lines = [Paragraph("", palette.text), Paragraph(f"Thread #{selected.thread}", palette.strong)]
    for message in thread:
        shape = "▸ " if message.id == selected.id else "  "
        ink = palette.bad if message.drop else palette.muted
        words = f"{'✕ ' if message.drop else ''}{message.route}: {' '.join(message.body.split())}"
        lines.append(Paragraph(words, ink, (shape, palette.accent), is_one_line=True))
    return lines


def _counts_text(counts: Counts) -> str:
    def of(count: Count) -> str:
        return f"{count.used}/{count.limit}"

    return (
        f"At that moment: turns {of(counts.dispatches)} · hops {of(counts.hops)} · "
        f"thread {of(counts.thread_hops)} · day {of(counts.daily_turns)}"
    )


def turn_detail(detail: TurnDetail, now: float, palette: Palette) -> list[Paragraph]:
    turn, cost = detail.turn, detail.turn.cost
    facts = [
        f"{turn.cause} from {turn.sender}",
        turn.thread and f"thread #{turn.thread}",
        local_time(turn.started_at, now, seconds=True),
        cost.input_tokens is not None and f"{cost.input_tokens:,} tokens in",
        cost.output_tokens is not None and f"{cost.output_tokens:,} out",
        turn.session_id and f"session {turn.session_id}",
    ]
    tools = [f"{_TOOL_SHAPES.get(tool.state, '⊘ denied:')} {tool.label}" for tool in detail.tools]
    paragraphs = [
        Paragraph(
            turn_summary(turn, now), palette.text, (f"{turn.agent}  ", palette.member(turn.agent))
        ),
        Paragraph(joined(" · ", facts), palette.muted),
    ]
    if turn.error:
        paragraphs.append(Paragraph(turn.error, palette.bad))
    paragraphs += [Paragraph(f"! {warning}", palette.warning) for warning in turn.warnings]
    if turn.change.note:
        paragraphs.append(Paragraph(turn.change.text, palette.muted))
    for title, text in (
        ("Output", detail.output),
        ("Tool calls", "\n".join(tools)),
        ("Stderr", detail.stderr),
        ("Prompt", detail.prompt),
    ):
        if text.strip():
            paragraphs.append(Paragraph(f"\n{title}", palette.strong))
            paragraphs.append(Paragraph(text.rstrip(), palette.text, ("┃ ", palette.faint)))
    return paragraphs


def trust_question(untrusted: UntrustedConfigError, palette: Palette) -> list[Paragraph]:
    news = "has changed since you trusted it" if untrusted.changed else "is new to agentroom"
    changes = list(_changes_since_trust(untrusted, palette))
    advice = "read what has changed" if changes else "read all of it"
    return [
        Paragraph("Do you trust this config?", palette.strong + palette.warning),
        Paragraph(f"{untrusted.file.path} {news}.", palette.text),
        Paragraph(f"It can run any command as you, so {advice} first.\n", palette.text),
        *changes,
        *([Paragraph("\nThe whole file", palette.strong)] if changes else []),
        Paragraph(untrusted.file.text.rstrip(), palette.text, ("┃ ", palette.faint)),
    ]


def _changes_since_trust(untrusted: UntrustedConfigError, palette: Palette) -> Iterator[Paragraph]:
    """Yields the changed lines, each under the heading of its table."""
    # Here, since the first screen has no time to load it.
    from difflib import unified_diff

    if untrusted.before is None:
        return
    old, new = untrusted.before, untrusted.file.lines
    heading = ""
    for line in list(unified_diff(old, new, n=len(old) + len(new)))[3:]:
        sign, text = line[0], line[1:]
        is_heading = text.lstrip().startswith("[")
        if sign == " ":
            heading = text if is_heading else heading
        elif text.strip():
            if heading and not is_heading:
                yield Paragraph(heading, palette.muted, ("  ", palette.muted))
            ink, heading = palette.good if sign == "+" else palette.bad, ""
            yield Paragraph(text, ink, (f"{sign} ", ink))


def key_help(here: Place, palette: Palette) -> list[Paragraph]:
    """Lists all the keys, with those of this view first."""
    paragraphs = []
    for place in dict.fromkeys([here, *Place]):
        paragraphs.append(Paragraph(place.value, palette.strong))
        own = [key for key in KEYS if key.place is place]
        names = [" ".join(keymap().shown(key.action)) or key_of(key.action) for key in own]
        column = max(12, *map(len, names))
        paragraphs += [
            Paragraph(
                key.help, palette.text, (f"  {name:{column}} ", palette.accent), is_hanging=True
            )
            for key, name in zip(own, names, strict=True)
        ]
        paragraphs.append(Paragraph("", palette.text))
    words = (
        "A turn is one run of one agent, and the only thing that costs money. A hop is a message "
        "from bot to bot. The guards limit both, and drop a message that is over a limit; "
        f"press {key_of('show_drops')} to see which, and why."
    )
    return [*paragraphs, Paragraph(words, palette.muted)]


def section(title: str, text: str | bool | None, palette: Palette) -> Iterator[Paragraph]:
    """Yields a title and its text, or nothing if there is no text."""
    if text:
        yield Paragraph(f"\n{title}", palette.strong)
        yield Paragraph(str(text), palette.text, ("┃ ", palette.faint))
