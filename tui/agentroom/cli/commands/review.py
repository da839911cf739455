"""`review`: has a panel read a diff, and shows its findings."""

import os
from collections.abc import Awaitable, Callable

from agentroom.cli.engine import run_engine
from agentroom.cli.formats.review import review_fields, review_markdown, review_text
from agentroom.cli.formats.sarif import sarif
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_json
from agentroom.cli.progress import JobProgress
from agentroom.engine.changes.selection import Selection
from agentroom.engine.engine import Engine
from agentroom.engine.jobs.queue import Wait
from agentroom.engine.review.plan import ReviewRequest
from agentroom.engine.review.reviews import StartedReview
from agentroom.engine.review.subject import Target
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.reviews import Review

_SUBJECTS = ("base", "commit", "turn", "thread", "child")


def review(call: Invocation) -> int:
    args = call.args
    require_sound_flags(call)
    request = ReviewRequest(
        _target(call),
        tuple(args.panel or ()),
        args.judge or "",
        args.focus or "",
        args.fail_on or "",
        args.fix or "",
        args.rounds,
        usd=args.usd,
        paths=[os.path.abspath(path) for path in args.path or ()],
        is_fresh=args.fresh,
    )

    async def begin(engine: Engine, on_wait: Callable[[Wait], None]) -> StartedReview:
        plan = await engine.reviews.prepare(request)
        started = await engine.reviews.start(plan, on_wait)
        note(f"Review {started[0].id}. {plan.text}{' --fresh asks again.' * bool(plan.reuse)}")
        return started

    return follow(call, begin)


def require_sound_flags(call: Invocation) -> None:
    if call.args.json and call.args.sarif:
        raise UsageError("--json and --sarif each choose the format. Give one of them.")
    if call.args.rounds is not None and not (call.args.fix and call.args.rounds):
        raise UsageError("--rounds takes a number from 1, and goes with --fix AGENT.")


def follow(
    call: Invocation, begin: Callable[[Engine, Callable[[Wait], None]], Awaitable[StartedReview]]
) -> int:
    async def work(engine: Engine) -> Review:
        started, running = await begin(engine, lambda wait: progress.show_wait(wait))
        earlier = max((turn.id for turn in started.turns), default=0)
        progress = JobProgress(engine.room, started.id, earlier + 1)
        return await progress.until(running)

    ended = run_engine(call, work)
    show_review(call, ended)
    return 0 if ended.outcome and ended.outcome.passes and not ended.error else 1


def show_review(call: Invocation, shown: Review) -> None:
    args = call.args
    if args.json or args.sarif:
        show_json(review_fields(shown) if args.json else sarif(shown), flush=True)
        for line in [*(f"! {caveat}" for caveat in shown.caveats), shown.summary]:
            note(line)
    else:
        show(review_text(shown) if os.isatty(1) else review_markdown(shown), flush=True)
    if shown.blocking and shown.outcome:
        words = f"agentroom reviews {shown.id}"
        note(f"To have them fixed: {words} --fix AGENT. To leave one unfixed: {words} --decline N")
    if shown.fixes:
        last = shown.fixes[-1]
        note(f"To read the last fix: agentroom diff {last}. To undo it: agentroom undo {last}")


def _target(call: Invocation) -> Target:
    args = call.args
    given = [name for name in _SUBJECTS if getattr(args, name) is not None] + [
        "staged"
    ] * args.staged
    if given[1:]:
        raise UsageError(f"--{given[0]} and --{given[1]} each choose the diff. Give one of them.")
    if "" in (args.base, args.commit):
        raise UsageError(f"--{given[0]} is empty. Give it a branch or a commit.")
    if args.turn is not None or args.thread is not None:
        return Target(selection=Selection(() if args.turn is None else (args.turn,), args.thread))
    if args.child:
        return Target(run=args.child[0], child=args.child[1])
    index_file = os.environ.get("GIT_INDEX_FILE", "")
    return Target(
        args.staged, index_file and os.path.abspath(index_file), args.base or "", args.commit or ""
    )
