"""Reads the [gates.NAME] tables."""

import os
from collections.abc import Sequence

from agentroom.engine.config import calendar
from agentroom.engine.config import readers as read
from agentroom.engine.config.gate_rules import read_rules
from agentroom.engine.config.schema import Config, GateConfig, Rule
from agentroom.engine.config.table import Table


def with_gates(config: Config, files: Sequence[Table], user_file: str | None) -> Config:
    """Adds the gates.

    A later file's replaces an earlier one's, unless it is for another project.
    """
    here: dict[str, tuple[GateConfig, Table]] = {}
    elsewhere: dict[str, str] = {}
    for file in files:
        for name, table in file.table("gates").named_tables("gate", "triage"):
            gate = _read_gate(name, table, is_shared=file.file == user_file)
            if gate.project in ("", config.project):
                default = f"{config.db}.gate-{gate.key}.json"
                here[gate.key] = gate._replace(state_file=gate.state_file or default), table
            else:
                elsewhere[gate.key] = gate.project
    owners = {config.db: "the room", **dict.fromkeys(config.files, "the config")}
    for gate, table in here.values():
        if owner := owners.get(gate.state_file):
            raise table.error(f"that file belongs to {owner}. Name another.", "state_file")
        owners[gate.state_file] = f'the gate "{gate.name}"'
        # A gate that all projects share may name an agent that only some of them have.
        if gate.agent and (gate.project or table.file != user_file):
            table.value("agent", read.agent_of(config))
    gates = {key: gate for key, (gate, _) in here.items()}
    return config._replace(gates=gates, gates_elsewhere=elsewhere)


def _read_gate(name: str, table: Table, *, is_shared: bool) -> GateConfig:
    def real_path(value: object) -> str:
        return os.path.realpath(table.path(value))

    if name.startswith("-"):
        raise table.error('a command would take a name that begins with "-" for a flag. Rename it.')
    values = table.read(
        {
            "agent": read.word,
            "prompt": read.word,
            "work": read.one_of(["todos"]),
            "timeout": read.duration,
            "check": read.command_or_none,
            "every": read.duration,
            "cron": calendar.cron,
            "timezone": calendar.zone_name,
            "min_interval": read.duration,
            "max_skip": read.whole_number(0),
            "max_idle": read.duration,
            "state_file": real_path,
            "project": real_path,
            # Read below, once the zone is known.
            "triggers": lambda _: (),
            "suppressors": lambda _: (),
        }
    )
    gate = GateConfig(name, **values)
    if gate.every and gate.cron:
        raise table.error('"every" and "cron" are two schedules. Remove one.')
    if gate.work and (key := next((k for k in ("agent", "prompt", "check") if k in values), "")):
        raise table.error('with work = "todos", that comes from [todo]. Remove it here.', key)
    if gate.is_served and not gate.work:
        table.require({"prompt": '"Triage the failing jobs."'})
    if is_shared and gate.schedule and not gate.project:
        raise table.error(
            'a scheduled gate in this file would run in every project. Add: project = "~/shop"'
        )
    triggers, suppressors = read_rules(table, gate.timezone)
    if gate.work and not triggers:
        triggers = (Rule("todos", "todos"),)
    return gate._replace(triggers=triggers, suppressors=suppressors)
