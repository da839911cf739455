"""The room's events, one line each."""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from typing import NamedTuple, TypeVar

from agentroom.cli.formats.text import drop_note
from agentroom.cli.invocation import Invocation
from agentroom.cli.long_checks import show_long_checks
from agentroom.cli.output import note, notes_in_background
from agentroom.engine.engine import Engine
from agentroom.engine.jobs.queue import Wait, wait_text
from agentroom.engine.processes.supervised import freeze_metered
from agentroom.engine.store import approvals, bookmarks, events, ledger, messages
from agentroom.engine.store.events import Event, EventKind
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import spending
from agentroom.engine.values.approvals import Approval
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.figures import turn_summary
from agentroom.engine.values.tasks import Verdict
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.turns import Cause

T = TypeVar("T")


class EventLine(NamedTuple):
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
        self._jobs: Collection[int] | None = None

    def keep_only(self, jobs: Collection[int]) -> None:
        self._jobs = jobs

    def news(self, tx: Transaction) -> list[EventLine]:
        return [_describe(tx, event) for event in tx.all(events.after(self._seen))]

    def show(self, lines: list[EventLine]) -> None:
        for event, thread, text in lines:
            if event.id <= self._seen:
                continue
            self._seen = event.id
            if self._jobs is not None:
                if event.job in self._jobs:
                    note(f"{datetime.fromtimestamp(event.at):%H:%M:%S}  {text}")
                continue
            # A sender who waits is told of the drops and the last word at the end.
            is_ending = event.kind in (EventKind.DROPPED, EventKind.QUIET)
            if self._thread is None or (thread == self._thread and not is_ending):
                job = event.kind is not EventKind.TODO and event.job
                subject = f"#{thread} " if thread else f"{job}: " if job else ""
                log_line(event.at, event.kind, subject + text)


def _describe(tx: Transaction, event: Event) -> EventLine:
    if event.turn:
        turn = tx.one(ledger.by_id(event.turn))
        text = f"turn {turn.id} of {turn.agent}"
        if event.kind is EventKind.STARTED:
            return EventLine(
                event,
                turn.thread,
                f"{text}{', a nudge' if turn.cause is Cause.NUDGE else ''}, for {turn.sender}",
            )
        return EventLine(
            event, turn.thread, ". ".join([f"{text}: {turn_summary(turn, tx.now)}", *turn.warnings])
        )
    if event.message:
        message = tx.one(messages.by_id(event.message))
        if event.kind is EventKind.DROPPED:
            return EventLine(event, message.thread, drop_note(message))
        opening = "last word: " if event.kind is EventKind.QUIET else ""
        verdict = f" ({Verdict(message.verdict).label})" if message.verdict else ""
        return EventLine(
            event, message.thread, f"{opening}{message.route}{verdict}: {one_line(message.body)}"
        )
    return EventLine(event, None, one_line(event.text or "", 500))


def run_engine(
    call: Invocation, work: Callable[[Engine], Awaitable[T]], log: EventLog | None = None
) -> T:
    """Runs `work` in an engine. SIGINT, SIGTERM and SIGHUP cancel its turns, and it returns."""
    if signal.getsignal(signal.SIGTSTP) is signal.SIG_DFL:
        signal.signal(signal.SIGTSTP, _suspend)
    with notes_in_background():
        result = asyncio.run(_run(Engine(call.config, places=call.places), work, log))
    if log:
        # The turns that were cancelled as the engine closed.
        with closing(Room(call.config.db)) as room:
            log.show(room.read(log.news))
    return result


def _suspend(*_: object) -> None:
    """Obeys Ctrl-Z, and freezes the agents first. The next heartbeat lets them go on."""
    freeze_metered()
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, _suspend)


async def _run(engine: Engine, work: Callable[[Engine], Awaitable[T]], log: EventLog | None) -> T:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # As under nohup.
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            loop.add_signal_handler(number, engine.shut_down)
    async with engine:
        reporter = asyncio.create_task(report_on(engine, log))
        checks = asyncio.create_task(show_long_checks(engine))
        try:
            return await work(engine)
        finally:
            reporter.cancel()
            checks.cancel()


async def report_on(engine: Engine, log: EventLog | None) -> None:
    trouble, config, problem = None, engine.config, None
    told: set[int] = set()
    with engine.room.listen() as changes:
        while True:
            if engine.trouble != trouble:
                trouble = engine.trouble
                note(f"No turn can start: {trouble}" if trouble else "The room works again.")
            live = engine.live_config
            if live.problem and str(live.problem) != problem:
                log_line(time.time(), "config", f"keeping the last good one: {live.problem}")
            elif not live.problem and (problem or live.current is not config):
                log_line(time.time(), "config", "the change applies from the next turn")
            config, problem = live.current, live.problem and str(live.problem)
            # The engine meets the same fault, and reports it.
            with suppress(AgentroomError):
                if log:
                    log.show(await engine.room.read(log.news))
                if engine.turn_count:
                    _tell_questions(await engine.room.read(approvals.open_ones), told)
            await changes.wait()


def _tell_questions(asked: list[Approval], told: set[int]) -> None:
    for each in asked:
        if each.is_live and each.id not in told:
            told.add(each.id)
            note(f"{each.question()}. Answer with: agentroom approve {each.id}, or refuse")


def show_wait(wait: Wait) -> None:
    note(f"Waiting{'' if wait.busy_agent else ' for the window'}. {wait_text(wait, time.time())}")


async def note_bound(
    engine: Engine, agents: Sequence[str], turns: int, usd: float | None, lead: str = ""
) -> None:
    """Says all of a job's bounds in one line: those in `lead`, and then that of its dollars."""
    bound = await engine.room.read(spending.bound_text, engine.config, agents, turns, usd)
    if line := joined(" ", [lead, bound]):
        note(line)


@contextmanager
def stoppable(engine: Engine, *, is_lasting: bool = False) -> Iterator[None]:
    """Lets `serve --stop` shut the engine down. The process's exit frees the lock."""

    async def obey(lock: str) -> None:
        with engine.room.listen() as changes:
            while True:
                with suppress(AgentroomError):
                    if lock in (await engine.room.read(bookmarks.read, bookmarks.TO_STOP) or ()):
                        return engine.shut_down()
                await changes.wait()

    obeying = asyncio.create_task(
        obey(Locks(engine.config.db).take_headless_lock(is_lasting=is_lasting))
    )
    try:
        yield
    finally:
        obeying.cancel()
