"""A job's turns on stderr, a line each, as they run."""

import asyncio
import os
import sys
from collections.abc import Awaitable
from contextlib import suppress
from typing import TypeVar

from agentroom.cli.engine import show_wait
from agentroom.cli.output import can_redraw, draw, note
from agentroom.engine.jobs.queue import Wait
from agentroom.engine.store import ledger
from agentroom.engine.store.listings import TURNS
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.figures import turn_summary
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import cells, filled, one_line
from agentroom.engine.values.times import stopwatch_text
from agentroom.engine.values.turns import Cause

T = TypeVar("T")

_REDRAW_SECONDS = 0.5
_NAME_WIDTH = 20


class JobProgress:
    def __init__(self, room: RoomThread, job: int, since: int = 0) -> None:
        self._room = room
        self._turns = TURNS.of_job(job).oldest_first(since)
        self._redraws = can_redraw()
        self._shown: list[str] = []
        # Of those shown, how many have scrolled out of our reach.
        self._settled = 0

    async def until(self, running: Awaitable[T]) -> T:
        following = asyncio.create_task(self._follow())
        try:
            return await running
        finally:
            following.cancel()
            await self.show()

    async def _follow(self) -> None:
        with self._room.listen() as changes:
            while True:
                await self.show()
                await changes.wait(_REDRAW_SECONDS if self._redraws else None)

    async def show(self) -> None:
        # The job meets the same fault, and reports it.
        with suppress(AgentroomError):
            lines = await self._room.read(self._lines)
            if self._redraws:
                self._redraw(lines)
            else:
                for line in lines:
                    if line not in self._shown:
                        self._shown.append(line)
                        note(line)

    def show_wait(self, wait: Wait) -> None:
        self._settled = len(self._shown)
        show_wait(wait)

    def _redraw(self, lines: list[str]) -> None:
        with suppress(OSError):
            up = len(self._shown) - self._settled
            width = os.get_terminal_size(sys.stderr.fileno()).columns or sys.maxsize
            cut = (
                f"{each[: width - 1]}…" if each[width:] else each for each in lines[self._settled :]
            )
            rows = "".join(f"\r\x1b[2K{line}\n" for line in cut)
            # Wrapping is off meanwhile, so that a line is one row however wide its characters.
            draw("\x1b[A" * up + f"\x1b[?7l{rows}\x1b[?7h")
            self._shown = lines

    def _lines(self, tx: Transaction) -> list[str]:
        output = {live.turn.id: live.output for live in tx.all(ledger.running())}
        rows = [
            (turn.agent if turn.cause is Cause.PANEL else f"{turn.cause}: {turn.agent}", turn)
            for turn in tx.all(self._turns)
        ]
        width, lines = max([_NAME_WIDTH, *(cells(name) for name, _ in rows)]), []
        for name, turn in rows:
            if turn.outcome is not Outcome.RUNNING:
                shape, state = (
                    "✓" if turn.outcome is Outcome.OK else "✕",
                    turn_summary(turn, tx.now),
                )
            elif self._redraws:
                latest = turn.activity or output.get(turn.id, "")[-50:]
                shape, state = (
                    "▶",
                    f"{stopwatch_text(turn.elapsed(tx.now))}  {one_line(latest, 60)}",
                )
            else:
                shape, state = "▶", f"turn {turn.id}"
            lines.append(f"{shape} {filled(name, width)}  {state}")
        return lines
