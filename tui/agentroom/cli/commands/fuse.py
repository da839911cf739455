"""`fuse`: asks a panel, and shows its progress and its answer."""

import os
import time
from functools import partial

from agentroom.cli.engine import note_bound, run_engine
from agentroom.cli.formats.fusion import Document, fusion_fields
from agentroom.cli.input import read_files, read_stdin
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show_answer, show_json
from agentroom.cli.progress import JobProgress
from agentroom.engine import panels
from agentroom.engine.config.schema import FusionConfig
from agentroom.engine.engine import Engine
from agentroom.engine.fusion.plan import FusionPlan, FusionRequest
from agentroom.engine.fusion.summary import caveats, cost_lines, is_cut_short, stage_text
from agentroom.engine.review.subject import diff_pieces
from agentroom.engine.values.figures import tokens_text
from agentroom.engine.values.fusions import Fusion
from agentroom.engine.values.text import estimated_tokens, joined, one_line


def fuse(call: Invocation) -> int:
    args = call.args
    wanted = FusionConfig(tuple(args.panel or ()), args.judge or "", args.synthesizer or "")
    # Before stdin is waited for, so that a wrong name is told at once.
    panels.cast(call.config, wanted)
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
        attached = (
            await engine.room.in_thread_with_room(partial(diff_pieces, config=engine.config))
            if args.diff
            else []
        )
        whole = request._replace(pieces=[*pieces, *attached], escalates=args.escalate, usd=args.usd)
        plan, running = await engine.fuse(whole, lambda wait: progress.show_wait(wait))
        await _announce(engine, plan)
        progress = JobProgress(engine.room, plan.fusion.id)
        return await progress.until(running)

    fusion = run_engine(call, work)
    show_fusion(call, fusion, told=fusion.warnings)
    is_whole = fusion.answer and not is_cut_short(fusion)
    return 0 if is_whole and (fusion.verdict == "pass" or not args.verdict) else 1


async def _announce(engine: Engine, plan: FusionPlan) -> None:
    picked = plan.cast.is_picked and "Picked for you. To choose: --panel, --judge or [fusion]."
    size = max(estimated_tokens(order.prompt) for order in plan.orders.values())
    note(joined(" ", [f"Fusion {plan.fusion.id}. {plan.cast.text}", picked]))
    seats, escalates = len(plan.orders), plan.request.escalates
    turns = panels.cost_text(seats, escalates=escalates)
    lead = f"A seat reads about {tokens_text(size)} tokens. {turns}"
    most = panels.most_turns(seats, escalates=escalates)
    await note_bound(engine, plan.cast.names, most, plan.request.usd, lead)
    for warning in plan.fusion.warnings:
        note(f"! {warning}")


def show_fusion(call: Invocation, fusion: Fusion, told: tuple[str, ...] = ()) -> None:
    """Prints a fusion's answer, or if it has none, all that there is of it."""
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
