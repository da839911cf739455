"""`orchestrate` and all its subcommands."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from agentroom.cli.engine import EventLog, note_bound, run_engine, show_wait
from agentroom.cli.formats.orchestration import plan_text, run_fields, run_lines, run_text
from agentroom.cli.input import agrees, answer_to, edited
from agentroom.cli.invocation import Invocation
from agentroom.cli.listings import show_all
from agentroom.cli.output import flush_output, note, show, show_answer, show_bytes, show_json
from agentroom.engine.branches.commits import patch_lines
from agentroom.engine.config.schema import Config
from agentroom.engine.engine import Engine
from agentroom.engine.orchestrate import controls, plans
from agentroom.engine.orchestrate.controls import RunRequest, require_at_rest
from agentroom.engine.orchestrate.runs import Started
from agentroom.engine.orchestrate.summary import check_warning, next_commands
from agentroom.engine.store import budgets, listings, orchestrations
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.figures import totals_text, turn_totals
from agentroom.engine.values.orchestrations import Run, RunState


def start(call: Invocation) -> int:
    args = call.args
    request = RunRequest(
        call.text(), args.tasks or (), args.yes, args.coordinator or "", args.usd, args.anyway
    )
    return _follow(call, lambda engine: engine.runs.start(request, show_wait, note))


def resume(call: Invocation) -> int:
    args = call.args
    return _follow(
        call,
        lambda engine: engine.runs.resume(
            args.id, args.text or "", show_wait, is_approved=args.yes, usd=args.usd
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
    log.keep_only(())

    async def work(engine: Engine) -> Run | None:
        if (started := await begin(engine)) is None:
            return None
        run, running = started
        log.keep_only([run.id])
        lead = (
            f"Run {run.id}: {run.coordinator} coordinates, from {run.base[:12]}, "
            f"in at most {run.turns_left} turns."
        )
        agents = [run.coordinator, *controls.child_limits(engine.config).agents]
        left = await engine.room.read(budgets.usd_left, run.id)
        await note_bound(engine, agents, run.turns_left, left, lead)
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
        turns = room.read(Transaction.all, listings.TURNS.of_job(run.id).oldest_first())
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
    return 0 if run.state is RunState.FINISHED and not run.red_children else 1


async def _ask_when_there_is_a_plan(engine: Engine, run_id: int, log: EventLog) -> None:
    with engine.room.listen() as changes:
        while not (run := await engine.room.read(orchestrations.read, run_id)).awaits_approval:
            await changes.wait()
    log.show(await engine.room.read(log.news))
    await engine.room.in_thread_with_room(partial(ask_about_plan, engine.config, run))


def approve(call: Invocation) -> int:
    with call.room() as room:
        run = room.read(orchestrations.read, call.args.id)
        text = (
            edited(plans.as_toml(run.plan), ".toml")
            if call.args.edit and run.awaits_approval
            else None
        )
        show(room.write(controls.approve, call.config, run.id, text))
    return 0


def ask_about_plan(config: Config, run: Run, room: Room) -> None:
    """Approves the plan or stops the run. After a mistake in an edit, the text comes back."""
    note(f"\nThe plan of {run.coordinator}:\n{plan_text(run)}\n")
    text = plans.as_toml(run.plan)
    while room.read(orchestrations.read, run.id).awaits_approval:
        answer = answer_to("Start these children? y: yes, e: edit the plan, n: no")
        if answer in (None, "n", "no"):
            note(
                "The plan is not approved."
                + (" --yes approves it without asking." if answer is None else "")
            )
            room.write(controls.stop, run.id)
            return
        try:
            if answer in ("e", "edit"):
                room.write(controls.approve, config, run.id, text := edited(text, ".toml"))
            elif answer in ("y", "yes"):
                # It may have been approved in the control room meanwhile.
                with suppress(AgentroomError):
                    room.write(controls.approve, config, run.id)
        except AgentroomError as error:
            note(str(error))


def list_runs(call: Invocation) -> int:
    args = call.args
    with call.room() as room:

        def show_one(run_id: int) -> None:
            run = room.read(orchestrations.read, run_id)
            show_json(run_fields(run)) if args.json else show("\n".join(run_lines(run)))

        listing = orchestrations.IDS.since(args.since or 0)
        if not show_all(room, listing, args.limit, show_one) and not args.json:
            note('No runs. Start one with: agentroom orchestrate start "GOAL"')
    return 0


def show_run(call: Invocation) -> int:
    with call.room() as room:
        run = room.read(orchestrations.read, call.args.id)
    if call.args.json:
        show_json(run_fields(run))
        return 0
    show(run_text(run), flush=True)
    for line in () if run.state.is_active else next_commands(run):
        note(line)
    return 0


def diff(call: Invocation) -> int:
    with call.room() as room:
        run = room.read(orchestrations.read, call.args.id)
    for child in [run.child(call.args.child)] if call.args.child else run.children:
        if not child.diffstat.files:
            note(f"{child.name} has committed no changes.")
            continue
        note(f"{child.name}, on {child.branch}")
        for line in patch_lines(call.config.project, child):
            show_bytes(line)
        flush_output()
    return 0


def stop(call: Invocation) -> int:
    with call.room() as room:
        show(room.write(controls.stop, call.args.id, call.args.child))
    return 0


def merge(call: Invocation) -> int:
    with call.room() as room:
        room.read(orchestrations.read, call.args.id)
    if warning := check_warning(call.config):
        note(warning)
    show(run_engine(call, lambda engine: engine.runs.merge(call.args.id, call.args.child)))
    return 0


def pull_requests(call: Invocation) -> int:
    args, tell = call.args, partial(show, flush=True)
    run_engine(
        call,
        lambda engine: engine.runs.publish(
            args.id, args.child, args.remote, tell, is_forced=args.force
        ),
    )
    return 0


def discard(call: Invocation) -> int:
    with call.room() as room:
        run = room.read(require_at_rest, call.args.id)
    if not call.args.yes:
        note("\n".join(run_lines(run)))
        if not agrees("Remove its worktrees and branches? Their work is kept under a ref."):
            raise AgentroomError("Nothing was discarded. --yes discards without asking.")
    run_engine(call, lambda engine: engine.runs.discard(run.id, partial(show, flush=True)))
    note(f"Run {run.id} is discarded.")
    return 0
