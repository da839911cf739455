"""`gate check`, whose exit code is the decision. It is apart so that it loads no engine."""

from contextlib import closing

from agentroom.cli.formats.gate import check_fields, check_line, note_problems
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import OutputError, note, show, show_json
from agentroom.engine.gate.check import CheckRequest, check_gate
from agentroom.engine.gate.rules.context import GateSite
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.gates import Decision


def check(call: Invocation) -> int:
    args, gate = call.args, call.config.gate(call.args.gate)
    if gate.work and not args.dry_run:
        from agentroom.cli.engine import run_engine

        run_engine(call, lambda engine: engine.todos.sync())
    with closing(Room(call.config.db)) as room:
        checked = check_gate(GateSite(call.config, gate, room), CheckRequest(is_dry=args.dry_run))
    made = checked.check
    note_problems(checked)
    if made.decision is Decision.RUN and gate.is_served and not args.dry_run:
        note("The decision is recorded, but no session starts. To start one, use: gate run")
    try:
        if args.json:
            show_json(check_fields(made), flush=True)
        elif made.decision is not Decision.ERROR and not args.quiet:
            show(check_line(made, in_full=args.verbose), flush=True)
    except OutputError as error:
        # The decision is recorded, so the exit code must still give it.
        if not error.reader_left:
            note(str(error))
    if made.decision is Decision.ERROR:
        raise AgentroomError(str(made.error))
    return int((made.decision is Decision.RUN) != args.systemd)
