"""Whether each agent can run, as far as that shows without a turn, and what the limits allow."""

import math
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

import httpx

from agentroom.engine import guards
from agentroom.engine.config.kinds import (
    KINDS,
    Family,
    access_problem,
    http_headers,
    install_advice,
)
from agentroom.engine.config.remote import remote_tool, route_of
from agentroom.engine.config.schema import AgentConfig, Config, Limits
from agentroom.engine.http import connection_advice
from agentroom.engine.nudge.turn_end import check_for, has_tools
from agentroom.engine.processes import capture, supervised
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.setup.model_list import list_models
from agentroom.engine.store import usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import spending
from agentroom.engine.turns.execution import shake_hands
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.figures import amount_text, usd_text
from agentroom.engine.values.text import counted, one_line, quoted
from agentroom.engine.values.times import DAY, HOUR

_SECONDS = 30


_SCOPES = {
    "limits.daily": "in a day",
    "limits.turn": "in one turn",
    "all_rooms.daily": "in a day, in all your rooms",
}


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


class Diagnosis(NamedTuple):
    level: Level
    text: str


async def check_agent(agent: AgentConfig, config: Config) -> list[Diagnosis]:
    env = child_environment(agent.env)
    family = KINDS[agent.kind].family
    if family is Family.HTTP:
        found = await _check_server(agent, env)
    elif not os.path.isdir(agent.cwd):
        found = Diagnosis(
            Level.ERROR, f"{agent.cwd} is not a folder. Correct agents.{agent.name}.cwd."
        )
    elif agent.kind == "acp":
        found = await _check_acp(agent, env)
    elif family is Family.VENDOR_CLI:
        found = await _check_cli(agent, env)
    else:
        found = _check_command(agent, env)
    if agent.vendor and found.level is Level.OK:
        found = found._replace(text=f"{found.text} ({agent.vendor})")
    warnings = [*_warnings(agent, env), *_uncounted(agent, config.limits)]
    check = check_for(agent, None, config.nudge) if has_tools(agent) else ()
    if check and (program := _missing_program(check, agent.cwd, env)):
        warnings.append(
            f"Its check runs {quoted(program)}, which is not installed here. Install it."
        )
    return [found, *(Diagnosis(Level.WARNING, warning) for warning in warnings)]


def _check_command(agent: AgentConfig, env: Mapping[str, str]) -> Diagnosis:
    """Diagnoses a command agent without running it, since any run may cost."""
    command = agent.command
    missing = _missing_program(command, agent.cwd, env)
    if not missing:
        return Diagnosis(
            Level.OK, one_line(command if isinstance(command, str) else command[0], 60)
        )
    # A shell line may be ready for that.
    level = Level.WARNING if isinstance(command, str) else Level.ERROR
    return Diagnosis(level, f"{quoted(missing)} is not installed here. {install_advice(agent)}")


def _missing_program(command: Command, cwd: str, env: Mapping[str, str]) -> str | None:
    """Returns the command's program if it is missing. Of a shell line, only a plain first word."""
    if not isinstance(command, str):
        place = os.path.join(cwd, command[0]) if "/" in command[0] else command[0]
        return None if shutil.which(place, path=env.get("PATH", os.defpath)) else command[0]
    first = re.match(r"\s*([\w./+-]+)(?:\s*[;|&]|\s+[^\s(]|\s*\Z)", command)
    if not first or not os.path.isdir(cwd):
        return None
    argv = ["/bin/sh", "-c", 'command -v -- "$1"', "sh", first[1]]
    return first[1] if capture.run(argv, cwd, env, b"", lambda: None).code else None


async def _check_acp(agent: AgentConfig, env: Mapping[str, str]) -> Diagnosis:
    try:
        about = await shake_hands(agent._replace(timeout=_SECONDS), env)
    except AgentroomError as error:
        return Diagnosis(Level.ERROR, str(error))
    return Diagnosis(Level.OK, f"{about}; {agent.access} access applies only to calls it asks for")


async def _check_cli(agent: AgentConfig, env: Mapping[str, str]) -> Diagnosis:
    route = route_of(agent)
    if problem := access_problem(agent, route.carries_variables):
        return Diagnosis(Level.ERROR, problem)
    argv = route.argv(["--version"], {})
    stdout, stderr = bytearray(), bytearray()
    try:
        launch = supervised.Launch(argv, Workplace(agent.cwd, env), b"", _SECONDS, grace=1)
        code = await supervised.run(launch, stdout.extend, stderr.extend)
    except supervised.NotStartedError as error:
        return Diagnosis(
            Level.ERROR, f"{quoted(argv[0])}: {error.strerror}. {install_advice(agent)}"
        )
    except TimeoutError:
        return Diagnosis(Level.ERROR, f"--version did not answer in {_SECONDS}s. Try it by hand.")
    if code != 0:
        said = one_line(stderr.decode(errors="replace")).rstrip(".")
        return Diagnosis(
            Level.ERROR, f"--version exited with {code}: {said}. {install_advice(agent)}"
        )
    version = one_line(stdout.decode(errors="replace").strip().partition("\n")[0], 60).rstrip(".")
    return Diagnosis(Level.OK, f"{version}, with {agent.access} access")


async def _check_server(agent: AgentConfig, env: Mapping[str, str]) -> Diagnosis:
    table, variable = f"agents.{agent.name}", agent.api_key_env
    key = env.get(variable, "").strip()
    if variable and not key:
        return Diagnosis(Level.ERROR, f"{variable} is not set. Export the key under that name.")
    status, names = await list_models(agent.base_url, http_headers(agent, key), _SECONDS)
    server = re.sub("//[^/]*@", "//", agent.base_url.partition("?")[0])
    if status is None:
        advice = f"Correct {table}.base_url."
        with suppress(httpx.InvalidURL):
            advice = connection_advice(httpx.URL(server), f"{table}.base_url")
        return Diagnosis(Level.ERROR, f"{server} does not answer. {advice}")
    if status == 401:
        fix = f"Export a valid key as {variable}." if variable else f"Set {table}.api_key_env."
        return Diagnosis(Level.ERROR, f"{server} refuses the login. {fix}")
    if not names:
        text = f"{server} lists no models (HTTP {status}). Try: agentroom doctor --ping"
        return Diagnosis(Level.WARNING, text)
    if not {agent.model, f"{agent.model}:latest"} & set(names):
        text = f"{server} does not list {quoted(agent.model)}. It has: {', '.join(names[:8])}"
        return Diagnosis(Level.WARNING, one_line(text, 400))
    return Diagnosis(Level.OK, f"{server} has {agent.model}")


def _warnings(agent: AgentConfig, env: Mapping[str, str]) -> Iterator[str]:
    kind = KINDS[agent.kind]
    if tool := remote_tool(agent.command):
        yield (
            f"It runs through {tool}. A timeout or a stop ends only the local process, and the "
            "agent may go on spending on the other side. `env` stays on this side too."
        )
    else:
        for variable in kind.billing_variables:
            if env.get(variable) and variable not in agent.env:
                yield (
                    f"{variable} is exported, so {agent.kind} may bill that key and not your plan. "
                    f"To hide it, set agents.{agent.name}.env = {{ {variable} = false }}"
                )
        if kind.login_note and not any(map(env.get, kind.billing_variables)):
            yield kind.login_note
    if agent.nudge and kind.family is Family.HTTP:
        yield "It has no tools, so it is never nudged, whatever `nudge` says."
    if agent.check and not has_tools(agent):
        yield f"Its check never runs. Set agents.{agent.name}.nudge = true."


def _uncounted(agent: AgentConfig, limits: Limits) -> Iterator[str]:
    kind = KINDS[agent.kind]
    if kind.family is Family.COMMAND and (limits.daily_tokens, limits.turn_tokens) != (None, None):
        yield "A command reports no tokens, so no limit of tokens bounds it."
    if agent.reserve and not kind.reports_allowance:
        yield "Only Claude Code and Codex report an allowance, so its `reserve` has no effect."


def most_turns(limits: Limits, seconds: float) -> int:
    return min(limits.daily_turns, limits.dispatches * math.ceil(seconds / limits.window))


def limit_findings(tx: Transaction, config: Config, nudges: int) -> list[Diagnosis]:
    limits = config.limits
    day = most_turns(limits, DAY)
    thread = min(day, 1 + nudges + limits.thread_hops)
    caps = [*guards.daily_caps(usage.current(tx, limits), limits), *guards.turn_caps(limits)]
    default = [limits.default_usd] if limits.default_usd else []
    lines = [
        f"At most {counted(most_turns(limits, HOUR), 'turn')} in an hour, and {day} in a day.",
        f"One message to one agent leads to at most {counted(thread, 'turn')}.",
        *(
            f"At most {amount_text(cap.limit, cap.unit)} "
            f"{_SCOPES[cap.key.rpartition('_')[0]]} ({cap.key})."
            for cap in caps
            if cap.key != "limits.daily_turns"
        ),
        *(
            f"At most {usd_text(usd)} in a day for API keys, by default (limits.daily_usd)."
            for usd in default
        ),
        f"{bound} A running turn may pass it by one model call."
        if (bound := spending.bound_text(tx, config, config.agents, day))
        else f"{spending.no_bound_text(limits)} "
        "To set one: agentroom config set limits.daily_usd 10",
    ]
    findings = [Diagnosis(Level.OK, line) for line in lines]
    for _, found in usage.other_rooms(limits.all_rooms, tx.now) if limits.all_rooms else ():
        if isinstance(found, AgentroomError):
            findings.append(Diagnosis(Level.WARNING, f"[all_rooms] cannot count a room. {found}"))
    return findings
