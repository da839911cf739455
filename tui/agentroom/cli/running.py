"""Runs an engine for a command, with its log and its signals."""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import TypeVar

from agentroom.cli.event_log import EventLog, log_line
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note
from agentroom.engine.engine import Engine
from agentroom.engine.jobs.queue import Wait, wait_text
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import AgentroomError

T = TypeVar("T")


def run_engine(
    call: Invocation, work: Callable[[Engine], Awaitable[T]], log: EventLog | None = None
) -> T:
    """SIGINT, SIGTERM and SIGHUP cancel the engine's turns, and `work` then returns."""
    result = asyncio.run(_run(Engine(call.config, places=call.places), work, log))
    if log:
        # The turns that were cancelled as the engine closed.
        with closing(Room(call.config.db)) as room:
            log.show(room.read(log.news))
    return result


async def _run(engine: Engine, work: Callable[[Engine], Awaitable[T]], log: EventLog | None) -> T:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # As under nohup.
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            loop.add_signal_handler(number, engine.shut_down)
    async with engine:
        reporter = asyncio.create_task(_report(engine, log))
        try:
            return await work(engine)
        finally:
            reporter.cancel()


async def _report(engine: Engine, log: EventLog | None) -> None:
    trouble, config, problem = None, engine.config, None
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
            await changes.wait()


def show_wait(wait: Wait) -> None:
    note(f"Waiting{'' if wait.busy_agent else ' for the window'}. {wait_text(wait, time.time())}")
