"""The room's events, one line each."""

from datetime import datetime
from typing import NamedTuple

from agentroom.cli.output import note
from agentroom.cli.readable import drop_note
from agentroom.engine.store import events, ledger, messages
from agentroom.engine.store.events import Event, EventKind
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.figures import turn_summary
from agentroom.engine.values.steps import Verdict
from agentroom.engine.values.text import one_line
from agentroom.engine.values.turns import Cause


class Line(NamedTuple):
    event: Event
    thread: int | None
    text: str


def log_line(at: float, label: str, text: str) -> None:
    note(f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M:%S}  {label:8} {text}")


class EventLog:
    """Shows what happens after it is made; with `thread`, only the course of that thread."""

    def __init__(self, tx: Transaction, thread: int | None = None) -> None:
        self._seen = events.newest_id(tx)
        self._thread = thread
        self._run: int | None = None

    def keep_only_run(self, run: int) -> None:
        self._run = run

    def news(self, tx: Transaction) -> list[Line]:
        return [_describe(tx, event) for event in tx.all(events.after(self._seen))]

    def show(self, lines: list[Line]) -> None:
        for event, thread, text in lines:
            if event.id <= self._seen:
                continue
            self._seen = event.id
            if self._run is not None:
                if event.kind is EventKind.RUN and text.startswith(f"{self._run}: "):
                    note(f"{datetime.fromtimestamp(event.at):%H:%M:%S}  {text.partition(': ')[2]}")
                continue
            # A sender who waits is told of the drops and the last word at the end.
            is_ending = event.kind in (EventKind.DROPPED, EventKind.QUIET)
            if self._thread is None or (thread == self._thread and not is_ending):
                log_line(event.at, event.kind, f"#{thread} {text}" if thread else text)


def _describe(tx: Transaction, event: Event) -> Line:
    if event.turn:
        turn = tx.one(ledger.by_id(event.turn))
        text = f"turn {turn.id} of {turn.agent}"
        if event.kind is EventKind.STARTED:
            return Line(
                event,
                turn.thread,
                f"{text}{', a nudge' * (turn.cause is Cause.NUDGE)}, for {turn.sender}",
            )
        return Line(
            event, turn.thread, ". ".join([f"{text}: {turn_summary(turn, tx.now)}", *turn.warnings])
        )
    if event.message:
        message = tx.one(messages.by_id(event.message))
        if event.kind is EventKind.DROPPED:
            return Line(event, message.thread, drop_note(message))
        opening = "last word: " if event.kind is EventKind.QUIET else ""
        verdict = f" ({Verdict(message.verdict).label})" if message.verdict else ""
        return Line(
            event, message.thread, f"{opening}{message.route}{verdict}: {one_line(message.body)}"
        )
    return Line(event, None, one_line(event.text or "", 500))
