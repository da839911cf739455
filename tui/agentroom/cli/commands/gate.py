"""`gate run`, `list`, `log`, `block`, `unblock`, `simulate` and `systemd`."""

import os
import shlex
import shutil
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby

from agentroom.cli.engine import run_engine, show_wait
from agentroom.cli.formats.gate import (
    check_fields,
    check_line,
    gate_fields,
    gate_text,
    note_problems,
)
from agentroom.cli.formats.text import drop_note
from agentroom.cli.invocation import Invocation
from agentroom.cli.listings import show_all
from agentroom.cli.output import note, show, show_answer, show_json
from agentroom.engine.config.kinds import KINDS
from agentroom.engine.config.schema import Config, GateConfig
from agentroom.engine.engine import Engine
from agentroom.engine.gate import command_session, schedule, systemd
from agentroom.engine.gate.block import block_gate, unblock_gate
from agentroom.engine.gate.check import Checked
from agentroom.engine.gate.rules.context import GateSite
from agentroom.engine.gate.state_file import StateFile
from agentroom.engine.gate.status import gate_status, session_text, tally_lines
from agentroom.engine.store import gates, listings, threads
from agentroom.engine.store.gates import GateTally
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.gates import TONE_SHAPES, Decision, GateCheck, Tone
from agentroom.engine.values.members import Role
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import counted, joined, quoted
from agentroom.engine.values.times import DAY, MINUTE, duration_text, local_time
from agentroom.engine.values.zones import wall_time

_USUAL_TICK = 5 * MINUTE
_MOST_DAYS = 366
_MOST_TICKS = 200_000
_RUNS_LISTED = 24


def run(call: Invocation) -> int:
    gate = call.config.gate(call.args.gate)
    checked = _with_command(call, gate) if call.args.command else _with_agent(call, gate)
    check = checked.check
    if check.thread:
        _show_thread(call, check.thread)
    if call.args.json:
        show_json(check_fields(check))
    if check.decision is Decision.ERROR:
        raise AgentroomError(str(check.error))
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
        site = GateSite(call.config, gate, room)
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


def block(call: Invocation) -> int:
    gate = call.config.gate(call.args.gate)
    with call.room() as room:
        show(block_gate(room, gate, call.args.duration))
    return 0


def unblock(call: Invocation) -> int:
    gate = call.config.gate(call.args.gate)
    with call.room() as room:
        show(unblock_gate(room, gate))
    return 0


def log(call: Invocation) -> int:
    args, gate = call.args, call.config.gate(call.args.gate)
    listing = gates.history(gate.name, only_runs=args.runs)
    if args.since is not None:
        listing = listing.since(args.since)

    def show_check(check: GateCheck) -> None:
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
            day = room.read(Transaction.all, gates.tallies(gate.name, time.time() - DAY))
            session = f"for {gate.worker}" if gate.worker else "no agent"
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


def simulate(call: Invocation) -> int:
    args, gate = call.args, _scheduled_gate(call)
    if not 0 < args.days <= _MOST_DAYS:
        raise UsageError(f"--days must be from 1 to {_MOST_DAYS}.")
    if args.days * DAY / (gate.every or 3 * MINUTE) > _MOST_TICKS:
        raise UsageError(f"That is over {_MOST_TICKS:,} checks. Give fewer --days, or --every.")
    state = StateFile(gate.state_file).read(time.time())
    checks = schedule.simulate(gate, state, state.now + args.days * DAY, is_busy=args.busy)
    if args.json:
        for check in checks:
            show_json(check_fields(check))
        return 0
    zone = gate.timezone or "this machine's time"
    show(f"{gate.name}, {gate.schedule}, for {counted(args.days, 'day')} from now, in {zone}")
    for line in _calendar(gate, checks):
        show(line)
    if unknown := ", ".join(rule.key for rule in schedule.left_out(gate)):
        taken = "to find work" if args.busy else "not to fire (with --busy, to find work)"
        show(f"These rules do not depend on time, so they are assumed {taken}: {unknown}")
    return 0


def _calendar(gate: GateConfig, checks: Iterable[GateCheck]) -> Iterator[str]:
    """Draws a row for each day and a cell for each half-hour, and then the totals."""
    tallies: Counter[tuple[Tone, tuple[str, ...]]] = Counter()
    runs: list[str] = []
    yield f"{'':12}{''.join(f'{hour:02}    ' for hour in range(0, 24, 3))}  runs checks"
    timed = ((wall_time(check.at, gate.timezone), check) for check in checks)
    for day, group in groupby(timed, key=lambda pair: pair[0].date()):
        cells: dict[int, Tone] = {}
        decisions: Counter[Decision] = Counter()
        for wall, check in group:
            tone = max(check.tone, Tone.HELD if check.suppressed_by else Tone.QUIET)
            cell = 2 * wall.hour + wall.minute // 30
            cells[cell] = max(tone, cells.get(cell, tone))
            decisions[check.decision] += 1
            tallies[check.tone, tuple(reading.key for reading in check.causes)] += 1
            if check.decision is Decision.RUN and len(runs) <= _RUNS_LISTED:
                runs.append(f"{wall:%a %b %d %H:%M}  {check.summary}")
        strip = "".join(TONE_SHAPES[cells[cell]] if cell in cells else " " for cell in range(48))
        yield f"{day:%a %b %d}  {strip}  {decisions[Decision.RUN]:4} {decisions.total():6}"
    yield f"{'':12}■ run  □ suppressed  · skip"
    yield from runs[:_RUNS_LISTED]
    if runs[_RUNS_LISTED:]:
        yield "… and more: --json lists every check"
    totals = [GateTally(tone, list(keys), count) for (tone, keys), count in tallies.items()]
    yield from (text for _, text in tally_lines(totals))


def units(call: Invocation) -> int:
    gate, places = _scheduled_gate(call), call.places
    command = list(call.args.command)
    if command:
        if not (program := shutil.which(command[0])):
            note(f"Warning: {quoted(command[0])} is not installed here, so the service would fail.")
        command[0] = os.path.abspath(program) if program else command[0]
    elif not gate.has_own_session:
        note(f"{gate.name} has no agent and prompt. Fill in ExecStart, or give the session: -- CMD")
    # A service starts with next to no environment.
    variables = {"PATH": os.environ.get("PATH", os.defpath), **places.variables}
    variables = {name: value for name, value in variables.items() if value}
    agentroom = [sys.executable, "-P", "-m", "agentroom.cli"]
    name = systemd.unit_name(gate, os.path.basename(places.project))
    keys_file, config = os.path.join(places.config_dir, "service.env"), call.config
    if keys := _key_variables(config):
        note(
            f"A service has none of your shell's keys. Write those that it needs to {keys_file}, "
            f"one NAME=VALUE a line, readable only by you: {', '.join(keys)}"
        )
    needs_keys = bool(gate.agent and not command and config.agent(gate.agent).api_key_env)
    service = systemd.service(
        gate, places.project, agentroom, variables, command, keys_file, needs_keys=needs_keys
    )
    files = {
        f"{name}.service": service,
        f"{name}.timer": systemd.timer(gate),
    }
    if call.args.write is None:
        show_answer("\n".join(f"# {file}\n{text}" for file, text in files.items()).rstrip())
    else:
        _write(call.args.write, files)
        note(f"Start it with: systemctl --user enable --now {shlex.quote(f'{name}.timer')}")
    return 0


def _key_variables(config: Config) -> list[str]:
    agents = config.agents.values()
    of_clis = (name for agent in agents for name in KINDS[agent.kind].billing_variables)
    names = {*(agent.api_key_env for agent in agents), *filter(os.environ.get, of_clis)}
    return sorted(filter(None, names))


def _write(folder: str, files: dict[str, str]) -> None:
    paths = {os.path.join(folder, name): text for name, text in files.items()}
    if there := next(filter(os.path.lexists, paths), None):
        raise UsageError(f"{there} is already there, and is left as it is. Remove it first.")
    for path, text in paths.items():
        try:
            os.makedirs(folder, exist_ok=True)
            with open(path, "x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise AgentroomError(f"Cannot write {path}: {error.strerror}.") from None
        show(f"Wrote {path}", flush=True)


def _scheduled_gate(call: Invocation) -> GateConfig:
    gate = call.config.gate(call.args.gate)
    if not call.args.every and not gate.schedule:
        usual = duration_text(_USUAL_TICK)
        note(f"{gate.name} has no schedule, so this assumes every {usual}. --every changes it.")
    elif not call.args.every:
        return gate
    return gate._replace(every=call.args.every or _USUAL_TICK, cron="")
