"""Asks the rules that look outside. One that fails is recorded, and stops no other."""

from functools import partial
from typing import Any, NamedTuple

from agentroom.engine.config.schema import Rule
from agentroom.engine.config.secrets import output_without, secrets_in, without
from agentroom.engine.gate.rules import command, files, git, http, inbox, pacing, python, todos
from agentroom.engine.gate.rules.context import (
    OUTPUT_KEPT,
    FilesSeen,
    GateSite,
    RuleContext,
    RuleError,
)
from agentroom.engine.gate.state import GateState, Trigger
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.gates import MOST_FOLLOW_UPS, Reading, Result, reading_of
from agentroom.engine.values.text import encodable, one_line

# The other types need only the time: see `clock`.
_RULES = {
    "changed": files.changed,
    "command": command.command,
    "exists": files.exists,
    "git": git.git,
    "http": http.http,
    "inbox": inbox.inbox,
    "pacing": pacing.pacing,
    "python": python.python,
    "stale": files.stale,
    "todos": todos.todos,
}
_REASON_KEPT = 300
_PERHAPS_OWN = " (perhaps the last session's own work)"


class Observation(NamedTuple):
    rule: Rule
    reading: Reading
    # None unless the rule fires on a change, and could look.
    mark: Any = None
    files: FilesSeen | None = None


def observe_all(site: GateSite, state: GateState) -> list[Observation]:
    gate = site.gate
    return [
        observe(RuleContext(site, rule), state, is_trigger=rules is gate.triggers)
        for rules in (gate.triggers, gate.suppressors)
        for rule in rules
        if rule.type in _RULES
    ]


def observe(context: RuleContext, state: GateState, *, is_trigger: bool = True) -> Observation:
    rule = context.rule
    trigger: Trigger = partial(_RULES[rule.type], context)
    try:
        reading = reading_of(rule.key, *trigger(state), is_trigger=is_trigger)
    except Exception as error:  # noqa: BLE001 - the reading records it
        is_worded = isinstance(error, RuleError | AgentroomError | OSError)
        reading = Reading(
            rule.key, Result.FAILED, str(error) if is_worded else repr(error), is_trigger
        )
        context.mark = None
    # It may have been undone since, or its rule edited, and still no session has had it.
    if reading.result is Result.QUIET and context.mark is not None and rule.key in state.pending:
        reading = reading._replace(result=Result.FIRED, reason=state.pending[rule.key])
    secrets = secrets_in(context.site.environment, context.site.config)
    output = context.output if reading.result is Result.FIRED else ""
    output = encodable(output_without(secrets, output).rstrip()).replace("\0", "")
    if len(output) > OUTPUT_KEPT:
        output = f"{output[:OUTPUT_KEPT]}\n[The rest is left out.]"
    reason = one_line(without(secrets, reading.reason), _REASON_KEPT)
    busy = state.busy_sessions.get(rule.key, 0) if rule.during_session == "follow_up" else 0
    if reading.result is Result.FIRED and 0 < busy <= MOST_FOLLOW_UPS:
        reason = reason.removesuffix(_PERHAPS_OWN) + _PERHAPS_OWN
    elif reading.result is Result.QUIET and busy > MOST_FOLLOW_UPS:
        reason = f"its changes during {busy} sessions in a row may be a loop: set during_session"
    reading = reading._replace(reason=reason, output=output)
    return Observation(rule, reading, context.mark, context.files)
