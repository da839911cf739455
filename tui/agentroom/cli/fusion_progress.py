"""A running fusion on stderr: a line a turn, which a terminal redraws in place."""

import os
import sys
from contextlib import suppress

from agentroom.cli.output import note
from agentroom.engine.store import fusions, ledger
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.figures import turn_summary
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import cells, filled, one_line
from agentroom.engine.values.times import stopwatch_text
from agentroom.engine.values.turns import Cause

_REDRAW_SECONDS = 0.5


class Progress:
    def __init__(self, room: RoomThread, fusion: int) -> None:
        self._room = room
        self._fusion = fusion
        self._redraws = os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb"
        self._shown: list[str] = []
        # Of those shown, how many have scrolled out of our reach.
        self._settled = 0

    async def follow(self) -> None:
        with self._room.listen() as changes:
            while True:
                await self.show()
                await changes.wait(_REDRAW_SECONDS if self._redraws else None)

    async def show(self) -> None:
        # The fusion meets the same fault, and reports it.
        with suppress(AgentroomError):
            lines = await self._room.read(self._lines)
            if self._redraws:
                self._redraw(lines)
            else:
                for line in lines:
                    if line not in self._shown:
                        self._shown.append(line)
                        note(line)

    def leave_as_it_is(self) -> None:
        """For another line that is about to be written below."""
        self._settled = len(self._shown)

    def _redraw(self, lines: list[str]) -> None:
        with suppress(OSError):
            up = len(self._shown) - self._settled
            # Wrapping is off meanwhile, so that a line is one row however wide its characters.
            rows = "".join(f"\r\x1b[2K{line}\n" for line in lines[self._settled :])
            sys.stderr.write("\x1b[A" * up + f"\x1b[?7l{rows}\x1b[?7h")
            sys.stderr.flush()
            self._shown = lines

    def _lines(self, tx: Transaction) -> list[str]:
        fusion = fusions.read(tx, self._fusion)
        output = {live.turn.id: live.output for live in tx.all(ledger.running())}
        rows = [(seat.name, seat.turn) for seat in fusion.seats if fusion.turns]
        rows += [(f"{t.cause}: {t.agent}", t) for t in fusion.turns if t.cause is not Cause.PANEL]
        width = max(cells(name) for name in [f"synthesis: {fusion.synthesizer}", *dict(rows)])
        lines = []
        for name, turn in rows:
            if turn is None:
                shape, state = "–", "skipped"
            elif turn.outcome is not Outcome.RUNNING:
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
