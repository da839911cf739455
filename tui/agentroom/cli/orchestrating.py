"""`orchestrate start`, `resume` and `steer`: the commands that run a coordinator."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from agentroom.cli.event_log import EventLog
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_answer, show_json
from agentroom.cli.run_approval import ask_about_plan
from agentroom.cli.run_output import run_fields, run_lines
from agentroom.cli.running import run_engine, show_wait
from agentroom.engine.engine import Engine
from agentroom.engine.orchestrate.conductor import Started
from agentroom.engine.orchestrate.steering import Request
from agentroom.engine.orchestrate.wording import next_commands
from agentroom.engine.store import listings, orchestrations
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.figures import totals_text, turn_totals
from agentroom.engine.values.orchestrations import Run, RunState


def start(call: Invocation) -> int:
    args = call.args
    request = Request(call.text(), args.tasks or (), args.yes, args.coordinator or "")
    return _follow(call, lambda engine: engine.runs.start(request, show_wait))


def resume(call: Invocation) -> int:
    args = call.args
    return _follow(
        call,
        lambda engine: engine.runs.resume(
            args.id, args.text or "", show_wait, is_approved=args.yes
        ),
    )


def steer(call: Invocation) -> int:
    args, text = call.args, call.text()

    async def begin(engine: Engine) -> Started | None:
        said, started = await engine.runs.steer(
            args.id, args.child, text, args.merge or "", show_wait
        )
        note(said) if started or args.json else show(said)
        return started

    return _follow(call, begin)


def _follow(call: Invocation, begin: Callable[[Engine], Awaitable[Started | None]]) -> int:
    with call.room() as room:
        log = room.read(EventLog)
    # Nothing, until the run is known.
    log.keep_only_run(0)

    async def work(engine: Engine) -> Run | None:
        if (started := await begin(engine)) is None:
            return None
        run, running = started
        log.keep_only_run(run.id)
        note(
            f"Run {run.id}: {run.coordinator} coordinates, from {run.base[:12]}, "
            f"in at most {run.turns_left} turns."
        )
        for warning in run.warnings:
            note(f"! {warning}")
        asking = asyncio.create_task(_ask_when_there_is_a_plan(engine, run.id, log))
        try:
            return await running
        finally:
            asking.cancel()

    run = run_engine(call, work, log)
    if run is None:
        return 0
    with call.room() as room:
        turns = room.read(Transaction.all, listings.TURNS.where("job = ?", run.id).oldest_first())
    for line in [
        *run_lines(run),
        *([f"  {totals_text(turn_totals(turns, time.time()))}"] if turns else []),
    ]:
        note(line)
    if call.args.json:
        show_json(run_fields(run), flush=True)
    elif run.summary:
        show_answer(run.summary)
    for line in filter(None, [run.error, *next_commands(run)]):
        note(line)
    return 0 if run.state is RunState.FINISHED else 1


async def _ask_when_there_is_a_plan(engine: Engine, run_id: int, log: EventLog) -> None:
    with engine.room.listen() as changes:
        while not (run := await engine.room.read(orchestrations.read, run_id)).awaits_approval:
            await changes.wait()
    log.show(await engine.room.read(log.news))
    await engine.room.aside(partial(ask_about_plan, engine.config, run))
