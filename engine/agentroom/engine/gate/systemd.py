"""A gate as a systemd service and timer."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby

from cronsim import CronSim

from agentroom.engine.config.schema import GateConfig
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.zones import WEEKDAYS


def unit_name(gate: GateConfig, project_name: str) -> str:
    name = f"agentroom-{project_name[:24]}-{gate.name}"
    return re.sub("[^A-Za-z0-9_.-]", lambda found: _escaped(found[0]), name)[:240]


def service(
    gate: GateConfig,
    project: str,
    agentroom: Sequence[str],
    variables: Mapping[str, str],
    command: Sequence[str],
    keys_file: str,
    *,
    needs_keys: bool,
) -> str:
    """Writes the unit. With no command and no agent, it has a line for the user to fill in."""
    if command or gate.has_own_session:
        run = [*agentroom, "gate", "run", gate.name, *(["--", *command] if command else [])]
        steps = [f"ExecStart={_command_line(run)}"]
    else:
        steps = [
            f"ExecCondition={_command_line([*agentroom, 'gate', 'check', gate.name, '--systemd'])}",
            "# Put your session here.",
            'ExecStart=/bin/echo "The gate said run, and this service has no session yet."',
        ]
    return _lines(
        "[Unit]",
        f"Description=agentroom gate {gate.name}",
        "",
        "[Service]",
        "Type=oneshot",
        f"WorkingDirectory={_plain_path(project)}",
        *(f"Environment={_word(f'{name}={value}')}" for name, value in variables.items()),
        # A unit file is no place for a key. Without one that it needs, the service must not start.
        f"EnvironmentFile={'' if needs_keys else '-'}{_plain_path(keys_file)}",
        *steps,
    )


def timer(gate: GateConfig) -> str:
    if gate.every:
        schedule = [
            "OnActiveSec=1s",
            f"OnUnitActiveSec={round(gate.every * 1000)}ms".replace("000ms", "s"),
        ]
    else:
        events = (f"OnCalendar={event} {gate.timezone}".strip() for event in _calendar(gate.cron))
        schedule = [*events, "Persistent=true"]
    return _lines(
        "[Unit]",
        f"Description=agentroom gate {gate.name}, {gate.schedule}",
        "",
        "[Timer]",
        *schedule,
        "AccuracySec=1s",
        "",
        "[Install]",
        "WantedBy=timers.target",
    )


def _calendar(cron: str) -> Iterator[str]:
    line = CronSim(cron, datetime(2000, 1, 1))
    days = [day for day in line.days if day > 0]
    weekdays = [day for day in line.weekdays if isinstance(day, int)]
    if len(days) < len(line.days) or len(weekdays) < len(line.weekdays):
        raise UsageError(f'"{cron}" uses L or #, which is not translated. Give --every instead.')
    # Cron's week starts on Sunday, as 0 or 7.
    named = [WEEKDAYS[day][:3].title() for day in sorted({(day - 1) % 7 for day in weekdays})]
    on_weekdays = f"{','.join(named)} " if len(named) < 7 else ""
    month, clock = (
        _field(line.months, 12),
        f"{_field(line.hours, 24)}:{_field(line.minutes, 60)}:00",
    )
    if line.day_and:
        yield f"{on_weekdays}*-{month}-{_field(days, 31)} {clock}"
    else:
        # Where both are given, either is enough for cron, and systemd wants both.
        yield f"*-{month}-{_field(days, 31)} {clock}"
        yield f"{on_weekdays}*-{month}-* {clock}"


def _field(values: Collection[int], of: int) -> str:
    if len(values) == of:
        return "*"
    runs = groupby(enumerate(sorted(values)), key=lambda pair: pair[1] - pair[0])
    spans = [[value for _, value in run] for _, run in runs]
    return ",".join(f"{s[0]:02}..{s[-1]:02}" if s[1:] else f"{s[0]:02}" for s in spans)


def _command_line(argv: Sequence[str]) -> str:
    """Quotes a command. systemd expands variables in its arguments, but not in its program."""
    return " ".join([_word(argv[0]), *(_word(each.replace("$", "$$")) for each in argv[1:])])


def _word(text: str) -> str:
    if re.fullmatch(r"[\w/.=:,+@-]+", text, re.ASCII):
        return text
    inner = re.sub(r"""["'\\\x00-\x1f\x7f\ud800-\udfff]""", lambda found: _escaped(found[0]), text)
    return '"' + inner.replace("%", "%%") + '"'


def _plain_path(path: str) -> str:
    if not path.isprintable() or path.endswith((" ", "\\")):
        raise UsageError("A unit file cannot name the project's folder. Rename the folder.")
    return path.replace("%", "%%")


def _escaped(character: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in character.encode(errors="surrogateescape"))


def _lines(*lines: str) -> str:
    return "\n".join(lines) + "\n"
