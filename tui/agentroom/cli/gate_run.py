"""`gate run`: a check, and the session if there is to be one."""

import signal
from functools import partial

from agentroom.cli.gate_output import check_fields, check_line, note_problems
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show_answer, show_json
from agentroom.cli.readable import drop_note
from agentroom.cli.running import run_engine, show_wait
from agentroom.engine.config.gate_schema import GateConfig
from agentroom.engine.engine import Engine
from agentroom.engine.gate import command_session
from agentroom.engine.gate.checking import Checked
from agentroom.engine.gate.look import Site
from agentroom.engine.store import listings, threads
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.gates import Decision
from agentroom.engine.values.members import Role
from agentroom.engine.values.outcomes import Outcome


def run(call: Invocation) -> int:
    gate = call.config.gate(call.args.gate)
    checked = _with_command(call, gate) if call.args.command else _with_agent(call, gate)
    check = checked.check
    if check.thread:
        _show_thread(call, check.thread)
    if call.args.json:
        show_json(check_fields(check))
    if check.decision is Decision.ERROR:
        raise AgentroomError(check.error)
    if checked.refusal:
        raise AgentroomError(checked.refusal)
    if check.session not in (None, Outcome.OK):
        raise AgentroomError(f"The session did not end well ({check.session}). {check.error}")
    return 0


def _with_command(call: Invocation, gate: GateConfig) -> Checked:
    numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]

    def interrupt_once(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in numbers:
        # As under nohup.
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, interrupt_once)
    with call.room() as room:
        site = Site(call.config, gate, room)
        return command_session.run(
            site, call.args.command, force=call.args.force, on_checked=partial(_announce, call)
        )


def _with_agent(call: Invocation, gate: GateConfig) -> Checked:
    async def work(engine: Engine) -> Checked:
        checked, session = await engine.gates.run(
            gate.name, force=call.args.force, on_wait=show_wait
        )
        _announce(call, checked)
        return checked._replace(check=await session) if session else checked

    return run_engine(call, work)


def _announce(call: Invocation, checked: Checked) -> None:
    note_problems(checked)
    if checked.check.decision is not Decision.ERROR and not (checked.refusal or call.args.quiet):
        note(check_line(checked.check, in_full=call.args.verbose))


def _show_thread(call: Invocation, thread: int) -> None:
    with call.room() as room:
        word = room.read(Transaction.one, threads.last_word(thread))
        drops = room.read(Transaction.all, listings.DROPS.in_thread(thread).oldest_first())
        turns = room.read(Transaction.all, listings.TURNS.in_thread(thread).oldest_first())
    if word.sender.role is not Role.GATE and not call.args.json:
        show_answer(word.body)
    for turn in turns:
        for warning in turn.warnings:
            note(f"{turn.agent}: {warning}")
    for drop in drops:
        if drop.sender.role is not Role.GATE:
            note(drop_note(drop))
