"""Asks the rules that look outside. One that fails is recorded, and stops no other."""

from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from agentroom.engine.config.gate_schema import Rule
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.gate.look import OUTPUT_KEPT, Look, RuleError, Site
from agentroom.engine.gate.state import State, Trigger
from agentroom.engine.gate.verdict import reading_of
from agentroom.engine.processes.brief import TooMuchOutputError
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.gates import Reading, Result
from agentroom.engine.values.text import encodable, one_line

# The module with the function of each type's name. Only those in use are loaded.
_MODULES = {
    **dict.fromkeys(["command", "python", "git", "http"], "command_rules"),
    **dict.fromkeys(["exists", "changed", "stale"], "file_rules"),
    **dict.fromkeys(["inbox", "pacing"], "room_rules"),
}
_REASON_KEPT = 300


class Finding(NamedTuple):
    rule: Rule
    reading: Reading
    # None unless the rule fires on a change, and could look.
    mark: Any = None


def look_around(site: Site, state: State) -> list[Finding]:
    gate = site.gate
    return [
        look_with(Look(site, rule), state, is_trigger=rules is gate.triggers)
        for rules in (gate.triggers, gate.suppressors)
        for rule in rules
        if rule.type in _MODULES
    ]


def look_with(look: Look, state: State, *, is_trigger: bool = True) -> Finding:
    rule = look.rule
    module = import_module(f"agentroom.engine.gate.{_MODULES[rule.type]}")
    trigger: Trigger = partial(getattr(module, rule.type), look)
    try:
        reading = reading_of(rule, *trigger(state), is_trigger=is_trigger)
    except Exception as error:  # noqa: BLE001 - the reading records it
        is_worded = isinstance(error, RuleError | TooMuchOutputError | AgentroomError | OSError)
        reading = Reading(
            rule.key, Result.FAILED, str(error) if is_worded else repr(error), is_trigger
        )
        look.mark = None
    # It may have been undone since, or its rule edited, and still no session has had it.
    if reading.result is Result.QUIET and look.mark is not None and rule.key in state.pending:
        reading = reading._replace(result=Result.FIRED, reason=state.pending[rule.key])
    secrets = secrets_in(look.site.environment, look.site.config)
    output = look.output if reading.result is Result.FIRED else ""
    output = encodable(without(secrets, output).rstrip()).replace("\0", "")
    if len(output) > OUTPUT_KEPT:
        output = f"{output[:OUTPUT_KEPT]}\n[The rest is left out.]"
    reason = one_line(without(secrets, reading.reason), _REASON_KEPT)
    return Finding(rule, reading._replace(reason=reason, output=output), look.mark)
