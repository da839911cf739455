"""`gate simulate` and `gate systemd`: they plan, and check nothing."""

import os
import shlex
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from agentroom.cli.gate_output import check_fields
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_answer, show_json
from agentroom.engine.config.gate_schema import GateConfig
from agentroom.engine.gate import simulation, systemd
from agentroom.engine.gate.overview import tally_lines
from agentroom.engine.gate.state_file import StateFile
from agentroom.engine.store.gate_history import Tally
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.gates import TONE_SHAPES, Check, Decision, Tone
from agentroom.engine.values.text import counted, quoted
from agentroom.engine.values.times import DAY, MINUTE, duration_text
from agentroom.engine.values.zones import wall_time

_USUAL_TICK = 5 * MINUTE
_MOST_DAYS = 366
_MOST_TICKS = 200_000
_RUNS_LISTED = 24


def simulate(call: Invocation) -> int:
    args, gate = call.args, _scheduled_gate(call)
    if not 0 < args.days <= _MOST_DAYS:
        raise UsageError(f"--days must be from 1 to {_MOST_DAYS}.")
    if args.days * DAY / (gate.every or 3 * MINUTE) > _MOST_TICKS:
        raise UsageError(f"That is over {_MOST_TICKS:,} checks. Give fewer --days, or --every.")
    state = StateFile(gate.state_file).read(time.time())
    checks = simulation.simulate(gate, state, state.now + args.days * DAY, is_busy=args.busy)
    if args.json:
        for check in checks:
            show_json(check_fields(check))
        return 0
    zone = gate.timezone or "this machine's time"
    show(f"{gate.name}, {gate.schedule}, for {counted(args.days, 'day')} from now, in {zone}")
    for line in _calendar(gate, checks):
        show(line)
    if unknown := ", ".join(rule.key for rule in simulation.left_out(gate)):
        taken = "as if work were always waiting" if args.busy else "as quiet (--busy: as firing)"
        show(f"Not rules of time, and taken {taken}: {unknown}")
    return 0


def _calendar(gate: GateConfig, checks: Iterable[Check]) -> Iterator[str]:
    """A row a day and a cell a half-hour, then the totals."""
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
    totals = [Tally(tone, list(keys), count) for (tone, keys), count in tallies.items()]
    yield from (text for _, text in tally_lines(totals))


def units(call: Invocation) -> int:
    gate, places = _scheduled_gate(call), call.places
    command = list(call.args.command)
    if command:
        if not (program := shutil.which(command[0])):
            note(f"Warning: {quoted(command[0])} is no program here, so the service would fail.")
        command[0] = os.path.abspath(program) if program else command[0]
    elif not gate.agent or not gate.prompt:
        note(f"{gate.name} has no agent and prompt. Fill in ExecStart, or give the session: -- CMD")
    # A service starts with next to no environment.
    variables = {"PATH": os.environ.get("PATH", os.defpath), **places.variables}
    variables = {name: value for name, value in variables.items() if value}
    agentroom = [sys.executable, "-P", "-m", "agentroom.cli"]
    name = systemd.unit_name(gate, os.path.basename(places.project))
    files = {
        f"{name}.service": systemd.service(gate, places.project, agentroom, variables, command),
        f"{name}.timer": systemd.timer(gate),
    }
    if call.args.write is None:
        show_answer("\n".join(f"# {file}\n{text}" for file, text in files.items()).rstrip())
    else:
        _write(call.args.write, files)
        note(f"Start it with: systemctl --user enable --now {shlex.quote(f'{name}.timer')}")
    return 0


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
        note(f"{gate.name} has no schedule, so this takes every {usual}. --every gives another.")
    elif not call.args.every:
        return gate
    return gate._replace(every=call.args.every or _USUAL_TICK, cron="")
