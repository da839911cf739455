"""`orchestrate merge`, `pr` and `discard`."""

from functools import partial

from agentroom.cli.asking import answer_to
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.cli.run_output import run_lines
from agentroom.cli.running import run_engine
from agentroom.engine.orchestrate.steering import require_at_rest
from agentroom.engine.store import orchestrations
from agentroom.engine.values.errors import AgentroomError


def merge(call: Invocation) -> int:
    show(run_engine(call, lambda engine: engine.runs.merge(call.args.id, call.args.child)))
    return 0


def pull_requests(call: Invocation) -> int:
    args, tell = call.args, partial(show, flush=True)
    run_engine(call, lambda engine: engine.runs.publish(args.id, args.child, args.remote, tell))
    return 0


def discard(call: Invocation) -> int:
    with call.room() as room:
        run = room.read(orchestrations.read, call.args.id)
    require_at_rest(run)
    if not call.args.yes:
        note("\n".join(run_lines(run)))
        question = (
            "Remove its worktrees and branches? Their work is kept under a ref. y: yes, n: no"
        )
        if answer_to(question) not in ("y", "yes"):
            raise AgentroomError("Nothing was discarded. --yes discards without asking.")
    run_engine(call, lambda engine: engine.runs.discard(run.id, partial(show, flush=True)))
    note(f"Run {run.id} is discarded.")
    return 0
