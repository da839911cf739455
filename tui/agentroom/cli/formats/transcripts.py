"""A whole thread or a whole fusion, as a Markdown document and as JSON."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from agentroom.cli.formats.fusion import Document, fusion_fields
from agentroom.cli.formats.json import (
    Fields,
    changes_field,
    message_fields,
    spent_fields,
    step_fields,
    turn_fields,
)
from agentroom.cli.formats.markdown import block_quote, code_block, inline
from agentroom.cli.output import note
from agentroom.engine.changes.recording import redacted
from agentroom.engine.changes.selection import Selection, read_diffs
from agentroom.engine.config.schema import Config
from agentroom.engine.fusion.summary import stage_text
from agentroom.engine.processes.git import GitError
from agentroom.engine.store import listings, tasks, threads
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.changes import FileDiff, ThreadResult
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.figures import (
    cost_text,
    tokens_text,
    totals_text,
    turn_totals,
)
from agentroom.engine.values.fusions import Fusion
from agentroom.engine.values.messages import Message, MessageState
from agentroom.engine.values.tasks import TaskStep, Verdict
from agentroom.engine.values.text import MIB, counted, joined, listed
from agentroom.engine.values.times import duration_text
from agentroom.engine.values.turns import Totals, Turn

_LONGEST_PATCH = MIB


class Transcript(NamedTuple):
    thread: int
    messages: list[Message]
    turns: list[Turn]
    # Behind each message, by its id.
    steps: dict[int, list[TaskStep]]
    result: ThreadResult
    diffs: Sequence[FileDiff] = ()

    @property
    def patch(self) -> str:
        return "".join(each.patch or f"[Too large: {each.label}]\n" for each in self.diffs)


def read_thread(room: Room, config: Config, thread: int) -> Transcript:
    transcript = room.read(_read_thread, thread)
    if not transcript.result.stat:
        return transcript
    try:
        diffs = read_diffs(room, Selection(thread=thread), _LONGEST_PATCH)
    except GitError as error:
        note(f"The diff is left out. {error}")
        return transcript
    return transcript._replace(diffs=redacted(config, diffs))


def _read_thread(tx: Transaction, thread: int) -> Transcript:
    messages = tx.all(listings.MESSAGES.in_thread(thread).oldest_first())
    if not messages:
        raise UsageError(f"There is no thread {thread}. See the threads with: agentroom log")
    turns = tx.all(listings.TURNS.in_thread(thread).oldest_first())
    steps = {message.id: tx.all(tasks.steps_behind(message)) for message in messages}
    return Transcript(thread, messages, turns, steps, threads.result(tx, thread))


def thread_json(transcript: Transcript, now: float) -> Fields:
    return {
        "id": transcript.thread,
        "messages": [
            message_fields(each) | {"steps": list(map(step_fields, transcript.steps[each.id]))}
            for each in transcript.messages
        ],
        **_spending_fields(transcript.turns, now),
        "changes": changes_field(transcript.result.stat),
        "diff": transcript.patch or None,
    }


def fusion_json(fusion: Fusion, now: float) -> Fields:
    spending = _spending_fields(fusion.turns, now)
    return {**fusion_fields(fusion, now), "material": fusion.material, **spending}


def thread_markdown(transcript: Transcript, now: float) -> str:
    messages, turns = transcript.messages, transcript.turns
    members = dict.fromkeys(name for m in messages for name in (m.sender.name, m.recipient.name))
    drops = sum(bool(message.drop) for message in messages)
    facts = [
        inline(listed(list(members))),
        counted(len(messages), "message") + (f", {drops} dropped" if drops else ""),
        totals_text(_totals(turns, now)),
        transcript.result.text,
    ]
    parts = [f"# Thread {transcript.thread}", joined(" · ", facts)]
    turns_by_id = {turn.id: turn for turn in turns}
    for _, group in groupby(messages, lambda message: message.word):
        copies = list(group)
        writer = turns_by_id.get(copies[0].written_by or 0)
        parts += _word(copies, writer, transcript.steps[copies[0].id], now)
    if transcript.diffs:
        parts.append(f"## Change\n\n{code_block(transcript.patch, 'diff')}")
    return joined("\n\n", [*parts, *_ledger(turns, now)])


def fusion_markdown(fusion: Fusion, now: float) -> str:
    document = Document(fusion, is_markdown=True)
    panel = listed([seat.name for seat in fusion.seats])
    facts = [_time(fusion.at), stage_text(fusion), totals_text(_totals(fusion.turns, now))]
    return joined(
        "\n\n",
        [
            f"# Fusion {fusion.id}",
            inline(joined(" · ", facts)),
            inline(f"Panel: {panel}. Judge: {fusion.judge}. Synthesizer: {fusion.synthesizer}."),
            fusion.error and f"**Error:** {inline(fusion.error)}",
            f"## Task\n\n{block_quote(fusion.task)}",
            fusion.answer and f"## Answer\n\n{block_quote(fusion.answer)}",
            document.report(),
            document.answers(),
            fusion.material and f"## Material\n\n{code_block(fusion.material)}",
            *_ledger(fusion.turns, now),
        ],
    )


def _word(
    copies: list[Message], writer: Turn | None, steps: list[TaskStep], now: float
) -> Iterator[str]:
    """Writes out a message once, however many recipients it had."""
    first = copies[0]
    recipients = ", ".join(copy.recipient.name for copy in copies)
    yield f"## {inline(f'{first.sender.name} → {recipients}')}"
    facts = [
        _time(first.at),
        f"id {', '.join(str(copy.id) for copy in copies)}",
        first.hop and f"hop {first.hop}",
        first.resend_of and f"a resend of id {first.resend_of}",
        writer and f"turn {writer.id}",
        writer and duration_text(writer.elapsed(now)),
        writer and writer.cost.tokens is not None and f"{tokens_text(writer.cost.tokens)} tokens",
        writer and writer.cost.usd is not None and cost_text(writer.cost),
        writer and writer.change.has_files and writer.change.text,
        first.verdict and f"**{Verdict(first.verdict).label}**",
    ]
    yield joined(" · ", facts)
    yield block_quote(first.body)
    remarks = [*(inline(step.line) for step in steps), *filter(None, map(_fate, copies))]
    yield "\n".join(f"- {remark}" for remark in remarks)


def _fate(message: Message) -> str | None:
    name = inline(message.recipient.name)
    if drop := message.drop:
        resent = f" Resent as id {message.resent_as}." if message.resent_as else ""
        return f"**Dropped** on its way to {name} (`{drop.reason}`): {inline(drop.detail)}{resent}"
    if message.state is not MessageState.DONE:
        return f"Still {message.state} for {name}."
    return f"No reply from {name}." if message.had_no_reply else None


def _ledger(turns: Sequence[Turn], now: float) -> Iterator[str]:
    if not turns:
        return
    yield "## Turns"
    rows = [
        f"| {t.id} | {inline(t.agent)} | {t.cause} | {t.outcome} | {duration_text(t.elapsed(now))}"
        f" | {tokens_text(t.cost.tokens)} | {cost_text(t.cost).removeprefix('cost ')} |"
        for t in turns
    ]
    headings = "| Turn | Agent | Cause | Outcome | Time | Tokens | Cost |"
    yield "\n".join([headings, "|--:|---|---|---|--:|--:|--:|", *rows])
    yield "\n".join(
        f"- Turn {turn.id}: {inline(remark)}"
        for turn in turns
        for remark in filter(None, [turn.error, *turn.warnings])
    )


def _spending_fields(turns: Sequence[Turn], now: float) -> Fields:
    totals = _totals(turns, now)
    return {"turns": list(map(turn_fields, turns)), **spent_fields(totals)}


def _totals(turns: Sequence[Turn], now: float) -> Totals:
    return turn_totals(turns, now) if turns else Totals()


def _time(at: float) -> str:
    return f"{datetime.fromtimestamp(at).astimezone():%Y-%m-%d %H:%M:%S %Z}"
