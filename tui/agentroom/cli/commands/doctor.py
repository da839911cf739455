"""`doctor`."""

import asyncio
import os
from collections.abc import Iterator

from agentroom.cli.engine import run_engine, show_wait
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_json
from agentroom.engine import guards
from agentroom.engine.agmsg import notices
from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.engine import Engine
from agentroom.engine.gate.rules.clock import seconds_to_floor
from agentroom.engine.gate.state import GateState
from agentroom.engine.gate.status import GateStatus, gate_status
from agentroom.engine.setup import adoption
from agentroom.engine.setup.doctor import Diagnosis, Level, check_agent, limit_findings
from agentroom.engine.store import agmsg, pauses, tasks, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import spending
from agentroom.engine.values.errors import AgentroomError, ConfigError, UsageError
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import cells, counted, filled, joined, one_line
from agentroom.engine.values.times import duration_text
from agentroom.engine.values.trials import TrialOutcome
from agentroom.tui.keys import Keymap
from agentroom.tui.themes import Themes

_PING = "Reply with the one word: pong"
_MARKS = {Level.OK: "✓", Level.WARNING: "!", Level.ERROR: "✕"}


def doctor(call: Invocation) -> int:
    config = call.config
    if not config.files:
        raise ConfigError(f"There is no {call.places.project_file}. Write one with: agentroom init")
    report = _Checklist(config, as_json=call.args.json)
    report.add("config", Diagnosis(Level.OK, ", ".join(config.files)))
    if not config.agents and not config.gates:
        report.add(
            "config", Diagnosis(Level.WARNING, "It has no agents. Add an [agents.NAME] table.")
        )
    report.add("screen", *_screen_findings(call))
    with call.room() as room:
        room.check_every_page()
        nudges = config.nudge.max_total * room.read(tasks.nudging_is_on, config)
        report.add("room", Diagnosis(Level.OK, config.db))
        problems = [
            *room.read(adoption.pointers, call.places),
            guards.clock_problem(room.read(usage.current, config.limits)),
        ]
        report.add("room", *(Diagnosis(Level.WARNING, text) for text in problems if text))
        unpriced = room.read(spending.unpriced_agents, config)
        bounds = room.read(limit_findings, config, nudges)
        for agent, findings in zip(
            config.agents.values(), asyncio.run(_check(config)), strict=True
        ):
            notes = [unpriced.get(agent.name), room.read(pauses.hold_text, agent.name)]
            report.add(agent.name, *findings, *(Diagnosis(Level.WARNING, n) for n in notes if n))
        for gate in config.gates.values():
            report.add(gate.name, *_gate_findings(room.read(gate_status, gate)))
        if config.agmsg:
            report.add("agmsg", *room.read(_link_findings, config))
    if call.args.check:
        report.add("check", *run_engine(call, _try_checks))
    if call.args.ping:
        working = [
            agent.name for agent in config.agents.values() if agent.name not in report.failing
        ]
        answers = run_engine(call, lambda engine: _ping_all(engine, working))
        for name, finding in zip(working, answers, strict=True):
            report.add(name, finding)
    report.add("limits", *bounds)
    if not call.args.ping and not call.args.json:
        note("Nothing was spent, so no login was tried. --ping asks each agent one question.")
    return 1 if report.failing else 0


class _Checklist:
    def __init__(self, config: Config, *, as_json: bool) -> None:
        self.failing: set[str] = set()
        self._as_json = as_json
        self._secrets = secrets_in(os.environ, config)
        self._width = max([6, *map(cells, [*config.agents, *config.gates])])

    def add(self, subject: str, *findings: Diagnosis) -> None:
        for level, said in findings:
            text = without(self._secrets, said)
            if level is Level.ERROR:
                self.failing.add(subject)
            if self._as_json:
                show_json({"subject": subject, "level": level, "text": text}, flush=True)
            else:
                show(f"{_MARKS[level]} {filled(subject, self._width)}  {text}", flush=True)


async def _check(config: Config) -> list[list[Diagnosis]]:
    agents = config.agents.values()
    return await asyncio.gather(*(check_agent(a, config) for a in agents))


def _screen_findings(call: Invocation) -> Iterator[Diagnosis]:
    yield from (Diagnosis(Level.WARNING, problem) for problem in Themes(call.places).problems)
    try:
        Keymap(call.config.keys)
    except ConfigError as problem:
        yield Diagnosis(Level.ERROR, str(problem))


def _link_findings(tx: Transaction, config: Config) -> list[Diagnosis]:
    link = config.agmsg and agmsg.link_for(tx, config.agmsg)
    assert link
    found = [
        Diagnosis(Level.ERROR if text == link.problem else Level.WARNING, text)
        for text in notices.of(link, config, tx.now)
    ]
    return found or [Diagnosis(Level.OK, f"linked to the team {link.team}")]


def _gate_findings(status: GateStatus) -> Iterator[Diagnosis]:
    gate = status.config
    if gate.is_served:
        yield Diagnosis(Level.OK, f"a gate, {gate.schedule}, for {gate.worker}")
    else:
        lack = "agent" if gate.schedule else "schedule"
        yield Diagnosis(
            Level.OK, f"a gate with no {lack}: only `gate check` and `gate run` check it"
        )
    advice = f"See: agentroom gate check {gate.name} --dry-run"
    for key, times in status.state.failures.items():
        yield Diagnosis(
            Level.WARNING, f"{key} has failed {counted(times, 'time')} in a row. {advice}"
        )
    yield from (Diagnosis(Level.WARNING, f"{text}.") for text in status.loops)
    floor = seconds_to_floor(gate, GateState({}, 0))
    for rule in gate.triggers:
        if rule.every > floor:
            often = f"every {duration_text(floor)}, before {rule.key} is due"
            yield Diagnosis(
                Level.WARNING, f"Even with no work, it runs {often}. Raise max_skip or max_idle."
            )


async def _try_checks(engine: Engine) -> list[Diagnosis]:
    config, found = engine.config, []
    for check in dict.fromkeys(filter(None, [config.todo.check, config.orchestrate.check])):
        try:
            trial = await engine.try_check(check, note)
        except UsageError as error:
            return [Diagnosis(Level.ERROR, str(error))]
        if trial.outcome is TrialOutcome.GREEN:
            passed = f"In a fresh worktree, it {trial.result.text}."
            found.append(Diagnosis(Level.OK, joined(" ", [passed, trial.text])))
        else:
            found.append(Diagnosis(Level.ERROR if trial.refuses else Level.WARNING, trial.text))
    return found or [
        Diagnosis(Level.WARNING, "There is none. Set room.check to your test command.")
    ]


async def _ping_all(engine: Engine, agents: list[str]) -> list[Diagnosis]:
    async def ping(agent: str) -> Diagnosis:
        try:
            turn, result = await engine.ask(agent, _PING, show_wait)
        except AgentroomError as error:
            return Diagnosis(Level.ERROR, f"Not asked. {error}")
        if result.outcome is Outcome.OK:
            return Diagnosis(Level.OK, f"answered in turn {turn}: {one_line(result.reply, 60)}")
        return Diagnosis(Level.ERROR, f"Turn {turn} ({result.outcome}): {result.error}")

    return await asyncio.gather(*map(ping, agents))
