"""`reviews`: lists and shows reviews, and acts on their findings."""

import os
import time
from collections.abc import Callable

from agentroom.cli.commands.fusions import stop_job
from agentroom.cli.commands.review import follow, require_sound_flags, show_review
from agentroom.cli.engine import note_bound
from agentroom.cli.formats.review import review_fields
from agentroom.cli.invocation import Invocation
from agentroom.cli.listings import say_empty, show_all
from agentroom.cli.output import show, show_json
from agentroom.engine.engine import Engine
from agentroom.engine.fusion.summary import headline_text
from agentroom.engine.jobs.queue import Wait
from agentroom.engine.review import controls
from agentroom.engine.review.reviews import StartedReview
from agentroom.engine.store import budgets, reviews
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos.controls import reopen_finding
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.fusions import Headline
from agentroom.engine.values.text import counted, filled, one_line
from agentroom.engine.values.times import local_time


def list_reviews(call: Invocation) -> int:
    args = call.args
    acts = args.decline or args.reopen or args.fix or args.stop
    require_sound_flags(call)
    if acts and os.environ.get("AGENTROOM_TURN"):
        raise UsageError("Inside an agent's turn, a review can only be read.")
    if args.id is None and (acts or args.sarif):
        raise UsageError("Name the review, as in: agentroom reviews 4 --decline 2")
    if args.stop and (args.decline or args.reopen or args.fix):
        raise UsageError("--stop cannot go with --decline, --reopen or --fix. Stop it first.")
    if (args.only or args.usd) and not args.fix:
        raise UsageError(f"--{'only' if args.only else 'usd'} goes with --fix AGENT. Add that.")

    with call.room() as room:
        if args.id is None:
            _list(call, room)
        elif args.stop:
            stop_job(room, "review", room.read(reviews.read, args.id).id)
        elif args.decline or args.reopen:
            room.write(_decide, call)
        if args.id is not None and not (args.stop or args.fix):
            show_review(call, room.read(reviews.read, args.id))
    return _fix(call) if args.fix else 0


def _decide(tx: Transaction, call: Invocation) -> None:
    for number in call.args.decline or ():
        controls.decline(tx, call.args.id, number)
    for number in call.args.reopen or ():
        reopen_finding(tx, call.args.id, number)


def _fix(call: Invocation) -> int:
    args = call.args

    async def begin(engine: Engine, on_wait: Callable[[Wait], None]) -> StartedReview:
        started = await engine.reviews.fix(
            args.id, args.fix, args.only or (), args.rounds, on_wait, args.usd
        )
        more = started[0].most_turns - len(started[0].turns)
        lead = f"Review {args.id}. {args.fix} fixes. It takes at most {counted(more, 'turn')}."
        left = await engine.room.read(budgets.usd_left, args.id)
        agents = [args.fix, *(turn.agent for turn in started[0].turns)]
        await note_bound(engine, agents, more, left, lead)
        return started

    return follow(call, begin)


def _list(call: Invocation, room: Room) -> None:
    def show_one(headline: Headline) -> None:
        if call.args.json:
            show_json(review_fields(room.read(reviews.read, headline.id)))
        else:
            when, title = local_time(headline.at, time.time()), one_line(headline.task, 32)
            show(f"{headline.id:>4}  {when:>12}  {filled(title, 32)}  {headline_text(headline)}")

    if not show_all(room, reviews.HEADLINES.since(call.args.since or 0), call.args.limit, show_one):
        say_empty(call, "No reviews. Review what is uncommitted with: agentroom review")
