"""Reads a gate's lists of triggers and suppressors."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from agentroom.engine.config import calendar
from agentroom.engine.config import readers as read
from agentroom.engine.config.readers import BadValueError
from agentroom.engine.config.schema import Rule
from agentroom.engine.config.table import Table
from agentroom.engine.values.members import name_problem
from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import DAY
from agentroom.engine.values.zones import instant


class Keys(NamedTuple):
    # Each with an example of its value.
    required: Mapping[str, str]
    optional: tuple[str, ...] = ()


_COMMAND = {"command": '"test -s todo.txt"'}
_PATHS = {"paths": '["inbox/*.md"]'}
_PYTHON = Keys({"function": '"triggers:has_work"'}, ("python", "timeout"))
_WATCHING = ("during_session", "timeout")

TRIGGERS = {
    "interval": Keys({"every": '"6h"'}),
    "command": Keys(_COMMAND, ("on", *_WATCHING)),
    "exists": Keys(_PATHS, ("timeout",)),
    "changed": Keys(_PATHS, ("ignore", *_WATCHING)),
    "stale": Keys({**_PATHS, "older_than": '"24h"'}, ("ignore", "timeout")),
    "git": Keys({}, ("repo", "ref", "fetch", *_WATCHING)),
    "inbox": Keys({"member": '"ci"'}, ("pattern", "timeout")),
    "http": Keys({"url": '"https://example.com/feed.xml"'}, ("token_env", *_WATCHING)),
    "python": _PYTHON,
}
SUPPRESSORS = {
    "blocked_window": Keys({}, ("from", "to", "days")),
    "maintenance": Keys({"from": '"2027-01-05 22:00"', "to": '"2027-01-06 02:00"'}),
    "pacing": Keys({"budget": "50"}, ("per", "resets", "measure", "agent", "command", "timeout")),
    "command": Keys(_COMMAND, ("timeout",)),
    "python": _PYTHON,
}
_BUILT_IN = {
    "min_interval": 'it is a key of the gate itself, such as: min_interval = "30m"',
    "blocked_until": "every gate has it. Set it with: agentroom gate block NAME 2h",
    "max_skip": "it is a key of the gate itself, such as: max_skip = 288",
    "max_idle": 'it is a key of the gate itself, such as: max_idle = "24h"',
}
_RESERVED_KEYS = (*_BUILT_IN, "first_run", "forced", "paused", "daily_limit", "session_running")


def read_rules(gate: Table, zone_name: str) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
    """Returns the triggers and the suppressors. A rule with no `name` is named by its type."""
    taken = set(_RESERVED_KEYS)

    def keyed(table: Table, rule: Rule) -> Rule:
        key, number = rule.key or rule.type, 1
        if rule.key in taken:
            raise table.error(f"{quoted(key)} is taken. Choose another name.", "name")
        while key in taken:
            key = f"{rule.type}_{(number := number + 1)}"
        taken.add(key)
        return rule._replace(key=key)

    triggers, suppressors = (
        tuple(keyed(table, _rule(table, types, zone_name)) for table in gate.tables(key))
        for key, types in (("triggers", TRIGGERS), ("suppressors", SUPPRESSORS))
    )
    return triggers, suppressors


def _rule(table: Table, types: Mapping[str, Keys], zone_name: str) -> Rule:
    if "type" not in table.values:
        raise table.error(f'the key "type" is missing. Add one of: {", ".join(types)}.')
    if advice := _BUILT_IN.get(str(table.values["type"])):
        raise table.error(f"remove it from this list: {advice}", "type")
    others, their_list = (
        (SUPPRESSORS, "suppressors") if types is TRIGGERS else (TRIGGERS, "triggers")
    )
    if str(table.values["type"]) in others.keys() - types.keys():
        raise table.error(f'that type belongs in "{their_list}". Move the rule there.', "type")
    kind = table.value("type", read.one_of(types))
    keys, readers = types[kind], _readers(table, kind, zone_name)
    common = ("type", "name", "suppressible") if types is TRIGGERS else ("type", "name")
    values = table.read({key: readers[key] for key in (*common, *keys.required, *keys.optional)})
    table.require(keys.required)
    if problem := _contradiction(kind, values):
        raise table.error(problem)
    for written, field in (("name", "key"), ("from", "start"), ("to", "end")):
        if written in values:
            values[field] = values.pop(written)
    if kind == "inbox":
        # It can tell a session's own messages from the others.
        values["during_session"] = "fire"
    return Rule(folder=table.path("."), **values)


def _contradiction(kind: str, values: Mapping[str, Any]) -> str | None:
    if kind == "blocked_window" and (
        ("from" in values) != ("to" in values) or not values.keys() & {"from", "days"}
    ):
        return 'give "from" and "to", such as from = "23:00", to = "07:00"; or whole "days".'
    if kind == "blocked_window" and values.get("from") and values["from"] == values["to"]:
        return '"from" and "to" are the same. For whole days, give only "days".'
    if values.get("resets", 0) >= DAY and values.get("per") != "week":
        return '"resets" names a weekday. Add: per = "week"'
    if kind == "maintenance" and values["from"] >= values["to"]:
        return '"to" is not after "from". Correct one.'
    if kind == "pacing" and "command" in values and values.keys() & {"measure", "agent"}:
        return '"command" replaces "measure" and "agent". Remove either it or them.'
    if kind == "command" and "during_session" in values and values.get("on") != "change":
        return '"during_session" needs on = "change". Add that, or remove it.'
    return None


def _readers(table: Table, kind: str, zone_name: str) -> dict[str, Callable[[object], Any]]:
    readers: dict[str, Callable[[object], Any]] = {
        "type": lambda _: kind,
        "name": _name,
        "suppressible": read.flag,
        "timeout": read.duration,
        "every": read.duration,
        "command": read.command,
        "on": read.one_of(("success", "change")),
        "during_session": read.one_of(("follow_up", "ignore", "fire")),
        "paths": _patterns,
        "ignore": _patterns,
        "older_than": read.duration,
        "repo": table.path,
        "ref": _ref,
        "fetch": read.flag,
        "member": _name,
        "pattern": _regular_expression,
        "url": _url,
        "token_env": read.variable_name,
        "function": _function,
        "python": lambda value: table.path(value) if "/" in read.word(value) else value,
        "from": calendar.time_of_day,
        "to": calendar.time_of_day,
        "days": calendar.weekdays,
        "budget": _budget,
        "per": read.one_of(("day", "week")),
        "resets": calendar.time_of_week,
        "measure": read.one_of(("turns", "tokens", "usd", "sessions")),
        "agent": _name,
    }
    if kind == "maintenance":
        readers["from"] = lambda value: instant(calendar.start_moment(value), zone_name)
        readers["to"] = lambda value: instant(calendar.end_moment(value), zone_name)
    return readers


def _name(value: object) -> str:
    if problem := name_problem(name := read.word(value)):
        raise BadValueError(problem)
    return name


def _patterns(value: object) -> tuple[str, ...]:
    listed = [value] if isinstance(value, str) else value
    if not listed or not isinstance(listed, list):
        raise read.expected('a list of paths, such as ["todo.txt", "inbox/*.md"]', value)
    return tuple(os.path.expanduser(read.word(path)) for path in listed)


def _ref(value: object) -> str:
    if (ref := read.word(value)).startswith("-"):
        raise read.expected('a branch or another ref, such as "origin/main"', value)
    return ref


def _regular_expression(value: object) -> str:
    try:
        return re.compile(read.text(value)).pattern
    except (re.error, RecursionError, OverflowError) as error:
        raise BadValueError(f"not a regular expression: {error}. Correct it.") from None


def _url(value: object) -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+\S*", url := read.word(value), re.IGNORECASE):
        raise read.expected('an address, such as "https://example.com/feed.xml"', value)
    return url


def _function(value: object) -> str:
    module, _, function = (name := read.word(value)).partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), function)):
        raise read.expected('"module:function", such as "triggers:has_work"', value)
    return name


def _budget(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e15:
        raise read.expected("a number above zero", value)
    return value
