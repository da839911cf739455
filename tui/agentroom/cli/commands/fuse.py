"""`fuse`: asks a panel, and shows its progress and its answer."""

import asyncio
import os
import sys
import time
from contextlib import suppress

from agentroom.cli.engine import run_engine, show_wait
from agentroom.cli.formats.fusion import Document, fusion_fields
from agentroom.cli.input import read_files, read_stdin
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show_answer, show_json
from agentroom.engine.config.schema import FusionConfig
from agentroom.engine.engine import Engine
from agentroom.engine.fusion import panel
from agentroom.engine.fusion.plan import FusionPlan, FusionRequest
from agentroom.engine.fusion.summary import caveats, cost_lines, stage_text
from agentroom.engine.jobs.queue import Wait
from agentroom.engine.store import fusions, ledger
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.figures import tokens_text, turn_summary
from agentroom.engine.values.fusions import Fusion
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import cells, estimated_tokens, filled, joined, one_line
from agentroom.engine.values.times import stopwatch_text
from agentroom.engine.values.turns import Cause

_REDRAW_SECONDS = 0.5


def fuse(call: Invocation) -> int:
    args = call.args
    wanted = FusionConfig(tuple(args.panel or ()), args.judge or "", args.synthesizer or "")
    # Before stdin is waited for, so that a wrong name is told at once.
    panel.cast(call.config, wanted)
    pieces = read_files(args.files or ())
    if args.text is None:
        task = call.text()
    else:
        task, piped = args.text, read_stdin()
        pieces += [("STDIN", piped)] if piped.strip() else []
    request = FusionRequest(
        task, pieces, wanted, args.verdict, args.min_seats, not args.no_wait, args.seed
    )

    async def work(engine: Engine) -> Fusion:
        def on_wait(wait: Wait) -> None:
            progress.leave_as_it_is()
            show_wait(wait)

        plan, running = await engine.fuse(request, on_wait)
        _announce(plan)
        progress = FusionProgress(engine.room, plan.fusion.id)
        following = asyncio.create_task(progress.follow())
        try:
            return await running
        finally:
            following.cancel()
            await progress.show()

    fusion = run_engine(call, work)
    show_fusion(call, fusion, told=fusion.warnings)
    return 0 if fusion.answer and (fusion.verdict == "pass" or not args.verdict) else 1


def _announce(plan: FusionPlan) -> None:
    picked = plan.cast.is_picked and "Picked for you: --panel, --judge or [fusion] chooses."
    size = max(estimated_tokens(order.prompt) for order in plan.orders.values())
    note(f"Fusion {plan.fusion.id}. {plan.cast.text}")
    note(
        joined(
            " ",
            [
                panel.cost_text(len(plan.orders)),
                f"A seat reads about {tokens_text(size)} tokens.",
                picked,
            ],
        )
    )
    for warning in plan.fusion.warnings:
        note(f"! {warning}")


def show_fusion(call: Invocation, fusion: Fusion, told: tuple[str, ...] = ()) -> None:
    """With no answer, all that there is stands in for it."""
    args, now = call.args, time.time()
    document = Document(fusion, is_markdown=not os.isatty(1))
    is_bare = fusion.answer is None and bool(fusion.answered)
    parts = [
        fusion.answer,
        (args.report or is_bare) and document.report(),
        (args.answers or is_bare) and document.answers(),
    ]
    for line in cost_lines(fusion, now):
        note(line)
    if args.json:
        show_json(fusion_fields(fusion, now), flush=True)
    elif any(parts):
        if os.isatty(1):
            note("")
        show_answer(joined("\n\n", parts) + ("\n" if os.isatty(1) else ""))
    if args.json or not (parts[1] and os.isatty(1)):
        for caveat in caveats(fusion):
            if caveat not in told:
                note(f"! {caveat}")
    if fusion.report and not parts[1]:
        for contradiction in fusion.report.contradictions:
            note(f"Disputed: {one_line(contradiction.topic)}")
    more = fusion.answered and not parts[1] and f"See more with: agentroom fusions {fusion.id}"
    note(joined(" ", [f"Fusion {fusion.id}: {stage_text(fusion)}.", fusion.error, more]))


class FusionProgress:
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
