"""`orchestrate list`, `show`, `diff` and `stop`."""

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_answer, show_json
from agentroom.cli.paging import show_all
from agentroom.cli.run_output import run_fields, run_lines, run_text
from agentroom.engine.orchestrate import evidence, steering
from agentroom.engine.orchestrate.wording import next_commands
from agentroom.engine.store import orchestrations
from agentroom.engine.values.text import MIB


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
        text = evidence.diff(call.config.project, child, 32 * MIB)
        note(
            f"{child.name}, on {child.branch}"
            if text
            else f"{child.name} has committed no changes."
        )
        if text:
            show_answer(text)
    return 0


def stop(call: Invocation) -> int:
    with call.room() as room:
        show(room.write(steering.stop, call.args.id, call.args.child))
    return 0
