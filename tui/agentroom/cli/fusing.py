"""`fuse` and `fusions`."""

import asyncio
import os
import time

from agentroom.cli.fusion_output import Document, fusion_fields
from agentroom.cli.fusion_progress import Progress
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_answer, show_json
from agentroom.cli.paging import show_all
from agentroom.cli.piped import read_files, read_stdin
from agentroom.cli.running import run_engine, show_wait
from agentroom.engine.config.schema import FusionConfig
from agentroom.engine.engine import Engine
from agentroom.engine.fusion import agreement, casting
from agentroom.engine.fusion.admission import Plan, Request
from agentroom.engine.fusion.wording import caveats, cost_lines, headline_text, stage_text
from agentroom.engine.jobs.queue import Wait
from agentroom.engine.store import fusions
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.figures import tokens_text
from agentroom.engine.values.fusions import Fusion, Headline
from agentroom.engine.values.text import estimated_tokens, filled, joined, one_line
from agentroom.engine.values.times import local_time


def fuse(call: Invocation) -> int:
    args = call.args
    wanted = FusionConfig(tuple(args.panel or ()), args.judge or "", args.synthesizer or "")
    # Before stdin is waited for, so that a wrong name is told at once.
    casting.cast(call.config, wanted)
    pieces = read_files(args.files or ())
    if args.text is None:
        task = call.text()
    else:
        task, piped = args.text, read_stdin()
        pieces += [("STDIN", piped)] if piped.strip() else []
    request = Request(
        task, pieces, wanted, args.verdict, args.min_seats, not args.no_wait, args.seed
    )

    async def work(engine: Engine) -> Fusion:
        def on_wait(wait: Wait) -> None:
            progress.leave_as_it_is()
            show_wait(wait)

        plan, running = await engine.fuse(request, on_wait)
        _announce(plan)
        progress = Progress(engine.room, plan.fusion.id)
        following = asyncio.create_task(progress.follow())
        try:
            return await running
        finally:
            following.cancel()
            await progress.show()

    fusion = run_engine(call, work)
    _show(call, fusion, told=fusion.warnings)
    return 0 if fusion.answer and (fusion.verdict == "pass" or not args.verdict) else 1


def _announce(plan: Plan) -> None:
    picked = plan.cast.is_picked and "Picked for you: --panel, --judge or [fusion] chooses."
    size = max(estimated_tokens(order.prompt) for order in plan.orders.values())
    note(f"Fusion {plan.fusion.id}. {plan.cast.text}")
    note(
        joined(
            " ",
            [
                casting.cost_text(len(plan.orders)),
                f"A seat reads about {tokens_text(size)} tokens.",
                picked,
            ],
        )
    )
    for warning in plan.fusion.warnings:
        note(f"! {warning}")


def _show(call: Invocation, fusion: Fusion, told: tuple[str, ...] = ()) -> None:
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
        show_answer(joined("\n\n", parts) + "\n" * os.isatty(1))
    if args.json or not (parts[1] and os.isatty(1)):
        for caveat in caveats(fusion):
            if caveat not in told:
                note(f"! {caveat}")
    if fusion.report and not parts[1]:
        for contradiction in fusion.report.contradictions:
            note(f"Disputed: {one_line(contradiction.topic)}")
    more = fusion.answered and not parts[1] and f"See more with: agentroom fusions {fusion.id}"
    note(joined(" ", [f"Fusion {fusion.id}: {stage_text(fusion)}.", fusion.error, more]))


def past(call: Invocation) -> int:
    args = call.args
    with call.room() as room:
        if args.stop:
            _stop(room, args.id)
        elif args.agreement:
            _agreement(call, room)
        elif args.id is None:
            _list(call, room)
        else:
            args.report = True
            fusion = room.read(fusions.read, args.id)
            note(f"Task: {one_line(fusion.task, 400)}")
            _show(call, fusion)
    return 0


def _stop(room: Room, fusion: int | None) -> None:
    if os.environ.get("AGENTROOM_TURN"):
        raise UsageError("Inside an agent's turn, a fusion can be read and not stopped.")
    if fusion is None:
        raise UsageError("Name the fusion to stop: agentroom fusions ID --stop")
    is_asked = room.write(fusions.request_stop, fusion)
    show(f"Stopping fusion {fusion}." if is_asked else f"Fusion {fusion} has already ended.")


def _list(call: Invocation, room: Room) -> None:
    args, now = call.args, time.time()

    def show_one(headline: Headline) -> None:
        if args.json:
            show_json(fusion_fields(room.read(fusions.read, headline.id), now))
        else:
            when = local_time(headline.at, now)
            task = one_line(headline.task, 40)
            show(f"{headline.id:>4}  {when:>12}  {filled(task, 40)}  {headline_text(headline)}")

    listing = fusions.HEADLINES.since(args.since or 0)
    if not show_all(room, listing, args.limit, show_one) and not args.json:
        note('No fusions. Ask the panel with: agentroom fuse "TASK"')


def _agreement(call: Invocation, room: Room) -> None:
    pairs = room.read(lambda tx: agreement.pairs(fusions.judged(tx, call.args.since or 0)))
    if call.args.json:
        for pair in pairs:
            show_json(pair._asdict())
    elif pairs:
        show("\n".join(agreement.table(pairs)))
    else:
        note("No fusion has a report yet.")
