"""Reads one [agents.NAME] table."""

import re
from collections.abc import Callable
from typing import Any

from agentroom.engine.config import readers as read
from agentroom.engine.config.kinds import KINDS, PRESETS, Family
from agentroom.engine.config.readers import BadValueError
from agentroom.engine.config.remote import cli_in
from agentroom.engine.config.schema import Access, AgentConfig, Price
from agentroom.engine.config.table import Table
from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import MINUTE

_COMMON_KEYS = ("kind", "role", "timeout", "model", "vendor", "price", "context", "nudge")
_PROCESS_KEYS = ("command", "args", "env", "cwd", "access", "check")
_KEYS = {
    Family.COMMAND: (*_COMMON_KEYS, *_PROCESS_KEYS, "raw"),
    Family.VENDOR_CLI: (*_COMMON_KEYS, *_PROCESS_KEYS, "allow", "max_steps", "reserve"),
    Family.HTTP: (*_COMMON_KEYS, "base_url", "api_key_env", "access"),
}
_REQUIRED_WITH_EXAMPLE = {
    Family.COMMAND: {"command": '["python3", "bot.py"]'},
    Family.VENDOR_CLI: {},
    Family.HTTP: {"base_url": '"ollama"', "model": '"qwen3"'},
}


def read_agent(name: str, table: Table, project: str) -> AgentConfig:
    readers = _readers(table)
    if "api_key" in table.values:
        raise table.error('keep the key out of this file. Name its variable in "api_key_env".')
    if "kind" not in table.values:
        table.allow_only(readers)
        raise table.error(f'the key "kind" is missing. Add one of: {", ".join(KINDS)}.')
    kind = table.value("kind", readers["kind"])
    family = KINDS[kind].family
    keys = keys_of(kind)
    for key in table.values:
        if key in readers and key not in keys:
            raise table.error(f'an agent of kind "{kind}" does not take this key. Remove it.', key)
    values = table.read({key: readers[key] for key in keys})
    if family is Family.HTTP:
        values = _with_server(table, values)
    if kind == "acp":
        table.require({"command": '["qwen", "--acp"]'})
        values.setdefault("vendor", KINDS[cli_in(values["command"]) or kind].vendor)
    values.setdefault("vendor", KINDS[kind].vendor)
    table.require({k: v for k, v in _REQUIRED_WITH_EXAMPLE[family].items() if k not in values})
    values.setdefault("cwd", project)
    env = values.get("env", {})
    values["passed_variables"] = tuple(name for name, value in env.items() if value is True)
    values["env"] = {name: value for name, value in env.items() if value is not True}
    values["has_default_timeout"] = "timeout" not in values
    values.setdefault("timeout", default_timeout(kind, values.get("access", Access.READ)))
    return AgentConfig(name, **values)


def keys_of(kind: str) -> tuple[str, ...]:
    keys = _KEYS[KINDS[kind].family]
    return (*keys, "max_tokens") if kind == "anthropic" else keys


def _readers(table: Table) -> dict[str, Callable[[object], Any]]:
    return {
        "kind": read.one_of(KINDS),
        "role": read.text,
        "timeout": read.duration,
        "model": read.word,
        "vendor": lambda value: read.word(value).lower(),
        "price": _price,
        "context": read.whole_number(1),
        "max_steps": read.whole_number(1),
        "reserve": read.share,
        "max_tokens": read.whole_number(1),
        "command": read.command,
        "args": read.texts,
        "env": _environment,
        "cwd": table.path,
        "raw": read.flag,
        "nudge": read.flag,
        "check": read.command_or_none,
        "access": lambda value: Access(read.one_of(list(Access))(value)),
        "allow": _allowed_commands,
        "base_url": _base_url,
        "api_key_env": read.variable_name,
    }


def default_timeout(kind: str, access: Access) -> float:
    family = KINDS[kind].family
    if family is Family.VENDOR_CLI:
        return 280 if access is Access.READ else 30 * MINUTE
    return 150 if family is Family.COMMAND else 120


def _allowed_commands(value: object) -> tuple[str, ...]:
    # With a pasted no-break space, an entry would match nothing, in silence.
    return tuple(read.word(command).replace("\xa0", " ") for command in read.texts(value))


def _price(value: object) -> Price:
    shapes = {"input", "output"}, {"input", "output", "cached"}, {"turn"}
    if not isinstance(value, dict) or set(value) not in shapes:
        raise BadValueError(
            "expected the dollars for a million tokens, such as "
            "{ input = 3, output = 15, cached = 0.3 }, or for each turn: { turn = 0.05 }."
        )
    return Price(**{key: read.dollars(rate) for key, rate in value.items()})


def _environment(value: object) -> dict[str, str | bool | None]:
    if not isinstance(value, dict):
        raise BadValueError('expected a table, such as { NAME = "value" }.')
    for name, setting in value.items():
        if not name or "=" in name or "\0" in name:
            raise BadValueError(f"{quoted(name)} cannot name a variable. Rename it.")
        if not isinstance(setting, str | bool):
            raise BadValueError(
                f"give {quoted(name)} text in quotes, true to pass it on, or false to unset it."
            )
    return {name: read.text(v) if isinstance(v, str) else v or None for name, v in value.items()}


def _base_url(value: object) -> str:
    """Reads an address without the ending that each request adds, or the name of a preset."""
    url = read.word(value)
    if url.lower() in PRESETS:
        return url.lower()
    if not re.fullmatch(r"https?://[^\s/?#]+([/?][^\s#]*)?", url, re.IGNORECASE):
        presets = ", ".join(PRESETS)
        raise read.expected(f'an address, such as "http://127.0.0.1:11434/v1", or {presets}', value)
    address, mark, query = url.partition("?")
    return re.sub("/(chat/completions|messages)$", "", address.rstrip("/")) + mark + query


def _with_server(table: Table, values: dict[str, Any]) -> dict[str, Any]:
    kind = values["kind"]
    url = values.get("base_url", "anthropic" if kind == "anthropic" else "")
    # Only a preset implies a key, so that none goes to a server that it is not meant for.
    if preset := PRESETS.get(url):
        if preset.kind != kind:
            raise table.error(f'"{url}" needs kind = "{preset.kind}".', "base_url")
        implied = {"api_key_env": preset.api_key_env, "vendor": preset.vendor}
        return {**implied, **values, "base_url": preset.base_url}
    # Anthropic's SDKs take the address without its version.
    address, mark, query = url.partition("?")
    if url and kind == "anthropic" and not address.endswith("/v1"):
        return {**values, "base_url": f"{address}/v1{mark}{query}"}
    return values
