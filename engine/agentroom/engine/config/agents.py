"""Reads one [agents.NAME] table."""

import re
from collections.abc import Callable
from typing import Any

from agentroom.engine.config import table as read
from agentroom.engine.config.schema import KINDS, Access, AgentConfig, Family, Price
from agentroom.engine.config.table import BadValueError, Table
from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import MINUTE

_COMMON_KEYS = ("kind", "role", "timeout", "model", "price")
_PROCESS_KEYS = ("command", "args", "env", "cwd", "access")
_KEYS = {
    Family.COMMAND: (*_COMMON_KEYS, *_PROCESS_KEYS, "raw"),
    Family.VENDOR_CLI: (*_COMMON_KEYS, *_PROCESS_KEYS, "allow"),
    Family.HTTP: (*_COMMON_KEYS, "base_url", "api_key_env", "access"),
}
_REQUIRED_WITH_EXAMPLE = {
    Family.COMMAND: {"command": '["python3", "bot.py"]'},
    Family.VENDOR_CLI: {},
    Family.HTTP: {"base_url": '"http://127.0.0.1:11434/v1"', "model": '"qwen3"'},
}


def read_agent(name: str, table: Table, project: str) -> AgentConfig:
    readers = _readers(table)
    if "api_key" in table.values:
        raise table.error('keep the key out of this file. Name its variable in "api_key_env".')
    if "kind" not in table.values:
        table.allow_only(readers)
        raise table.error(f'the key "kind" is missing. Add one of: {", ".join(KINDS)}.')
    kind = table.value("kind", readers["kind"])
    family = KINDS[kind]
    for key in table.values:
        if key in readers and key not in _KEYS[family]:
            raise table.error(f'an agent of kind "{kind}" has no use for it. Remove it.', key)
    values = table.read({key: readers[key] for key in _KEYS[family]})
    for key, example in _REQUIRED_WITH_EXAMPLE[family].items():
        if key not in values:
            raise table.error(f'the key "{key}" is missing. Add it, such as: {key} = {example}')
    values.setdefault("cwd", project)
    values.setdefault("timeout", _default_timeout(family, values.get("access", Access.READ)))
    return AgentConfig(name, **values)


def _readers(table: Table) -> dict[str, Callable[[object], Any]]:
    return {
        "kind": read.one_of(KINDS),
        "role": read.text,
        "timeout": read.duration,
        "model": read.word,
        "price": _price,
        "command": read.command,
        "args": read.texts,
        "env": _environment,
        "cwd": table.path,
        "raw": read.flag,
        "access": lambda value: Access(read.one_of(list(Access))(value)),
        "allow": read.texts,
        "base_url": _base_url,
        "api_key_env": _key_variable,
    }


def _default_timeout(family: Family, access: Access) -> float:
    if family is Family.VENDOR_CLI:
        return 280 if access is Access.READ else 30 * MINUTE
    return 150 if family is Family.COMMAND else 120


def _price(value: object) -> Price:
    if not isinstance(value, dict) or set(value) != set(Price._fields):
        raise BadValueError(
            "expected the dollars for a million tokens, such as { input = 3, output = 15 }."
        )
    return Price(read.dollars(value["input"]), read.dollars(value["output"]))


def _environment(value: object) -> tuple[tuple[str, str | None], ...]:
    if not isinstance(value, dict):
        raise BadValueError('expected a table, such as { NAME = "value" }.')
    for name, setting in value.items():
        if not name or "=" in name or "\0" in name:
            raise BadValueError(f"{quoted(name)} cannot name a variable. Rename it.")
        if setting is not False and not isinstance(setting, str):
            raise BadValueError(f"give {quoted(name)} text in quotes, or false to unset it.")
    return tuple((name, None if v is False else read.text(v)) for name, v in value.items())


def _base_url(value: object) -> str:
    url = read.word(value).rstrip("/").removesuffix("/chat/completions")
    if not re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", url, re.IGNORECASE):
        raise read.expected('an address, such as "http://127.0.0.1:11434/v1"', value)
    return url


def _key_variable(value: object) -> str:
    name = read.word(value)
    if not (name.isascii() and name.isidentifier()):
        # The value is not cited: it may well be the key.
        raise BadValueError('expected the name of a variable, such as "OPENAI_API_KEY", not a key.')
    return name
