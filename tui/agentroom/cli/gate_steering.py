"""`gate list`, `gate log`, `gate block` and `gate unblock`."""

import time

from agentroom.cli.gate_output import check_fields, check_line
from agentroom.cli.invocation import Invocation
from agentroom.cli.json_fields import Fields, time_field
from agentroom.cli.output import note, show, show_json
from agentroom.cli.paging import show_all
from agentroom.engine.gate import blocking
from agentroom.engine.gate.overview import GateStatus, gate_status, session_text, tally_lines
from agentroom.engine.store import gate_history
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.gates import Check
from agentroom.engine.values.text import joined
from agentroom.engine.values.times import DAY, duration_text, local_time


def block(call: Invocation) -> int:
    gate = call.config.gate(call.args.gate)
    with call.room() as room:
        show(blocking.block(room, gate, call.args.duration))
    return 0


def unblock(call: Invocation) -> int:
    gate = call.config.gate(call.args.gate)
    with call.room() as room:
        show(blocking.unblock(room, gate))
    return 0


def log(call: Invocation) -> int:
    args, gate = call.args, call.config.gate(call.args.gate)
    listing = gate_history.listing(gate.name, only_runs=args.runs)
    if args.since is not None:
        listing = listing.since(args.since)

    def show_check(check: Check) -> None:
        if args.json:
            show_json(check_fields(check))
            return
        at = local_time(check.at, time.time(), seconds=True)
        show(
            joined(
                "\n  ", [f"{at}  {check_line(check, in_full=args.verbose)}", session_text(check)]
            )
        )

    with call.room() as room:
        if not show_all(room, listing, args.limit, show_check) and not args.json:
            note("No runs." if args.runs else "No checks.")
    return 0


def list_gates(call: Invocation) -> int:
    with call.room() as room:
        for gate in call.config.gates.values():
            status = room.read(gate_status, gate)
            if call.args.json:
                show_json(gate_fields(status))
                continue
            day = room.read(Transaction.all, gate_history.tallies(gate.name, time.time() - DAY))
            session = f"for {gate.agent}" if gate.agent else "no agent"
            lines = [
                f"{gate.name}: {gate.schedule or 'no schedule'}, {session}",
                f"Last      {gate_text(status)}",
                f"Floor     {status.floor_text}",
                f"Last 24h  {'. '.join(text for _, text in tally_lines(day))}",
                f"State     {gate.state_file}",
            ]
            show("\n  ".join(lines))
    if not call.config.gates and not call.args.json:
        note(f"No gates. Add a [gates.NAME] table to {call.places.project_file}.")
    return 0


def gate_text(status: GateStatus) -> str:
    last, now = status.in_session or status.last, status.state.now
    facts = [
        f"{last.decision} at {local_time(last.at, now)}: {last.summary}"
        if last
        else "never checked",
        last and last.session and f"session {last.session}",
        status.block_text if not last or str(status.block_text) not in last.summary else None,
        status.due_at and status.due_at > now and f"next in {duration_text(status.due_at - now)}",
        *status.flags,
    ]
    return joined("; ", facts)


def gate_fields(status: GateStatus) -> Fields:
    gate = status.config
    return {
        "name": gate.name,
        "agent": gate.agent or None,
        "schedule": gate.schedule or None,
        "next_check_at": time_field(status.due_at),
        "last_decision": status.last and status.last.decision,
        "last_check_at": time_field(status.last.at if status.last else None),
        "last_session_at": time_field(status.state.last_session),
        "in_session": bool(status.in_session),
        "blocked_until": time_field(status.blocked_until),
        "skips_in_a_row": status.state.skips,
        "max_skip": gate.max_skip,
        "failing": list(status.failing),
        "state_file": gate.state_file,
    }
